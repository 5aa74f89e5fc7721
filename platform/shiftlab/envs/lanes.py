"""An engine made of simulators that each step alone, in this process, and that MuJoCo draws."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftlab.envs.engine import Engine, Step, as_vector
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain

if TYPE_CHECKING:
    from shiftlab.envs.mujoco_renderer import MujocoRenderer


class Lane(ABC):
    renderer: "MujocoRenderer"
    draws = True

    def __init__(self, settings: Settings) -> None:
        self.size, self.repeat = settings.render_size, settings.observation.action_repeat
        self.numbers: dict[str, float] = {}  # of this episode, such as `success`

    @abstractmethod
    def begin(self, seed: int) -> None: ...

    @abstractmethod
    def advance(self, action: np.ndarray) -> tuple[float, bool, bool]:
        """One frame: its reward, terminated and truncated."""

    @abstractmethod
    def readings(self) -> Mapping[str, Any]:
        """What `observation.vector` chooses from."""

    def reset(self, seed: int, domain: Domain) -> np.ndarray:
        self.numbers = {}
        self.begin(seed)
        self.scenes, self.backgrounds = domain.scenes(seed), domain.backgrounds(seed, self.size)
        self.edits = [start(seed) for start in domain.edits]
        return self._picture_if_wanted()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool]:
        total = 0.0
        for _ in range(self.repeat):
            reward, terminated, truncated = self.advance(action)
            total += reward
            if terminated or truncated:
                break
        return self._picture_if_wanted(), total, terminated, truncated

    def _picture_if_wanted(self) -> np.ndarray:
        return self.picture() if self.draws else np.zeros((self.size, self.size, 3), np.uint8)

    def picture(self) -> np.ndarray:
        self.renderer.show(next(self.scenes))
        return self.renderer.draw(next(self.backgrounds), self.edits)

    def mask(self) -> np.ndarray:
        return self.renderer.body_mask()

    def close(self) -> None:
        self.renderer.physics.free()


class LaneEngine(Engine):
    def __init__(self, settings: Settings, lanes: list[Lane]) -> None:
        self.settings, self.lanes = settings, lanes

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
        names, env = self.settings.observation.vector, self.settings.env
        return np.stack([as_vector(self.lanes[lane].readings(), names, env) for lane in which])

    def masks(self, which: np.ndarray) -> np.ndarray:
        return np.stack([self.lanes[lane].mask() for lane in which])

    def episode_info(self, lane: int) -> dict[str, float]:
        return self.lanes[lane].numbers

    def close(self) -> None:
        while self.lanes:
            self.lanes.pop().close()
