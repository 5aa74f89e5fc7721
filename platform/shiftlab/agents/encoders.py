"""Convolutional encoders: float images in, flat features out."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.augment.layout import channels_last
from shiftlab.settings.schema import Convolutions, Pixels


def to_float(observations: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    return observations.to(dtype).mul_(1 / 255)


def with_vectors(features: Tensor, vectors: Tensor | None) -> Tensor:
    """`observation.vector` joins the picture's features, ahead of the first linear layer."""
    return features if vectors is None else torch.cat([features, vectors.to(features.dtype)], dim=1)


class Encoder(nn.Module):
    """`stem` gives the features that WAPPO aligns, and `body` goes on from them."""

    def __init__(self, stem: nn.Module, body: nn.Module, input_shape: tuple[int, ...], pixels: Pixels = "raw") -> None:
        super().__init__()
        self.stem, self.body, self.pixels = stem, body, pixels
        self.front: nn.Module = nn.Identity()  # pictures in, pictures out; a target encoder shares it
        self.input_shape, self.bf16 = input_shape, False
        self.measure()

    @torch.no_grad()
    def measure(self) -> None:
        """Find the widths of the features. Call it again after changing the layers."""
        blank, was_training = torch.zeros(1, *self.input_shape), self.training
        self.eval()  # so that no running statistic sees the blank picture
        self.stem_width, self.width = self.early_features(blank).shape[1], self(blank).shape[1]
        self.train(was_training)

    def insert_after_stem(self, block: nn.Module) -> None:
        """`block` takes the first layer's maps, (N, filters, H, W), and gives as many."""
        self.body = nn.Sequential(block, self.body)
        self.measure()

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    def autocast(self, like: Tensor) -> torch.autocast:
        return torch.autocast(like.device.type, torch.bfloat16, enabled=self.bf16)

    def floats(self, observations: Tensor) -> Tensor:
        """`to_float`, in the layout and precision that the layers want."""
        return to_float(channels_last(observations), self.dtype)

    def stem_maps(self, images: Tensor) -> Tensor:
        images = channels_last(self.front(images))
        if self.pixels == "zero_mean":
            images = images - 0.5
        elif self.pixels == "centered":
            images = torch.add(images.new_full((), -2), images, alpha=4)
        elif self.pixels == "rows":
            images = _row_contrast(images)
        return self.stem(images)

    def early_features(self, images: Tensor) -> Tensor:
        with self.autocast(images):
            return flatten_maps(self.stem_maps(images)).float().tanh()

    def forward(self, images: Tensor) -> Tensor:
        with self.autocast(images):
            return flatten_maps(self.body(self.stem_maps(images)))


