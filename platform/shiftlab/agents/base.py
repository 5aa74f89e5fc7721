"""What the two families' agents share: counters, diagnostics and saved state."""

import copy
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftlab.agents.averaging import Follower, averaging_rate
from shiftlab.agents.encoders import Encoder
from shiftlab.agents.hardware import torch_rng, uses_bf16
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.replay import Replay
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.augment import center_crop
from shiftlab.augment.layout import to_device
from shiftlab.settings.schema import Settings

# (count, draw number) -> that many unordered uint8 observations. Nothing else of a target domain reaches an agent.
Feed = Callable[[int, int], np.ndarray]


@dataclass(frozen=True)
class Pictures:
    """What an agent sees besides its own experience."""

    overlay: Tensor | None = None
    target: Feed | None = None
    source: Feed | None = None


class Agent(ABC):
    optimizers: dict[str, torch.optim.Optimizer]
    policy: SacPolicy | PpoPolicy
    replay: Replay | None = None

    def __init__(self, settings: Settings, policy: nn.Module, critics: nn.Module, pictures: Pictures) -> None:
        self.settings, self.pictures = settings, pictures
        self.networks = nn.ModuleDict({"policy": policy, "critics": critics})
        self.device = next(policy.parameters()).device
        self.bf16 = uses_bf16(settings.precision, self.device)
        for module in self.networks.modules():
            if isinstance(module, Encoder):
                module.bf16 = self.bf16
        self.scored_policy = policy
        if settings.policy_averaging:
            self.scored_policy = self.networks["averaged"] = copy.deepcopy(policy).requires_grad_(False)
        self._average = Follower(self.scored_policy, policy)
        self.agent_steps = 0
        self.updates = 0
        self._draws = dict.fromkeys(("target", "source"), 0)
        self._sums: defaultdict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        self._counts: Counter[str] = Counter()

    @abstractmethod
    def steps_wanted(self) -> int:
        """Steps per env to collect before `learn`: 0 while updates are still owed."""

    @abstractmethod
    def learn(self, segment: Segment | None) -> None:
        """Take in new experience, if any, and do a bounded amount of the updates that are due."""

    def learn_ahead(self) -> None:  # noqa: B027
        """Called between choosing actions and stepping the envs: a GPU can work while they render."""

    @property
    def acts_randomly(self) -> bool:
        return False

    def count_update(self) -> None:
        self.updates += 1
        if span := self.settings.policy_averaging:
            self._average.step(averaging_rate(span, self.updates))

    def to_score(self) -> tuple[Settings, nn.Module]:
        """The network that is evaluated and saved, after the settings that build it."""
        return self.settings, self.scored_policy

    def rng(self, stream: str) -> torch.Generator:
        return torch_rng(self.device, self.settings.seed, stream, self.updates)

    def draw_pictures(self, feed: str, count: int) -> Tensor:
        """The next float batch from the `target` or `source` buffer."""
        observations = getattr(self.pictures, feed)(count, self._draws[feed])
        self._draws[feed] += 1
        on_device = to_device(torch.tensor(observations), self.device)
        return self.policy.encoder.floats(center_crop(on_device, self.settings.observation.size))

    def note(self, **values: Tensor) -> None:
        """Summed in place: no wait for the device, and no small tensors left between freed activations in the heap."""
        for name, value in values.items():
            self._sums[name].add_(value.detach())
            self._counts[name] += 1

    def diagnostics(self) -> dict[str, float]:
        """Means since the last call."""
        means = {name: total.item() / self._counts[name] for name, total in self._sums.items()}
        self._sums.clear()
        self._counts.clear()
        if broken := [name for name, mean in means.items() if not np.isfinite(mean)]:
            raise FloatingPointError(f"Training diverged by update {self.updates}: {', '.join(broken)} not finite.")
        return means

    def state(self) -> dict[str, Any]:
        return {
            "networks": self.networks.state_dict(),
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self.optimizers.items()},
            "agent_steps": self.agent_steps,
            "updates": self.updates,
            "draws": dict(self._draws),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        for name, optimizer in self.optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
        self.agent_steps, self.updates, self._draws = state["agent_steps"], state["updates"], dict(state["draws"])
