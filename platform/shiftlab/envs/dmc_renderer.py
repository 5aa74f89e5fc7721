"""Drawing one dm_control model in any `Scene`, without ever rebuilding it."""

from typing import Any

import mujoco
import numpy as np
from PIL import Image

from shiftlab.envs.compositing import KEY_GREEN, WHITE, green_screen, matte
from shiftlab.settings.schema import Render
from shiftlab.shifts.scene import Color, Scene

_PLAIN = Scene()
_TEXTURE, _MATERIAL = mujoco.mjtObj.mjOBJ_TEXTURE, mujoco.mjtObj.mjOBJ_MATERIAL
_GEOM, _SITE = mujoco.mjtObj.mjOBJ_GEOM, mujoco.mjtObj.mjOBJ_SITE


class Renderer:
    def __init__(self, physics: Any, size: int, render: Render, camera: int) -> None:
        self.physics, self.model, self.size, self.fast = physics, physics.model.ptr, size, render == "fast"
        visual = self.model.vis
        visual.global_.offwidth = visual.global_.offheight = size
        # dm_control's 2048-texel shadow map takes half of a software frame's time, for detail far below a pixel.
        visual.quality.shadowsize = {"full": 256, "coarse": 128, "fast": 0}[render]
        if render != "full":
            visual.quality.numslices, visual.quality.numstacks, visual.quality.numquads = 8, 4, 1
        if render == "coarse":
            visual.quality.offsamples = 0  # shrinking the picture smooths its edges anyway
        if render == "fast":
            self.model.mat_reflectance[:] = 0
        self._drawn = mujoco.MjvScene(self.model, maxgeom=self.model.ngeom + self.model.nsite + 1000)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False  # as dm_control does
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
        self._viewport = mujoco.MjrRect(0, 0, size, size)
        self._scene = _PLAIN
        self._originals: dict[str, np.ndarray] = {}

    def show(self, scene: Scene) -> None:
        if scene == self._scene:
            return
        before, self._scene = self._scene, scene
        if (body := mujoco.mj_name2id(self.model, _MATERIAL, "self")) >= 0:
            self.model.mat_rgba[body, :3] = scene.body
        switched = set(scene.screen) ^ set(before.screen)
        if "skybox" in switched or scene.sky != before.sky:
            self._repaint("skybox", self._sky)
        if "background" in switched:
            self._repaint("background", lambda original: original)
        if "grid" in switched or _floor_colors(scene) != _floor_colors(before):
            self._repaint("grid", self._floor)
        for name in switched if self.fast else ():  # a matte needs the sky to show through
            if (material := mujoco.mj_name2id(self.model, _MATERIAL, name)) >= 0:
                self.model.mat_rgba[material, 3] = name not in scene.screen

    def _repaint(self, name: str, paint: Any) -> None:
        if (texture := mujoco.mj_name2id(self.model, _TEXTURE, name)) < 0:
            return
        start, height, width = (
            self.model.tex_adr[texture],
            self.model.tex_height[texture],
            self.model.tex_width[texture],
        )
        texels = self.model.tex_data[start : start + height * width * 3].reshape(height, width, 3)
        if name not in self._originals:
            self._originals[name] = texels.copy()
        screen_color = _bytes(WHITE if self.fast else KEY_GREEN)
        texels[:] = screen_color if name in self._scene.screen else paint(self._originals[name])
        with self.physics.contexts.gl.make_current() as gl:
            gl.call(mujoco.mjr_uploadTexture, self.model, self.physics.contexts.mujoco.ptr, texture)

    def _sky(self, original: np.ndarray) -> np.ndarray:
        if self._scene.sky == _PLAIN.sky:
            return original
        # The gradient runs from the sky's colour to black, so the original's blue tells how far along a texel is.
        palette = _bytes(np.outer(np.arange(256) / 255 / _PLAIN.sky[2], self._scene.sky).clip(0, 1))
        palette[255] = 255  # stars
        indexed = Image.fromarray(np.ascontiguousarray(original[..., 2]))
        indexed.putpalette(palette.tobytes())
        return np.asarray(indexed.convert("RGB"))

    def _floor(self, original: np.ndarray) -> np.ndarray:
        scene = self._scene
        dark = original[..., 2:] < 255 * (_PLAIN.floor[2] + _PLAIN.floor_squares[2]) / 2
        texels = np.where(dark, _bytes(scene.floor), _bytes(scene.floor_squares))
        texels[[0, -1]] = texels[:, [0, -1]] = _bytes(scene.floor_lines)
        return texels

    def draw(self, background: np.ndarray | None = None) -> np.ndarray:
        mujoco.mjv_updateScene(
            self.model,
            self.physics.data.ptr,
            self._options,
            None,
            self._camera,
            mujoco.mjtCatBit.mjCAT_ALL,
            self._drawn,
        )
        self._move_camera_and_lights()
        if background is None:
            return self._frame()
        if self.fast:
            return matte(self._frame(with_sky=False), self._frame(), background)
        return green_screen(self._frame(), background)

    def body_mask(self) -> np.ndarray:
        """Of the frame that was drawn last: all that moves, and whatever is named as a target."""
        for geom in self._drawn.geoms[: self._drawn.ngeom]:
            geom.segid = 254 if self._is_body(geom.objtype, geom.objid) else -1  # its red value is one more
        flags = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        self._drawn.flags[flags] = True
        mask = self._frame(with_sky=False)[..., 0]
        self._drawn.flags[flags] = False
        return mask

    def _is_body(self, kind: int, number: int) -> bool:
        owners = {int(_GEOM): self.model.geom_bodyid, int(_SITE): self.model.site_bodyid}
        if kind not in owners:
            return True  # a tendon
        is_target = "target" in (mujoco.mj_id2name(self.model, kind, number) or "")
        return is_target or self.model.body_weldid[owners[kind][number]] != 0

    def _frame(self, with_sky: bool = True) -> np.ndarray:
        self._drawn.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = with_sky
        frame = np.empty((self.size, self.size, 3), np.uint8)
        with self.physics.contexts.gl.make_current() as gl:
            gl.call(self._render, frame, self.physics.contexts.mujoco.ptr)
        return frame[::-1]

    def driver_name(self) -> str:
        from OpenGL import GL

        with self.physics.contexts.gl.make_current() as gl:
            return gl.call(GL.glGetString, GL.GL_RENDERER).decode()

    def _render(self, frame: np.ndarray, context: Any) -> None:
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(self._viewport, self._drawn, context)
        mujoco.mjr_readPixels(frame, None, self._viewport, context)

    def _move_camera_and_lights(self) -> None:
        """In the drawn scene and not in the model, so that cameras which track a body move too."""
        scene = self._scene
        if scene.roll or any(scene.aim):
            for eye in self._drawn.camera:
                forward = eye.forward + np.tan(scene.aim) @ [np.cross(eye.forward, eye.up), eye.up]
                forward /= np.linalg.norm(forward)
                right = np.cross(forward, eye.up)
                right /= np.linalg.norm(right)
                eye.forward[:] = forward
                eye.up[:] = np.cos(scene.roll) * np.cross(right, forward) + np.sin(scene.roll) * right
        if scene.light != _PLAIN.light:
            for light in self._drawn.lights[: self._drawn.nlight]:
                light.ambient[:] *= scene.light
                light.diffuse[:] *= scene.light
                light.dir[:] += scene.light_tilt
                light.dir[:] /= np.linalg.norm(light.dir)


def _floor_colors(scene: Scene) -> tuple[Color, Color, Color]:
    return scene.floor, scene.floor_squares, scene.floor_lines


def _bytes(color: Any) -> np.ndarray:
    return (np.asarray(color, np.float32) * 255 + 1e-3).astype(np.uint8)  # MuJoCo's textures round down too
