"""DrQ-v2 on the early features of a frozen ImageNet ResNet, with SVEA's critic loss."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.encoders import CosinePooling, Encoder, flatten_maps, init_orthogonal
from shiftlab.agents.resnet import ResNetStart
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.augment.layout import channels_last
from shiftlab.errors import InputError
from shiftlab.methods.drqv2 import DrQV2
from shiftlab.methods.svea import SVEA
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import Settings


class FrozenFeatures(nn.Module):
    """Of a stack of three frames: f₂, f₃, f₂ − f₁ and f₃ − f₂, each as flat features."""

    def __init__(self, options: "PIEG.Options", size: int, pooling: int, motion_gain: float) -> None:
        super().__init__()
        self.resnet, self.motion_gain, self.options = ResNetStart(options.blocks), motion_gain or 1, options
        side = -(-size // (8 if options.blocks > 2 else 4))
        self.pooling = CosinePooling(side, min(pooling, side)) if pooling else nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        frames = images.shape[1] // 3
        statistics = self.options.training_statistics if self.training else self.options.test_statistics
        self.resnet.normalise_by_stack(frames if statistics == "own" else 0)
        maps = self.resnet(channels_last(images.reshape(-1, 3, *images.shape[2:])))
        features = flatten_maps(self.pooling(maps)).unflatten(0, (-1, frames))
        if frames > 1:
            features = torch.cat([features[:, 1:], self.motion_gain * (features[:, 1:] - features[:, :-1])], dim=1)
        return features.flatten(1)[..., None, None]


class Standardised(nn.BatchNorm1d):
    """Each feature by its mean and deviation over all batches so far. Raw ones show mostly the background."""

    def __init__(self, features: int) -> None:
        super().__init__(features, eps=1e-4, momentum=None, affine=False)

    def forward(self, features: Tensor) -> Tensor:
        if self.training and len(features) > 1:
            super().forward(features.float())  # only to gather the statistics
        return F.batch_norm(features.float(), self.running_mean, self.running_var, eps=self.eps)


class PIEG(SVEA, DrQV2):
    source = "Yuan et al. (2022), https://arxiv.org/abs/2212.08860"
    departures = (*DrQV2.departures, "PIE-G's ResNet-18 has timm's weights by default, not torchvision's.")
    needs = ("ImageNet weights",)
    ignores = (*DrQV2.ignores, "sac.convolutions", "sac.last_activation")
    compiles = False
    later_options = ("test_statistics",)
    presets = {
        "paper": DrQV2.presets["paper"] | {"sac.strong": "overlay", "sac.projection": 256},
        "laptop": DrQV2.presets["laptop"]
        | SVEA.presets["laptop"]
        | {"sac.strong": "overlay", "sac.strong_share": 0.1, "sac.pooling": 4, "sac.projection": 64}
        | {"options.blocks": 0, "options.width": 64, "options.standardise": True}
        # Overlays move the running statistics, with which the agent acts, by more than its thin limbs do.
        | {"options.training_statistics": "own"},
    }

    @dataclass(frozen=True)
    class Options(DrQV2.Options):
        weights: str = setting("timm/resnet18.a1_in1k", "A model on the Hugging Face hub, or a folder with its file.")
        blocks: int = setting(4, "Residual blocks of the ResNet that are kept.", ge=0, le=4)
        width: int = setting(1024, "Outputs of the one layer that learns.", ge=2, le=8192)
        standardise: bool = setting(False, "Standardise the frozen features before they go in.")
        training_statistics: Literal["batch", "own"] = setting("batch", "`own`: BatchNorm uses each stack's own.")
        test_statistics: Literal["own", "running"] = setting("own", "`own`: BatchNorm uses each test stack's own.")

    @classmethod
    def pretrained(cls, options: Options) -> str:
        return options.weights

    @classmethod
    def check(cls, settings: Settings) -> None:
        if settings.options["training_statistics"] == "own" and settings.options["test_statistics"] == "running":
            raise InputError("options.test_statistics: `running` needs options.training_statistics=batch.")

    def build_encoder(self) -> Encoder:
        sac, options = self.sac, self.options
        stem = FrozenFeatures(options, self.input_shape[1], sac.pooling, sac.motion_gain)
        encoder = Encoder(stem, nn.Identity(), self.input_shape, sac.pixels)
        layers = nn.Sequential(nn.Linear(encoder.width, options.width), nn.LayerNorm(options.width))
        init_orthogonal(layers)
        if options.standardise:
            layers.insert(0, Standardised(encoder.width))
        encoder.body = nn.Sequential(nn.Flatten(), layers, nn.Unflatten(1, (-1, 1, 1)))
        encoder.measure()
        return encoder

    def load_pretrained(self, policy: SacPolicy, weights: dict[str, Tensor]) -> None:
        assert isinstance(policy.encoder.stem, FrozenFeatures)
        policy.encoder.stem.resnet.load(weights)
