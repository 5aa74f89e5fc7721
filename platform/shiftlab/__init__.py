"""Shiftlab: how much of a pixel agent's return survives in another look of its task."""

import importlib
import os
import sys
from typing import Any

if sys.platform == "linux":
    # dm_control picks its backend on first import, which `import ray.rllib` also triggers. EGL needs no display.
    os.environ.setdefault("MUJOCO_GL", "egl")
    os.environ.setdefault("LP_NUM_THREADS", "0")  # read at that moment too: Mesa would take every core for a tiny frame

_FUNCTIONS = {
    "make_env": "shiftlab.envs.gymnasium_env",
    "train": "shiftlab.training",
    "load_policy": "shiftlab.evaluation.policy",
    "local_ray": "shiftlab.sweep.ray_session",
}


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that `shiftlab --help` imports neither torch nor a simulator.
    if name in _FUNCTIONS:
        return getattr(importlib.import_module(_FUNCTIONS[name]), name)
    if name in ("augment", "methods", "rllib"):
        return importlib.import_module(f"shiftlab.{name}")
    raise AttributeError(f"module 'shiftlab' has no attribute {name!r}")
