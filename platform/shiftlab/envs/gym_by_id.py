"""Envs from Gymnasium's registry. Shiftlab draws those built on MuJoCo itself, so that it can shift their scenes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftlab.envs import own_contract as contract
from shiftlab.envs.engine import NoMasksError
from shiftlab.envs.lanes import Lane, LaneEngine
from shiftlab.envs.own_lanes import MAX_EPISODE_FRAMES
from shiftlab.errors import InputError, require_extra
from shiftlab.native import isolate_triton
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import task_of
from shiftlab.shifts import Scene
from shiftlab.suites.gym import Gym


class _GymLane(Lane):
    def __init__(self, settings: Settings, env: Any) -> None:
        super().__init__(settings)
        self.env, self.origin, self.settings = env, f"env: {settings.env!r}", settings

    def begin(self, seed: int) -> None:
        (self.observation, _), self.frames = self.env.reset(seed=seed), 0

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        result = self.env.step(contract.native_action(action, self.env.action_space)[()])
        self.observation, reward, terminated, truncated = contract.step_result(result, self.origin)
        self.numbers = contract.episode_numbers(result[4], self.settings.eval.info, self.numbers, self.origin)
        self.frames += 1
        ended = terminated or truncated
        if ended and (absent := set(self.settings.eval.info) - self.numbers.keys()):
            raise InputError(f"eval.info: {self.origin} put no {min(absent)!r} into `info` in a whole episode.")
        return reward, terminated, truncated or self.frames >= MAX_EPISODE_FRAMES

    def readings(self) -> Mapping[str, Any]:
        return self.observation if isinstance(self.observation, Mapping) else {"observation": self.observation}

    def close(self) -> None:
        self.env.close()


class _MujocoLane(_GymLane):
    model: Any = None

    def picture(self) -> np.ndarray:
        if self.env.unwrapped.model is not self.model:  # some envs build a new one in `reset`
            self._open_renderer()
        return super().picture()

    def _open_renderer(self) -> None:
        require_extra("dm_control", "dmc")
        from dm_control.mujoco import Physics, wrapper

        from shiftlab.envs.any_model_renderer import AnyModelRenderer
        from shiftlab.envs.dmc_context import choose_context

        choose_context()
        inner = self.env.unwrapped
        self.model, camera = inner.model, self.settings.observation.camera
        physics = Physics.from_model(wrapper.MjModel(inner.model))
        chosen = camera if inner.model.ncam or camera else _free_camera(inner)
        self.renderer = AnyModelRenderer(physics, inner.data, self.size, chosen)

    def close(self) -> None:
        if self.model is not None:
            self.renderer.physics.free()
        super().close()


def _free_camera(env: Any) -> Any:
    """Where Gymnasium would put it, for a model that has no camera of its own."""
    import mujoco

    camera = mujoco.MjvCamera()
    camera.lookat, camera.distance = np.median(env.data.geom_xpos, axis=0), env.model.stat.extent
    drawing = next((part for part in (env, *vars(env).values()) if hasattr(part, "mujoco_renderer")), None)
    for name, value in ((drawing and drawing.mujoco_renderer.default_cam_config) or {}).items():
        setattr(camera, name, value)
    return camera


class _SelfDrawnLane(_GymLane):
    def picture(self) -> np.ndarray:
        if next(self.scenes) != Scene():
            raise InputError(f"{self.origin} is not built on MuJoCo. It has only noise, blur, pixelate and contrast.")
        return contract.as_frame(self.env.render(), self.origin).copy()

    def mask(self) -> np.ndarray:
        raise NoMasksError(f"{self.origin} is not built on MuJoCo, so it has no masks to give.")


class GymEngine(LaneEngine):
    def __init__(self, settings: Settings, count: int) -> None:
        isolate_triton()
        envs = [Gym().make(task_of(settings.env)) for _ in range(count)]
        self.action_space = contract.flat_actions(envs[0].action_space, f"env: {settings.env!r}")
        on_mujoco = type(getattr(envs[0].unwrapped, "model", None)).__name__ == "MjModel"
        super().__init__(settings, [(_MujocoLane if on_mujoco else _SelfDrawnLane)(settings, env) for env in envs])
