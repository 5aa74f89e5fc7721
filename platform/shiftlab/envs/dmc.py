"""The dm_control suite."""

from collections.abc import Sequence

import numpy as np
from dm_control import suite
from gymnasium.spaces import Box

from shiftlab.envs.dmc_context import choose_context
from shiftlab.envs.dmc_renderer import Renderer
from shiftlab.envs.engine import Engine, Step, as_vector
from shiftlab.errors import InputError
from shiftlab.native import isolate_triton
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain
from shiftlab.suites.dmc import EPISODE_FRAMES


class _Lane:
    draws = True

    def __init__(self, settings: Settings) -> None:
        # A fixed seed, because lqr draws its model when it loads.
        env = suite.load(*settings.env.removeprefix("dmc/").split("-"), task_kwargs={"random": 0})
        self.task, self.physics, self.action_spec = env.task, env.physics, env.action_spec()
        self.substeps = round(env.control_timestep() / env.physics.timestep())
        camera, last_camera = settings.observation.camera, env.physics.model.ncam - 1
        if camera > last_camera:
            raise InputError(f"observation.camera: {settings.env} has no camera {camera}, only 0 to {last_camera}.")
        self.renderer = Renderer(env.physics, settings.render_size, settings.observation.render, camera)
        self.repeat, self.frames = settings.observation.action_repeat, 0

    def reset(self, seed: int, domain: Domain) -> np.ndarray:
        self.task.random.seed(seed)
        with self.physics.reset_context():
            self.task.initialize_episode(self.physics)
        self.frames = 0
        self.scenes = domain.scenes(seed)
        self.backgrounds = domain.backgrounds(seed, self.renderer.size)
        return self._picture()

    def _picture(self) -> np.ndarray:
        if not self.draws:
            return np.zeros((self.renderer.size, self.renderer.size, 3), np.uint8)
        self.renderer.show(next(self.scenes))
        return self.renderer.draw(next(self.backgrounds))

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        """dm_control's own step, less the state observations, which nobody reads."""
        reward, terminated = 0.0, False
        for _ in range(min(self.repeat, EPISODE_FRAMES - self.frames)):
            self.task.before_step(action, self.physics)
            self.physics.step(self.substeps)
            self.task.after_step(self.physics)
            reward += self.task.get_reward(self.physics)
            self.frames += 1
            if terminated := self.task.get_termination(self.physics) is not None:
                break
        return self._picture(), reward, terminated, self.frames == EPISODE_FRAMES


class DmcEngine(Engine):
    def __init__(self, settings: Settings, count: int) -> None:
        isolate_triton()
        choose_context()
        self.settings = settings
        self.lanes = [_Lane(settings) for _ in range(count)]
        spec = self.lanes[0].action_spec
        # lqr's actuators have no limits, which dm_control writes as ±1e10.
        low, high = (np.where(abs(bound) < 1e9, bound, np.sign(bound)) for bound in (spec.minimum, spec.maximum))
        self.action_space = Box(low.astype(np.float32), high.astype(np.float32))

    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        return np.stack([self.lanes[i].reset(int(s), d) for i, s, d in zip(which, seeds, domains, strict=True)])

    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        steps = [self.lanes[lane].step(action) for lane, action in zip(which, actions, strict=True)]
        frames, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
        return frames, rewards, terminated, truncated

    def stop_drawing(self) -> None:
        for lane in self.lanes:
            lane.draws = False

    def vectors(self, which: np.ndarray) -> np.ndarray:
        entries = [self.lanes[lane].task.get_observation(self.lanes[lane].physics) for lane in which]
        return np.stack([as_vector(each, self.settings.observation.vector, self.settings.env) for each in entries])

    def masks(self, which: np.ndarray) -> np.ndarray:
        return np.stack([self.lanes[lane].renderer.body_mask() for lane in which])

    def close(self) -> None:
        while self.lanes:
            self.lanes.pop().physics.free()
