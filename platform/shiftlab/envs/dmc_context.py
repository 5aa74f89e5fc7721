"""Where dm_control draws: in MuJoCo's own OpenGL context on macOS, and on the trial's own GPU."""

import ctypes
import os
import sys
from functools import cache
from typing import Any

import mujoco
from dm_control import _render
from dm_control._render.base import ContextBase

_EGL_CUDA_DEVICE = 0x323A  # from the extension EGL_NV_device_cuda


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
    if _render.BACKEND == "egl" and os.environ.get("CUDA_VISIBLE_DEVICES") and "MUJOCO_EGL_DEVICE_ID" not in os.environ:
        _draw_on_own_gpu()


@cache
def _draw_on_own_gpu() -> None:
    """dm_control opened the first card when it was imported. EGL numbers the cards in an order of its own."""
    from dm_control._render.pyopengl import egl_renderer

    numbers = [_cuda_number(device) for device in egl_renderer.EGL.eglQueryDevicesEXT(64)]
    if 0 in numbers:  # CUDA counts only the visible cards
        os.environ["MUJOCO_EGL_DEVICE_ID"] = str(numbers.index(0))
        egl_renderer.EGL_DISPLAY = egl_renderer.create_initialized_headless_egl_display()


def _cuda_number(device: Any) -> int | None:
    """None for a software renderer, and for a card that this process may not use."""
    from dm_control._render.pyopengl import egl_ext as egl

    signature = ctypes.CFUNCTYPE(egl.EGLBoolean, egl.EGLDeviceEXT, egl.EGLint, ctypes.POINTER(ctypes.c_ssize_t))
    query, number = signature(egl.eglGetProcAddress("eglQueryDeviceAttribEXT")), ctypes.c_ssize_t()
    known = query(device, _EGL_CUDA_DEVICE, ctypes.byref(number))
    egl.eglGetError()  # a refusal would otherwise be taken for a failure of the next call
    return number.value if known else None
