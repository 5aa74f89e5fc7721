"""Trials from one or more folders, pooled into groups that differ in nothing but the seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan, sqrt
from statistics import fmean

import numpy as np

from shiftlab.errors import InputError
from shiftlab.settings.departures import shown
from shiftlab.settings.schema import Settings
from shiftlab.store.records import PROTOCOL, Cell, Progress, Scores, Sweep, Trial, cell_label, identity_differences

# Grid keys that choose the problem, not the method. A "best cell" is never picked along them.
_TASK_KEYS = ("env", "looks", "procgen", "target.domain", "target.pictures")
COLLAPSE_SHARE = 0.25


@dataclass
class Run:
    """One seed."""

    trial: Trial
    progress: Progress
    scores: list[Scores]
    random_returns: list[float]

    @cached_property
    def final(self) -> dict[str, Scores]:
        if self.progress.state != "done":
            return {}
        return {scores.domain: scores for scores in self.scores if scores.frames == self.trial.final_frames}

    @cached_property
    def diagnostics(self) -> list[dict[str, float]]:
        return self.trial.diagnostics()

    @cached_property
    def episodes(self) -> int:
        """How many every domain has. After an interrupted `eval` some have more, which would not be paired."""
        return min((len(scores.returns) for scores in self.final.values()), default=0)

    @cached_property
    def means(self) -> dict[str, float]:
        return {domain: fmean(scores.returns[: self.episodes]) for domain, scores in self.final.items()}

    @cached_property
    def random_mean(self) -> float:
        return fmean(self.random_returns) if self.random_returns else nan

    @property
    def gain(self) -> float:
        return self.means["train"] - self.random_mean

    @cached_property
    def learned(self) -> bool:
        """In the training domain, it beats a random policy by more than two standard errors of their episodes."""
        samples = (self.final["train"].returns[: self.episodes], self.random_returns)
        return self.gain > 2 * sqrt(sum(np.var(sample, ddof=1) / len(sample) for sample in samples if len(sample) > 1))


@dataclass(eq=False)
class Group:
    """The seeds of one arm and grid cell, on one task, at one budget."""

    arm: str
    cell: Cell
    task: str
    frames: int
    runs: list[Run] = field(default_factory=list)
    protocol: int = PROTOCOL  # of its scores. Groups that differ in it must never be pooled, not even across tasks

    @property
    def settings(self) -> Settings:
        return self.runs[0].trial.settings

    @cached_property
    def choices(self) -> Cell:
        """The part of the cell that belongs to the method."""
        return {key: value for key, value in self.cell.items() if not _chooses_task(key)}

    @property
    def saw_target(self) -> bool:
        return self.runs[0].trial.saw_target

    @property
    def method(self) -> str:
        """Its name in every table and figure, marked where it saw target observations."""
        choices = {key.removeprefix("srm."): value for key, value in self.choices.items()}
        return f"{self.arm} {cell_label(choices)}".strip() + " †" * self.saw_target

    @cached_property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if "train" in run.final]

    @property
    def episodes(self) -> int:
        """Per domain behind each seed's means; the fewest, if its seeds differ. 0 until a seed has finished."""
        return min((run.episodes for run in self.finished), default=0)

    @cached_property
    def collapsed(self) -> list[Run]:
        """Seeds that did not beat a random policy, or gained far less over it than the group's best."""
        best = max((run.gain for run in self.finished), default=0)
        return [run for run in self.finished if not run.learned or run.gain < COLLAPSE_SHARE * best]

    @cached_property
    def domains(self) -> dict[str, str]:
        """Each domain, scored or still to be, with its data."""
        found = dict.fromkeys(() if self.runs[0].trial.adapted_to else self.settings.scored_domains, "")
        return {"train": ""} | found | {name: s.data for run in self.runs for name, s in run.final.items()}


def _chooses_task(key: str) -> bool:
    return key in _TASK_KEYS or key.partition(".")[0] in _TASK_KEYS


def _task(trial: Trial) -> str:
    settings, parts = trial.settings, [trial.settings.env]
    if settings.procgen:
        parts.append(f"{settings.procgen.difficulty}, {settings.procgen.protocol} protocol")
    if settings.looks:
        parts.append(f"look {settings.looks.source} to {settings.looks.target}")
    parts += [f"{key}={value}" for key, value in trial.cell.items() if key in ("target.domain", "target.pictures")]
    return ", ".join(parts)


def load_groups(sweeps: Sequence[Sweep]) -> list[Group]:
    """By task, and within it in the order of the arms."""
    by_method: defaultdict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for sweep in sweeps:
        for trial in sweep.trials():
            run = Run(trial, trial.progress(), trial.all_scores(), trial.random_returns())
            choices = sorted((key, str(value)) for key, value in trial.cell.items() if not _chooses_task(key))
            by_method[_task(trial), trial.arm, str(choices)].append(run)

    groups = []
    for (task, arm, _), runs in by_method.items():
        _refuse_unlike(runs)
        by_frames: defaultdict[int, dict[int, Run]] = defaultdict(dict)
        # The same trial in two folders is one seed, not two. The copy with the most to show stands for it.
        for run in sorted(runs, key=lambda run: (len(run.final), run.progress.frames)):
            by_frames[run.trial.final_frames][run.trial.seed] = run
        for frames, seeds in sorted(by_frames.items()):
            groups.append(Group(arm, runs[0].trial.cell, task, frames, [seeds[seed] for seed in sorted(seeds)]))
    tasks, arms = (list(dict.fromkeys(names)) for names in ([g.task for g in groups], [g.arm for g in groups]))
    return sorted(
        groups, key=lambda g: (tasks.index(g.task), arms.index(g.arm), [_sortable(v) for v in g.cell.values()])
    )


def _sortable(value: object) -> tuple[float, str]:
    return (float(value), "") if isinstance(value, int | float) else (0.0, str(value))


def _refuse_unlike(runs: list[Run]) -> None:
    first = runs[0]
    data: dict[str, str] = {}
    for run in runs:
        differences = identity_differences(first.trial, run.trial)
        for scores in run.scores:
            if data.setdefault(scores.domain, scores.data) != scores.data:
                differences[f"the data of {scores.domain}"] = (data[scores.domain], scores.data)
        if differences:
            key, (one, other) = next(iter(differences.items()))
            raise InputError(
                f"Cannot pool the seeds of {run.trial.method!r}: {key} is {shown(one)} in {first.trial.place}, but "
                f"{shown(other)} in {run.trial.place}. Report them apart."
            )
