"""A masker that finds the body in one frame, and a student that sees nothing but its masks."""

from torch import Tensor, nn

from shiftlab.agents.encoders import Encoder, FrameMasker, plain_encoder, with_changes

MOTION_GAIN = 2.0
STUDENT_CONVOLUTIONS = ((16, 4, 2), (32, 3, 2), (32, 3, 1))


class BodyLogits(nn.Sequential):
    """One logit per 2×2 pixels. The first layer sees colours alone, and the dilated ones add the surroundings."""

    def __init__(self, width: int) -> None:
        super().__init__(
            *(nn.Conv2d(3, 16, 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(16, width, 4, stride=2, padding=1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(width, width, 3, padding=2, dilation=2), nn.ReLU(inplace=True)),
            *(nn.Conv2d(width, width, 3, padding=3, dilation=3), nn.ReLU(inplace=True)),
            *(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(inplace=True)),
            nn.Conv2d(width, 1, 1),
        )

    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(4 * frames - 2)


class Changes(nn.Module):
    def forward(self, masks: Tensor) -> Tensor:
        return 4 * with_changes(masks, masks.shape[1], MOTION_GAIN)


def masking_encoder(input_shape: tuple[int, int, int], width: int) -> Encoder:
    """Its stem is the masker, and its body the student's convolutions."""
    channels, size, _ = input_shape
    student = plain_encoder((channels // 3, size // 2, size // 2), STUDENT_CONVOLUTIONS, nn.ReLU, "raw", pooling=7)
    return Encoder(FrameMasker(BodyLogits(width)), nn.Sequential(Changes(), student.stem, student.body), input_shape)
