"""Every number that a report shows, worked out once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan

import numpy as np

from shiftlab.errors import InputError, nearest
from shiftlab.report import aggregates
from shiftlab.report.results import Group, Run, load_groups
from shiftlab.report.statistics import Estimate, holm, mean_estimate, paired_p_value, ratio_estimate
from shiftlab.settings.catalog import return_range
from shiftlab.store.records import Sweep


class Row:
    """One group in one domain, over the seeds that have finished and been scored there."""

    def __init__(self, group: Group, domain: str) -> None:
        self.group, self.domain, self.data = group, domain, group.domains[domain]
        self.runs: list[Run] = [run for run in group.finished if domain in run.means]
        self.by_seed = {run.trial.seed: run.means[domain] for run in self.runs}
        self.returns = np.array(list(self.by_seed.values()))
        self.train_returns = np.array([run.means["train"] for run in self.runs])
        floor = np.array([run.random_mean for run in self.runs])
        self.test, self.train = mean_estimate(self.returns), mean_estimate(self.train_returns)
        self.gap, self.random = mean_estimate(self.train_returns - self.returns), mean_estimate(floor)
        self.learned = any(run.learned for run in self.runs) and self.train.mean > self.random.mean
        self.kept = ratio_estimate(self.returns - floor, self.train_returns - floor) if self.learned else Estimate()
        self.is_test = domain not in ("train", group.settings.eval.validation)
        self.column = domain  # its heading among the rows of its task

    @property
    def normalized(self) -> np.ndarray | None:
        settings = self.group.settings
        if (ends := return_range(settings.env, settings.procgen.difficulty if settings.procgen else None)) is None:
            return None
        return (self.returns - ends[0]) / (ends[1] - ends[0])


@dataclass
class Difference:
    """A row's return less the baseline's, seed by seed."""

    row: Row
    baseline: Row
    estimate: Estimate
    seeds: int
    p_value: float
    holm_p_value: float = nan

    @property
    def supported(self) -> bool:
        return self.holm_p_value < 0.05


@dataclass
class Aggregate:
    """One method in one domain, across all tasks."""

    method: str
    domain: str
    scores: np.ndarray
    iqm: Estimate
    train_iqm: Estimate
    improvement: Estimate = field(default_factory=Estimate)


class Comparison:
    def __init__(self, sweeps: Sequence[Sweep], baseline: str | None = None) -> None:
        self.sweeps, self.name = sweeps, " + ".join(dict.fromkeys(sweep.name for sweep in sweeps))
        if not (groups := load_groups(sweeps)):
            raise InputError(f"{sweeps[0].place} holds no trials.")
        self.groups, self.arms = groups, list(dict.fromkeys(group.arm for group in groups))
        if baseline is not None and baseline not in self.arms:
            raise InputError(f"--baseline: {baseline!r} is no arm here. {nearest(baseline, self.arms)}")
        self.baseline = baseline or (sweeps[0].baseline if sweeps[0].baseline in self.arms else self.arms[0])
        self.rows = {group: {domain: Row(group, domain) for domain in group.domains} for group in groups}
        self.tasks: defaultdict[str, list[Group]] = defaultdict(list)
        for group in groups:
            self.tasks[group.task].append(group)
        for task in self.tasks:
            self._tell_data_apart(self.rows_of(task))

    def rows_of(self, task: str | None = None) -> list[Row]:
        return [row for group in (self.tasks[task] if task else self.groups) for row in self.rows[group].values()]

    def columns(self, task: str) -> list[str]:
        return list(dict.fromkeys(row.column for row in self.rows_of(task)))

    @staticmethod
    def _tell_data_apart(rows: list[Row]) -> None:
        """Where one name stands for different data in different arms, they are different domains."""
        data = defaultdict(set)
        for row in rows:
            data[row.domain].update([row.data] if row.runs else [])
        for row in rows:
            if row.domain != "train" and len(data[row.domain]) > 1:
                row.column = f"{row.domain} [{row.data}]"

    def _baselines_of(self, arm: str) -> list[str]:
        """The sweep's baseline and, for an arm named X+Y, the arm X."""
        return [] if arm == self.baseline else list(dict.fromkeys([self.baseline, arm.rpartition("+")[0].strip()]))

    @cached_property
    def differences(self) -> list[Difference]:
        """In every test domain. Holm's correction runs over all of them, so it also covers the choice of a cell."""
        found = []
        for task in self.tasks:
            rows, by_arm = [row for row in self.rows_of(task) if row.is_test], defaultdict(list)
            for row in rows:
                by_arm[row.group.arm, row.column].append(row)
            for row in rows:
                for base in (base for arm in self._baselines_of(row.group.arm) for base in by_arm[arm, row.column]):
                    seeds = sorted(row.by_seed.keys() & base.by_seed.keys())
                    if seeds and _comparable(row.group, base.group):
                        paired = np.array([row.by_seed[seed] - base.by_seed[seed] for seed in seeds])
                        found.append(Difference(row, base, mean_estimate(paired), len(seeds), paired_p_value(paired)))
        for difference, adjusted in zip(found, holm(np.array([d.p_value for d in found])), strict=True):
            difference.holm_p_value = float(adjusted)
        return found

    @cached_property
    def featured(self) -> dict[Group, str]:
        """Each arm's one group per task and budget, with how it was chosen where there was a choice."""
        rivals = defaultdict(list)
        for group in self.groups:
            rivals[group.task, group.arm, group.settings.frames, group.cell.get("adapted_to")].append(group)
        return dict(map(self._choose, rivals.values()))

    def _choose(self, groups: list[Group]) -> tuple[Group, str]:
        if len(scored := [group for group in groups if group.finished]) <= 1:
            return (scored or groups)[0], ""
        # Never by a test domain, whose return would then flatter the winner.
        domain = scored[0].settings.eval.validation or "train"
        if not all(domain in self.rows[group] and self.rows[group][domain].runs for group in scored):
            domain = "train"
        best = max(scored, key=lambda group: self.rows[group][domain].test.mean)
        basis = "training return, with no eval.validation" if domain == "train" else f"the validation domain {domain}"
        return best, f"best of {len(scored)} cells, chosen on {basis}"

    def ranking(self, task: str, column: str) -> list[Row]:
        rows = [row for row in self.rows_of(task) if row.column == column and row.runs and row.group in self.featured]
        return sorted(rows, key=lambda row: -row.test.mean)

    @cached_property
    def aggregates(self) -> list[Aggregate]:
        """For methods whose every seed has finished on every task at one budget, so that none drops out unseen."""
        by_method = defaultdict(list)
        for row in self.rows_of():
            if row.is_test and row.normalized is not None and len(row.runs) == len(row.group.runs):
                by_method[row.group.method, row.domain, row.group.settings.frames].append(row)
        found, baselines = [], defaultdict(list)
        for (method, domain, frames), rows in by_method.items():
            if len(rows) == len(self.tasks) > 1 and len({len(row.runs) for row in rows}) == 1:
                scores, train = (
                    np.column_stack([self.rows[row.group][name].normalized for row in rows])  # type: ignore[misc]
                    for name in (domain, "train")
                )
                iqms = (aggregates.bootstrap_estimate(aggregates.interquartile_mean, each) for each in (scores, train))
                found.append((rows[0].group, Aggregate(method, domain, scores, *iqms)))
                if rows[0].group.arm == self.baseline:
                    baselines[domain, frames].append(found[-1])
        for group, aggregate in found:
            bases = [b for g, b in baselines[aggregate.domain, group.settings.frames] if _comparable(group, g)]
            if len(bases) == 1 and group.arm != self.baseline:
                measure = aggregates.probability_of_improvement
                aggregate.improvement = aggregates.bootstrap_estimate(measure, aggregate.scores, bases[0].scores)
        return sorted((aggregate for _, aggregate in found), key=lambda each: (each.domain, -each.iqm.mean))


def _comparable(one: Group, other: Group) -> bool:
    shared = one.choices.keys() & other.choices.keys()
    return one.settings.frames == other.settings.frames and all(one.choices[k] == other.choices[k] for k in shared)
