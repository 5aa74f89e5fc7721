"""95% intervals and tests. Every input holds one value per seed: episodes are never the unit."""

from dataclasses import dataclass
from functools import cache
from math import inf, isfinite, nan, sqrt
from typing import NamedTuple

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
def t_quantile(freedom: float) -> float:
    return float(special.stdtrit(freedom, 0.975))


def mean_estimate(values: np.ndarray) -> Estimate:
    """Student's t interval, which needs two seeds."""
    if len(values) < 2:
        return Estimate(float(values[0])) if len(values) else Estimate()
    mean, margin = float(values.mean()), t_quantile(len(values) - 1) * float(values.std(ddof=1)) / sqrt(len(values))
    return Estimate(mean, mean - margin, mean + margin)


def ratio_estimate(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    """mean(top) / mean(bottom) for paired values, with Fieller's interval: the r for which top − r·bottom may be 0.

    There is none where mean(bottom) itself may be 0.
    """
    above, below = float(top.mean()), float(bottom.mean())
    if len(top) < 2:
        return Estimate(above / below)
    (top_spread, shared), (_, bottom_spread) = np.cov(top, bottom) * t_quantile(len(top) - 1) ** 2 / len(top)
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
    margin = t_quantile(freedom) * error
    return Estimate(mean, mean - margin, mean + margin), _p_value(mean, error, freedom)


class SeedTest(NamedTuple):
    estimate: Estimate  # of the difference
    seeds: int  # the pairs or, in Welch's test, those of the side with fewer
    p_value: float
    paired: bool


def compare_seeds(ours: dict[int, float], theirs: dict[int, float]) -> SeedTest:
    """Paired by seed, or by Welch's test where too few seeds are shared for that."""
    shared, fewest = sorted(ours.keys() & theirs.keys()), min(len(ours), len(theirs))
    if len(shared) >= min(fewest, 2):
        differences = np.array([ours[seed] - theirs[seed] for seed in shared])
        return SeedTest(mean_estimate(differences), len(shared), paired_p_value(differences), paired=True)
    estimate, p_value = welch_test(np.array(list(ours.values())), np.array(list(theirs.values())))
    return SeedTest(estimate, fewest, p_value, paired=False)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaNs are no tests, and stay NaN."""
    order = np.argsort(np.nan_to_num(p_values, nan=inf))[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
