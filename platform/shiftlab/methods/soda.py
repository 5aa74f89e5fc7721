"""RAD, whose encoder also learns to predict a picture's features from its strong view. RL never sees that view."""

import copy
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower
from shiftlab.agents.encoders import init_orthogonal, to_float
from shiftlab.agents.method import AnyOptimizer
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Masks, Views
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.agents.terms import Metrics
from shiftlab.methods.rad import RAD
from shiftlab.seeding import numpy_rng
from shiftlab.settings.fields import setting


def prediction_loss(predicted: Tensor, wanted: Tensor) -> Tensor:
    """The mean squared difference of the rows, once each has length 1."""
    return F.mse_loss(F.normalize(predicted), F.normalize(wanted))


def block(inputs: int, width: int) -> nn.Module:
    layers = nn.Sequential(nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, width))
    init_orthogonal(layers)
    return layers


class SODA(RAD):
    source = "Hansen and Wang (2021), https://arxiv.org/abs/2011.13389"
    strong = True
    ignores = ("sac.strong_share",)
    presets = {
        "paper": {"sac.strong": "overlay"},
        "laptop": {
            "sac.strong": "overlay",
            "options.batch_size": 32,
            "options.rate": 1e-3,
            "options.target_rate": 0.05,
        },
    }

    @dataclass(frozen=True)
    class Options:
        batch_size: int = setting(256, "Pictures in the separate batch of the prediction loss.", ge=2, le=16384)
        rate: float = setting(3e-4, "Adam, for that loss.", scheduled=True, gt=0, le=1)
        target_rate: float = setting(0.005, "Polyak rate of the networks that give its targets.", gt=0, le=1)
        every: int = setting(2, "Updates between its steps.", ge=1)

    def build_networks(self, policy: SacPolicy, actions: Actions) -> nn.Module:
        projector = block(policy.encoder.width, self.sac.projection)
        slow = copy.deepcopy(nn.ModuleList([policy.encoder, projector])).requires_grad_(False)
        predictor = block(self.sac.projection, self.sac.projection)
        return nn.ModuleDict({"projector": projector, "predictor": predictor, "slow": slow})

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        trained = [*self.agent.policy.encoder.parameters(), *self.networks.parameters()]
        return {"soda": Optimizer(trained, self.options.rate)}

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.networks["slow"], nn.ModuleList([self.agent.policy.encoder, self.networks["projector"]]))

    def draw_masks(self, batch: Batch) -> Masks:
        return None, None  # SRM masks the strong view

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        agent, networks = self.agent, self.networks
        if agent.updates % self.options.every:
            return {}
        rng = numpy_rng(self.settings.seed, "soda replay", agent.updates)
        observations = agent.replay.sample(self.options.batch_size, 1, 0.0, rng).observations
        slow_encoder, slow_projector = networks["slow"]
        with torch.no_grad():
            wanted = slow_projector(slow_encoder(slow_encoder.floats(self.weak_view(observations, generator))).float())
        strong = self.masked_strong_view(to_float(self.weak_view(observations, generator)), generator)
        loss = prediction_loss(
            networks["predictor"](networks["projector"](agent.policy.encoder(strong).float())), wanted
        )
        self.optimizers["soda"].minimize(loss)
        self.follower.step(self.options.target_rate)
        return {"prediction_loss": loss}
