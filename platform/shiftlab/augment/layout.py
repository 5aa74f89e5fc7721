"""Where tensors lie in memory, and in what order."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def to_device(values: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Through pinned memory, so that the host does not wait for a GPU."""
    tensor = torch.as_tensor(values)
    return tensor if tensor.device.type == device.type else tensor.pin_memory().to(device, non_blocking=True)


def channels_last(images: Tensor) -> Tensor:
    """Convolutions run fastest in this order."""
    layout = torch.channels_last
    if images.device.type != "cpu" or torch.compiler.is_compiling() or images.is_contiguous(memory_format=layout):
        return images.contiguous(memory_format=layout)
    # A shuffle of one very deep pixel is the same transposition, but vectorised, and so faster.
    count, channels, height, width = images.shape
    depth = channels * height * width
    deep = images.contiguous().as_strided((count, depth, 1, 1), (depth, 1, depth, depth))
    return F.channel_shuffle(deep, channels).view(count, height, width, channels).permute(0, 3, 1, 2)
