"""Corruptions of finished frames. Each function starts one episode's filter."""

import numpy as np
from PIL import Image, ImageFilter

from shiftlab.envs.engine import Filter

REFERENCE_SIDE = 84  # lengths scale with the frame, so that a strength looks alike at every size


def noise(strength: float, rng: np.random.Generator) -> Filter:
    """Gaussian and new in every frame, with standard deviation 0.2 · strength of the pixel range."""

    def apply(frame: np.ndarray) -> np.ndarray:
        noisy = frame + rng.standard_normal(frame.shape, np.float32) * (0.2 * 255 * strength)
        return noisy.round().clip(0, 255).astype(np.uint8)

    return apply


def blur(strength: float, rng: np.random.Generator) -> Filter:
    """Gaussian, with standard deviation 3 · strength pixels at 84×84."""
    scale = 3 * strength / REFERENCE_SIDE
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
