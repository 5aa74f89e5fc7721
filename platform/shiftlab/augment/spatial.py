"""Augmentations that only move pixels. All but the rotation also run on uint8."""

import torch
import torch.nn.functional as F
from torch import Tensor


def random_crop(images: Tensor, height: int, width: int, generator: torch.Generator | None) -> Tensor:
    """One window per sample, at a uniform whole offset."""
    count, channels, full_height, full_width = images.shape
    device = images.device
    top = torch.randint(full_height - height + 1, (count, 1, 1), generator=generator, device=device)
    left = torch.randint(full_width - width + 1, (count, 1, 1), generator=generator, device=device)
    planes = torch.arange(count * channels, device=device).view(count, channels, 1)
    starts = (planes * full_height + top) * full_width + left + torch.arange(height, device=device) * full_width
    if torch.compiler.is_compiling():  # the compiler cannot lower overlapping views, and fuses this anyway
        return images.reshape(-1)[starts[..., None] + torch.arange(width, device=device)]
    # Selecting from all runs of `width` pixels copies whole rows, where indexing would copy pixel by pixel.
    runs = images.reshape(-1).unfold(0, width, 1)
    return runs.index_select(0, starts.flatten()).view(count, channels, height, width)


def random_shift(images: Tensor, padding: int, generator: torch.Generator | None) -> Tensor:
    """DrQ's shift: replicate the border, then crop back to size."""
    return random_crop(F.pad(images, [padding] * 4, mode="replicate"), images.shape[2], images.shape[3], generator)


def large_shift(images: Tensor, generator: torch.Generator | None) -> Tensor:
    """DMC-GB2's: by up to 16 pixels at 84×84."""
    return random_shift(images, round(images.shape[-1] * 16 / 84), generator)


def random_rotation(images: Tensor, generator: torch.Generator | None) -> Tensor:
    """About the centre, by any angle per sample. The corners that come into view are black."""
    angles = torch.pi * (2 * torch.rand(len(images), generator=generator, device=images.device) - 1)
    cos, sin, zero = angles.cos(), angles.sin(), torch.zeros_like(angles)
    transforms = torch.stack([cos, -sin, zero, sin, cos, zero], dim=1).view(-1, 2, 3).to(images.dtype)
    return F.grid_sample(
        images, F.affine_grid(transforms, list(images.shape), align_corners=False), align_corners=False
    )


def center_crop(images: Tensor, size: int) -> Tensor:
    top, left = (images.shape[2] - size) // 2, (images.shape[3] - size) // 2
    return images[:, :, top : top + size, left : left + size]
