"""What a method may change in either family. `SacMethod` and `PpoMethod` add each family's own hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.terms import Metrics
from shiftlab.settings.declaration import Declaration
from shiftlab.settings.schema import Settings

if TYPE_CHECKING:
    from shiftlab.agents.base import Agent

AnyOptimizer = Optimizer | torch.optim.Optimizer
TestStep = Callable[[Tensor, Tensor, Tensor], None]  # takes o, the action and o′, each as a batch of one


class Stage(ABC):
    """Training of its own, before or after the main one. It takes no frames but those of `steps_for_stage`."""

    budget: int  # of updates
    updates = 0  # so far; the agent counts them
    policy: nn.Module | None = None  # of a stage after training: what is scored and saved in place of the agent's

    @abstractmethod
    def update(self) -> Metrics:
        """One update. To resume exactly, seed every draw with `updates`."""

    @abstractmethod
    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        """Everything that `update` changes, for checkpoints."""

    def seconds(self, time_of: Callable[[Callable[[], object]], float], batch_scale: float) -> float:
        """For `plan`, which then discards the stage. Its real batches are `batch_scale` times those of its settings."""
        return self.budget * time_of(self.update) * batch_scale

    def state(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self.parts().items()} | {"updates": self.updates}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self.parts().items():
            part.load_state_dict(state[name])
        self.updates = state["updates"]


class Method(Declaration, ABC):
    """Keep all that learning changes in networks and optimisers. Checkpoints then hold it, and resume is exact."""

    agent: "Agent"  # there from `build_optimizers` on
    networks: Any  # what `build_networks` returned
    options: Any  # its `Options`, at their values for the frames so far

    def __init__(self, settings: Settings) -> None:
        self.use(settings)

    def __init_subclass__(cls) -> None:
        cls.has_stage_after = cls.stage_after is not Method.stage_after

    def use(self, settings: Settings) -> None:
        self.settings = settings
        # A saved trial lacks the options that its method has gained since. They take their defaults.
        names = {item.name for item in fields(self.Options)} & settings.options.keys()
        self.options = self.Options(**{name: settings.options[name] for name in names})

    @abstractmethod
    def build_policy(self, actions: Actions) -> Any:
        """All that acting needs."""

    def build_scored_policy(self, actions: Actions) -> Any:
        """The shape of a finished trial's policy, where a stage after training makes another one."""
        return self.build_policy(actions)

    def load_pretrained(self, policy: Any, weights: dict[str, Tensor]) -> None:
        """Put the weights that `pretrained` named into a new policy, before it trains."""
        raise NotImplementedError(f"{type(self).__name__} names pretrained weights, so it needs load_pretrained.")

    def build_networks(self, policy: Any, actions: Actions) -> nn.Module:
        """Networks that only learning needs, such as a decoder. They become `self.networks`."""
        return nn.Module()

    def extra_parameters(self) -> list[Tensor]:
        """Those of `self.networks` that the main loss trains, with the main optimiser."""
        return []

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        """Optimisers that the method steps itself. It finds them in `self.optimizers`, and checkpoints hold them.

        Under a schedule this is called again, only to read the rates as they are by then.
        """
        return {}

    @property
    def optimizers(self) -> dict[str, Any]:
        return self.agent.optimizers

    def stage_before(self) -> Stage | None:
        """It runs before the first update. In the SAC family, the replay then holds the warm-up's steps."""
        return None

    def stage_after(self) -> Stage | None:
        """It runs when the frames are spent. A larger budget later gets a new one."""
        return None

    def start_test_episode(self, policy: Any, generator: torch.Generator) -> TestStep:
        """With `adapts_in_tests`. `policy` is this episode's own copy, for the returned function to change."""
        raise NotImplementedError(f"{type(self).__name__} adapts in tests, so it needs start_test_episode.")

    @property
    def input_shape(self) -> tuple[int, int, int]:
        size = self.settings.observation.size
        return (self.settings.observation_shape[0], size, size)
