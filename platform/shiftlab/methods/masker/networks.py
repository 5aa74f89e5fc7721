"""A masker that finds the body in one frame, and a student that sees nothing but its masks."""

import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.encoders import Encoder, FrameMasker, plain_encoder, with_changes

FIRST_GUESS = -3.0  # as a logit: few pixels are body
MOTION_GAIN = 2.0
STUDENT_CONVOLUTIONS = ((16, 4, 2), (32, 3, 2), (32, 3, 1))


def _convolution(before: int, after: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(nn.ReLU(), nn.Conv2d(before, after, 3, stride, padding=dilation, dilation=dilation))


class BodyLogits(nn.Module):
    """One logit per 2×2 pixels, from a small U-Net.

    The first layer sees colours alone. The coarsest ones see the whole body, and so tell a limb from a table's leg.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 16, 1), nn.ReLU(inplace=True), nn.Conv2d(16, width, 4, 2, padding=1))
        self.middle = _convolution(width, 2 * width, stride=2)
        self.coarse = nn.Sequential(
            _convolution(2 * width, 2 * width, stride=2),
            _convolution(2 * width, 2 * width),
            _convolution(2 * width, 2 * width, dilation=2),
        )
        self.back_to_fine = _convolution(2 * width, width)
        self.out = nn.Sequential(_convolution(width, width), nn.ReLU(inplace=True), nn.Conv2d(width, 1, 1))

    def forward(self, frames: Tensor) -> Tensor:
        fine = self.fine(4 * frames - 2)
        middle = self.middle(fine)
        middle = middle + F.interpolate(self.coarse(middle), middle.shape[-2:])
        fine = fine + F.interpolate(self.back_to_fine(middle), fine.shape[-2:])
        return self.out(fine) + FIRST_GUESS


class Changes(nn.Module):
    def forward(self, masks: Tensor) -> Tensor:
        return 4 * with_changes(masks, masks.shape[1], MOTION_GAIN)


def masking_encoder(input_shape: tuple[int, int, int], width: int) -> Encoder:
    """Its stem is the masker, and its body the student's convolutions."""
    channels, size, _ = input_shape
    student = plain_encoder((channels // 3, size // 2, size // 2), STUDENT_CONVOLUTIONS, nn.ReLU, "raw", pooling=7)
    return Encoder(FrameMasker(BodyLogits(width)), nn.Sequential(Changes(), student.stem, student.body), input_shape)
