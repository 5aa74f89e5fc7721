"""Masks of the body, from nothing but pictures of the training domain."""

import torch
import torch.nn.functional as F
from torch import Tensor

SAMPLES = 600
CHANGE = 60  # of 255, in any channel; most reflections, and a sliding floor, stay below it
MOVING_SHARE = 0.3
LEVEL_STEP = 8  # colours are counted in cubes of this side


def color_numbers(frames: Tensor) -> Tensor:
    levels = 256 // LEVEL_STEP
    red, green, blue = (frames // LEVEL_STEP).int().unbind(1)
    return (red * levels + green) * levels + blue


def is_shadow(frames: Tensor, usual: Tensor) -> Tensor:
    """Darker than usual, by about the same factor in each channel. A new floor would take the shadows away."""
    factors = (frames + 1.0) / (usual + 1.0)
    return (factors.amax(1) < 1) & (factors.amax(1) - factors.amin(1) < 0.2)


def moving_colors(frames: Tensor) -> Tensor:
    """For each colour, whether it belongs to the body: whether it is often found where the picture has changed.

    A part that seldom moves, or that the camera follows, has the colours of the parts that do move.
    """
    sample = frames[:: -(-len(frames) // SAMPLES)]
    usual = sample.median(0).values
    changed = (torch.maximum(sample, usual) - torch.minimum(sample, usual)).amax(1) > CHANGE
    if (shadows := changed & is_shadow(sample, usual)).sum() < changed.sum() / 2:  # or else the body itself is grey
        changed &= ~shadows
    colors, count = color_numbers(sample), (256 // LEVEL_STEP) ** 3
    seen, seen_changed = colors.flatten().bincount(minlength=count), colors[changed].bincount(minlength=count)
    return seen_changed >= MOVING_SHARE * seen  # a colour that is too rare for the sample is no still background


def masks_from_motion(frames: Tensor) -> Tensor:
    """From uint8 (N, 3, H, W) to uint8 (N, H, W), 255 on the body."""
    table = 255 * moving_colors(frames).byte()
    return torch.cat([table[color_numbers(chunk)] for chunk in frames.split(256)])


def pose_rarities(masks: Tensor) -> Tensor:
    """For each uint8 mask, how seldom the body covers those pixels. A good teacher holds one pose most of the time."""
    shares = torch.cat([F.avg_pool2d(chunk / 255, 4) for chunk in masks.split(256)]).flatten(1)
    rarity = (shares.mean(0) + 0.002).rsqrt()
    return (shares @ rarity + 0.01) / (shares.sum(1) + 0.01)
