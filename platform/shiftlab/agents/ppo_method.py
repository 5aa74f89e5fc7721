"""The hooks of the PPO family. As they stand, they give plain PPO."""

from typing import TYPE_CHECKING

from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import Encoder, impala_encoder, plain_encoder
from shiftlab.agents.method import Loss, Method
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.settings.schema import Ppo

if TYPE_CHECKING:
    from shiftlab.agents.ppo import PpoAgent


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

    def extra_losses(self, images: Tensor) -> dict[str, Loss]:
        """Terms to add to PPO's loss on a minibatch of float images, by name."""
        return {}
