"""A domain is what an engine shows. It is built by applying shifts, one after another, to the plain one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from shiftlab.settings.schema import Settings
from shiftlab.shifts.scene import Scene, combined
from shiftlab.shifts.view import Edit

REFERENCE_SIDE = 84  # lengths scale with the frame, so that a strength looks alike at every size
Filter = Callable[[np.ndarray], np.ndarray]
EpisodeRng = Callable[[int], np.random.Generator]  # from an episode's seed


@dataclass(frozen=True)
class Domain:
    """Its functions are called with each episode's seed. Their iterators give one item per agent step."""

    name: str
    look: int | str | None = None
    all_levels: bool = False
    scenes: Callable[[int], Iterator[Scene]] = lambda seed: repeat(Scene())
    backgrounds: Callable[[int, int], Iterator[np.ndarray | None]] = lambda seed, size: repeat(None)  # for a screen
    clip: Callable[[int], int] | None = None  # the number of the clip that those come from
    filters: tuple[Callable[[int], Filter], ...] = ()  # applied to each finished frame
    edits: tuple[Callable[[int], Edit], ...] = ()  # applied to the simulator's model for each frame

    def with_edit(self, start: Callable[[int], Edit]) -> "Domain":
        return replace(self, edits=(*self.edits, start))

    def with_scenes(self, scenes: Callable[[int], Iterator[Scene]]) -> "Domain":
        return replace(self, scenes=lambda seed: map(combined, self.scenes(seed), scenes(seed)))


class Shift(ABC):
    aspect: ClassVar[str] = ""  # what it changes; two shifts of one aspect cannot be joined
    argument: ClassVar[Literal["none", "strength", "path", "look", "choice"]] = "none"  # what follows its name's colon
    choices: ClassVar[dict[str, str]] = {}  # each with its own aspect
    on_frames: ClassVar[bool] = False  # it needs only finished frames, so every suite offers it

    def __init__(self, settings: Settings, given: str) -> None:
        self.settings, self.given = settings, given

    @property
    def strength(self) -> float:
        return float(self.given)

    @abstractmethod
    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain: ...

    def describe(self) -> str:
        """The data behind it. Scores are pooled only where this is the same."""
        return ""

    def clips(self) -> list[Path]:
        """The backgrounds that it shows."""
        return []


class SceneShift(Shift):
    """It changes what dm_control draws. Override `scene` or, to move within an episode, `scenes`."""

    def scene(self, rng: np.random.Generator) -> Scene:
        return Scene()

    def scenes(self, rng: np.random.Generator) -> Iterator[Scene]:
        return repeat(self.scene(rng))

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return domain.with_scenes(lambda seed: self.scenes(rng(seed)))


class FrameShift(Shift):
    """It changes finished frames, uint8 (H, W, 3)."""

    on_frames = True

    @abstractmethod
    def start(self, rng: np.random.Generator) -> Filter:
        """One episode's function from frame to frame."""

    def apply(self, domain: Domain, rng: EpisodeRng) -> Domain:
        return replace(domain, filters=(*domain.filters, lambda seed: self.start(rng(seed))))
