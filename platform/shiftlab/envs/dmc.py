"""The dm_control suite."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dm_control import suite
from dm_control.suite import common
from gymnasium.spaces import Box

from shiftlab.envs.dmc_context import choose_context
from shiftlab.envs.dmc_renderer import BOX_ASSETS, Renderer
from shiftlab.envs.lanes import Lane, LaneEngine
from shiftlab.native import isolate_triton
from shiftlab.settings.schema import Settings
from shiftlab.suites.dmc import EPISODE_FRAMES

_MATERIALS = "./common/materials.xml"


def _load(model: str, task: str) -> Any:
    """With a texture for DMC-GB2's box among the materials that all models include."""
    stock = common.ASSETS[_MATERIALS]
    common.ASSETS[_MATERIALS] = stock.replace(b"</asset>", f"{BOX_ASSETS}</asset>".encode())
    try:
        return suite.load(model, task, task_kwargs={"random": 0})  # lqr draws its model
    finally:
        common.ASSETS[_MATERIALS] = stock


class _SuiteLane(Lane):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        model, task = settings.env.removeprefix("dmc/").split("-")
        env = _load(model, task)
        self.task, self.physics, self.action_spec = env.task, env.physics, env.action_spec()
        self.substeps = round(env.control_timestep() / env.physics.timestep())
        observation = settings.observation
        self.renderer = Renderer(env.physics, self.size, observation.render, observation.camera, model)

    def begin(self, seed: int) -> None:
        self.task.random.seed(seed)
        with self.physics.reset_context():
            self.task.initialize_episode(self.physics)
        self.frames = 0

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        """dm_control's own step, less the state observations, which nobody reads."""
        self.task.before_step(action, self.physics)
        self.physics.step(self.substeps)
        self.task.after_step(self.physics)
        self.frames += 1
        reward = self.task.get_reward(self.physics)
        return reward, self.task.get_termination(self.physics) is not None, self.frames == EPISODE_FRAMES

    def readings(self) -> Mapping[str, Any]:
        return self.task.get_observation(self.physics)


class DmcEngine(LaneEngine):
    def __init__(self, settings: Settings, count: int) -> None:
        isolate_triton()
        choose_context()
        lanes = [_SuiteLane(settings) for _ in range(count)]
        super().__init__(settings, [*lanes])
        spec = lanes[0].action_spec
        # lqr's actuators have no limits, which dm_control writes as ±1e10.
        low, high = (np.where(abs(bound) < 1e9, bound, np.sign(bound)) for bound in (spec.minimum, spec.maximum))
        self.action_space = Box(low.astype(np.float32), high.astype(np.float32))
