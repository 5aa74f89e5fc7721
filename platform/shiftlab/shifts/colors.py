"""New colours for floor, body and sky in each episode, as in the DMControl Generalization Benchmark."""

import json
from functools import cached_property
from typing import ClassVar

import numpy as np

from shiftlab.media.official import DATA_SETS
from shiftlab.shifts.base import SceneShift
from shiftlab.shifts.scene import Scene, as_color


def fitted_colors(spread: float, rng: np.random.Generator) -> Scene:
    """Default + N(0, spread) per channel, clipped: the distribution of the Generalization Benchmark's tables."""
    floor, body, sky = (np.array([Scene.floor, Scene.body, Scene.sky]) + rng.normal(0, spread, (3, 3))).clip(0, 1)
    return Scene(as_color(floor), as_color((floor + 0.1).clip(0, 1)), body=as_color(body), sky=as_color(sky))


def official_colors(name: str) -> list[Scene]:
    keys = {"floor": "grid_rgb1", "floor_squares": "grid_rgb2", "body": "self_rgb", "sky": "skybox_rgb"}
    rows = json.loads(DATA_SETS[name].files()[0].read_bytes())
    return [Scene(**{ours: as_color(np.clip(row[key], 0, 1)) for ours, key in keys.items()}) for row in rows]  # type: ignore[arg-type]


class _Colors(SceneShift):
    aspect = "colors"
    table: ClassVar[str]
    spread: ClassVar[float]

    @cached_property
    def official(self) -> list[Scene]:
        return official_colors(self.table)

    def scene(self, rng: np.random.Generator) -> Scene:
        if self.settings.data.colors == "fitted":
            return fitted_colors(self.spread, rng)
        return self.official[rng.integers(len(self.official))]

    def describe(self) -> str:
        if self.settings.data.colors == "fitted":
            return "fitted distribution, not the official table"
        return DATA_SETS[self.table].describe()


class AnyColor(SceneShift):
    """Its strength is the deviation. 0.1 and 0.2 fit the benchmark's two tables."""

    aspect, argument = "colors", "strength"

    def scene(self, rng: np.random.Generator) -> Scene:
        return fitted_colors(self.strength, rng)


class ColorEasy(_Colors):
    table, spread = "color_easy", 0.1


class ColorHard(_Colors):
    table, spread = "color_hard", 0.2
