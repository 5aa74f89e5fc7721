"""Trials from one or more folders, pooled into groups that differ in nothing but the seed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan, sqrt
from statistics import fmean

import numpy as np

from shiftlab.errors import InputError
from shiftlab.settings.departures import shown
from shiftlab.settings.schema import Settings
from shiftlab.store.formats import EARLIER_PROTOCOLS
from shiftlab.store.identity import identity_differences, recorded_files
from shiftlab.store.records import PROTOCOL, Cell, Progress, Scores, Sweep, Trial, cell_label

# Grid keys that choose the problem, not the method. A "best cell" is never picked along them.
_TASK_KEYS = ("env", "looks", "procgen", "target.domain", "target.pictures")
COLLAPSE_SHARE = 0.25
_PROTOCOLS = (*EARLIER_PROTOCOLS, PROTOCOL)


@dataclass
class Run:
    """One seed at one budget, under one protocol. Every score belongs to exactly one run."""

    trial: Trial
    progress: Progress
    scores: list[Scores]  # those taken after the trial's budget before this one
    random_returns: list[float]
    earlier_scores: list[Scores] = field(default_factory=list)
    diagnostics: list[dict[str, float]] = field(default_factory=list)  # since that budget too

    @cached_property
    def final(self) -> dict[str, Scores]:
        if self.progress.state != "done":
            return {}
        return {s.domain: s for s in self.scores if s.frames == self.trial.final_frames and s.stage == "final"}

    @property
    def curve(self) -> list[Scores]:
        """From the start of training. The students of smaller budgets are left out, as other seeds have teachers."""
        has_student = self.trial.settings.traits.stage_after
        return [each for each in self.earlier_scores if each.stage == "curve" or not has_student] + self.scores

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
        if not self.random_returns:
            return True  # with no floor to judge by, no seed is called a failure
        train, floor = self.final["train"].returns[: self.episodes], self.random_returns
        floor_variance = np.var(floor, ddof=1) if len(floor) > 1 else 0.0
        train_variance = np.var(train, ddof=1) if len(train) > 1 else floor_variance
        return self.gain > 2 * sqrt(train_variance / len(train) + floor_variance / len(floor))


@dataclass(eq=False)
class Group:
    """The seeds of one arm and grid cell, on one task, at one budget."""

    arm: str
    cell: Cell
    task: str
    frames: int
    runs: list[Run] = field(default_factory=list)
    protocol: int = PROTOCOL  # of its scores. Groups that differ in it must never be pooled, not even across tasks
    label: str = ""  # shown in place of its arm's name

    @property
    def settings(self) -> Settings:
        return self.runs[0].trial.settings

    @cached_property
    def choices(self) -> Cell:
        """The part of the cell that belongs to the method."""
        return {key: value for key, value in self.cell.items() if not chooses_task(key)}

    @property
    def saw_target(self) -> bool:
        return self.runs[0].trial.saw_target

    @property
    def method(self) -> str:
        """Its name in every table and figure, marked where it saw target observations or had other help."""
        return self.named_with(self.choices)

    @property
    def name(self) -> str:
        return self.label or self.arm

    def named_with(self, choices: Cell) -> str:
        short = {key.removeprefix("srm."): value for key, value in choices.items()}
        return f"{self.name} {cell_label(short)}".strip() + self.runs[0].trial.marks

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
        is_closed = self.runs[0].trial.adapted_to or (self.protocol != PROTOCOL and self.finished)
        scored = {name for run in self.runs for name in run.final}
        found = {name: "" for name in self.settings.scored_domains if name in scored or not is_closed}
        return {"train": ""} | found | {name: s.data for run in self.runs for name, s in run.final.items()}


def chooses_task(key: str) -> bool:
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
    """By task, and within it in the order of the arms. Scores of an earlier protocol form tasks of their own."""
    by_method: defaultdict[tuple[str, str, str], list[Trial]] = defaultdict(list)
    for trial in _trials_of(sweeps):
        choices = sorted((key, str(value)) for key, value in trial.cell.items() if not chooses_task(key))
        by_method[_task(trial), trial.arm, str(choices)].append(trial)

    groups = []
    for (task, arm, _), trials in by_method.items():
        runs = [run for trial in trials for run in _runs_of(trial)]
        _refuse_unlike(trials, runs)
        for frames in sorted({run.trial.final_frames for run in runs}):
            for protocol, shown_runs in _by_protocol([run for run in runs if run.trial.final_frames == frames]).items():
                name = task if protocol == PROTOCOL else f"{task} [old scores, of {EARLIER_PROTOCOLS[protocol]}]"
                for folder, seeds in _one_run_per_seed(shown_runs).items():
                    label = f"{arm} (again, in {folder})" if folder else arm
                    groups.append(Group(label, trials[0].cell, name, frames, _with_floors(seeds), protocol))
    groups.sort(key=lambda group: (-group.protocol, group.task))
    tasks, arms = (list(dict.fromkeys(names)) for names in ([g.task for g in groups], [key[1] for key in by_method]))
    arms += [group.arm for group in groups]
    return sorted(
        groups, key=lambda g: (tasks.index(g.task), arms.index(g.arm), [_sortable(v) for v in g.cell.values()])
    )


def _trials_of(sweeps: Sequence[Sweep]) -> list[Trial]:
    """Files with the same content take the path that they have in the first folder."""
    if len(sweeps) == 1:
        return sweeps[0].trials()
    found: list[Trial] = []
    first_paths: dict[str, str] = {}
    for sweep in sweeps:
        trials = sweep.trials()
        files = {path: content for trial in trials for path, content in recorded_files(trial).items()}
        moved = {path: first_paths.get(content, path) for path, content in files.items()}
        found += [trial.with_renamed({old: new for old, new in moved.items() if new not in files}) for trial in trials]
        first_paths = {content: path for path, content in files.items()} | first_paths
    return found


def _runs_of(trial: Trial) -> list[Run]:
    """One per budget and protocol, whether or not it has scores."""
    runs, everything, rows, start = [], trial.every_score(), trial.diagnostics(), -1
    floors = {protocol: replace(trial, protocol=protocol).random_returns() for protocol in _PROTOCOLS}
    for budget in trial.budgets():
        end, progress = budget.final_frames, budget.progress()
        taken = [scores for scores in everything if start < scores.frames <= end]
        trained_under = min((scores.protocol for scores in taken), default=_protocol_at_start(trial))
        for protocol in _PROTOCOLS:
            own = [scores for scores in taken if scores.protocol == protocol]
            earlier = [scores for scores in everything if scores.frames <= start and scores.protocol == protocol]
            own_rows = [row for row in rows if start < row["frames"] <= end] if protocol == trained_under else []
            runs.append(Run(replace(budget, protocol=protocol), progress, own, floors[protocol], earlier, own_rows))
        start = end
    return runs


def _protocol_at_start(trial: Trial) -> int:
    return 1 if trial.format == 1 else PROTOCOL


def _by_protocol(runs: list[Run]) -> dict[int, list[Run]]:
    """Of one method and budget. The newest protocol in use lists every seed, so that none drops out unseen."""
    in_use = {run.trial.protocol for run in runs if run.scores} or {_protocol_at_start(runs[0].trial)}
    return {
        protocol: [run for run in runs if run.trial.protocol == protocol and (run.scores or protocol == max(in_use))]
        for protocol in in_use
    }


def _one_run_per_seed(runs: list[Run]) -> dict[str, list[Run]]:
    """The same trial in two folders is one seed, not two.

    If its returns differ, neither copy may be dropped, and they are no independent seeds. The later one is then listed
    apart, under its folder's name.
    """
    found: defaultdict[str, dict[int, Run]] = defaultdict(dict)
    for run in runs:
        seed, path = run.trial.seed, run.trial.folder.uri.rpartition("/trials/")[0]
        for folder in ("", path.rpartition("/")[2], path, run.trial.folder.uri):
            other = found[folder].get(seed)
            if other is None or _agree(other, run):
                found[folder][seed] = _merged(other, run) if other else run
                break
    return {folder: [seeds[seed] for seed in sorted(seeds)] for folder, seeds in found.items()}


def _agree(one: Run, other: Run) -> bool:
    pairs = [(one.final[name].returns, other.final[name].returns) for name in one.final.keys() & other.final.keys()]
    return all(ours[: len(theirs)] == theirs[: len(ours)] for ours, theirs in pairs)


def _merged(one: Run, other: Run) -> Run:
    """The copy that got further, with every domain and episode that either has."""
    behind, ahead = sorted((one, other), key=lambda run: (len(run.final), run.progress.frames))
    scores = {(each.frames, each.domain): each for each in ahead.scores}
    for name, each in behind.final.items():
        if name not in ahead.final or len(each.returns) > len(ahead.final[name].returns):
            scores[each.frames, name] = each
    return replace(ahead, scores=list(scores.values()))


def _with_floors(runs: list[Run]) -> list[Run]:
    """A seed that has lost its random floor takes the other seeds', which is of the same task."""
    pooled = [value for run in runs for value in run.random_returns]
    return [run if run.random_returns else replace(run, random_returns=pooled) for run in runs]


def _sortable(value: object) -> tuple[float, str]:
    return (float(value), "") if isinstance(value, int | float) else (0.0, str(value))


def _refuse_unlike(trials: list[Trial], runs: list[Run]) -> None:
    stamped = [trial for trial in trials if trial.code]  # format 1 does not say which code trained it
    for first, *others in filter(None, (trials, stamped)):
        for trial in others:
            for key, values in identity_differences(first, trial).items():
                raise _unlike(key, values, first, trial)
    seen: dict[tuple[str, int], tuple[str, Trial]] = {}
    for run in runs:
        for scores in run.scores:
            data, first = seen.setdefault((scores.domain, scores.protocol), (scores.data, run.trial))
            if data != scores.data:
                raise _unlike(f"the data of {scores.domain}", (data, scores.data), first, run.trial)


def _unlike(key: str, values: tuple[object, object], one: Trial, other: Trial) -> InputError:
    return InputError(
        f"Cannot pool the seeds of {other.method!r}: {key} is {shown(values[0])} in {one.folder}, but "
        f"{shown(values[1])} in {other.folder}. Report them apart."
    )
