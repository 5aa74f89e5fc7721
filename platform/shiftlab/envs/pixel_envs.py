"""A batch of envs in a domain, seen as stacks of frames."""

import pkgutil
from typing import Self

import numpy as np
from PIL import Image

from shiftlab.envs.domains import open_domains
from shiftlab.envs.engine import Engine, Filter
from shiftlab.errors import require_extra
from shiftlab.seeding import derive_seed
from shiftlab.settings.catalog import env_kind
from shiftlab.settings.schema import Settings

_ENGINES = {
    "dmc": ("shiftlab.envs.dmc:DmcEngine", "dm_control"),
    "procgen": ("shiftlab.envs.procgen:ProcgenEngine", "envpool"),
    "visual-cartpole": ("shiftlab.envs.cartpole:CartpoleEngine", None),
    "own": ("shiftlab.envs.own:OwnEngine", None),
}


def resize_frames(frames: np.ndarray, size: int) -> np.ndarray:
    """(N, H, W, 3 or 4) to (N, size, size, 3), each pixel the mean of those that it covers."""
    count, height, width, depth = frames.shape
    if height == width == size:
        return frames[..., :3]
    # A box filter never reaches across the border between two frames, so all go as one tall picture.
    tall = Image.frombuffer("RGBX"[:depth], (width, count * height), np.ascontiguousarray(frames))
    if height == width and height % size == 0:
        tall = tall.reduce(height // size)
    return np.asarray(tall.resize((size, count * size), Image.Resampling.BOX)).reshape(count, size, size, -1)[..., :3]


class PixelEnvs:
    """`observations` is updated in place by `reset` and `step`, for the lanes in `which`."""

    def __init__(self, settings: Settings, domain: str = "train", count: int = 1) -> None:
        self.settings = settings
        self.use(domain)
        engine, module = _ENGINES[env_kind(settings.env)]
        if module:
            require_extra(module, env_kind(settings.env))
        self.engine: Engine = pkgutil.resolve_name(engine)(settings, count)
        self.action_space, self.replayable = self.engine.action_space, self.engine.replayable
        self.observations = np.zeros((count, *settings.observation_shape), np.uint8)
        self._filters: dict[int, Filter] = {}

    def use(self, domain: str) -> None:
        """Episodes that begin from now on are in this domain."""
        self.domains = open_domains(self.settings, domain)

    def reset(self, which: np.ndarray, seeds: np.ndarray) -> None:
        picks = [derive_seed(seed, "domain") for seed in seeds] if self.replayable else which
        domains = [self.domains[pick % len(self.domains)] for pick in picks]
        for lane, seed, domain in zip(which, seeds, domains, strict=True):
            self._filters.pop(lane, None)
            if domain.filter:
                self._filters[lane] = domain.filter(int(seed))
        frames = self._finish(which, self.engine.reset(which, seeds, domains))
        self.observations[which] = np.tile(frames, (1, self.settings.observation.frame_stack, 1, 1))

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, terminated, truncated."""
        frames, rewards, terminated, truncated = self.engine.step(which, actions)
        self.observations[which, :-3] = self.observations[which, 3:]
        self.observations[which, -3:] = self._finish(which, frames)
        return rewards, terminated, truncated

    def _finish(self, which: np.ndarray, frames: np.ndarray) -> np.ndarray:
        frames = resize_frames(frames, self.settings.render_size)
        if self._filters:
            pairs = zip(which, frames, strict=True)
            frames = np.stack([self._filters[lane](frame) if lane in self._filters else frame for lane, frame in pairs])
        return frames.transpose(0, 3, 1, 2)

    def newest_frames(self) -> np.ndarray:
        """A copy, as (N, H, W, 3)."""
        return self.observations[:, -3:].transpose(0, 2, 3, 1).copy()

    def close(self) -> None:
        self.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
