"""Drawing a search's cells from its ranges and lists, at random or by Optuna."""

import math
from typing import Any, Protocol

import numpy as np

from shiftlab.errors import require_extra
from shiftlab.settings.typed_input import read_settings
from shiftlab.sweep.search_spec import Range
from shiftlab.sweep.spec import Values

Axis = list[Values] | tuple[float, float, bool]  # choices, or low, high and log; whole ends give whole numbers
Point = dict[str, Any]  # per axis, a number or the index of a choice
RANDOM_FIRST = 8  # Optuna's model needs some results to begin with


class Sampler(Protocol):
    def ask(self) -> Point: ...

    def tell(self, point: Point, score: float | None) -> None:
        """None for a cell that cannot be run, or that failed."""


class RandomSampler:
    def __init__(self, axes: dict[str, Axis]) -> None:
        self.axes, self.rng = axes, np.random.default_rng(0)

    def ask(self) -> Point:
        return {key: self._draw(axis) for key, axis in self.axes.items()}

    def _draw(self, axis: Axis) -> float:
        if isinstance(axis, list):
            return int(self.rng.integers(len(axis)))
        low, high, log = axis
        top = high + 1 if isinstance(high, int) else high
        value = math.exp(self.rng.uniform(math.log(low), math.log(top))) if log else self.rng.uniform(low, top)
        return int(value) if isinstance(high, int) else value

    def tell(self, point: Point, score: float | None) -> None:
        pass


class OptunaSampler:
    """Its tree-structured Parzen estimator, seeded, so that the same scores lead to the same cells."""

    def __init__(self, axes: dict[str, Axis]) -> None:
        require_extra("optuna", "search")
        import optuna
        from optuna import distributions

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_FIRST, constant_liar=True)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self.space: dict[str, distributions.BaseDistribution] = {}
        for key, axis in axes.items():
            if isinstance(axis, list):
                self.space[key] = distributions.CategoricalDistribution(range(len(axis)))
            elif isinstance(axis[1], int):
                self.space[key] = distributions.IntDistribution(int(axis[0]), axis[1], axis[2])
            else:
                self.space[key] = distributions.FloatDistribution(*axis)
        self.asked: list[Any] = []

    def ask(self) -> Point:
        self.asked.append(self.study.ask(self.space))
        return self.asked[-1].params

    def tell(self, point: Point, score: float | None) -> None:
        trial = next(each for each in self.asked if each.params == point)
        self.asked.remove(trial)
        self.study.tell(trial, -math.inf if score is None else score)


def as_axis(given: list[Values] | Range, typed_ends: list[Any]) -> Axis:
    return given if isinstance(given, list) else (min(typed_ends), max(typed_ends), given.log)


def choices_at(point: Point, axes: dict[str, Axis]) -> dict[str, Values]:
    """Numbers get three digits, so that a cell's name is its exact value."""
    choices = {}
    for key, axis in axes.items():
        if isinstance(axis, list):
            choices[key] = axis[point[key]]
        else:
            value = point[key] if isinstance(point[key], int) else float(f"{point[key]:.3g}")
            choices[key] = read_settings({key: min(max(value, axis[0]), axis[1])})
    return choices
