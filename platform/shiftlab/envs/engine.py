"""What every simulator offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from shiftlab.errors import InputError, nearest
from shiftlab.shifts import Domain

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # frames, rewards, terminated, truncated


class NoMasksError(InputError):
    """The env cannot say which pixels show the body."""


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

    def stop_drawing(self) -> None:
        """Nobody will look at the frames from now on, so an engine for which they are costly may leave them blank."""
        return

    def vectors(self, which: np.ndarray) -> np.ndarray:
        """The entries that `observation.vector` names, side by side, as they are now: float32 (len(which), D)."""
        raise InputError("observation.vector: this env has nothing but pictures to give.")

    def masks(self, which: np.ndarray) -> np.ndarray:
        """Where the newest frames show the body: uint8 (len(which), H, W), from 0 to 255."""
        raise NoMasksError("This env has no masks to give.")

    def episode_info(self, lane: int) -> dict[str, float]:
        """Numbers about the episode that has just ended there, such as `success`."""
        return {}

    def close(self) -> None:
        return
