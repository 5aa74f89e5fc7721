"""DrQ with DDPG's losses: a deterministic actor, noise that follows a schedule, and no entropy term."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import init_orthogonal
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Views
from shiftlab.agents.sac_networks import Actor
from shiftlab.agents.terms import Metrics
from shiftlab.methods.drq import DrQ
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import Sac

NOISE_CLIP = 0.3

# SADA and PIE-G build on these too.
PUBLISHED_SETUP = {
    "warmup_steps": 2000,
    "observation.action_repeat": 2,
    "sac.convolutions": ((32, 3, 2), (32, 3, 1), (32, 3, 1), (32, 3, 1)),
    "sac.pixels": "zero_mean",
    "sac.last_activation": True,
    "sac.projection": 50,
    "sac.batch_size": 256,
    "sac.updates_per_step": 0.5,
    "sac.actor_every": 1,
    "sac.target_encoder": False,
    "sac.encoder_target_rate": 0.01,
    "sac.replay_size": 1_000_000,
}
_EASY = ("cartpole-balance", "cartpole-swingup", "ball_in_cup-catch", "finger-spin", "walker-stand", "walker-walk")


class NoisyActor(Actor):
    has_entropy = False
    deviation: Tensor

    def __init__(self, features: int, action_size: int, sac: Sac, deviation: float) -> None:
        super().__init__(features, action_size, sac)
        self.head[-1] = nn.Linear(sac.hidden, action_size)
        init_orthogonal(self.head[-1])
        self.register_buffer("deviation", torch.tensor(deviation))  # so that it reaches remote runners

    def mean_action(self, projected: Tensor) -> Tensor:
        return self.head(projected).tanh()

    def _noisy(self, features: Tensor, generator: torch.Generator | None, clip: float) -> Tensor:
        mean = self.mean_action(self.projection(features))
        noise = self.deviation * torch.randn(mean.shape, generator=generator, device=mean.device)
        actions = mean + noise.clamp(-clip, clip)
        return actions + (actions.clamp(-1, 1) - actions).detach()  # the gradient passes straight through the bounds

    def sample(self, features: Tensor, generator: torch.Generator | None) -> tuple[Tensor, Tensor]:
        actions = self._noisy(features, generator, NOISE_CLIP)
        return actions, actions.new_zeros(len(actions))

    def explore(self, features: Tensor, generator: torch.Generator) -> Tensor:
        return self._noisy(features, generator, torch.inf)


class DrQV2(DrQ):
    source = "Yarats et al. (2022), https://arxiv.org/abs/2107.09645"
    departures: ClassVar[tuple[str, ...]] = (
        "DrQ-v2 here makes up for the warm-up's updates in a burst, which its own code leaves out.",
    )
    ignores: ClassVar[tuple[str, ...]] = ("sac.temperature", "sac.target_entropy")
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": PUBLISHED_SETUP | {"sac.n_step": 3, "sac.learning_rate": 1e-4},
        "laptop": {"options.noise": {0: 1.0, 300_000: 0.3}},
    }

    @dataclass(frozen=True)
    class Options:
        noise: float = setting(0.2, "Standard deviation of the actions' noise.", scheduled=True, ge=0, le=10)

    @classmethod
    def defaults(cls, env: str, preset: str) -> dict[str, Any]:
        if preset == "laptop":
            return cls.presets[preset]
        task = env.removeprefix("dmc/")
        frames = 200_000 if task in _EASY else 4_000_000 if task.startswith("humanoid") else 1_000_000
        values = {"options.noise": {0: 1.0, frames: 0.1}}
        exceptions: dict[str, dict[str, Any]] = {
            "walker": {"sac.n_step": 1, "sac.batch_size": 512},
            "humanoid": {"sac.learning_rate": 8e-5, "sac.projection": 100},
            "quadruped-run": {"sac.replay_size": 100_000},
        }
        return cls.presets[preset] | values | exceptions.get(task, exceptions.get(task.partition("-")[0], {}))

    def build_actor(self, features: int, actions: Actions) -> Actor:
        return NoisyActor(features, actions.size, self.sac, self.options.noise)

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        deviation = self.agent.policy.actor.get_buffer("deviation").fill_(self.options.noise)
        return {"noise": deviation}
