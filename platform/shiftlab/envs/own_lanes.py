"""Copies of a user's env, side by side in one process. This is the only code that calls them."""

import gc
import inspect
import random
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Space

from shiftlab.envs import own_contract as contract
from shiftlab.errors import InputError
from shiftlab.plugins import load_plugin

MAX_EPISODE_FRAMES = 100_000  # an env with no time limit would never finish an evaluation


class _Globals:
    """States of Python's and NumPy's global generators. Each episode has its own, so that its seed decides it."""

    def __init__(self, seed: int | None) -> None:
        self.python, self.numpy = random.Random(seed).getstate(), np.random.MT19937(seed)

    def replace(self, current: "_Globals") -> None:
        current.python = random.getstate()
        random.setstate(self.python)
        np.random.set_bit_generator(self.numpy)  # type: ignore[attr-defined]


class _Copy:
    def __init__(self, env: gymnasium.Env, look: int | None, origin: str) -> None:
        self.env, self.look, self.origin = env, look, origin
        self.actions = env.action_space
        self.globals = _Globals(0)
        self.blanks = contract.BlankWatch(origin)
        self.frames = 0

    def focus(self) -> None:
        """Gymnasium's MuJoCo envs draw in whichever OpenGL context was made last, even if it is another copy's."""
        renderer = getattr(self.env.unwrapped, "mujoco_renderer", None)
        if viewer := getattr(renderer, "viewer", None):
            viewer.make_context_current()

    def reset(self, seed: int) -> np.ndarray:
        self.frames = 0
        frame = contract.first_frame(self.env.reset(seed=seed), self.env, self.origin).copy()
        self.blanks.see(frame, first=True)
        return frame

    def step(self, action: np.ndarray, repeat: int) -> tuple[np.ndarray, float, bool, bool]:
        """Actions and pictures are copied, because an env may change the one and reuse the other."""
        native, total = contract.native_action(action, self.actions), 0.0
        for _ in range(repeat):
            picture, reward, terminated, truncated = contract.step_result(self.env.step(native.copy()[()]), self.origin)
            total += reward
            self.frames += 1
            truncated = truncated or self.frames >= MAX_EPISODE_FRAMES
            if terminated or truncated:
                break
        frame = contract.as_frame(picture, self.origin).copy()
        self.blanks.see(frame, last=terminated or truncated)
        return frame, total, terminated, truncated


class Lanes:
    """`alive` is called before each call of the user's code."""

    def __init__(self, name: str, count: int, repeat: int, alive: Callable[[], None]) -> None:
        self.name, self.count, self.repeat, self.alive = name, count, repeat, alive
        self.origin = f"env: {name!r}"
        self.copies: list[_Copy] = []  # all that are open, in a lane or not
        self.lanes: dict[int, _Copy] = {}
        self.focused: _Copy | None = None
        self.globals = self.unseeded = _Globals(None)  # for making envs, which may pick a port or a name at random
        self.actions: Space | None = None

    def start(self, look: int | None) -> Space:
        """Returns the space that `step` takes its actions from."""
        self.make = load_plugin(self.name)
        for lane in range(self.count):
            self.lanes[lane] = self._open(look)
        return contract.flat_actions(self.lanes[0].actions, self.origin)

    def _open(self, look: int | None) -> _Copy:
        if look is not None and "look" not in inspect.signature(self.make).parameters:
            raise InputError(f"{self.origin} has no look {look}: its function takes no argument `look`.")
        self._turn_to(None)
        env = self.make() if look is None else self.make(look=look)
        contract.check_new_env(env, [copy.env for copy in self.copies], self.origin)
        self.copies.append(_Copy(env, look, self.origin))
        if self.actions is None:
            self.actions = env.action_space
        elif env.action_space != self.actions:
            raise InputError(f"{self.origin} has actions {self.actions} in one copy, {env.action_space} in another.")
        return self.copies[-1]

    def _turn_to(self, copy: _Copy | None) -> None:
        self.alive()
        wanted = copy.globals if copy else self.unseeded
        if wanted is not self.globals:
            wanted.replace(self.globals)
            self.globals = wanted
        if copy and copy is not self.focused:
            copy.focus()
        self.focused = copy

    def reset(self, which: list[int], seeds: list[int], looks: list[int | None]) -> np.ndarray:
        # Closing one copy can break the others, so copies are closed only all together. Until then they are reused.
        if len(which) == self.count and not any(copy.look in looks for copy in self.copies):
            self.close()
            gc.collect()  # MuJoCo frees its buffers in the current context, which must not be a new copy's
        frames = []
        for lane, seed, look in zip(which, seeds, looks, strict=True):
            if lane not in self.lanes or self.lanes[lane].look != look:
                self.lanes[lane] = self._idle_copy(look) or self._open(look)
            self.lanes[lane].globals = _Globals(seed)
            self._turn_to(self.lanes[lane])
            frames.append(self.lanes[lane].reset(seed))
        return self._stacked(frames)

    def _idle_copy(self, look: int | None) -> _Copy | None:
        return next((copy for copy in self.copies if copy.look == look and copy not in self.lanes.values()), None)

    def step(self, which: list[int], actions: np.ndarray) -> tuple[Any, ...]:
        steps = []
        for index, lane in enumerate(which):
            self._turn_to(self.lanes[lane])
            steps.append(self.lanes[lane].step(actions[index, ...], self.repeat))
        frames, rewards, terminated, truncated = zip(*steps, strict=True)
        return self._stacked(list(frames)), rewards, terminated, truncated

    def _stacked(self, frames: list[np.ndarray]) -> np.ndarray:
        shapes = {frame.shape for frame in frames}
        if len(shapes) > 1:
            raise InputError(f"{self.origin} gave pictures of the shapes {sorted(shapes)}, but must keep to one.")
        return np.array(frames)

    def close(self) -> None:
        self.lanes.clear()
        self._turn_to(None)
        while self.copies:
            self.alive()
            self.copies.pop().env.close()
