"""Channels-last memory, which convolutions run fastest in."""

import torch
import torch.nn.functional as F
from torch import Tensor


def channels_last(images: Tensor) -> Tensor:
    """Always a copy."""
    if images.device.type != "cpu" or torch.compiler.is_compiling():
        return images.clone(memory_format=torch.channels_last)
    # A shuffle of one very deep pixel is the same transposition, but vectorised: five times faster than `clone`.
    count, channels, height, width = images.shape
    depth = channels * height * width
    deep = images.contiguous().as_strided((count, depth, 1, 1), (depth, 1, depth, depth))
    return F.channel_shuffle(deep, channels).view(count, height, width, channels).permute(0, 3, 1, 2)
