"""A user's shift, for tests."""

import itertools

from shiftlab.shifts import Scene, SceneShift


class Turning(SceneShift):
    def scenes(self, rng):
        return (Scene(roll=step * 1.5707963) for step in itertools.count())
