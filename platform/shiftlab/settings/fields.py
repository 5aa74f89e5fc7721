"""What settings are made of: described fields, schedules, and the traits that plug-ins declare."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

WeakView = Literal["none", "shift", "crop"]


def setting(default: Any, description: str, scheduled: bool = False, **limits: float) -> Any:
    """A field with `limits` ge, gt, le or lt. A spec may give a `scheduled` one a `Schedule` in place of a number."""
    return field(default=default, metadata={"description": description, "scheduled": scheduled, **limits})


def mapping() -> Any:
    """A dict field that leaves its frozen dataclass hashable."""
    return field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Schedule:
    """A value at each of some frame counts. It is linear between them, and constant before and after."""

    points: tuple[tuple[int, float], ...]

    def at(self, frames: int) -> float:
        for (start, first), (end, last) in pairwise(self.points):
            if frames < end:
                return first + (last - first) * max(frames - start, 0) / (end - start)
        return self.points[-1][1]

    def __str__(self) -> str:
        return ",".join(f"{frames}:{value:g}" for frames, value in self.points)


@dataclass(frozen=True)
class Traits:
    """What the method and the env declared. Records keep it, so that reading them never imports a plug-in."""

    weak: WeakView = "none"
    strong: bool = False
    needs: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
    stage_after: bool = False  # so a finished budget's policy is no point on a learning curve
    paper: dict[str, Any] = mapping()  # its own values under the paper preset
    trains_as: str = ""
    stage_steps: int = 0  # agent steps that the stage after training would like to play
    scored_size: int = 0  # the side of the finished policy's pictures, if it is not `observation.size`
    later_options: tuple[str, ...] = ()  # those of the method that act only after the main training
    plugin_options: tuple[str, ...] = ()  # those that may name a function as module:name
    adapts_in_tests: bool = False
    pretrained: str = ""  # a model on the Hugging Face hub, or a folder
    test_options: tuple[str, ...] = ()  # those options that only test domains read
    default_frames: int | None = None  # the budget of the preset as it was then
    vector_size: int = 0  # of `observation.vector`
    return_range: tuple[float, float] | None = None
