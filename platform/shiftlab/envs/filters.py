"""Changes to finished frames: corruptions and moving backgrounds. Each function starts one episode's filter."""

import itertools
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFilter

from shiftlab.envs.engine import Filter

_REFERENCE_SIDE = 84  # lengths scale with the frame, so that a strength looks alike at every size


def noise(strength: float, rng: np.random.Generator) -> Filter:
    """Gaussian and new in every frame, with standard deviation 0.2 · strength of the pixel range."""

    def apply(frame: np.ndarray) -> np.ndarray:
        noisy = frame + rng.standard_normal(frame.shape, np.float32) * (0.2 * 255 * strength)
        return noisy.round().clip(0, 255).astype(np.uint8)

    return apply


def blur(strength: float, rng: np.random.Generator) -> Filter:
    """Gaussian, with standard deviation 3 · strength pixels at 84×84."""
    scale = 3 * strength / _REFERENCE_SIDE
    return lambda frame: np.asarray(Image.fromarray(frame).filter(ImageFilter.GaussianBlur(scale * len(frame))))


def pixelate(strength: float, rng: np.random.Generator) -> Filter:
    """Blocks of 1 + 5 · strength pixels."""

    def apply(frame: np.ndarray) -> np.ndarray:
        picture, blocks = Image.fromarray(frame), max(round(len(frame) / (1 + 5 * strength)), 1)
        coarse = picture.resize((blocks, blocks), Image.Resampling.BOX)
        return np.asarray(coarse.resize(picture.size, Image.Resampling.NEAREST))

    return apply


def contrast(strength: float, rng: np.random.Generator) -> Filter:
    """Every pixel moves 0.9 · strength of the way to mid-grey."""
    table = (np.arange(256) + 0.9 * strength * (128 - np.arange(256))).round().astype(np.uint8)
    return table.take


def is_key_green(frame: np.ndarray) -> np.ndarray:
    """Hue 100–185°, saturation ≥ 80/255 and value ≥ 70/255, in whole numbers with no division."""
    red, green, blue = np.ascontiguousarray(frame.transpose(2, 0, 1), np.int32)
    value = np.maximum(green, blue)  # red is never the largest in this range of hues
    chroma = value - np.minimum(red, blue)
    from_100_degrees = 3 * (red - blue) <= green - blue
    to_185_degrees = 12 * (blue - green) <= blue - red
    return from_100_degrees & to_185_degrees & (red < green) & (value >= 70) & (255 * chroma >= 80 * value)


def green_screen(backgrounds: Iterator[np.ndarray]) -> Filter:
    return lambda frame: np.where(is_key_green(frame)[..., None], next(backgrounds), frame)


def synthetic_backgrounds(size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Coloured clouds with detail at three scales, drifting over a canvas that wraps around."""
    side = 2 * size
    canvas = np.zeros((side, side, 3), np.float32) + rng.uniform(40, 215, 3).astype(np.float32)
    for cells, amplitude in ((3, 90), (8, 60), (24, 45)):
        knots = np.tile(rng.integers(256, size=(cells, cells, 3), dtype=np.uint8), (3, 3, 1))
        middle = (cells, cells, 2 * cells, 2 * cells)
        layer = Image.fromarray(knots).resize((side, side), Image.Resampling.BICUBIC, middle)
        canvas += (np.asarray(layer, np.float32) / 127.5 - 1) * amplitude
    tiled = np.tile(canvas.clip(0, 255).astype(np.uint8), (2, 2, 1))
    direction = rng.uniform(0, 2 * np.pi)
    velocity = rng.uniform(1, 3) * size / _REFERENCE_SIDE * np.array([np.sin(direction), np.cos(direction)])
    for step in itertools.count():
        top, left = (velocity * step).astype(int) % side
        yield tiled[top : top + size, left : left + size]
