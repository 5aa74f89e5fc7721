"""Any env and domain behind Gymnasium's interface."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.settings.resolve import resolve_domain, resolve_env
from shiftlab.settings.schema import Settings
from shiftlab.settings.typed_input import read_settings

_ONLY = np.zeros(1, np.int64)


def observation_space(settings: Settings) -> gymnasium.Space:
    """A stack of frames or, with `observation.vector`, a dict of that `picture` and the `vector`."""
    picture = gymnasium.spaces.Box(0, 255, settings.observation_shape, np.uint8)
    if not settings.traits.vector_size:
        return picture
    vector = gymnasium.spaces.Box(-np.inf, np.inf, (settings.traits.vector_size,), np.float32)
    return gymnasium.spaces.Dict(picture=picture, vector=vector)


class PixelEnv(gymnasium.Env):
    def __init__(self, settings: Settings, domain: str = "train", seed: int = 0, for_scoring: bool = False) -> None:
        self.envs = PixelEnvs(settings, resolve_domain(domain, settings.env, "domain", Path.cwd()), 1, for_scoring)
        self.metadata, self.render_mode = {"render_modes": ["rgb_array"], "render_fps": 25}, "rgb_array"
        self.observation_space = observation_space(settings)
        self.action_space = self.envs.action_space
        self.action_space.seed(seed)
        self._running = False
        super().reset(seed=seed)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.envs.reset(_ONLY, self.np_random.integers(2**31, size=1))
        self._running = True
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("Call reset() before the first step and after an episode ends.")
        actions = np.asarray(action, self.action_space.dtype).reshape(1, *self.action_space.shape or ())
        rewards, terminated, truncated = self.envs.step(_ONLY, actions)
        self._running = not (terminated[0] or truncated[0])
        info = {} if self._running else self.envs.engine.episode_info(0)
        return self._observation(), float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _observation(self) -> Any:
        picture, vector = self.envs.observations[0].copy(), self.envs.vectors[0].copy()
        return {"picture": picture, "vector": vector} if vector.size else picture

    def render(self) -> Any:
        return self.envs.newest_frames()[0]

    def close(self) -> None:
        self.envs.close()


def make_env(name: str, domain: str = "train", seed: int = 0, **settings: Any) -> PixelEnv:
    """An env with uint8 observations (3 · frame_stack, H, W). `settings` are a spec's, such as `preset="paper"`."""
    return PixelEnv(resolve_env(read_settings({"env": name, "eval.domains": [], **settings})), domain, seed)
