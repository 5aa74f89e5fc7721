"""Copies of a user's env, side by side in one process. This is the only code that calls them."""

import gc
import inspect
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Space

from shiftlab.envs import own_contract as contract
from shiftlab.envs.engine import as_vector
from shiftlab.errors import InputError
from shiftlab.plugins import with_options

MAX_EPISODE_FRAMES = 100_000  # an env with no time limit would never finish an evaluation
Look = int | str | None
Wanted = tuple[Sequence[str], Sequence[str]]  # entries of the observation, and of `info`


class _Globals:
    """States of Python's and NumPy's global generators. Each episode has its own, so that its seed decides it."""

    def __init__(self, seed: int | None) -> None:
        self.python, self.numpy = random.Random(seed).getstate(), np.random.MT19937(seed)

    def replace(self, current: "_Globals") -> None:
        current.python = random.getstate()
        random.setstate(self.python)
        np.random.set_bit_generator(self.numpy)


class _Copy:
    def __init__(self, env: gymnasium.Env, look: Look, origin: str, wanted: Wanted) -> None:
        self.vector_names, self.info_names = wanted
        self.numbers: dict[str, float] = {}
        self.env, self.look, self.origin = env, look, origin
        self.actions = env.action_space
        self.globals = _Globals(0)
        self.blanks = contract.BlankWatch(origin)
        self.frames = 0

    def _keep_vector(self, observation: Any) -> None:
        if self.vector_names:
            entries = observation if isinstance(observation, Mapping) else {}
            self.vector = as_vector(entries, self.vector_names, self.origin)

    def focus(self) -> None:
        """Gymnasium's MuJoCo envs draw in whichever OpenGL context was made last, even if it is another copy's."""
        renderer = getattr(self.env.unwrapped, "mujoco_renderer", None)
        if viewer := getattr(renderer, "viewer", None):
            viewer.make_context_current()

    def reset(self, seed: int) -> np.ndarray:
        self.frames = 0
        result = self.env.reset(seed=seed)
        frame = contract.first_frame(result, self.env, self.origin).copy()
        self.numbers, self.shape = {}, frame.shape[:2]
        self._keep_vector(result[0])
        self.blanks.see(frame, first=True)
        return frame

    def step(self, action: np.ndarray, repeat: int) -> tuple[np.ndarray, float, bool, bool]:
        """Actions and pictures are copied, because an env may change the one and reuse the other."""
        native, total = contract.native_action(action, self.actions), 0.0
        for _ in range(repeat):
            result = self.env.step(native.copy()[()])
            observation, reward, terminated, truncated = contract.step_result(result, self.origin)
            self.numbers = contract.episode_numbers(result[4], self.info_names, self.numbers, self.origin)
            total += reward
            self.frames += 1
            truncated = truncated or self.frames >= MAX_EPISODE_FRAMES
            if terminated or truncated:
                break
        frame = contract.as_frame(contract.picture_in(observation, self.origin), self.origin).copy()
        self._keep_vector(observation)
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

    def start(self, look: Look, options: dict[str, Any], wanted: Wanted) -> Space:
        """Returns the space that `step` takes its actions from."""
        self.wanted = wanted
        self.make = with_options(self.name, options)
        for lane in range(self.count):
            self.lanes[lane] = self._open(look)
        return contract.flat_actions(self.lanes[0].actions, self.origin)

    def _open(self, look: Look) -> _Copy:
        if look is not None and "look" not in inspect.signature(self.make).parameters:
            raise InputError(f"{self.origin} has no look {look}: its function takes no argument `look`.")
        self._turn_to(None)
        env = self.make() if look is None else self.make(look=look)
        contract.check_new_env(env, [copy.env for copy in self.copies], self.origin)
        self.copies.append(_Copy(env, look, self.origin, self.wanted))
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

    def reset(self, which: list[int], seeds: list[int], looks: list[Look]) -> np.ndarray:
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

    def _idle_copy(self, look: Look) -> _Copy | None:
        return next((copy for copy in self.copies if copy.look == look and copy not in self.lanes.values()), None)

    def step(self, which: list[int], actions: np.ndarray) -> tuple[Any, ...]:
        steps = []
        for index, lane in enumerate(which):
            self._turn_to(self.lanes[lane])
            steps.append(self.lanes[lane].step(actions[index, ...], self.repeat))
        frames, rewards, terminated, truncated = zip(*steps, strict=True)
        return self._stacked(list(frames)), rewards, terminated, truncated

    def vectors(self, which: list[int]) -> np.ndarray:
        return np.stack([self.lanes[lane].vector for lane in which])

    def masks(self, which: list[int]) -> np.ndarray | None:
        masks = []
        for copy in (self.lanes[lane] for lane in which):
            if not copy.env.has_wrapper_attr("body_mask"):
                return None
            self._turn_to(copy)
            masks.append(contract.as_mask(copy.env.get_wrapper_attr("body_mask")(), copy.shape, self.origin))
        return np.array(masks)

    def episode_info(self, lane: int) -> dict[str, float]:
        numbers = self.lanes[lane].numbers
        for name in self.lanes[lane].info_names:
            if name not in numbers:
                raise InputError(f"eval.info: {self.origin} put no {name!r} into `info` in a whole episode.")
        return numbers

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
