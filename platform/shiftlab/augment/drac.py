"""DrAC's eight augmentations (Raileanu et al., 2021). Each takes float stacks, and treats a stack's frames alike."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from shiftlab.augment.spatial import random_shift
from shiftlab.augment.strong import random_conv

LUMA = (0.299, 0.587, 0.114)


def _uniform(images: Tensor, generator: torch.Generator, low: float, high: float, channels: int = 1) -> Tensor:
    """One draw per sample, shaped to go with (N, frames, 3, H, W)."""
    return low + (high - low) * torch.rand(len(images), 1, channels, 1, 1, generator=generator, device=images.device)


def _luma(frames: Tensor) -> Tensor:
    return (frames * frames.new_tensor(LUMA)[:, None, None]).sum(2, keepdim=True)


def crop(images: Tensor, generator: torch.Generator) -> Tensor:
    """A shift by up to 12 pixels at 64×64."""
    return random_shift(images, round(images.shape[-1] * 12 / 64), generator)


def grey(images: Tensor, generator: torch.Generator) -> Tensor:
    frames = images.unflatten(1, (-1, 3))
    return _luma(frames).expand(frames.shape).flatten(1, 2)


def flip(images: Tensor, generator: torch.Generator) -> Tensor:
    return torch.where(_uniform(images, generator, 0, 1)[:, 0] < 0.5, images.flip(3), images)


def rotate(images: Tensor, generator: torch.Generator) -> Tensor:
    """By a multiple of 90°."""
    turns = torch.randint(4, (len(images),), generator=generator, device=images.device)
    turned = torch.stack([images.rot90(times, (2, 3)) for times in range(4)])
    return turned[turns, torch.arange(len(images), device=images.device)]


def _box(images: Tensor, generator: torch.Generator) -> Tensor:
    """With sides of 7 to 21 pixels at 64×64."""
    axis = torch.arange(images.shape[-1], device=images.device) / images.shape[-1]
    spans = []
    for _ in range(2):
        side = _uniform(images, generator, 7 / 64, 21 / 64)
        start = _uniform(images, generator, 0, 1) * (1 - side)
        spans.append((start <= axis) & (axis < start + side))
    return spans[0] & spans[1].mT


def cutout(images: Tensor, generator: torch.Generator) -> Tensor:
    return images.masked_fill(_box(images, generator)[:, 0], 0)


def color_cutout(images: Tensor, generator: torch.Generator) -> Tensor:
    color = _uniform(images, generator, 0, 1, channels=3)
    return torch.where(_box(images, generator), color, images.unflatten(1, (-1, 3))).flatten(1, 2)


def color_jitter(images: Tensor, generator: torch.Generator) -> Tensor:
    """Brightness, contrast and saturation change by up to 40%. The hue turns by any angle about the grey axis."""
    frames = images.unflatten(1, (-1, 3)) * _uniform(images, generator, 0.6, 1.4)
    frames = _luma(frames).mean((1, 3, 4), keepdim=True).lerp(frames, _uniform(images, generator, 0.6, 1.4))
    frames = _luma(frames).lerp(frames, _uniform(images, generator, 0.6, 1.4))
    angle, level = _uniform(images, generator, -math.pi, math.pi), frames.mean(2, keepdim=True)
    across = (frames.roll(1, 2) - frames.roll(-1, 2)) / math.sqrt(3)
    return (level + (frames - level) * angle.cos() + across * angle.sin()).clamp(0, 1).flatten(1, 2)


AUGMENTATIONS: dict[str, Callable[[Tensor, torch.Generator], Tensor]] = {
    "crop": crop,
    "conv": random_conv,
    "grey": grey,
    "flip": flip,
    "rotate": rotate,
    "cutout": cutout,
    "color_cutout": color_cutout,
    "color_jitter": color_jitter,
}
