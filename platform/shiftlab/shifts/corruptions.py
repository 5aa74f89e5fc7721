"""Corruptions of finished frames."""

import numpy as np
from PIL import Image, ImageFilter

from shiftlab.shifts.base import REFERENCE_SIDE, Filter, FrameShift


class Noise(FrameShift):
    """Gaussian and new in every frame, with standard deviation 0.2 · strength of the pixel range."""

    aspect, argument = "noise", "strength"

    def start(self, rng: np.random.Generator) -> Filter:
        def apply(frame: np.ndarray) -> np.ndarray:
            noisy = frame + rng.standard_normal(frame.shape, np.float32) * (0.2 * 255 * self.strength)
            return noisy.round().clip(0, 255).astype(np.uint8)

        return apply


class Blur(FrameShift):
    """Gaussian, with standard deviation 3 · strength pixels at 84×84."""

    aspect, argument = "blur", "strength"

    def start(self, rng: np.random.Generator) -> Filter:
        scale = 3 * self.strength / REFERENCE_SIDE
        return lambda frame: np.asarray(Image.fromarray(frame).filter(ImageFilter.GaussianBlur(scale * len(frame))))


class Pixelate(FrameShift):
    """Blocks of 1 + 5 · strength pixels."""

    aspect, argument = "blocks", "strength"

    def start(self, rng: np.random.Generator) -> Filter:
        def apply(frame: np.ndarray) -> np.ndarray:
            picture, blocks = Image.fromarray(frame), max(round(len(frame) / (1 + 5 * self.strength)), 1)
            coarse = picture.resize((blocks, blocks), Image.Resampling.BOX)
            return np.asarray(coarse.resize(picture.size, Image.Resampling.NEAREST))

        return apply


class Contrast(FrameShift):
    """Every pixel moves 0.9 · strength of the way to mid-grey."""

    aspect, argument = "contrast", "strength"

    def start(self, rng: np.random.Generator) -> Filter:
        table = (np.arange(256) + 0.9 * self.strength * (128 - np.arange(256))).round().astype(np.uint8)
        return table.take
