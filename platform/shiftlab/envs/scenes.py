"""How a dm_control episode looks: colours, camera and light. None of it touches the physics."""

from dataclasses import dataclass, replace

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


SKY_SCREEN = Scene(screen=("skybox", "background"))  # a starry wall is manipulator's and stacker's sky
SKY_AND_FLOOR_SCREEN = Scene(screen=(*SKY_SCREEN.screen, "grid"))


def as_color(values: np.ndarray) -> Color:
    red, green, blue = values.tolist()
    return red, green, blue


def fitted_colors(spread: float, rng: np.random.Generator) -> Scene:
    """Default + N(0, spread) per channel, clipped: the distribution of the Generalization Benchmark's tables."""
    floor, body, sky = (np.array([Scene.floor, Scene.body, Scene.sky]) + rng.normal(0, spread, (3, 3))).clip(0, 1)
    return Scene(as_color(floor), as_color((floor + 0.1).clip(0, 1)), body=as_color(body), sky=as_color(sky))


def combined(first: Scene, second: Scene) -> Scene:
    """`first`, with what `second` changes. Where both change a colour, their changes add up."""
    plain, changes = vars(Scene()), {}
    for name, value in vars(second).items():
        if value == plain[name]:
            continue
        before = getattr(first, name)
        if before != plain[name]:
            value = as_color((np.add(before, value) - plain[name]).clip(0, 1))
        changes[name] = value
    return replace(first, **changes)


def camera_roll(strength: float, rng: np.random.Generator) -> Scene:
    """Within ±180° · strength."""
    return Scene(roll=strength * rng.uniform(-np.pi, np.pi))


def camera_aim(strength: float, rng: np.random.Generator) -> Scene:
    """6–12° · strength off, in any direction."""
    angle, direction = strength * np.radians(rng.uniform(6, 12)), rng.uniform(0, 2 * np.pi)
    return Scene(aim=(angle * np.cos(direction), angle * np.sin(direction)))


def lighting(strength: float, rng: np.random.Generator) -> Scene:
    """At strength 1: from a quarter to twice as bright, tinted by up to √2 per channel, and with lamps tilted."""
    gain = 2 ** (strength * (rng.uniform(-2, 1) + rng.uniform(-0.5, 0.5, 3)))
    return Scene(light=as_color(gain), light_tilt=as_color(strength * rng.uniform(-0.5, 0.5, 3)))
