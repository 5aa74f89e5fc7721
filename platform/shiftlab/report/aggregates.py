"""Measures across tasks, after Agarwal et al. (NeurIPS 2021). Scores are normalised, and shaped (..., seeds, tasks)."""

from collections.abc import Callable

import numpy as np

from shiftlab.report.statistics import Estimate

MIN_SEEDS = 5  # with fewer, the bootstrap's intervals cover too seldom
RESAMPLES = 2000
THRESHOLDS = np.linspace(0, 1, 51)


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    runs = np.sort(scores.reshape(*scores.shape[:-2], -1))
    cut = runs.shape[-1] // 4
    return runs[..., cut : runs.shape[-1] - cut].mean(-1)


def probability_of_improvement(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The chance that a run of ours beats one of theirs on the same task. Ties count half."""
    # In annotated steps, since mypy is very slow on the nested calls.
    differences: np.ndarray = ours[..., :, None, :] - theirs[..., None, :, :]
    signs: np.ndarray = np.sign(differences)
    return (signs.mean((-3, -2, -1)) + 1) / 2


def performance_profile(scores: np.ndarray) -> np.ndarray:
    """The share of runs above each of `THRESHOLDS`."""
    return (scores[..., None] > THRESHOLDS).mean((-3, -2))


def bootstrap_bounds(measure: Callable[..., np.ndarray], *samples: np.ndarray) -> np.ndarray | None:
    """The 95% percentile interval, with seeds drawn again within each task.

    Each draw takes n − 1 of a task's n seeds, which undoes the plain bootstrap's underestimate of the variance.
    """
    if min(map(len, samples)) < MIN_SEEDS:
        return None
    rng, resampled = np.random.default_rng(0), []
    for scores in samples:
        seeds, tasks = scores.shape
        resampled.append(scores[rng.integers(seeds, size=(RESAMPLES, seeds - 1, tasks)), np.arange(tasks)])
    return np.percentile(measure(*resampled), [2.5, 97.5], axis=0)


def bootstrap_estimate(measure: Callable[..., np.ndarray], *samples: np.ndarray) -> Estimate:
    bounds = bootstrap_bounds(measure, *samples)
    return Estimate(float(measure(*samples)), *(() if bounds is None else bounds.tolist()))
