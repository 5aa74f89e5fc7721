"""Moving pictures in place of the sky (easy), or of sky and floor (hard)."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image

from shiftlab.media.clips import list_clips
from shiftlab.media.files import describe_files, list_media
from shiftlab.media.official import DATA_SETS
from shiftlab.media.playlist import Playlist
from shiftlab.shifts.base import REFERENCE_SIDE, Domain, EpisodeRng, Shift
from shiftlab.shifts.scene import Scene

SKY = Scene(screen=("skybox", "background"))  # a starry wall is manipulator's and stacker's sky
SKY_AND_FLOOR = Scene(screen=(*SKY.screen, "grid"))


def synthetic_backgrounds(size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Coloured clouds with detail at three scales, drifting over a canvas that wraps around."""
    side = 2 * size
    canvas = np.zeros((side, side, 3), np.float32) + rng.uniform(40, 215, 3).astype(np.float32)
    for cells, amplitude in ((3, 90), (8, 60), (24, 45)):
        knots = np.tile(rng.integers(256, size=(cells, cells, 3), dtype=np.uint8), (3, 3, 1))
        middle = (cells, cells, 2 * cells, 2 * cells)
        layer = Image.fromarray(knots).resize((side, side), Image.Resampling.BICUBIC, middle)
        canvas += (np.asarray(layer, np.float32) / 127.5 - 1) * amplitude
    tiled = np.tile(canvas.clip(0, 255).astype(np.uint8), (2, 2, 1))
    direction = rng.uniform(0, 2 * np.pi)
    velocity = rng.uniform(1, 3) * size / REFERENCE_SIDE * np.array([np.sin(direction), np.cos(direction)])
    for step in itertools.count():
        top, left = (velocity * step).astype(int) % side
        yield tiled[top : top + size, left : left + size]


class SyntheticHard(Shift):
    aspect = "background"
    screen: ClassVar[Scene] = SKY_AND_FLOOR

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        screened = domain.with_scenes(lambda seed: itertools.repeat(self.screen))
        return replace(screened, backgrounds=lambda seed, size: synthetic_backgrounds(size, rng(seed)))


class SyntheticEasy(SyntheticHard):
    screen = SKY


class _Video(Shift):
    aspect = "background"
    screen: ClassVar[Scene] = SKY_AND_FLOOR
    from_the_start: ClassVar[bool] = False

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        playlist = Playlist(self.clips(), self.settings, self.from_the_start)
        screened = domain.with_scenes(lambda seed: itertools.repeat(self.screen))
        return replace(screened, backgrounds=playlist.frames, clip=playlist.clip)


class OwnVideo(_Video):
    argument = "path"

    def clips(self) -> list[Path]:
        return list_clips(Path(self.given))

    def describe(self) -> str:
        return describe_files(list_media(Path(self.given)))


class VideoHard(_Video):
    data_set: ClassVar[str] = "video_hard"
    from_the_start = True

    def clips(self) -> list[Path]:
        return DATA_SETS[self.data_set].files()

    def describe(self) -> str:
        return DATA_SETS[self.data_set].describe()


class VideoEasy(VideoHard):
    data_set, screen = "video_easy", SKY
