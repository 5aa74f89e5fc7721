"""dm_control agent steps a second: `make_env` beside dm_control's pixel wrapper, and video domains beside plain ones.

.venv/bin/python benchmarks/rendering.py CLIP
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import shiftlab

TASKS = ("cartpole-swingup", "walker-walk", "cheetah-run", "finger-spin")
STEPS, ROUNDS = 15, 5


def stock_stepper(task: str, repeat: int) -> Callable[[np.ndarray], Any]:
    """It draws only the last frame of each repeat, as careful users of that wrapper do."""
    from dm_control import suite
    from dm_control.suite.wrappers import pixels

    inner = suite.load(*task.split("-"))
    outer = pixels.Wrapper(inner, render_kwargs={"height": 84, "width": 84, "camera_id": 0})
    outer.reset()
    return lambda action: [env.step(action) for env in (*[inner] * (repeat - 1), outer)]


def pace(step: Callable[[], Any]) -> float:
    started = time.perf_counter()
    for _ in range(STEPS):
        step()
    return STEPS / (time.perf_counter() - started)


def main(clip: str) -> None:
    print("| task | stock wrapper | `paper` | with video | `laptop` | with video |\n|---|--:|--:|--:|--:|--:|")
    for task in TASKS:
        presets, domains = ("paper", "laptop"), ("train", f"video:{clip}")
        envs = [shiftlab.make_env(f"dmc/{task}", domain, preset=preset) for preset in presets for domain in domains]
        for env in envs:
            env.reset()
        steppers = [stock_stepper(task, envs[0].envs.settings.observation.action_repeat), *(env.step for env in envs)]
        action = envs[0].action_space.sample()
        rounds = [[pace(partial(step, action)) for step in steppers] for _ in range(ROUNDS)]
        print(f"| {task} | " + " | ".join(f"{median(each):.0f}" for each in zip(*rounds, strict=True)) + " |")


if __name__ == "__main__":
    main(sys.argv[1])
