"""SVEA whose first layers see each frame alone, and whose overlay slides, so that motion does not mark the body."""

from dataclasses import dataclass

from torch import Tensor, nn

from shiftlab.agents.encoders import Encoder, init_orthogonal, plain_encoder, with_changes
from shiftlab.augment.layout import channels_last
from shiftlab.errors import InputError
from shiftlab.methods.svea import SVEA
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import Settings


class EachFrame(nn.Module):
    """Runs `layers` on every frame of a stack, and stacks their maps."""

    def __init__(self, layers: nn.Module, motion_gain: float) -> None:
        super().__init__()
        self.layers, self.motion_gain = layers, motion_gain

    def forward(self, images: Tensor) -> Tensor:
        frames = images.shape[1] // 3
        maps = self.layers(channels_last(images.reshape(-1, 3, *images.shape[2:]))).relu()
        maps = maps.reshape(-1, frames * maps.shape[1], *maps.shape[2:])
        return channels_last(with_changes(maps, frames, self.motion_gain) if self.motion_gain else maps)


class SimGRL(SVEA):
    source = "Song et al. (2024), https://github.com/W-Song11/SimGRL-Code"
    presets = {
        "paper": {
            "sac.strong": "sliding_overlay",
            "sac.convolutions": ((16, 3, 2), (16, 3, 1), (16, 3, 1), *[(32, 3, 1)] * 8),
        },
        "laptop": SVEA.presets["laptop"]
        | {"sac.strong": "sliding_overlay", "sac.convolutions": ((8, 4, 2), (32, 3, 2)), "options.frame_layers": 1},
    }

    @dataclass(frozen=True)
    class Options:
        frame_layers: int = setting(3, "How many of sac.convolutions see each frame alone.", ge=1, le=63)

    @classmethod
    def check(cls, settings: Settings) -> None:
        if settings.sac and settings.options["frame_layers"] >= len(settings.sac.convolutions):
            raise InputError("options.frame_layers: leave at least one of sac.convolutions to see all frames.")

    def build_encoder(self) -> Encoder:
        sac, alone, (channels, side, _) = self.sac, self.options.frame_layers, self.input_shape
        first = plain_encoder((3, side, side), sac.convolutions[:alone], nn.ReLU, "raw", stem_layers=alone).stem
        for _, kernel, stride in sac.convolutions[:alone]:
            side = (side - kernel) // stride + 1
        stacked = (channels // 3 * sac.convolutions[alone - 1][0], side, side)
        rest = plain_encoder(
            stacked, sac.convolutions[alone:], nn.ReLU, "raw", pooling=sac.pooling, last_activation=sac.last_activation
        )
        stem, body = EachFrame(first, sac.motion_gain), nn.Sequential(rest.stem, rest.body)
        encoder = Encoder(stem, body, self.input_shape, sac.pixels)
        if sac.pixels == "raw":
            init_orthogonal(encoder)
        return encoder
