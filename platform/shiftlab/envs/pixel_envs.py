"""A batch of envs in a domain, seen as stacks of frames."""

import pkgutil
from functools import lru_cache
from typing import Self

import numpy as np
from PIL import Image

from shiftlab.envs.domains import open_domains
from shiftlab.envs.engine import Engine
from shiftlab.errors import InputError, require_extra
from shiftlab.seeding import derive_seed
from shiftlab.settings.schema import TARGET_REWARDS, Settings
from shiftlab.settings.suite import load_suite
from shiftlab.shifts import Domain, Filter


def resize_frames(frames: np.ndarray, size: int) -> np.ndarray:
    """(N, H, W, 3 or 4) to (N, size, size, 3), each pixel the mean of those that it covers."""
    count, height, width, depth = frames.shape
    if height == width == size:
        return frames[..., :3]
    # A box filter never reaches across the border between two frames, so all go as one tall picture.
    tall = Image.frombuffer("RGBX"[:depth], (width, count * height), np.ascontiguousarray(frames))
    if height == width and height % size == 0:
        tall = tall.reduce(height // size)
    # Left to itself, Pillow orders its two passes by the shape, so that rounding would depend on the number of frames.
    narrow = tall.resize((size, tall.height), Image.Resampling.BOX)
    return np.asarray(narrow.resize((size, count * size), Image.Resampling.BOX)).reshape(count, size, size, -1)[..., :3]


def resize_stacks(stacks: np.ndarray, size: int) -> np.ndarray:
    """Likewise for (..., 3 · frames, H, W)."""
    frames = stacks.reshape(-1, 3, *stacks.shape[-2:]).transpose(0, 2, 3, 1)
    return resize_frames(frames, size).transpose(0, 3, 1, 2).reshape(*stacks.shape[:-2], size, size)


class PixelEnvs:
    """`observations` and `vectors` are updated in place by `reset` and `step`, for the lanes in `which`.

    Envs `for_scoring` draw the benchmark's pictures, and then shrink them just as a policy would.
    """

    def __init__(self, settings: Settings, domain: str = "train", count: int = 1, for_scoring: bool = False) -> None:
        self.settings = drawn = settings
        suite = load_suite(settings.env)
        self.use(domain)
        if for_scoring or settings.observation.render == "scored":
            drawn = suite.benchmark_pictures(settings, "full")
        elif settings.observation.render == "coarse" or any(each.filters for row in self.domains for each in row):
            # Noise and blocks are counted in pixels, so they too must be put on at the size at which they are scored.
            drawn = suite.benchmark_pictures(settings, settings.observation.render)
        self.drawn_size = drawn.render_size
        if suite.requires:
            require_extra(*suite.requires)
        self.engine: Engine = pkgutil.resolve_name(suite.engine)(drawn, count)
        self.action_space, self.replayable = self.engine.action_space, self.engine.replayable
        self.observations = np.zeros((count, *settings.observation_shape), np.uint8)
        self.vectors = np.zeros((count, settings.traits.vector_size), np.float32)
        self.drawn: dict[int, np.ndarray] = {}  # each lane's newest frame, before it was shrunk
        self.looks = np.zeros(count, np.int64)  # of each episode: its place among the looks that the domain has
        self._filters: list[list[Filter]] = [[] for _ in range(count)]

    def use(self, domain: str) -> None:
        """Episodes that begin from now on are in this domain."""
        self.domains = open_domains(self.settings, domain)

    def domain_of(self, lane: int, seed: int) -> Domain:
        """An episode has the same training look under every shift of it."""
        pick = self._pick(lane, seed)
        on_each_look = self.domains[pick % len(self.domains)]
        return on_each_look[pick % len(on_each_look)]

    def _pick(self, lane: int, seed: int) -> int:
        return derive_seed(seed, "domain") if self.replayable else lane

    def reset(self, which: np.ndarray, seeds: np.ndarray) -> None:
        domains = [self.domain_of(lane, seed) for lane, seed in zip(which, seeds, strict=True)]
        for lane, seed, domain in zip(which, seeds, domains, strict=True):
            self._filters[lane] = [start(int(seed)) for start in domain.filters]
            self.looks[lane] = self._pick(lane, seed) % len(self.domains[0])
        frames = self._finish(which, self.engine.reset(which, seeds, domains))
        self.observations[which] = np.tile(frames, (1, self.settings.observation.frame_stack, 1, 1))

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, terminated, truncated."""
        frames, rewards, terminated, truncated = self.engine.step(which, actions)
        self.observations[which, :-3] = self.observations[which, 3:]
        self.observations[which, -3:] = self._finish(which, frames)
        return rewards, terminated, truncated

    def _finish(self, which: np.ndarray, frames: np.ndarray) -> np.ndarray:
        if self.vectors.size:
            self.vectors[which] = self.engine.vectors(which)
        self.drawn.update(zip(which.tolist(), frames, strict=True))
        frames = resize_frames(frames, self.drawn_size)
        if any(self._filters):
            frames = np.stack([self._filtered(lane, frame) for lane, frame in zip(which, frames, strict=True)])
            self.drawn.update(zip(which.tolist(), frames, strict=True))
        return resize_frames(frames, self.settings.render_size).transpose(0, 3, 1, 2)

    def _filtered(self, lane: int, frame: np.ndarray) -> np.ndarray:
        for apply in self._filters[lane]:
            frame = apply(frame)
        return frame

    def newest_frames(self) -> np.ndarray:
        """A copy, as (N, H, W, 3)."""
        return self.observations[:, -3:].transpose(0, 2, 3, 1).copy()

    def resized(self, size: int) -> np.ndarray:
        return resize_stacks(self.observations, size)

    def masks(self) -> np.ndarray:
        """uint8 (N, H, W): how much of each pixel of the newest frames shows the body, out of 255."""
        masks = self.engine.masks(np.arange(len(self.observations)))
        return resize_frames(masks[..., None].repeat(3, axis=3), self.settings.render_size)[..., 0]

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def stage_env(settings: Settings, domain: str = "train") -> PixelEnvs:
    """One env, as the finished policy will see it when it is scored."""
    if domain != "train" and (domain != "target" or TARGET_REWARDS not in settings.traits.needs):
        raise InputError(
            f"A stage may play in `train` or, if its method needs TARGET_REWARDS, `target`, not {domain!r}."
        )
    return PixelEnvs(settings.as_scored(), domain, for_scoring=True)


def measure_vector(settings: Settings) -> int:
    """The length of `observation.vector`. A grid's cells mostly agree on all that decides it, and ask only once."""
    deciding = ("env", "observation", "looks", "procgen", "options")
    return _measure_vector(Settings(**{name: getattr(settings, name) for name in deciding}))


@lru_cache
def _measure_vector(settings: Settings) -> int:
    only = np.zeros(1, np.int64)
    with PixelEnvs(settings) as envs:
        envs.reset(only, only)
        return envs.engine.vectors(only).shape[1]
