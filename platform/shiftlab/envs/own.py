"""A user's own Gymnasium env, named as `module:function`."""

import inspect
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from shiftlab.envs.engine import Domain, Engine, Step
from shiftlab.errors import InputError
from shiftlab.plugins import load_plugin
from shiftlab.settings.schema import Settings

MAX_EPISODE_FRAMES = 100_000  # an env with no time limit would never finish an evaluation


class OwnEngine(Engine):
    """The function takes no argument or, to offer the domains `look:N`, the argument `look`."""

    def __init__(self, settings: Settings, count: int) -> None:
        self.name, self.repeat = settings.env, settings.observation.action_repeat
        self.make = load_plugin(settings.env)
        self.source = settings.looks.source if settings.looks else None
        self.looks = [self.source] * count
        self.envs = [self._open(self.source) for _ in range(count)]
        self.frames = np.zeros(count, np.int64)
        self.native_space = space = self.envs[0].action_space
        if isinstance(space, Discrete) and space.start == 0:
            self.action_space = space
        elif isinstance(space, Box) and space.is_bounded():
            self.action_space = Box(space.low.ravel().astype(np.float32), space.high.ravel().astype(np.float32))
        else:
            raise InputError(f"env: {self.name!r} has actions {space}. They must be Discrete from 0 or a bounded Box.")

    def _open(self, look: int | None) -> gymnasium.Env:
        if look is not None and "look" not in inspect.signature(self.make).parameters:
            raise InputError(f"env: {self.name!r} has no look {look}: its function takes no argument `look`.")
        env = self.make() if look is None else self.make(look=look)
        if not isinstance(env, gymnasium.Env):
            raise InputError(f"env: {self.name!r} returned a {type(env).__name__}, not a gymnasium.Env.")
        return env

    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        for lane, domain in zip(which, domains, strict=True):
            if (look := self.source if domain.look is None else domain.look) != self.looks[lane]:
                self.envs[lane].close()
                self.envs[lane], self.looks[lane] = self._open(look), look
        self.frames[which] = 0
        firsts = [self.envs[lane].reset(seed=int(seed))[0] for lane, seed in zip(which, seeds, strict=True)]
        return np.stack([as_frame(first, f"env: {self.name!r}") for first in firsts])

    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        steps = [self._step_lane(lane, action) for lane, action in zip(which, actions, strict=True)]
        frames, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
        return frames, rewards, terminated, truncated

    def _step_lane(self, lane: int, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        native = action.reshape(self.native_space.shape).astype(self.native_space.dtype)[()]
        total = 0.0
        for _ in range(self.repeat):
            picture, reward, terminated, truncated, _ = self.envs[lane].step(native)
            total += float(reward)
            self.frames[lane] += 1
            if (truncated := truncated or self.frames[lane] >= MAX_EPISODE_FRAMES) or terminated:
                break
        if not np.isfinite(total):
            raise InputError(f"env: {self.name!r} gave the reward {total}.")
        return as_frame(picture, f"env: {self.name!r}"), total, bool(terminated), bool(truncated)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()


def as_frame(picture: Any, origin: str) -> np.ndarray:
    """(H, W, 3) from one uint8 picture: RGB or grey, channels first or last."""
    if not isinstance(picture, np.ndarray) or picture.dtype != np.uint8:
        found = picture.dtype if isinstance(picture, np.ndarray) else type(picture).__name__
        raise InputError(f"{origin} gave an observation of type {found}, but pictures must be uint8 arrays, 0 to 255.")
    frame = picture[..., None] if picture.ndim == 2 else picture
    if frame.ndim == 3 and frame.shape[2] not in (1, 3):
        frame = frame.transpose(1, 2, 0)
    if frame.ndim != 3 or frame.shape[2] not in (1, 3):
        raise InputError(f"{origin} gave shape {picture.shape}, but a picture is (H, W, 3), (3, H, W) or (H, W).")
    return np.broadcast_to(frame, (*frame.shape[:2], 3))
