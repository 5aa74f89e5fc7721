"""dm_control's manipulation tasks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from dm_control import composer, manipulation
from gymnasium.spaces import Box

from shiftlab.envs.any_model_renderer import AnyModelRenderer
from shiftlab.envs.dmc_context import choose_context
from shiftlab.envs.lanes import Lane, LaneEngine
from shiftlab.native import isolate_triton
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import task_of
from shiftlab.suites.manipulation import EPISODE_FRAMES, SUCCESS_REWARD


class _ArmLane(Lane):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        task = manipulation.load(f"{task_of(settings.env)}_features", seed=0).task
        if not settings.observation.vector:
            for observable in task.observables.values():
                observable.enabled = False
        # The model is compiled once, with a fixed seed, so that one renderer serves every episode.
        self.env = composer.Environment(task, random_state=0, max_reset_attempts=20, recompile_mjcf_every_episode=False)
        self.env.reset()
        physics = self.env.physics
        self.renderer = AnyModelRenderer(physics, physics.data.ptr, self.size, settings.observation.camera)

    def begin(self, seed: int) -> None:
        self.env.random_state.seed(seed)
        self.last, self.frames, self.numbers = self.env.reset(), 0, {"success": 0.0}

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        self.last = self.env.step(action)
        self.frames += 1
        if self.last.reward >= SUCCESS_REWARD:
            self.numbers["success"] = 1.0
        return self.last.reward, self.last.last(), self.frames == EPISODE_FRAMES

    def readings(self) -> Mapping[str, Any]:
        return self.last.observation


class ManipulationEngine(LaneEngine):
    def __init__(self, settings: Settings, count: int) -> None:
        isolate_triton()
        choose_context()
        lanes = [_ArmLane(settings) for _ in range(count)]
        super().__init__(settings, [*lanes])
        spec = lanes[0].env.action_spec()
        self.action_space = Box(spec.minimum.astype(np.float32), spec.maximum.astype(np.float32))
