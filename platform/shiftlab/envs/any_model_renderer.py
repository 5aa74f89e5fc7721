"""Drawing MuJoCo models from outside the dm_control suite, with no shadows, reflections or smoothing of edges."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import mujoco
import numpy as np

from shiftlab.envs.mujoco_renderer import GEOM, PLAIN, MujocoRenderer
from shiftlab.shifts.scene import Scene
from shiftlab.shifts.view import Edit

_PLANE, _SKYBOX = int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtTexture.mjTEXTURE_SKYBOX)


class AnyModelRenderer(MujocoRenderer):
    """A scene's colours count as changes to the plain ones. They are added to the sky, the planes and what moves."""

    def __init__(self, physics: Any, data: mujoco.MjData, size: int, camera: int | mujoco.MjvCamera) -> None:
        super().__init__(physics, data, size, camera)
        model, quality = self.model, self.model.vis.quality
        quality.shadowsize, quality.offsamples = 0, 0
        quality.numslices, quality.numstacks, quality.numquads = 12, 6, 2
        model.mat_reflectance[:] = 0
        self._drawn.flags[mujoco.mjtRndFlag.mjRND_HAZE] = False
        self._skies = np.flatnonzero(model.tex_type == _SKYBOX).tolist()
        materials = model.geom_matid[model.geom_type == _PLANE]
        self._floor_textures = sorted(set(model.mat_texid[materials[materials >= 0]].ravel().tolist()) - {-1})

    def show(self, scene: Scene) -> None:
        before, self._scene = self._scene, scene
        for part, textures in (("sky", self._skies), ("floor", self._floor_textures)):
            for texture in textures if getattr(scene, part) != getattr(before, part) else ():
                self._repaint(texture, partial(_with_change, change=self._change(part)))

    def _change(self, part: str) -> np.ndarray:
        return np.subtract(getattr(self._scene, part), getattr(PLAIN, part))

    def draw(self, background: np.ndarray | None = None, edits: Sequence[Edit] = ()) -> np.ndarray:
        self._arrange(edits)
        if self._scene != PLAIN:
            self._recolor_geoms()
        if background is None:
            return self._frame()
        if "grid" in self._scene.screen:
            for geom in self._drawn.geoms[: self._drawn.ngeom]:
                if geom.type == _PLANE:
                    geom.type = mujoco.mjtGeom.mjGEOM_NONE
        depth = np.empty((self.size, self.size), np.float32)
        frame = self._frame(with_sky=False, depth=depth)
        is_empty = (depth[::-1] == 1) & ~frame.any(axis=2)  # what is see-through has a colour but may have no depth
        return np.where(is_empty[..., None], background, frame)

    def _recolor_geoms(self) -> None:
        body, floor = self._change("body"), self._change("floor")
        for geom in self._drawn.geoms[: self._drawn.ngeom] if body.any() or floor.any() else ():
            if geom.type == _PLANE and not self._floor_textures:
                geom.rgba[:3] = (geom.rgba[:3] + floor).clip(0, 1)
            elif geom.objtype == GEOM and self._moves(geom):
                geom.rgba[:3] = (geom.rgba[:3] + body).clip(0, 1)


def _with_change(texels: np.ndarray, change: np.ndarray) -> np.ndarray:
    return (texels + (255 * change).astype(np.int16)).clip(0, 255)
