"""Your own strong augmentation for SVEA or SADA. Run it with `shiftlab run own_augmentation.yaml`."""

import torch
from torch import Tensor


def channel_gains(images: Tensor, generator: torch.Generator) -> Tensor:
    """Float (N, 3 · frame_stack, H, W) in [0, 1], in and out. Draw only from `generator`."""
    gains = 2 * torch.rand(len(images), 3, 1, 1, generator=generator, device=images.device)
    return (images * gains.repeat(1, images.shape[1] // 3, 1, 1)).clamp(0, 1)
