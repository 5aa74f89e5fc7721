"""The hooks of the PPO family. As they stand, they give plain PPO."""

from typing import TYPE_CHECKING, NamedTuple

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
    """A minibatch, and what the policy has made of it. Gradients flow through `distribution` and `values`."""

    images: Tensor  # float
    vectors: Tensor | None  # None without `observation.vector`
    actions: Tensor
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

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        """Terms to add to PPO's loss, by name."""
        return {}

    def after_update(self, step: PolicyStep) -> Metrics:
        """For losses with optimisers of their own. The step's gradients are spent by now."""
        return {}
