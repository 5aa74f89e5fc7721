"""Finding, for a picture in one look, the picture in another look that shows most nearly the same scene."""

import torch
import torch.nn.functional as F
from torch import Tensor

from shiftlab.agents.encoders import with_changes

SIDE = 16
MOTION_GAIN = 2
FAINTEST = 0.01  # changes that never exceed this are damped, and not scaled up to 1


def silhouettes(images: Tensor) -> Tensor:
    """For a batch of one look, how far each pixel is from its usual colour, as a share of the farthest that it gets.

    Under a still camera, that shows where the moving parts are, whatever their colours. One flat row for each stack.
    """
    frames = images.float().contiguous().unflatten(1, (-1, 3))
    usual = frames[:, -1].median(0).values
    change = (frames - usual).abs_().sum(2)
    shares = F.adaptive_avg_pool2d(change / (change.amax((0, 1)) + FAINTEST), SIDE)
    return with_changes(shares, shares.shape[1], MOTION_GAIN).flatten(1)


class SourcePool:
    """A batch alone seldom holds a close match, so partners are sought among many pictures."""

    def __init__(self, images: Tensor) -> None:
        self.images, self.silhouettes = images, silhouettes(images)

    def partners(self, targets: Tensor) -> Tensor:
        return self.images[torch.cdist(silhouettes(targets), self.silhouettes).argmin(1)]
