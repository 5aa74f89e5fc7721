"""Two ways to put a background behind a dm_control task."""

import numpy as np

KEY_GREEN, WHITE = (0.2, 0.8, 0.2), (1.0, 1.0, 1.0)


def is_key_green(frame: np.ndarray) -> np.ndarray:
    """Hue 100–185°, saturation ≥ 80/255 and value ≥ 70/255, in whole numbers with no division."""
    red, green, blue = np.ascontiguousarray(frame.transpose(2, 0, 1), np.int32)
    value = np.maximum(green, blue)  # red is never the largest in this range of hues
    chroma = value - np.minimum(red, blue)
    from_100_degrees = 3 * (red - blue) <= green - blue
    to_185_degrees = 12 * (blue - green) <= blue - red
    return from_100_degrees & to_185_degrees & (red < green) & (value >= 70) & (255 * chroma >= 80 * value)


def green_screen(on_green: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The Generalization Benchmark's way. A limb one pixel wide turns green or vanishes."""
    return np.where(is_key_green(on_green)[..., None], background, on_green)


def matte(on_black: np.ndarray, on_white: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Exact at any size: the two frames differ by how much of the background shows through each pixel."""
    showing = (on_white.astype(np.float32) - on_black) / 255
    return (on_black + showing * background).round().clip(0, 255).astype(np.uint8)
