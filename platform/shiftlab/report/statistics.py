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
def _t_quantile(freedom: float) -> float:
    return float(special.stdtrit(freedom, 0.975))


def mean_estimate(values: np.ndarray) -> Estimate:
    """Student's t interval, which needs two seeds."""
    if len(values) < 2:
        return Estimate(float(values[0])) if len(values) else Estimate()
    mean, margin = float(values.mean()), _t_quantile(len(values) - 1) * float(values.std(ddof=1)) / sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def ratio_estimate(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    """mean(top) / mean(bottom) for paired values, with Fieller's interval: the r for which top − r·bottom may be 0.

    There is none where mean(bottom) itself may be 0.
    """
    above, below = float(top.mean()), float(bottom.mean())
    if len(top) < 2:
        return Estimate(above / below)
    (top_spread, shared), (_, bottom_spread) = np.cov(top, bottom) * _t_quantile(len(top) - 1) ** 2 / len(top)
    a, b, c = below**2 - bottom_spread, above * below - shared, above**2 - top_spread
    if a <= 0:
        return Estimate(above / below)
    root = sqrt(max(b**2 - a * c, 0))
    return Estimate(above / below, float((b - root) / a), float((b + root) / a))


def _p_value(mean: float, error: float, freedom: float) -> float:
    """Of the two-sided t test. Where seeds have no spread, it is the test's limit: 0 if the means differ."""
    if error == 0:
        return 1.0 if mean == 0 else 0.0
    return float(2 * special.stdtr(freedom, -abs(mean) / error))


def paired_p_value(differences: np.ndarray) -> float:
    """NaN with one seed."""
    count = len(differences)
    return _p_value(differences.mean(), differences.std(ddof=1) / sqrt(count), count - 1) if count > 1 else nan


def welch_test(ours: np.ndarray, theirs: np.ndarray) -> tuple[Estimate, float]:
    """The difference of two independent means, and its p. Interval and p need two seeds on each side."""
    mean = float(ours.mean() - theirs.mean())
    counts = np.array([len(ours), len(theirs)])
    if counts.min() < 2:
        return Estimate(mean), nan
    variances = np.array([ours.var(ddof=1), theirs.var(ddof=1)]) / counts
    error = sqrt(variances.sum())
    freedom = error**4 / (variances**2 / (counts - 1)).sum() if error else inf
    margin = _t_quantile(freedom) * error
    return Estimate(mean, mean - margin, mean + margin), _p_value(mean, error, freedom)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaNs are no tests, and stay NaN."""
    order = np.argsort(np.nan_to_num(p_values, nan=inf))[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
