"""A camera that is turned in place, by one amount per episode."""

import numpy as np

from shiftlab.shifts.base import SceneShift
from shiftlab.shifts.scene import Scene


class CameraRoll(SceneShift):
    """Within ±180° · strength."""

    aspect, argument = "camera roll", "strength"

    def scene(self, rng: np.random.Generator) -> Scene:
        return Scene(roll=self.strength * rng.uniform(-np.pi, np.pi))


class CameraAim(SceneShift):
    """6–12° · strength off, in any direction."""

    aspect, argument = "camera aim", "strength"

    def scene(self, rng: np.random.Generator) -> Scene:
        angle, direction = self.strength * np.radians(rng.uniform(6, 12)), rng.uniform(0, 2 * np.pi)
        return Scene(aim=(angle * np.cos(direction), angle * np.sin(direction)))
