"""One shift at several strengths: return against strength, and where half of the gain over a random policy is lost."""

import re
from collections import defaultdict
from itertools import pairwise
from math import inf, isnan

import numpy as np

from shiftlab.report.cells import Table, digits_for, plus_minus
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.results import Group

Series = list[tuple[float, Row]]  # by rising strength, from `train` at 0

_STRENGTH = re.compile(r"(?:^|(?<=\+))(?!look:|video:)([a-z_]+):([\d.]+(?:e-\d+)?)(?=$|\+)")


def strength_series(comparison: Comparison, task: str) -> dict[str, dict[Group, Series]]:
    """By the domain's name, with S in place of the strength that varies."""
    found: defaultdict[str, dict[Group, Series]] = defaultdict(dict)
    for group in comparison.in_order(group for group in comparison.tasks[task] if group in comparison.featured):
        by_shift = defaultdict(list)
        for domain, row in comparison.rows[group].items():
            for match in _STRENGTH.finditer(domain) if row.runs else ():
                by_shift[f"{domain[: match.start(2)]}S{domain[match.end(2) :]}"].append((float(match[2]), row))
        for shift, points in by_shift.items():
            if len(points) > 1:
                found[shift][group] = [(0.0, comparison.rows[group]["train"]), *sorted(points, key=lambda p: p[0])]
    return found


def half_strength(strengths: list[float], returns: list[float], floor: float) -> float:
    """Where straight lines between the points first fall halfway from the first return to the floor. Or infinity."""
    half = (returns[0] + floor) / 2
    for (weaker, before), (stronger, after) in pairwise(zip(strengths, returns, strict=True)):
        if after <= half < before:
            return weaker + (stronger - weaker) * (before - half) / (before - after)
    return inf


def strength_table(comparison: Comparison) -> Table:
    notes = [
        "Half lost is the strength at which half of the gain over a random policy is gone, on straight lines between "
        "the mean returns. Seeds gives the lowest and the highest of the same figure for single seeds."
    ]
    header = ["Task", "Shift", "Method", "Train", "At the strongest", "Half lost", "Seeds"]
    table = Table("Return against strength", header, [], range(3, 7), notes, keys=3)
    for task in comparison.tasks:
        digits = digits_for(comparison.rows_of(task))
        for shift, by_group in strength_series(comparison, task).items():
            for group, series in by_group.items():
                ends = [plus_minus(row.test, digits) for _, row in (series[0], series[-1])]
                table.cells.append([task, shift, comparison.label(group), *ends, *_half_cells(series)])
    return table


def _half_cells(series: Series) -> list[str]:
    strengths, rows = [strength for strength, _ in series], [row for _, row in series]
    if not rows[0].learned or isnan(rows[0].random.mean):
        return ["–", "–"]

    def shown(strength: float) -> str:
        return f"> {strengths[-1]:g}" if strength == inf else f"{strength:.2g}"

    runs = [run for run in rows[0].runs if all(row.domain in run.means for row in rows)]
    if not runs:
        return ["–", "–"]
    returns = np.array([[run.means[row.domain] for row in rows] for run in runs])
    floors = np.array([run.random_mean for run in runs])
    singles = [half_strength(strengths, *each) for each in zip(returns.tolist(), floors, strict=True)]
    spread = " to ".join(dict.fromkeys(map(shown, (min(singles), max(singles))))) if len(runs) > 1 else "–"
    return [shown(half_strength(strengths, returns.mean(0).tolist(), floors.mean())), spread]
