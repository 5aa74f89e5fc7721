"""dm_control through `make_env`, beside its stock pixel wrapper."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import shiftlab
from benchmarks.timing import Row, in_turns, seconds
from support.media import write_clip

TASKS = ("cartpole-swingup", "walker-walk", "cheetah-run", "finger-spin", "ball_in_cup-catch")
STEPS = 10


def _stock(task: str, repeat: int) -> tuple[Any, Callable[[np.ndarray], Any]]:
    """It draws only the last frame of each repeat, as careful users of that wrapper do."""
    from dm_control import suite
    from dm_control.suite.wrappers import pixels

    inner = suite.load(*task.split("-"))
    outer = pixels.Wrapper(inner, render_kwargs={"height": 84, "width": 84, "camera_id": 0})
    outer.reset()
    return inner.physics, lambda action: [env.step(action) for env in (*[inner] * (repeat - 1), outer)]


def _copy_state(env: Any, physics: Any) -> None:
    with physics.reset_context():
        physics.set_state(env.envs.engine.lanes[0].physics.get_state())


def _pixel_change(env: Any, physics: Any) -> float:
    changes = []
    for _ in range(STEPS):
        env.step(env.action_space.sample())
        _copy_state(env, physics)
        changes.append(np.abs(env.render().astype(int) - physics.render(84, 84, 0)).mean())
    return float(np.mean(changes))


def rendering(rounds: int) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        write_clip(
            clip := Path(folder, "clip.mp4"),
            np.random.default_rng(0).integers(256, size=(30, 360, 640, 3), dtype=np.uint8),
        )
        looks = {
            "`paper`": ("paper", "train"),
            "with video": ("paper", f"video:{clip}"),
            "`laptop`": ("laptop", "train"),
        }
        for task in TASKS:
            envs = [shiftlab.make_env(f"dmc/{task}", domain, preset=preset) for preset, domain in looks.values()]
            physics, stock_step = _stock(task, envs[0].envs.settings.observation.action_repeat)
            times = []
            for seed in range(rounds):
                for env in envs:
                    env.reset(seed=seed)
                _copy_state(envs[0], physics)  # a slack string, for one, takes far longer to draw than a taut one
                action = envs[0].action_space.sample()
                steps = (partial(step, action) for step in (stock_step, *(e.step for e in envs)))
                times.append(in_turns(3, *(partial(seconds, step, STEPS) for step in steps)))
            stock, *ours = np.median(times, axis=0)
            yield {
                "agent steps a second": task,
                "stock": f"{1 / stock:.0f}",
                **{name: f"{1 / each:.0f}" for name, each in zip(looks, ours, strict=True)},
                "`paper` ratio": f"{stock / ours[0]:.1f}×",
                "its pixel change": f"{_pixel_change(envs[0], physics):.3f}",
            }
