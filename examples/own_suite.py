"""Your own suite of tasks. Run it with `shiftlab run own_suite.yaml`."""

from typing import Any

import gymnasium
import numpy as np

from shiftlab.suites import Suite

LOOKS = {"day": (230, 40), "night": (20, 160)}  # the grey of the ground, and of the goal


class Corridor(gymnasium.Env):
    """A mark shows in one of two halves. Each of ten steps earns up to 1 for a push towards it, or away from it."""

    def __init__(self, look: str, towards: bool, width: int) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, (1,))
        self.greys, self.sign, self.width = LOOKS[look], 1 if towards else -1, width

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.steps, self.total = 0, 0.0
        return self.next_picture(), {}

    def next_picture(self) -> np.ndarray:
        self.side = self.np_random.choice([-1, 1])
        picture = np.full((32, 32, 3), self.greys[0], np.uint8)
        middle = 16 + 8 * self.side
        picture[:, middle - self.width : middle + self.width] = self.greys[1]
        return picture

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        reward = float(1 + self.sign * self.side * action[0]) / 2
        self.steps, self.total = self.steps + 1, self.total + reward
        return self.next_picture(), reward, False, self.steps == 10, {"success": self.total > 8}


class Corridors(Suite):
    tasks = ("approach", "avoid")

    def make(self, task: str, look: str = "day", width: int = 3) -> gymnasium.Env:
        return Corridor(look, towards=task == "approach", width=width)

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        return {"frames": 800, "warmup_steps": 200, "observation.frame_stack": 1}

    def return_range(self, task: str, settings: Any) -> tuple[float, float]:
        return (0, 10)
