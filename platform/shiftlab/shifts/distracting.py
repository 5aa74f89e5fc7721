"""The Distracting Control Suite (Stone et al., 2021): camera, colours and sky, all from one strength s.

The dynamic form is the Generalization Benchmark's, which moves them on at every second frame.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from shiftlab.media.clips import list_clips, read_clip
from shiftlab.media.files import describe_files, list_media
from shiftlab.media.official import DATA_SETS
from shiftlab.media.playlist import Playlist
from shiftlab.shifts.base import Domain, EpisodeRng, Shift
from shiftlab.shifts.camera_walk import CameraWalk
from shiftlab.shifts.view import Edit, View

SKY_SIDE = 208  # a face spans 90°, so this is one texel for each pixel of an 84×84 picture that spans 45°
MAX_CLIP_FRAMES = 120  # DAVIS's longest clip has 104
CLIP_COUNTS = ((0.05, 2), (0.1, 4), (0.15, 6), (0.2, 8))  # up to each strength; beyond them, all
FLOOR_OPACITY = {"dmc/walker": 1.0, "dmc/cheetah": 1.0, "dmc/reacher": 0.0}


class _Distraction(Shift):
    argument = "strength"
    dynamic: ClassVar[bool] = True

    def moves(self) -> Iterator[int]:
        """For each picture of an episode, the moves since the last one."""
        repeat = self.settings.observation.action_repeat if self.dynamic else 0
        made = (step * repeat // 2 for step in itertools.count())
        return itertools.chain([0], (after - before for before, after in itertools.pairwise(made)))

    def start_camera(self, rng: np.random.Generator) -> Edit:
        walk, moves = CameraWalk(self.strength, rng, self.dynamic), self.moves()
        return lambda view: walk.place(view, next(moves))

    def start_colors(self, rng: np.random.Generator) -> Edit:
        """Every material's channels are uniform within s of their own values, and then walk within that range."""
        moves, colors = self.moves(), None

        def edit(view: View) -> None:
            nonlocal colors
            stock = view.model.mat_rgba[:, :3]
            low, high = (stock - self.strength).clip(0, 1), (stock + self.strength).clip(0, 1)
            if colors is None:
                colors = rng.uniform(low, high)
            for _ in range(next(moves)):
                colors = (colors + rng.normal(0, 0.03 * self.strength, colors.shape)).clip(low, high)
            stock[:] = colors

        return edit


class DistractingCamera(_Distraction):
    aspect = "camera place"

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return domain.with_edit(lambda seed: self.start_camera(rng(seed)))


class DistractingColor(_Distraction):
    aspect = "materials"

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return domain.with_edit(lambda seed: self.start_colors(rng(seed)))


class Distracting(_Distraction):
    aspect = "background"

    def clips(self) -> list[Path]:
        source = self.settings.data.davis
        found = (
            [each.parent for each in DATA_SETS["davis"].files()] if source == "official" else list_clips(Path(source))
        )
        return found[: next((count for most, count in CLIP_COUNTS if self.strength <= most), None)]

    def describe(self) -> str:
        source = self.settings.data.davis
        if source == "official":
            return f"DAVIS, {DATA_SETS['davis'].describe()}"
        return f"STAND-IN clips, not DAVIS: {describe_files(list_media(Path(source)))}"

    def start_sky(self, clip: Path, rng: np.random.Generator) -> Edit:
        """From any frame and in either direction, turning back at each end."""
        frames, moves = read_clip(clip, SKY_SIDE, 0, MAX_CLIP_FRAMES, smooth=True), self.moves()
        there_and_back = [*frames, *frames[-2:0:-1]]
        place, opacity = int(rng.integers(len(there_and_back))), FLOOR_OPACITY.get(self.settings.env.split("-")[0], 0.3)

        def edit(view: View) -> None:
            nonlocal place
            place = (place + next(moves)) % len(there_and_back)
            view.sky = there_and_back[place]
            view.set_floor_opacity(opacity)

        return edit

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        playlist = Playlist(self.clips(), self.settings, from_the_start=True)

        def start(seed: int) -> Edit:
            camera, colors, sky = rng(seed).spawn(3)
            clip = playlist.clips[playlist.clip(seed)]
            edits = self.start_camera(camera), self.start_colors(colors), self.start_sky(clip, sky)

            def edit(view: View) -> None:
                for each in edits:
                    each(view)

            return edit

        return replace(domain.with_edit(start), clip=playlist.clip)


class StaticDistracting(Distracting):
    dynamic = False
