"""Drawing the dm_control suite, whose models share the names and colours of their materials."""

from collections.abc import Callable, Sequence
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from shiftlab.envs.compositing import KEY_GREEN, WHITE, green_screen, matte
from shiftlab.envs.mujoco_renderer import PLAIN, MujocoRenderer
from shiftlab.settings.schema import Render
from shiftlab.shifts.scene import Color, Scene
from shiftlab.shifts.view import BOX_SIDE, Box, Edit

_TEXTURE, _MATERIAL = mujoco.mjtObj.mjOBJ_TEXTURE, mujoco.mjtObj.mjOBJ_MATERIAL

# Round shapes have 16 rings of faces, each thinner than a pixel, and most of a software frame's time goes into them.
# By model and camera, these fewer rings keep the picture within 0.1 of 255 of dm_control's.
# Walker and finger need them all.
_ENOUGH_STACKS = {("cartpole", 0): 6, ("ball_in_cup", 0): 4, ("cheetah", 0): 6}

# Each model is loaded with these. Nothing shows them until a shift asks for a box.
BOX_ASSETS = f"""
    <texture name="video_box" type="2d" builtin="flat" width="{BOX_SIDE}" height="{BOX_SIDE}"/>
    <material name="video_box" texture="video_box"/>
"""


class Renderer(MujocoRenderer):
    def __init__(self, physics: Any, size: int, render: Render, camera: int, model_name: str) -> None:
        super().__init__(physics, physics.data.ptr, size, camera)
        self.fast, quality = render == "fast", self.model.vis.quality
        # dm_control's 2048-texel shadow map takes half of a software frame's time, for detail far below a pixel.
        quality.shadowsize = {"full": 256, "coarse": 128, "fast": 0}[render]
        quality.numstacks = _ENOUGH_STACKS.get((model_name, camera), quality.numstacks)
        if render != "full":
            quality.numslices, quality.numstacks, quality.numquads = 8, 4, 1
        if render == "coarse":
            quality.offsamples = 0  # shrinking the picture smooths its edges anyway
        if render == "fast":
            self.model.mat_reflectance[:] = 0
        self._on_sky: np.ndarray | None = None

    def show(self, scene: Scene) -> None:
        if scene == self._scene:
            return
        before, self._scene = self._scene, scene
        if (body := mujoco.mj_name2id(self.model, _MATERIAL, "self")) >= 0:
            self.model.mat_rgba[body, :3] = scene.body
        switched = set(scene.screen) ^ set(before.screen)
        if "skybox" in switched or scene.sky != before.sky:
            self._repaint_named("skybox", self._sky)
            self._on_sky = None
        if "background" in switched:
            self._repaint_named("background", lambda original: original)
        if "grid" in switched or _floor_colors(scene) != _floor_colors(before):
            self._repaint_named("grid", self._floor)
        for name in switched if self.fast else ():  # a matte needs the sky to show through
            if (material := mujoco.mj_name2id(self.model, _MATERIAL, name)) >= 0:
                self.model.mat_rgba[material, 3] = name not in scene.screen

    def _repaint_named(self, name: str, paint: Callable[[np.ndarray], np.ndarray]) -> None:
        if (texture := mujoco.mj_name2id(self.model, _TEXTURE, name)) >= 0:
            screen_color = _bytes(WHITE if self.fast else KEY_GREEN)
            self._repaint(texture, (lambda _: screen_color) if name in self._scene.screen else paint)

    def _sky(self, original: np.ndarray) -> np.ndarray:
        if self._scene.sky == PLAIN.sky:
            return original
        # The gradient runs from the sky's colour to black, so the original's blue tells how far along a texel is.
        palette = _bytes(np.outer(np.arange(256) / 255 / PLAIN.sky[2], self._scene.sky).clip(0, 1))
        palette[255] = 255  # stars
        indexed = Image.fromarray(np.ascontiguousarray(original[..., 2]))
        indexed.putpalette(palette.tobytes())
        return np.asarray(indexed.convert("RGB"))

    def _floor(self, original: np.ndarray) -> np.ndarray:
        scene = self._scene
        dark = original[..., 2:] < 255 * (PLAIN.floor[2] + PLAIN.floor_squares[2]) / 2
        texels = np.where(dark, _bytes(scene.floor), _bytes(scene.floor_squares))
        texels[[0, -1]] = texels[:, [0, -1]] = _bytes(scene.floor_lines)
        return texels

    def draw(self, background: np.ndarray | None = None, edits: Sequence[Edit] = ()) -> np.ndarray:
        view = self._arrange(edits)
        if view.sky is not self._on_sky:
            self._put_on_sky(view.sky)
        if view.box:
            self._add_box(view.box)
        if background is None:
            return self._frame()
        if self.fast:
            return matte(self._frame(with_sky=False), self._frame(), background)
        return green_screen(self._frame(), background)

    def _put_on_sky(self, picture: np.ndarray | None) -> None:
        """Straight into OpenGL's texture. The model's stays as it is, and comes back with None."""
        self._on_sky = picture
        if (texture := mujoco.mj_name2id(self.model, _TEXTURE, "skybox")) < 0:
            return
        if picture is None:
            self._upload(texture)
        else:
            self._with_gl(_fill_cube_map, self.physics.contexts.mujoco.ptr.texture[texture], picture)

    def _add_box(self, box: Box) -> None:
        texture = self.model.texture("video_box").id
        self._texels(texture)[:] = box.picture
        self._upload(texture)
        # A flat texture lies on a box's xy face, so that face is turned upright.
        cos, sin = np.cos(box.tilt + np.pi / 2), np.sin(box.tilt + np.pi / 2)
        turn = np.array([1, 0, 0, 0, cos, -sin, 0, sin, cos])
        geom, sides = self._drawn.geoms[self._drawn.ngeom], np.array([box.half_side, box.half_side, 0.1])
        mujoco.mjv_initGeom(geom, mujoco.mjtGeom.mjGEOM_BOX, sides, box.center, turn, np.ones(4, np.float32))
        geom.matid, geom.specular, geom.objtype = self.model.material("video_box").id, 0, 0
        geom.category = mujoco.mjtCatBit.mjCAT_STATIC
        self._drawn.ngeom += 1


def _fill_cube_map(name: int, picture: np.ndarray) -> None:
    """One picture on all six faces. It has about the size at which it is seen, so it needs no mipmaps."""
    from OpenGL import GL

    side, padded = len(picture), Image.fromarray(picture).convert("RGBA").tobytes()
    GL.glBindTexture(GL.GL_TEXTURE_CUBE_MAP, int(name))
    GL.glTexParameteri(GL.GL_TEXTURE_CUBE_MAP, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
    for face in range(GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X, GL.GL_TEXTURE_CUBE_MAP_POSITIVE_X + 6):
        GL.glTexImage2D(face, 0, GL.GL_RGBA8, side, side, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, padded)


def _floor_colors(scene: Scene) -> tuple[Color, Color, Color]:
    return scene.floor, scene.floor_squares, scene.floor_lines


def _bytes(color: Any) -> np.ndarray:
    return (np.asarray(color, np.float32) * 255 + 1e-3).astype(np.uint8)  # MuJoCo's textures round down too
