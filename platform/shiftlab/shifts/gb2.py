"""The twelve test sets of DMC-GB2 (Almuzairee et al., 2024): turned cameras, colours, and videos on a box."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shiftlab.errors import InputError
from shiftlab.media.clips import read_clip
from shiftlab.media.official import DATA_SETS
from shiftlab.media.playlist import Playlist
from shiftlab.seeding import evaluation_episode_seeds, numpy_rng
from shiftlab.settings.schema import Settings
from shiftlab.shifts.base import Domain, EpisodeRng, Shift
from shiftlab.shifts.colors import ColorEasy, ColorHard
from shiftlab.shifts.view import BOX_SIDE, Box, Edit, View, turned

POSES = 100
_ASPECTS = {"rotate": "camera roll", "shift": "camera aim", "rotate_shift": "camera aim", "color": "colors"}
_ASPECTS |= {"video": "background", "color_video": "background"}


class Layout(NamedTuple):
    """Angles are in degrees."""

    sideways: float  # the hard shift's limits
    down: float
    up: float
    half_side: float  # of the box
    center: tuple[float, float, float]
    tilt: float
    follows: bool = False  # the box's x and z are counted from the body's centre of mass


_SMALL_SCENE = Layout(6, -6, 12, 0.66, (0, 0.5, 0.05), -27)
LAYOUTS = {
    "dmc/walker": Layout(10, -10, 10, 1.86, (0, 1.96, -1.07), -30, follows=True),
    "dmc/cheetah": Layout(10, -10, 10, 1.86, (-0.05, 1.6, 0.15), 0, follows=True),
    "dmc/cartpole": Layout(8, -10, 10, 1.86, (0, 0.5, 1.0), 0),
    "dmc/finger": _SMALL_SCENE,
    "dmc/ball_in_cup": _SMALL_SCENE,
}


def rolls(hard: bool) -> np.ndarray:
    return np.linspace(-180, 180, POSES, endpoint=False) / (1 if hard else 2)


def shifts(layout: Layout, hard: bool) -> np.ndarray:
    """(sideways, up) on the outline of a rectangle, with 25 points to a side."""
    left, right = -layout.sideways, layout.sideways
    corners = [(left, layout.down), (right, layout.down), (right, layout.up), (left, layout.up), (left, layout.down)]
    sides = [np.linspace(start, end, POSES // 4, endpoint=False) for start, end in itertools.pairwise(corners)]
    return np.concatenate(sides) / (1 if hard else 1.5)


class Gb2(Shift):
    argument = "choice"
    choices = {f"{kind}_{level}": aspect for kind, aspect in _ASPECTS.items() for level in ("easy", "hard")}

    def __init__(self, settings: Settings, given: str) -> None:
        super().__init__(settings, given)
        *self.kinds, self.level = given.split("_")
        self.colors = (ColorHard if self.level == "hard" else ColorEasy)(settings, "")
        self.videos = DATA_SETS[f"video_{self.level}"]

    @property
    def layout(self) -> Layout:
        if (model := self.settings.env.partition("-")[0]) not in LAYOUTS:
            raise InputError(f"gb2:{self.given} is defined only for the tasks of {', '.join(LAYOUTS)}.")
        return LAYOUTS[model]

    def clips(self) -> list[Path]:
        return self.videos.files() if "video" in self.kinds else []

    def describe(self) -> str:
        behind = {"color": self.colors.describe, "video": self.videos.describe}
        return " and ".join(behind[kind]() for kind in self.kinds if kind in behind)

    def _episode(self, seed: int) -> int:
        return seed - int(evaluation_episode_seeds(self.settings.seed, 1)[0])

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        if "color" in self.kinds:
            domain = self._with_colors(domain, rng)
        if "video" in self.kinds:
            playlist, layout = Playlist(self.clips(), self.settings, from_the_start=True), self.layout
            domain = replace(domain.with_edit(lambda seed: self._video(playlist, layout, seed)), clip=playlist.clip)
        if {"rotate", "shift"} & set(self.kinds):
            poses = self.poses()
            domain = domain.with_edit(lambda seed: _turning(*poses[self._episode(seed) % POSES]))
        return domain

    def poses(self) -> np.ndarray:
        """(sideways, up, roll) for each episode in turn, shuffled once by the trial's seed."""
        hard, poses = self.level == "hard", np.zeros((POSES, 3))
        if "shift" in self.kinds:
            poses[:, :2] = shifts(self.layout, hard)
        if "rotate" in self.kinds:
            poses[:, 2] = rolls(hard)
        return numpy_rng(self.settings.seed, f"gb2 {self.given}").permutation(poses)

    def _with_colors(self, domain: Domain, rng: EpisodeRng) -> Domain:
        if self.settings.data.colors == "fitted":
            return self.colors.apply(domain, rng)
        table = self.colors.official
        start = int(numpy_rng(self.settings.seed, f"gb2 {self.given}").integers(len(table)))
        return domain.with_scenes(lambda seed: itertools.repeat(table[(start + self._episode(seed)) % len(table)]))

    def _video(self, playlist: Playlist, layout: Layout, seed: int) -> Edit:
        clip = playlist.clips[playlist.clip(seed)]
        frames = itertools.cycle(read_clip(clip, BOX_SIDE, 0, playlist.episode_steps, smooth=True))

        def edit(view: View) -> None:
            center = np.add(layout.center, view.center_of_mass * [1, 0, 1] * layout.follows)
            view.box = Box(next(frames), layout.half_side, center, np.radians(layout.tilt))
            if self.given == "video_hard":
                view.set_floor_opacity(0)

        return edit


def _turning(sideways: float, up: float, roll: float) -> Edit:
    turn = turned(1, np.radians(sideways)) @ turned(0, np.radians(up)) @ turned(2, np.radians(roll))

    def edit(view: View) -> None:
        view.rotation[:] = view.rotation @ turn

    return edit
