"""The hooks of the PPO family. As they stand, they give plain PPO."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import Encoder, impala_encoder, plain_encoder
from shiftlab.agents.method import Method
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.settings.schema import Ppo

if TYPE_CHECKING:
    from shiftlab.agents.ppo import PpoAgent


class PolicyStep(NamedTuple):
    """A minibatch, and what the policy has made of it. Gradients flow through the last three."""

    images: Tensor  # float
    vectors: Tensor | None  # None without `observation.vector`
    actions: Tensor
    looks: Tensor  # for each sample, the number of its look within `train_domain`
    rows: Tensor  # and its place in the rollout, for `agent.successors`
    features: Tensor  # the embedding under both heads
    distribution: Distribution
    values: Tensor


class PpoMethod(Method):
    family = "ppo"
    agent: "PpoAgent"

    @property
    def ppo(self) -> Ppo:
        assert self.settings.ppo
        return self.settings.ppo

    def build_encoder(self) -> Encoder:
        ppo = self.ppo
        if ppo.encoder == "impala":
            return impala_encoder(self.input_shape, ppo.stages)
        return plain_encoder(self.input_shape, ppo.convolutions, nn.LeakyReLU, "centered", stem_layers=ppo.stem_layers)

    def build_policy(self, actions: Actions) -> PpoPolicy:
        return PpoPolicy(self.build_encoder(), actions, self.ppo, self.settings.traits.vector_size)

    def minibatches(self, looks: Tensor) -> Iterator[Tensor]:
        """The rows of a rollout for each update in turn. `looks` has the look of each row."""
        for _ in range(self.ppo.epochs):
            order = torch.randperm(len(looks), generator=self.agent.rng("minibatches"), device=looks.device)
            yield from order.tensor_split(self.ppo.minibatches)

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        """Terms to add to PPO's loss, by name."""
        return {}

    def after_update(self, step: PolicyStep) -> Metrics:
        """For losses with optimisers of their own. The step's gradients are spent by now."""
        return {}
