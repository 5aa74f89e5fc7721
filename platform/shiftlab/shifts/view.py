"""What a shift may change in one frame of a MuJoCo model, where it has to know the model to do so."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

BOX_SIDE = 256  # of the picture on a box


class Box(NamedTuple):
    """A thin square box that stands across the y axis."""

    picture: np.ndarray
    half_side: float
    center: np.ndarray
    tilt: float  # about the x axis, in radians


@dataclass
class View:
    """Changes to the camera's pose and to `model.mat_rgba` are undone after the frame. Change nothing else."""

    model: Any
    data: Any
    camera: int
    sky: np.ndarray | None = None  # a square picture for each of the sky's six faces
    box: Box | None = None

    @property
    def position(self) -> np.ndarray:
        return self.data.cam_xpos[self.camera]

    @property
    def rotation(self) -> np.ndarray:
        """Its columns point to the camera's right, up and back."""
        return self.data.cam_xmat[self.camera].reshape(3, 3)

    @property
    def center_of_mass(self) -> np.ndarray:
        return self.data.subtree_com[1]

    def set_floor_opacity(self, opacity: float) -> None:
        if "grid" in (self.model.material(number).name for number in range(self.model.nmat)):
            self.model.material("grid").rgba[3] = opacity


Edit = Callable[[View], None]  # it is called once for each frame of its episode


def turned(axis: int, angle: float) -> np.ndarray:
    """The rotation about x, y or z."""
    matrix, first, second = np.eye(3), (axis + 1) % 3, (axis + 2) % 3
    matrix[first, first] = matrix[second, second] = np.cos(angle)
    matrix[second, first], matrix[first, second] = np.sin(angle), -np.sin(angle)
    return matrix
