"""Where a picture's frequency bins lie, in cycles per pixel, and which of them an SRM ring holds."""

from functools import lru_cache

import numpy as np

_ROUNDING = 1e-12  # a bin exactly on a radius belongs to the ring


@lru_cache(maxsize=32)
def bin_distances(height: int, width: int, shape: str = "circle") -> np.ndarray:
    """Each bin's distance from zero frequency, laid out as `fft2` does."""
    vertical, horizontal = np.abs(np.fft.fftfreq(height))[:, None], np.abs(np.fft.fftfreq(width))
    return np.hypot(vertical, horizontal) if shape == "circle" else np.maximum(vertical, horizontal)


def ring_bins(
    height: int, width: int, r1: float, r2: float, shape: str = "circle", rounded: bool = False
) -> np.ndarray:
    """True where r1 ≤ d ≤ r2. `rounded` is the SRM authors' square mask: radii to two decimals, and d < r2."""
    distances = bin_distances(height, width, shape)
    if rounded:
        return (distances >= round(r1, 2) - _ROUNDING) & (distances < round(r2, 2) - _ROUNDING)
    return (distances >= r1 - _ROUNDING) & (distances <= r2 + _ROUNDING)


def shift_band(energy: np.ndarray, share: float) -> tuple[float, float]:
    """The radii of the ring with the fewest bins that holds `share` of an (H, W) spectrum's energy within d ≤ 0.5.

    They have three decimals, and are rounded outwards.
    """
    distances = bin_distances(*energy.shape).round(9)
    radii, shell = np.unique(distances[inside := distances <= 0.5], return_inverse=True)
    held, bins = (np.concatenate([[0], np.bincount(shell, weights).cumsum()]) for weights in (energy[inside], None))
    stops = np.searchsorted(held, held[:-1] + share * held[-1] * (1 - 1e-9))
    starts = np.flatnonzero(stops < len(held))
    start = starts[(bins[stops[starts]] - bins[starts]).argmin()]
    r1 = min(np.floor(radii[start] * 1000 + 1e-6), 499)
    r2 = max(np.ceil(radii[max(stops[start] - 1, start)] * 1000 - 1e-6), r1 + 1)
    return float(r1 / 1000), float(r2 / 1000)
