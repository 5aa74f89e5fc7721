"""The ways in which a look can change. A shift of your own subclasses `SceneShift` or `FrameShift`."""

from shiftlab.shifts.base import Domain, Filter, FrameShift, SceneShift, Shift
from shiftlab.shifts.scene import Scene

__all__ = ["Domain", "Filter", "FrameShift", "Scene", "SceneShift", "Shift"]
