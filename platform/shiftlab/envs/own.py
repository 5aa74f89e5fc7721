"""A user's own Gymnasium env, named as `module:function`."""

import weakref
from collections.abc import Sequence

import numpy as np

from shiftlab.envs.engine import Engine, NoMasksError, Step
from shiftlab.envs.own_process import EnvProcess
from shiftlab.errors import InputError
from shiftlab.plugin_code import describe_code
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain

_open_engines: "weakref.WeakSet[OwnEngine]" = weakref.WeakSet()


class OwnEngine(Engine):
    """The function takes no argument or, to offer the domains `look:N`, the argument `look`."""

    def __init__(self, settings: Settings, count: int) -> None:
        self.name, self.source = settings.env, settings.looks.source if settings.looks else None
        if self.name.startswith("__main__:"):
            raise InputError(f"env: {self.name!r} must be in a module that another process can import.")
        self.process = EnvProcess(self.name, count, settings.observation.action_repeat)
        self._finalizer = weakref.finalize(self, self.process.close)
        wanted = settings.observation.vector, settings.eval.info
        try:
            self.action_space = self.process.call("start", self.source, settings.options, wanted)
            self.code = describe_code(self.name)  # only now, so that an import that hangs does so under the time limit
            # Each process reads the files again, and must not score an agent in another env than it trains in.
            if any(other.name == self.name and other.code != self.code for other in _open_engines):
                raise InputError(f"env: {self.name!r} was edited while it was in use. Restore it, and run again.")
        except BaseException:
            self.close()
            raise
        _open_engines.add(self)

    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        looks = [self.source if domain.look is None else domain.look for domain in domains]
        return self.process.call("reset", which.tolist(), seeds.tolist(), looks)

    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        frames, rewards, terminated, truncated = self.process.call("step", which.tolist(), actions)
        return frames, np.array(rewards), np.array(terminated), np.array(truncated)

    def vectors(self, which: np.ndarray) -> np.ndarray:
        return self.process.call("vectors", which.tolist())

    def masks(self, which: np.ndarray) -> np.ndarray:
        masks = self.process.call("masks", which.tolist())
        if masks is None:
            raise NoMasksError(f"env: {self.name!r} has no masks to give. Add the method body_mask() to it.")
        return masks

    def episode_info(self, lane: int) -> dict[str, float]:
        return self.process.call("episode_info", lane)

    def close(self) -> None:
        _open_engines.discard(self)
        self._finalizer()
