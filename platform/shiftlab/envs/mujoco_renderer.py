"""Drawing a MuJoCo model in any `Scene`, without ever rebuilding it. Subclasses know how their models are coloured."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import mujoco
import numpy as np

from shiftlab.errors import InputError
from shiftlab.shifts.scene import Scene
from shiftlab.shifts.view import Edit, View

PLAIN = Scene()
GEOM, SITE = int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_SITE)


class MujocoRenderer(ABC):
    def __init__(self, physics: Any, data: mujoco.MjData, size: int, camera: int | mujoco.MjvCamera) -> None:
        """`physics` is dm_control's, and gives the model and the OpenGL context."""
        self.physics, self.model, self.data, self.size = physics, physics.model.ptr, data, size
        self.model.vis.global_.offwidth = self.model.vis.global_.offheight = size
        self._drawn = mujoco.MjvScene(self.model, maxgeom=self.model.ngeom + self.model.nsite + 1000)
        self._options, self._viewport = mujoco.MjvOption(), mujoco.MjrRect(0, 0, size, size)
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False  # as dm_control does
        self._camera = self._fixed_camera(camera) if isinstance(camera, int) else camera
        self._scene = PLAIN
        self._originals: dict[int, np.ndarray] = {}  # of the textures that have been painted over

    def _fixed_camera(self, number: int) -> mujoco.MjvCamera:
        if number >= self.model.ncam:
            raise InputError(f"observation.camera: this env has no camera {number}, only 0 to {self.model.ncam - 1}.")
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, number
        return camera

    @abstractmethod
    def show(self, scene: Scene) -> None: ...

    @abstractmethod
    def draw(self, background: np.ndarray | None = None, edits: Sequence[Edit] = ()) -> np.ndarray: ...

    def _with_gl(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self.physics.contexts.gl.make_current() as gl:
            return gl.call(function, *arguments)

    def _texels(self, texture: int) -> np.ndarray:
        model = self.model
        shape = (model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture])
        return model.tex_data[model.tex_adr[texture] :][: np.prod(shape)].reshape(shape)[..., :3]

    def _repaint(self, texture: int, paint: Callable[[np.ndarray], np.ndarray]) -> None:
        """`paint` is given the texture as it was at first."""
        if texture not in self._originals:
            self._originals[texture] = self._texels(texture).copy()
        self._texels(texture)[:] = paint(self._originals[texture])
        self._upload(texture)

    def _upload(self, texture: int) -> None:
        self._with_gl(mujoco.mjr_uploadTexture, self.model, self.physics.contexts.mujoco.ptr, texture)

    def _arrange(self, edits: Sequence[Edit]) -> View:
        """Edits hold for this one frame."""
        view = View(self.model, self.data, self._camera.fixedcamid)
        editable = (self.data.cam_xpos, self.data.cam_xmat, self.model.mat_rgba) if edits else ()
        before = [array.copy() for array in editable]
        for edit in edits:
            edit(view)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self.model, self.data, self._options, None, self._camera, everything, self._drawn)
        for array, values in zip(editable, before, strict=True):
            array[:] = values
        self._move_camera_and_lights()
        return view

    def _frame(self, with_sky: bool = True, depth: np.ndarray | None = None) -> np.ndarray:
        self._drawn.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = with_sky
        frame = np.empty((self.size, self.size, 3), np.uint8)
        self._with_gl(self._render, frame, depth, self.physics.contexts.mujoco.ptr)
        return frame[::-1]

    def _render(self, frame: np.ndarray, depth: np.ndarray | None, context: Any) -> None:
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(self._viewport, self._drawn, context)
        mujoco.mjr_readPixels(frame, depth, self._viewport, context)

    def body_mask(self) -> np.ndarray:
        """Of the frame that was drawn last: all that moves, and whatever is named as a target."""
        for geom in self._drawn.geoms[: self._drawn.ngeom]:
            is_body = self._moves(geom) or "target" in (mujoco.mj_id2name(self.model, geom.objtype, geom.objid) or "")
            geom.segid = 254 if is_body else -1  # its red value is one more
        flags = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        self._drawn.flags[flags] = True
        mask = self._frame(with_sky=False)[..., 0]
        self._drawn.flags[flags] = False
        return mask

    def _moves(self, geom: mujoco.MjvGeom) -> bool:
        owners = {GEOM: self.model.geom_bodyid, SITE: self.model.site_bodyid}.get(geom.objtype)
        if owners is None:
            return geom.objtype == int(mujoco.mjtObj.mjOBJ_TENDON)
        return self.model.body_weldid[owners[geom.objid]] != 0

    def driver_name(self) -> str:
        from OpenGL import GL

        return self._with_gl(GL.glGetString, GL.GL_RENDERER).decode()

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
        if scene.light != PLAIN.light:
            for light in self._drawn.lights[: self._drawn.nlight]:
                light.ambient[:] *= scene.light
                light.diffuse[:] *= scene.light
                light.dir[:] += scene.light_tilt
                light.dir[:] /= np.linalg.norm(light.dir)
