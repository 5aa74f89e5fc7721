"""Batched augmentations. Images are (N, C, H, W), frames stacked along C: uint8, or float in [0, 1]."""

from shiftlab.augment.spatial import center_crop, random_crop, random_shift
from shiftlab.augment.srm import spectrum_mask
from shiftlab.augment.strong import moving_overlay, random_conv, random_overlay

__all__ = [
    "center_crop",
    "moving_overlay",
    "random_conv",
    "random_crop",
    "random_overlay",
    "random_shift",
    "spectrum_mask",
]
