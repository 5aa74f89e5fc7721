"""Your own Gymnasium env: steer a square to the middle of the picture. Run it with `shiftlab run own_env.yaml`."""

from typing import Any

import gymnasium
import numpy as np

SIDE, SQUARE, STEPS = 32, 6, 20


class Homing(gymnasium.Env):
    def __init__(self, look: int) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
        self.action_space = gymnasium.spaces.Box(-1, 1, (2,), np.float32)
        self.background, self.square = np.random.default_rng(look).integers(256, size=(2, 3), dtype=np.uint8)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        # Draw only from self.np_random. Then evaluation episodes are paired, and a resumed run is exact.
        super().reset(seed=seed)
        self.position, self.steps = self.np_random.uniform(-1, 1, 2), 0
        return self.picture(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.position, self.steps = (self.position + 0.3 * action).clip(-1, 1), self.steps + 1
        return self.picture(), 1 - abs(self.position).max(), False, self.steps == STEPS, {}

    def picture(self) -> np.ndarray:
        frame = np.tile(self.background, (SIDE, SIDE, 1))
        top, left = ((self.position + 1) / 2 * (SIDE - SQUARE)).round().astype(int)
        frame[top : top + SQUARE, left : left + SQUARE] = self.square
        return frame


def make(look: int = 0) -> gymnasium.Env:
    """The argument `look` is optional. It gives the env the domains look:N."""
    return Homing(look)
