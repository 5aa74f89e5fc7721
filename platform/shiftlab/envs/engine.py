"""What every simulator offers, and what a domain asks of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from shiftlab.envs.scenes import Scene
from shiftlab.errors import InputError, nearest

Filter = Callable[[np.ndarray], np.ndarray]
Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # frames, rewards, terminated, truncated


@dataclass(frozen=True)
class Domain:
    """One look. Its functions are called with each episode's seed."""

    name: str
    look: int | str | None = None
    all_levels: bool = False
    scene: Callable[[int], Scene] = lambda seed: Scene()
    backgrounds: Callable[[int, int], Iterator[np.ndarray | None]] = lambda seed, size: repeat(None)  # for its screen
    clip: Callable[[int], int] | None = None  # the number of the clip that those come from
    filters: tuple[Callable[[int], Filter], ...] = ()  # applied to each finished frame


def as_vector(entries: Mapping[str, Any], names: Sequence[str], origin: str) -> np.ndarray:
    for name in names:
        if name not in entries:
            hint = nearest(name, entries) if entries else "Its observation is no dict."
            raise InputError(f"observation.vector: {origin} has no entry {name!r}. {hint}")
    vector = np.concatenate([np.asarray(entries[name], np.float32).ravel() for name in names])
    if not np.isfinite(vector).all():
        raise InputError(f"observation.vector: {origin} gave values that are not finite.")
    return vector


class Engine(ABC):
    """A batch of simulators ("lanes"). `which` lists the lanes that a call is for; none resets by itself."""

    action_space: Space
    replayable = True  # an episode's seed and actions decide it, and any lane can show any domain

    @abstractmethod
    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        """The first frames, (len(which), H, W, 3). A fourth byte per pixel is padding."""

    @abstractmethod
    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        """One agent step: each action is repeated, and only the last frame is drawn."""

    def vectors(self, which: np.ndarray) -> np.ndarray:
        """The entries that `observation.vector` names, side by side, as they are now: float32 (len(which), D)."""
        raise InputError("observation.vector: this env has nothing but pictures to give.")

    def episode_info(self, lane: int) -> dict[str, float]:
        """Numbers about the episode that has just ended there, such as `success`."""
        return {}

    def close(self) -> None:
        return
