"""How a dm_control episode looks: colours, camera and light. None of it touches the physics."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Color = tuple[float, float, float]


@dataclass(frozen=True)
class Scene:
    """The defaults are dm_control's own."""

    floor: Color = (0.1, 0.2, 0.3)
    floor_squares: Color = (0.2, 0.3, 0.4)
    floor_lines: Color = (0.2, 0.3, 0.4)
    body: Color = (0.7, 0.5, 0.3)
    sky: Color = (0.4, 0.6, 0.8)
    screen: tuple[str, ...] = ()  # the textures that give way to a background picture
    roll: float = 0.0  # radians
    aim: tuple[float, float] = (0.0, 0.0)  # radians to the right and up
    light: Color = (1.0, 1.0, 1.0)  # gain per channel
    light_tilt: Color = (0.0, 0.0, 0.0)  # added to each lamp's direction


_PLAIN = Scene()


def as_color(values: np.ndarray) -> Color:
    red, green, blue = values.tolist()
    return red, green, blue


def combined(first: Scene, second: Scene) -> Scene:
    """`first`, with what `second` changes. Where both change a colour or an angle, their changes add up."""
    if first == _PLAIN:
        return second
    plain, changes = vars(_PLAIN), {}
    for name, value in vars(second).items():
        if value == plain[name]:
            continue
        before = getattr(first, name)
        changes[name] = value if before == plain[name] else _added(name, before, value, plain[name])
    return replace(first, **changes)


def _added(name: str, first: Any, second: Any, plain: Any) -> Any:
    if name == "screen":
        return tuple(dict.fromkeys(first + second))
    total = np.add(first, second) - plain
    if name in ("floor", "floor_squares", "floor_lines", "body", "sky"):
        total = total.clip(0, 1)
    return tuple(total.tolist()) if total.ndim else float(total)
