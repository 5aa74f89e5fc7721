"""Your own method: SVEA with a consistency loss and attention. Run it with `shiftlab run own_method.yaml`."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.methods import SVEA, CriticStep, Encoder, Loss, setting


class SpatialAttention(nn.Module):
    """Scales each place in the feature maps by a weight between 0 and 2 that it computes from that place."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.score = nn.Conv2d(channels, 1, kernel_size=1)

    def forward(self, maps: Tensor) -> Tensor:
        return maps * 2 * self.score(maps).sigmoid()


class ConsistentSVEA(SVEA):
    source = "Shiftlab's guide to adding a method"

    @dataclass(frozen=True)
    class Options:
        weight: float = setting(0.1, "Of the consistency loss.", scheduled=True, ge=0)

    def build_encoder(self) -> Encoder:
        encoder = super().build_encoder()
        first_filters = self.sac.convolutions[0][0]
        encoder.insert_after_stem(SpatialAttention(first_filters))
        return encoder

    def extra_losses(self, step: CriticStep) -> dict[str, Loss]:
        """weight · ‖z(strong(o)) − stop_gradient(z(o))‖², where z is the critic's projection."""
        project = self.agent.critics.critic.projection
        clean = project(step.features[step.views.strong_labels]).detach()
        consistency = F.mse_loss(project(step.strong_features), clean)
        return {"consistency_loss": Loss(consistency, self.options.weight)}
