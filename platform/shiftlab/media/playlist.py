"""Which background clip each episode shows, and from which frame."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shiftlab.media.clips import clip_length, read_clip
from shiftlab.seeding import evaluation_episode_seeds
from shiftlab.settings.schema import Settings
from shiftlab.suites.dmc import EPISODE_FRAMES

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples, taken modulo 1, fill the unit interval most evenly


def even_stride(count: int) -> int:
    """A step that visits all of `count` places once before any twice, and spreads the first few far apart."""
    strides = (stride for stride in range(1, count + 1) if math.gcd(stride, count) == 1)
    return min(strides, key=lambda stride: abs(stride - GOLDEN * count))


class Playlist:
    """Episodes stride through the clips, and the next trial seed starts one clip later.

    The benchmark plays its clips `from_the_start`. In other long videos, episodes begin all along the length.
    """

    def __init__(self, clips: list[Path], settings: Settings, from_the_start: bool) -> None:
        self.clips, self.stride, self.from_the_start = clips, even_stride(len(clips)), from_the_start
        self.trial_seed, self.first_episode = settings.seed, int(evaluation_episode_seeds(settings.seed, 1)[0])
        self.episode_steps = EPISODE_FRAMES // settings.observation.action_repeat + 2

    def clip(self, seed: int) -> int:
        return ((seed - self.first_episode) * self.stride + self.trial_seed) % len(self.clips)

    def start(self, seed: int) -> int:
        if self.from_the_start:
            return 0
        spare = max(clip_length(self.clips[self.clip(seed)]) - self.episode_steps, 0)
        visit = (seed - self.first_episode) // len(self.clips)
        offset = (self.trial_seed + self.clip(seed)) * math.sqrt(2)  # keeps seeds and clips apart
        return int((visit * GOLDEN + offset) % 1 * (spare + 1))

    def frames(self, seed: int, size: int) -> Iterator[np.ndarray]:
        return itertools.cycle(read_clip(self.clips[self.clip(seed)], size, self.start(seed), self.episode_steps))
