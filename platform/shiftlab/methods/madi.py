"""SVEA behind a small network that dims each frame's distractions. Only the critic's loss teaches it."""

from dataclasses import dataclass

from torch import Tensor, nn

from shiftlab.agents.encoders import Encoder, FrameMasker
from shiftlab.methods.svea import SVEA
from shiftlab.settings.fields import setting


class Dimmer(FrameMasker):
    def forward(self, images: Tensor) -> Tensor:
        return (images.unflatten(1, (-1, 3)) * self.masks(images)[:, :, None]).flatten(1, 2)


class MaDi(SVEA):
    source = "Grooten et al. (2024), https://arxiv.org/abs/2312.15339"
    presets = {
        "paper": {"sac.strong": "overlay"},
        "laptop": SVEA.presets["laptop"] | {"sac.strong": "overlay", "options.width": 8, "options.kernel": 1},
    }

    @dataclass(frozen=True)
    class Options:
        width: int = setting(32, "Filters in the masker's two hidden layers.", ge=1, le=256)
        kernel: int = setting(3, "Side of its kernels.", ge=1, le=7)

    def build_encoder(self) -> Encoder:
        encoder, width, kernel = super().build_encoder(), self.options.width, self.options.kernel
        logits = nn.Sequential(
            *(nn.Conv2d(3, width, kernel, padding="same"), nn.ReLU(inplace=True)),
            *(nn.Conv2d(width, width, kernel, padding="same"), nn.ReLU(inplace=True)),
            nn.Conv2d(width, 1, kernel, padding="same"),
        )
        encoder.front = Dimmer(logits)
        return encoder
