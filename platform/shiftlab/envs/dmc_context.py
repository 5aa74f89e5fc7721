"""MuJoCo's own OpenGL context, in the form that dm_control asks for."""

import os
import sys

import mujoco
from dm_control import _render
from dm_control._render.base import ContextBase


class MujocoContext(ContextBase):
    def _platform_init(self, max_width: int, max_height: int) -> None:
        self._context = mujoco.GLContext(max_width, max_height)

    def _platform_make_current(self) -> None:
        self._context.make_current()

    def _platform_free(self) -> None:
        self._context.free()


def choose_context() -> None:
    """On macOS dm_control would take GLFW, which needs a screen and the main thread. MuJoCo's CGL needs neither."""
    if sys.platform == "darwin" and "MUJOCO_GL" not in os.environ:
        _render.Renderer = MujocoContext
