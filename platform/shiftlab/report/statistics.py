"""95% intervals and tests. Every input holds one value per seed: episodes are never the unit."""

from dataclasses import dataclass
from functools import cache
from math import inf, isfinite, nan, sqrt

import numpy as np
from scipy import special


@dataclass(frozen=True)
class Estimate:
    mean: float = nan
    low: float = nan
    high: float = nan

    @property
    def has_interval(self) -> bool:
        return isfinite(self.low)


@cache
def _t_quantile(count: int) -> float:
    return float(special.stdtrit(count - 1, 0.975))


def mean_estimate(values: np.ndarray) -> Estimate:
    """Student's t interval, which needs two seeds."""
    if len(values) < 2:
        return Estimate(float(values[0])) if len(values) else Estimate()
    mean, margin = float(values.mean()), _t_quantile(len(values)) * float(values.std(ddof=1)) / sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def ratio_estimate(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    """mean(top) / mean(bottom) for paired values, with Fieller's interval: the r for which top − r·bottom may be 0.

    There is none where mean(bottom) itself may be 0.
    """
    above, below = float(top.mean()), float(bottom.mean())
    if len(top) < 2:
        return Estimate(above / below)
    (top_spread, shared), (_, bottom_spread) = np.cov(top, bottom) * _t_quantile(len(top)) ** 2 / len(top)
    a, b, c = below**2 - bottom_spread, above * below - shared, above**2 - top_spread
    if a <= 0:
        return Estimate(above / below)
    root = sqrt(max(b**2 - a * c, 0))
    return Estimate(above / below, float((b - root) / a), float((b + root) / a))


def paired_p_value(differences: np.ndarray) -> float:
    """Of the two-sided t test. NaN where the differences have no spread to test against."""
    if len(differences) < 2 or not (spread := differences.std(ddof=1)):
        return nan
    return float(2 * special.stdtr(len(differences) - 1, -abs(differences.mean()) / spread * sqrt(len(differences))))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaNs are no tests, and stay NaN."""
    order = np.argsort(np.nan_to_num(p_values, nan=inf))[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