class FrameMasker(nn.Module):
    """Finds what matters in each frame alone. If an encoder holds one, clips and previews show its masks."""

    def __init__(self, logits: nn.Module) -> None:
        """`logits` takes RGB frames in [0, 1], and gives one map for each."""
        super().__init__()
        self.logits = logits

    def masks(self, images: Tensor) -> Tensor:
        """From (N, 3 · frames, H, W) to (N, frames, h, w), in [0, 1]."""
        frames = channels_last(images.reshape(-1, 3, *images.shape[2:]))
        logits = self.logits(frames)
        return logits.sigmoid().reshape(-1, images.shape[1] // 3, *logits.shape[2:])

    def forward(self, images: Tensor) -> Tensor:
        return self.masks(images)


def _row_contrast(images: Tensor) -> Tensor:
    """12·(x − its row's mean), as two products: reducing and broadcasting are slow with few channels innermost."""
    _, channels, height, width = images.shape
    rows = images.movedim(1, 3).reshape(-1, width * channels)
    spread = torch.eye(channels, dtype=images.dtype, device=images.device).repeat(1, width)
    contrast = rows.addmm(rows @ spread.T, spread, beta=12, alpha=-12 / width)
    return contrast.view(-1, height, width, channels).movedim(3, 1)


def flatten_maps(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(1)  # no copy, as the maps are channels-last


class _FirstConv(nn.Conv2d):
    """Two linear changes to the picture are applied to the kernel instead, which is far smaller.

    With a `gain`, it sees the newest frame, and in place of each older one its scaled change to the next. A
    still background then drops out of most channels. With `centered`, it sees 4x − 2 in place of x.
    """

    mixing: Tensor
    bias: Tensor

    def __init__(self, channels: int, filters: int, kernel: int, stride: int, gain: float, centered: bool) -> None:
        super().__init__(channels, filters, kernel, stride)
        mixing, self.centered = torch.eye(channels), centered
        if gain:
            mixing[:-3] = gain * (mixing[3:] - mixing[:-3])
        self.register_buffer("mixing", 4 * mixing if centered else mixing, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):
            kernel = (self.weight.permute(0, 2, 3, 1) @ self.mixing).permute(0, 3, 1, 2)
        bias = torch.sub(self.bias, kernel.sum((1, 2, 3)), alpha=0.5) if self.centered else self.bias
        return F.conv2d(images, kernel, bias, self.stride)


def with_changes(maps: Tensor, frames: int, gain: float) -> Tensor:
    """`maps` has the channels of each frame in turn. Those of each older frame become its scaled change to the next."""
    width = maps.shape[1] // frames
    return torch.cat([gain * (maps[:, width:] - maps[:, :-width]), maps[:, -width:]], dim=1)


class CosinePooling(nn.Module):
    """Keeps each map's lowest cosine components: how much of a feature there is and, smoothly, where."""

    waves: Tensor

    def __init__(self, side: int, kept: int) -> None:
        super().__init__()
        waves = torch.cos(torch.pi * torch.outer(torch.arange(kept), torch.arange(side) + 0.5) / side)
        self.register_buffer("waves", torch.kron(waves, waves) / side, persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.waves @ maps.movedim(1, 3).flatten(1, 2)).mT[..., None]


def plain_encoder(
    input_shape: tuple[int, ...],
    convolutions: Convolutions,
    activation: type[nn.ReLU | nn.LeakyReLU],
    pixels: Pixels,
    motion_gain: float = 0.0,
    pooling: int = 0,
    stem_layers: int = 1,
    last_activation: bool = False,
) -> Encoder:
    """Unpadded convolutions with an activation between them, and always before pooling."""
    layers: list[nn.Module] = []
    channels, side = input_shape[:2]
    for filters, kernel, stride in convolutions:
        layers += [activation(inplace=True), nn.Conv2d(channels, filters, kernel, stride)]
        channels, side = filters, (side - kernel) // stride + 1
    if pooling:
        layers += [activation(inplace=True), CosinePooling(side, min(pooling, side))]
    elif last_activation:
        layers.append(activation(inplace=True))
    if motion_gain or pixels == "centered":
        layers[1] = _FirstConv(input_shape[0], *convolutions[0], motion_gain, centered=pixels == "centered")
        pixels = "raw" if pixels == "centered" else pixels
    stem, body = nn.Sequential(*layers[1 : 2 * stem_layers]), nn.Sequential(*layers[2 * stem_layers :])
    return Encoder(stem, body, input_shape, pixels)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))

    def forward(self, maps: Tensor) -> Tensor:
        return self.second(F.leaky_relu_(self.first(F.leaky_relu(maps)))).add_(maps)


def impala_encoder(input_shape: tuple[int, ...], stages: tuple[int, ...]) -> Encoder:
    """IMPALA's network (Espeholt et al., 2018) with Leaky ReLU. The stem is its first stage."""
    blocks = [
        nn.Sequential(nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(3, 2, 1), _Residual(after), _Residual(after))
        for before, after in zip((input_shape[0], *stages), stages, strict=False)
    ]
    return Encoder(blocks[0], nn.Sequential(*blocks[1:]), input_shape)


def init_orthogonal(module: nn.Module) -> None:
    """Orthogonal linear layers, delta-orthogonal convolutions (Xiao et al., 2018), zero biases."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            nn.init.orthogonal_(layer.weight)
        elif isinstance(layer, nn.Conv2d):
            middle = layer.kernel_size[0] // 2
            nn.init.zeros_(layer.weight)
            with torch.no_grad():
                tap = layer.weight[:, :, middle, middle]
                tap.copy_(nn.init.orthogonal_(torch.empty(tap.shape), nn.init.calculate_gain("relu")))
        if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
            nn.init.zeros_(layer.bias)
