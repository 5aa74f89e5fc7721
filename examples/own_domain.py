"""Your own domain. Run it with `shiftlab run own_domain.yaml`, or `shiftlab eval DIR --domain own_domain:smudge`."""

from collections.abc import Callable

import numpy as np


def smudge(rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
    """Called once per episode. What it returns changes each uint8 frame (H, W, 3) of that episode."""
    corner, color = rng.uniform(0, 0.75, 2), rng.integers(256, size=3)

    def apply(frame: np.ndarray) -> np.ndarray:
        top, left = (corner * len(frame)).astype(int)
        frame[top : top + len(frame) // 4, left : left + len(frame) // 4] = color
        return frame

    return apply
