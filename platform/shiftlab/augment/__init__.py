"""Batched augmentations. Images are (N, C, H, W), frames stacked along C: uint8, or float in [0, 1]."""

from shiftlab.augment.spatial import center_crop, large_shift, random_crop, random_rotation, random_shift
from shiftlab.augment.srm import spectrum_mask
from shiftlab.augment.strong import moving_overlay, random_conv, random_overlay, sliding_overlay

__all__ = [
    "center_crop",
    "large_shift",
    "moving_overlay",
    "random_conv",
    "random_crop",
    "random_overlay",
    "random_rotation",
    "random_shift",
    "sliding_overlay",
    "spectrum_mask",
]
