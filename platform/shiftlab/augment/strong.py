"""The strong augmentations of SVEA, SADA and SECANT. Each treats all RGB frames of a stack alike."""

import torch
import torch.nn.functional as F
from torch import Tensor

from shiftlab.augment.spatial import random_shift


def random_conv(images: Tensor, generator: torch.Generator | None) -> Tensor:
    """sigmoid(K ∗ o), with one N(0, 1) 3×3 kernel K from RGB to RGB per sample."""
    count, channels, height, width = images.shape
    kernels = torch.randn(count, 1, 3, 3, 3, 3, generator=generator, device=images.device).to(images.dtype)
    # Grouped convolutions are slow with three channels a group. One product applies all three rows of K instead.
    frames = F.pad(images, [1] * 4, mode="replicate").unflatten(1, (-1, 3))
    shifted = torch.stack([frames[..., left : left + width] for left in range(3)], dim=3).flatten(2, 3).flatten(3)
    by_row = kernels.movedim(4, 2).flatten(4).flatten(2, 3) @ shifted
    top, middle, bottom = by_row.view(count, channels // 3, 3, 3, height + 2, width).unbind(2)
    return (top[..., :-2, :] + middle[..., 1:-1, :]).add_(bottom[..., 2:, :]).sigmoid_().flatten(1, 2)


def random_overlay(images: Tensor, pictures: Tensor, generator: torch.Generator | None) -> Tensor:
    """An equal blend with one of the uint8 `pictures` (M, 3, H, W) per sample."""
    chosen = torch.randint(len(pictures), (len(images),), generator=generator, device=images.device)
    overlays = pictures.index_select(0, chosen) / 255
    return images.unflatten(1, (-1, 3)).lerp(overlays[:, None], 0.5).flatten(1, 2)


def moving_overlay(images: Tensor, pictures: Tensor, generator: torch.Generator | None) -> Tensor:
    """As `random_overlay`, but shifted anew in each frame, as in SimGRL: what moves need not be what matters."""
    chosen = torch.randint(len(pictures), (len(images),), generator=generator, device=images.device)
    per_frame = pictures.index_select(0, chosen.repeat_interleave(images.shape[1] // 3))
    overlays = random_shift(per_frame, max(images.shape[3] // 21, 1), generator)  # 4 pixels at 84×84
    return images.lerp(overlays.view(images.shape) / 255, 0.5)


def procedural_pictures(count: int, size: int, generator: torch.Generator) -> Tensor:
    """Stand-ins for photos: "dead leaves", overlapping shaded boxes of all scales. No test domain draws these."""

    def uniform(*shape: int) -> Tensor:
        return torch.rand(count, *shape, generator=generator)

    axis = torch.linspace(0, 1, size)
    leaves = 24
    topmost = torch.zeros(count, size, size, dtype=torch.uint8)
    for leaf in range(1, leaves):
        spans = (axis - uniform(2, 1)).abs() < (0.2 + uniform(2, 1)) * 0.6 / leaf**0.6
        topmost.masked_fill_(spans[:, 0, :, None] & spans[:, 1, None, :], leaf)
    colours = uniform(1, leaves).lerp(uniform(3, leaves), 0.6)
    flat = colours.gather(2, topmost.flatten(1).long()[:, None].expand(-1, 3, -1)).unflatten(2, (size, size))
    shading = F.interpolate(uniform(3, 4, 4) * 0.4 - 0.2, size=size, mode="bilinear")
    return flat.add_(shading).clamp_(0, 1).mul_(255).byte()
