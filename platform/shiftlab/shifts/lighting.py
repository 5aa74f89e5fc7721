"""Other lamps in each episode."""

import numpy as np

from shiftlab.shifts.base import SceneShift
from shiftlab.shifts.scene import Scene, as_color


class Lighting(SceneShift):
    """At strength 1: from a quarter to twice as bright, tinted by up to √2 per channel, and with lamps tilted."""

    aspect, argument = "light", "strength"

    def scene(self, rng: np.random.Generator) -> Scene:
        gain = 2 ** (self.strength * (rng.uniform(-2, 1) + rng.uniform(-0.5, 0.5, 3)))
        return Scene(light=as_color(gain), light_tilt=as_color(self.strength * rng.uniform(-0.5, 0.5, 3)))
