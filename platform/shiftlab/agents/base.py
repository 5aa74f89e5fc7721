"""What the two families' agents share: counters, stages, schedules, diagnostics and saved state."""

import copy
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower, averaging_rate
from shiftlab.agents.encoders import Encoder
from shiftlab.agents.hardware import seeded_init, torch_rng, uses_bf16
from shiftlab.agents.method import AnyOptimizer, Method, Stage
from shiftlab.agents.optimizer import Optimizer, copy_rates
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.recording import OpenEnv
from shiftlab.agents.replay import Replay
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.augment import center_crop
from shiftlab.augment.layout import to_device
from shiftlab.errors import InputError

# (count, draw number) -> that many unordered uint8 observations. Nothing else of a target domain reaches an agent.
Feed = Callable[[int, int], np.ndarray]


@dataclass(frozen=True)
class Pictures:
    """What an agent is given besides its own experience."""

    overlay: Tensor | None = None
    target: Feed | None = None
    source: Feed | None = None
    open_env: OpenEnv | None = None  # for a stage that plays
    pretrained: dict[str, Tensor] | None = None


UPDATES_PER_CALL = 8  # long runs of updates come in pieces, so that progress and checkpoints go on


class Agent(ABC):
    optimizers: dict[str, Any]
    policy: SacPolicy | PpoPolicy
    replay: Replay | None = None

    def __init__(
        self, method: Method, policy: nn.Module, critics: nn.Module, actions: Actions, pictures: Pictures
    ) -> None:
        self.method, self.settings, self.actions, self.pictures = method, method.settings, actions, pictures
        method.agent = self
        self.networks = nn.ModuleDict({"policy": policy, "critics": critics})
        self.device = next(policy.parameters()).device
        self.bf16 = uses_bf16(self.settings.precision, self.device)
        for module in self.networks.modules():
            if isinstance(module, Encoder):
                module.bf16 = self.bf16
        if pictures.pretrained:
            method.load_pretrained(policy, pictures.pretrained)
        self.averaged_policy = policy
        if self.settings.policy_averaging:
            self.averaged_policy = self.networks["averaged"] = copy.deepcopy(policy).requires_grad_(False)
        self._average = Follower(self.averaged_policy, policy)
        self.agent_steps = 0
        self.updates = 0
        self.stages: dict[str, Stage | None] = {}  # `before` and `after`, once they have fallen due
        self._draws = dict.fromkeys(("target", "source"), 0)
        self._sums: defaultdict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=self.device))
        self._counts: Counter[str] = Counter()

    def _adopt_optimizers(self, of_family: dict[str, AnyOptimizer]) -> None:
        of_method = self.method.build_optimizers()
        if taken := of_family.keys() & of_method.keys():
            raise InputError(f"{type(self.method).__name__} names an optimiser {taken.pop()!r}, as its family does.")
        self.optimizers = of_family | of_method
        self._rates_as_built = {
            name: [group["lr"] for group in optimizer.param_groups] for name, optimizer in self.torch_optimizers.items()
        }

    @property
    def torch_optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return {name: each.adam if isinstance(each, Optimizer) else each for name, each in self.optimizers.items()}

    @abstractmethod
    def _steps_wanted(self) -> int: ...

    @abstractmethod
    def _take_in(self, segment: Segment) -> None: ...

    @abstractmethod
    def _update_some(self) -> None: ...

    @abstractmethod
    def _set_rates(self) -> None: ...

    @property
    def frames(self) -> int:
        """Those of a stage after training count once it has finished."""
        settings, stage = self.settings, self.stages.get("after")
        finished = stage and stage.updates == stage.budget and self.agent_steps == settings.main_steps
        return (settings.agent_steps if finished else self.agent_steps) * settings.observation.action_repeat

    @property
    def warming_up(self) -> bool:
        return self.agent_steps < self.settings.warmup_steps

    @property
    def acts_randomly(self) -> bool:
        return self.warming_up and not self.settings.init_from

    def has_reached(self, frames: int) -> bool:
        """Those frames are collected, and the updates that they call for are done."""
        return self.frames >= frames and self.steps_wanted() > 0

    def steps_wanted(self) -> int:
        """Steps per env to collect before `learn`: 0 while updates are still owed."""
        return 0 if self._stage_due() else self._steps_wanted()

    def learn(self, segment: Segment | None) -> None:
        """Take in new experience, if any, and do a bounded amount of the updates that are due."""
        if segment is not None:
            self.stages.pop("after", None)  # it belonged to a smaller budget
            self.agent_steps += segment.rewards.size
            self.follow_schedules()
            self._take_in(segment)
        stage = self._stage_due()
        if stage is None:
            self._update_some()
        elif segment is None:
            for _ in range(min(stage.budget - stage.updates, UPDATES_PER_CALL)):
                self.note(**stage.update())
                stage.updates += 1

    def learn_ahead(self) -> None:  # noqa: B027
        """Called between choosing actions and stepping the envs: a GPU can work while they render."""

    def _stage_due(self) -> Stage | None:
        if self.updates == 0 and not self.warming_up and (stage := self._unfinished_stage("before")):
            return stage
        if self.agent_steps == self.settings.main_steps and self._steps_wanted():
            return self._unfinished_stage("after")
        return None

    def _unfinished_stage(self, when: str) -> Stage | None:
        if when not in self.stages:
            with seeded_init(self.settings.seed, f"stage {when}"):
                self.stages[when] = self.method.stage_before() if when == "before" else self.method.stage_after()
        stage = self.stages[when]
        return stage if stage and stage.updates < stage.budget else None

    def follow_schedules(self) -> None:
        if self.settings.schedules:
            self.method.use(self.settings.at(self.frames))
            self._set_rates()
            for name, as_built_now in self.method.build_optimizers().items():
                copy_rates(as_built_now, self.optimizers[name])

    def count_update(self) -> None:
        self.updates += 1
        if span := self.settings.policy_averaging:
            self._average.step(averaging_rate(span, self.updates))

    def start_from(self, saved: nn.Module) -> None:
        self.policy.load_state_dict(saved.state_dict())
        self._average.step(1.0)

    @property
    def last_stage_share(self) -> float:
        """How much is done of a stage after training."""
        stage = self.stages.get("after")
        return stage.updates / stage.budget if stage and stage.updates else 0.0

    @property
    def final_policy(self) -> nn.Module | None:
        """What a stage after training has made, once there is such a thing."""
        stage = self.stages.get("after")
        return stage.policy if stage and stage.updates else None

    @property
    def scored_policy(self) -> nn.Module:
        """The network that is evaluated and saved."""
        return self.averaged_policy if self.final_policy is None else self.final_policy

    def rng(self, stream: str) -> torch.Generator:
        return torch_rng(self.device, self.settings.seed, stream, self.updates)

    def draw_pictures(self, feed: str, count: int) -> Tensor:
        """The next float batch from the `target` or `source` buffer."""
        self._draws[feed] += 1
        return self.pictures_at(feed, count, self._draws[feed] - 1)

    def pictures_at(self, feed: str, count: int, draw: int) -> Tensor:
        """The batch of that number, whichever came before."""
        observations = getattr(self.pictures, feed)(count, draw)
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
            "optimizers": {name: optimizer.state_dict() for name, optimizer in self.torch_optimizers.items()},
            "agent_steps": self.agent_steps,
            "updates": self.updates,
            "draws": dict(self._draws),
            "stages": {when: stage.state() for when, stage in self.stages.items() if stage},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        self.agent_steps, self.updates, self._draws = state["agent_steps"], state["updates"], dict(state["draws"])
        for name, optimizer in self.torch_optimizers.items():
            optimizer.load_state_dict(state["optimizers"][name])
            for group, rate in zip(optimizer.param_groups, self._rates_as_built[name], strict=True):
                group["lr"] = rate  # the settings' rate, which may have changed since
        self.follow_schedules()
        self.stages = {}
        for when, saved in _saved_stages(state).items():
            if stage := self._unfinished_stage(when):
                stage.restore(saved)


def _saved_stages(state: dict[str, Any]) -> dict[str, Any]:
    if "stages" in state:
        return state["stages"]
    return {"after": state["student"]} if state.get("student") else {}  # format 1 knew no stage but SECANT's
