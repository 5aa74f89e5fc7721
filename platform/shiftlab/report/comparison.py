"""Every number that a report shows, worked out once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan, nan

import numpy as np

from shiftlab.errors import InputError, nearest
from shiftlab.report import aggregates
from shiftlab.report.contenders import (
    contenders_in,
    count_differing_axes,
    failed_seeds,
    failed_share,
    is_tuning,
    pairs_to_compare,
)
from shiftlab.report.outside import Outside
from shiftlab.report.results import Group, Run, load_groups
from shiftlab.report.statistics import (
    Estimate,
    compare_seeds,
    holm,
    mean_estimate,
    ratio_estimate,
)
from shiftlab.store.formats import EARLIER_PROTOCOLS
from shiftlab.store.presentation import Presentation
from shiftlab.store.records import PROTOCOL, Sweep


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
        beats_floor = isnan(self.random.mean) or self.train.mean > self.random.mean  # a lost floor is no failure
        self.learned = any(run.learned for run in self.runs) and beats_floor
        self.kept = ratio_estimate(self.returns - floor, self.train_returns - floor) if self.learned else Estimate()
        self.is_test = domain not in ("train", group.settings.eval.validation)
        self.column = domain  # its heading among the rows of its task

    @property
    def shown_domain(self) -> str:
        """The domain whose pictures it was scored on, which `target` only points to."""
        return str(self.group.settings.target.domain) if self.domain == "target" else self.domain

    @property
    def clips(self) -> int:
        """How many different background clips its seeds saw."""
        return len({clip for run in self.runs for clip in run.final[self.domain].clips[: run.episodes]})

    @property
    def changed(self) -> float:
        """The share of pixel values that its shift changes, or NaN where that was not measured."""
        shares = [share for run in self.runs if (share := run.final[self.domain].changed) is not None]
        return float(np.mean(shares)) if shares else nan

    @property
    def info_names(self) -> list[str]:
        """Of the numbers besides the return that its episodes recorded."""
        scores = [run.final[domain] for run in self.runs for domain in ("train", self.domain)]
        return list(dict.fromkeys(name for each in scores for name in each.info))

    def info(self, name: str, domain: str) -> Estimate:
        """Where an env never mentioned `success`, there was none."""
        absent = [0.0] if name == "success" else [nan]
        means = [np.mean(run.final[domain].info.get(name, absent)[: run.episodes]) for run in self.runs]
        return mean_estimate(np.array(means))

    @property
    def normalized(self) -> np.ndarray | None:
        ends = self.group.settings.traits.return_range
        if ends is None:
            return None
        return (self.returns - ends[0]) / (ends[1] - ends[0])


@dataclass
class Difference:
    """A row's return less the baseline's."""

    row: Row
    baseline: Row
    estimate: Estimate
    seeds: int
    p_value: float
    paired: bool
    holm_p_value: float = nan

    @classmethod
    def between(cls, row: Row, baseline: Row) -> "Difference":
        return cls(row, baseline, *compare_seeds(row.by_seed, baseline.by_seed))

    @property
    def leader(self) -> Group:
        return self.row.group if self.estimate.mean > 0 else self.baseline.group

    @property
    def supported(self) -> bool:
        """Never for a leader with failed seeds, whose mean holds only its survivors."""
        return self.holm_p_value < 0.05 and not failed_seeds(self.leader)


@dataclass
class Aggregate:
    """One method in one domain, across all tasks."""

    method: str
    domain: str
    rows: list[Row]  # one per task
    scores: np.ndarray
    iqm: Estimate
    train_iqm: Estimate
    improvement: Estimate = field(default_factory=Estimate)


class Comparison:
    def __init__(self, sweeps: Sequence[Sweep], baseline: str | None = None) -> None:
        self.whole = self  # `selection.chosen` makes a copy that shows less. Tests and colours come from the whole.
        self.presentation, self.outside = Presentation(), Outside()
        self.sweeps, self.name = sweeps, " + ".join(dict.fromkeys(sweep.name for sweep in sweeps))
        if not (groups := load_groups(sweeps)):
            raise InputError(f"{sweeps[0].folder} holds no trials.")
        self.groups, self.arms = groups, list(dict.fromkeys(group.arm for group in groups))
        listed = [arm for sweep in sweeps for arm in sweep.arms]  # a task may lack an arm, and must not move it
        self.arms.sort(key=lambda arm: listed.index(base) if (base := arm.removesuffix("+adapt")) in listed else inf)
        if baseline is not None and baseline not in self.arms:
            raise InputError(f"--baseline: {baseline!r} is no arm here. {nearest(baseline, self.arms)}")
        self.baseline = baseline or (sweeps[0].baseline if sweeps[0].baseline in self.arms else self.arms[0])
        self.rows = {group: {domain: Row(group, domain) for domain in group.domains} for group in groups}
        self.tasks: defaultdict[str, list[Group]] = defaultdict(list)
        for group in groups:
            self.tasks[group.task].append(group)
        self.contenders = {task: contenders_in(members) for task, members in self.tasks.items()}
        self._budgets = {task: {group.frames for group in members} for task, members in self.tasks.items()}
        for task in self.tasks:
            for row, heading in _headings(self.rows_of(task), lambda row: row.domain).items():
                row.column = heading

    def rows_of(self, task: str | None = None) -> list[Row]:
        return [row for group in (self.tasks[task] if task else self.groups) for row in self.rows[group].values()]

    def columns(self, task: str) -> list[str]:
        return list(dict.fromkeys(row.column for row in self.rows_of(task)))

    def label(self, group: Group) -> str:
        """Its method, and its budget where its task has several."""
        return f"{group.method} at {group.frames:,}" if len(self._budgets[group.task]) > 1 else group.method

    def shows(self, group: Group, domain: str) -> bool:
        """Also true of a domain that was scored on the way only."""
        return domain in self.rows[group] or domain not in group.domains

    def contender(self, group: Group) -> str:
        """Its name without what was only tuned, and so the same in every task."""
        name = group.named_with({key: value for key, value in group.choices.items() if not is_tuning(key)})
        return f"{name} at {group.settings.frames:,}" if self._has_several_budgets else name

    @cached_property
    def _has_several_budgets(self) -> bool:
        return any(len({group.settings.frames for group in groups}) > 1 for groups in self.whole.tasks.values())

    @cached_property
    def _places(self) -> list[str]:
        by_arm = sorted(self.whole.groups, key=lambda group: self.whole.arms.index(group.arm))
        return list(dict.fromkeys(map(self.contender, by_arm)))

    def color_of(self, group: Group) -> int:
        """The same in every figure, and whatever arms are left out."""
        return self._places.index(self.contender(group))

    def in_order(self, groups: Iterable[Group]) -> list[Group]:
        return sorted(groups, key=lambda group: (self.arms.index(group.arm), self.color_of(group)))

    @cached_property
    def differences(self) -> list[Difference]:
        """In every test domain. Holm's correction runs over all of them, so it also covers the choice of a cell."""
        found = []
        for task, contenders in self.contenders.items():
            baselines = defaultdict(list)
            for group, baseline in pairs_to_compare(contenders, self.baseline):
                baselines[group].append(baseline)
            tests = {(row.group, row.column): row for row in self.rows_of(task) if row.is_test and row.runs}
            for (group, column), row in tests.items():
                bases = [tests[base, column] for base in baselines[group] if (base, column) in tests]
                found += [Difference.between(row, base) for base in bases]
        for difference, adjusted in zip(found, holm(np.array([d.p_value for d in found])), strict=True):
            difference.holm_p_value = float(adjusted)
        return found

    @cached_property
    def featured(self) -> dict[Group, str]:
        """Each contender's one group per task and budget, with how it was chosen where there was a choice."""
        rivals = defaultdict(list)
        for task, contenders in self.contenders.items():
            for index, groups in enumerate(contenders):
                for group in groups:
                    rivals[task, index, group.settings.frames].append(group)
        return dict(map(self._choose, rivals.values()))

    def _choose(self, groups: list[Group]) -> tuple[Group, str]:
        if len(scored := [group for group in groups if group.finished]) <= 1:
            return (scored or groups)[0], ""
        # Never by a test domain, whose return would then flatter the winner.
        domain = scored[0].settings.eval.validation or "train"
        if not all(domain in self.rows[group] and self.rows[group][domain].runs for group in scored):
            domain = "train"
        best = min(scored, key=lambda group: _rank(self.rows[group][domain]))
        basis = "training return, with no eval.validation" if domain == "train" else f"the validation domain {domain}"
        if any(map(failed_seeds, scored)):
            basis += ", among those with the fewest failed seeds"
        return best, f"best of {len(scored)} cells, chosen on {basis}"

    def ranking(self, task: str, column: str) -> list[Row]:
        rows = [row for row in self.rows_of(task) if row.column == column and row.runs and row.group in self.featured]
        return sorted(rows, key=_rank)

    @cached_property
    def _poolable(self) -> dict[Row, str]:
        """The finished test rows that can be normalised, with their headings across tasks."""
        rows = [row for row in self.rows_of() if row.is_test and len(row.runs) == len(row.group.runs)]
        found: dict[Row, str] = {}
        for protocol in sorted({group.protocol for group in self.groups}):
            # Tasks may point `target` at different domains, so data is compared by the domain that was shown.
            alike = [row for row in rows if row.group.protocol == protocol and row.normalized is not None]
            mark = "" if protocol == PROTOCOL else f" [old scores, of {EARLIER_PROTOCOLS[protocol]}]"
            found |= {row: heading + mark for row, heading in _headings(alike, lambda row: row.shown_domain).items()}
        return found

    @cached_property
    def unpooled_domains(self) -> list[str]:
        """Those that stand for different data in one method's different tasks."""
        headings = defaultdict(set)
        for row, heading in self._poolable.items():
            headings[row.domain, row.group.method, row.group.settings.frames, row.group.protocol].add(heading)
        return list(dict.fromkeys(domain for (domain, *_), found in headings.items() if len(found) > 1))

    @cached_property
    def aggregates(self) -> list[Aggregate]:
        """For methods whose every seed has finished on every task at one budget, so that none drops out unseen."""
        by_method = defaultdict(list)
        for row, heading in self._poolable.items():
            by_method[row.group.method, heading, row.group.settings.frames].append(row)
        tasks = Counter(groups[0].protocol for groups in self.tasks.values())
        found, baselines = [], defaultdict(list)
        for (_, heading, frames), rows in by_method.items():
            group = rows[0].group
            if len(rows) == tasks[group.protocol] > 1 and len({len(row.runs) for row in rows}) == 1:
                scores, train = (
                    np.column_stack([self.rows[row.group][name].normalized for row in rows])
                    for name in (rows[0].domain, "train")
                )
                iqms = (aggregates.bootstrap_estimate(aggregates.interquartile_mean, each) for each in (scores, train))
                found.append((group, Aggregate(self.label(group), heading, rows, scores, *iqms)))
                if group.arm == self.baseline:
                    baselines[heading, frames].append(found[-1])
        for group, aggregate in found:
            candidates = baselines[aggregate.domain, group.settings.frames]
            bases = [base for other, base in candidates if not count_differing_axes(group, other)]
            if len(bases) == 1 and group.arm != self.baseline:
                measure = aggregates.probability_of_improvement
                aggregate.improvement = aggregates.bootstrap_estimate(measure, aggregate.scores, bases[0].scores)
        return sorted((aggregate for _, aggregate in found), key=lambda each: (each.domain, -each.iqm.mean))


def _rank(row: Row) -> tuple[float, float]:
    """Failed seeds count first: they have no return, and a mean without them would flatter the row."""
    return failed_share(row.group), -row.test.mean


def _headings(rows: list[Row], name_of: Callable[[Row], str]) -> dict[Row, str]:
    """Where one name stands for different data in different rows, they are different domains."""
    data = defaultdict(set)
    for row in rows:
        data[name_of(row)].update([row.data] if row.runs else [])
    return {
        row: f"{row.domain} [{row.data}]" if row.domain != "train" and len(data[name_of(row)]) > 1 else row.domain
        for row in rows
    }
