"""RAD, with an inverse model on the encoder's first layers. That model goes on learning within each test episode."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import flatten_maps, init_orthogonal
from shiftlab.agents.method import AnyOptimizer, TestStep
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import SacMethod, Views
from shiftlab.agents.sac_networks import Projection, SacPolicy, two_hidden_layers
from shiftlab.agents.terms import Metrics
from shiftlab.methods.rad import RAD
from shiftlab.settings.fields import setting


class PadPolicy(SacPolicy):
    """It carries the inverse model, which it needs in tests."""

    def __init__(self, policy: SacPolicy, method: SacMethod, action_size: int) -> None:
        super().__init__(policy.encoder, policy.actor, policy.size)
        sac = method.sac
        self.branch = method.build_encoder().body
        self.projection = Projection(policy.encoder.width, sac)
        self.inverse = two_hidden_layers(2 * sac.projection, sac.hidden, action_size)
        init_orthogonal(nn.ModuleList([self.projection, self.inverse]))

    def inverse_loss(self, now: Tensor, actions: Tensor, later: Tensor) -> Tensor:
        """The mean squared error of the action that it guesses from o and o′."""
        with self.encoder.autocast(now):
            features = flatten_maps(self.branch(self.encoder.stem_maps(torch.cat([now, later]))))
        return F.mse_loss(self.inverse(torch.cat(self.projection(features).chunk(2), dim=1)), actions)

    def inverse_optimizer(self, rate: float) -> Optimizer:
        trained = nn.ModuleList([self.encoder.stem, self.branch, self.projection, self.inverse])
        return Optimizer(trained.parameters(), rate)


class PAD(RAD):
    source = "Hansen et al. (2021), https://arxiv.org/abs/2007.04309"
    presets = {"laptop": {"options.shared_layers": 1, "options.every": 4, "options.test_batch": 8}}
    later_options = ("adapt", "test_batch", "test_rate")

    @dataclass(frozen=True)
    class Options:
        shared_layers: int = setting(8, "Convolutions that the inverse model shares with the policy.", ge=1, le=64)
        rate: float = setting(1e-3, "Adam, for the inverse model.", scheduled=True, gt=0, le=1)
        every: int = setting(2, "Updates between its steps.", ge=1)
        adapt: bool = setting(True, "Take one such step after every step of a test episode.")
        test_batch: int = setting(32, "Crops of that one transition.", ge=1, le=1024)
        test_rate: float = setting(1e-3, "Adam, in tests.", gt=0, le=1)

    @classmethod
    def adapts_in_tests(cls, options: Options) -> bool:
        return options.adapt

    @property
    def stem_layers(self) -> int:
        return self.options.shared_layers

    def build_policy(self, actions: Actions) -> PadPolicy:
        return PadPolicy(super().build_policy(actions), self, actions.size)

    @property
    def policy(self) -> PadPolicy:
        assert isinstance(self.agent.policy, PadPolicy)
        return self.agent.policy

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        return {"inverse": self.policy.inverse_optimizer(self.options.rate)}

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        if self.agent.updates % self.options.every:
            return {}
        loss = self.policy.inverse_loss(views.batch.observations, views.batch.actions, views.batch.next_observations)
        self.optimizers["inverse"].minimize(loss)
        return {"inverse_loss": loss}

    def start_test_episode(self, policy: PadPolicy, generator: torch.Generator) -> TestStep:
        optimizer, count = policy.inverse_optimizer(self.options.test_rate), self.options.test_batch

        def crops(observation: Tensor) -> Tensor:
            return policy.encoder.floats(self.weak_view(observation.repeat(count, 1, 1, 1), generator))

        def learn(now: Tensor, action: Tensor, later: Tensor) -> None:
            optimizer.minimize(policy.inverse_loss(crops(now), action.expand(count, -1), crops(later)))

        return learn
