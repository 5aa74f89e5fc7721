"""A paper's main table, one per domain: tasks down, methods across, and their mean."""

from collections import Counter
from collections.abc import Sequence
from math import isnan, nan, sqrt
from statistics import fmean

import numpy as np

from shiftlab.report.benchmark import note_on_test
from shiftlab.report.cells import Table, digits_for, domain_label
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.contenders import failed_seeds, failed_share
from shiftlab.report.notes import SAW_TARGET, data_notes, privilege_notes, some_of, unlike_notes
from shiftlab.report.outside import OutsideScore
from shiftlab.report.statistics import compare_seeds, holm, t_quantile

Grid = dict[str, dict[str, Row]]  # by contender, and then by task
BySeed = dict[int, float]

SPREADS = {
    "interval": "± is the half-width of a 95% t interval over seeds.",
    "sd": "± is the standard deviation over seeds.",
}
FROM_ELSEWHERE = "Numbered columns come from elsewhere, with their own agents, budgets and data, and enter no test."
BOLD = (
    "Bold marks a row's best, and those not supported as worse: p ≥ 0.05 in a t test against the best, after Holm's "
    "correction over all arms of the results. With one seed nothing can be tested, and nothing is bold."
)


def main_tables(comparison: Comparison) -> dict[str, Table]:
    """By domain, `train` first."""
    columns = dict.fromkeys(row.column for row in comparison.rows_of() if row.runs)
    return {column: table for column in columns if (table := _main_table(comparison, column))}


def _grid(comparison: Comparison, column: str) -> Grid:
    grid: Grid = {}
    for group in comparison.in_order(comparison.featured):
        for row in comparison.rows[group].values():
            if row.column == column and row.runs:
                grid.setdefault(comparison.contender(group), {})[group.task] = row
    return grid


def _seed_means(rows: dict[str, Row], tasks: Sequence[str]) -> BySeed:
    """Each seed's mean over the tasks. None, unless the method has all of them."""
    if not rows.keys() >= set(tasks):
        return {}
    seeds = [rows[task].by_seed for task in tasks]
    if all(each.keys() == seeds[0].keys() for each in seeds):
        return {seed: fmean(each[seed] for each in seeds) for seed in seeds[0]}
    return {-1: fmean(rows[task].test.mean for task in tasks)}  # with unlike seeds, it has no spread


def leaders(shown: Sequence[str], scores: dict[str, BySeed], failed: dict[str, float]) -> set[str]:
    """The best of those shown, and all that are not supported as worse. `scores` has the hidden methods too."""
    scored = [name for name in shown if scores.get(name)]
    if len(scored) < 2:
        return set()
    best = min(scored, key=lambda name: (failed[name], -fmean(scores[name].values())))
    others = [name for name in scores if name != best and scores[name]]
    tests = [compare_seeds(scores[best], scores[name]) for name in others]
    adjusted = holm(np.array([test.p_value for test in tests]))
    if np.isnan(adjusted).all():
        return set()
    worse = {name for name, test, p in zip(others, tests, adjusted, strict=True) if p < 0.05 and test.estimate.mean > 0}
    return set(scored) - (set() if failed[best] else worse)


def _cell(mean: float, deviation: float, seeds: int, spread: str, digits: int) -> str:
    margin = deviation
    if spread == "interval":
        margin = deviation * t_quantile(seeds - 1) / sqrt(seeds) if seeds > 1 else nan
    return f"{mean:z.{digits}f}" + ("" if isnan(margin) else f" ± {margin:.{digits}f}")


def _own_cell(by_seed: BySeed, spread: str, digits: int) -> str:
    values = np.array(list(by_seed.values()))
    if not len(values):
        return "–"
    return _cell(values.mean(), values.std(ddof=1) if len(values) > 1 else nan, len(values), spread, digits)


def _main_table(comparison: Comparison, column: str) -> Table | None:
    if not (grid := _grid(comparison, column)):
        return None
    whole, spread = _grid(comparison.whole, column), comparison.presentation.spread
    rows = [row for by_task in grid.values() for row in by_task.values()]
    tasks, digits = [task for task in comparison.tasks if any(row.group.task == task for row in rows)], digits_for(rows)
    table = Table(f"Return in {domain_label(rows[0])}", ["Task", *grid], [], range(0), _notes(comparison, rows))
    spans = {task: [task] for task in tasks}
    if len(tasks) > 1 and len({row.group.protocol for row in rows}) == 1:
        spans["Mean"] = tasks
    for index, (title, span) in enumerate(spans.items()):
        scores = {name: _seed_means(by_task, span) for name, by_task in whole.items()}
        failed = {
            name: sum(failed_share(row.group) for task, row in whole[name].items() if task in span) for name in whole
        }
        table.cells.append([title, *(_own_cell(scores[name], spread, digits) for name in grid)])
        best = leaders(list(grid), scores, failed)
        table.bold |= {(index, place) for place, name in enumerate(grid, 1) if name in best}
    _add_outside(table, comparison, {row.group.task: row for row in rows}, spans, digits)
    table.numeric = range(1, len(table.header))
    return table


def _add_outside(
    table: Table, comparison: Comparison, examples: dict[str, Row], spans: dict[str, list[str]], digits: int
) -> None:
    """A column for each method and source that has any of these tasks."""
    columns: dict[tuple[str, str], dict[str, OutsideScore]] = {}
    for score in (*comparison.outside.own, *comparison.outside.published):
        for task, row in examples.items():
            if score.fits(row.group.settings.env, row.domain):
                columns.setdefault((score.arm, score.source), {})[task] = score
    sources = list(dict.fromkeys(source for _, source in columns))
    for (arm, source), by_task in columns.items():
        table.header.append(f"{arm} [{sources.index(source) + 1}]")
        for cells, span in zip(table.cells, spans.values(), strict=True):
            if not by_task.keys() >= set(span):
                cells.append("–")
                continue
            first, mean = by_task[span[0]], fmean(by_task[task].mean for task in span)
            deviation = first.deviation if len(span) == 1 else nan
            cells.append(_cell(mean, deviation, first.seeds, comparison.presentation.spread, digits))
    if sources:
        listed = " ".join(f"[{number}] {source.removesuffix('.')}." for number, source in enumerate(sources, 1))
        table.notes.append(f"{FROM_ELSEWHERE} {listed}")


def _seed_note(comparison: Comparison, rows: list[Row]) -> str:
    """The usual count, and then each row that has another."""
    ((usual, _),) = Counter(len(row.runs) for row in rows).most_common(1)
    others = [
        f"{len(row.runs)} for {comparison.contender(row.group)} on {row.group.task}"
        for row in rows
        if len(row.runs) != usual
    ]
    return f"Seeds: {usual}, but {'; '.join(dict.fromkeys(others))}." if others else f"Seeds: {usual}."


def _notes(comparison: Comparison, rows: list[Row]) -> list[str]:
    groups = list(dict.fromkeys(row.group for row in rows))
    notes = [SPREADS[comparison.presentation.spread], BOLD, _seed_note(comparison, rows)]
    for row in rows:
        if len(row.runs) < len(row.group.runs):
            state = f"{failed_seeds(row.group)} failed" if failed_seeds(row.group) else "the rest are unfinished"
            where = f"{comparison.label(row.group)} on {row.group.task}"
            notes.append(f"{where} has {len(row.runs)} of its {len(row.group.runs)} seeds: {state}.")
    if tuned := [comparison.contender(group) for group in groups if comparison.featured[group]]:
        notes.append(f"The best cell of a grid, never chosen on a test domain: {some_of(list(dict.fromkeys(tuned)))}.")
    for task in dict.fromkeys(group.task for group in groups):
        notes += unlike_notes(comparison, [group for group in groups if group.task == task])
    notes += [SAW_TARGET] * any(group.saw_target for group in groups) + privilege_notes(groups) + data_notes(rows)
    if rows[0].domain != "train":
        notes.append(note_on_test(comparison, rows))
    return list(dict.fromkeys(notes))


def unused_rows(comparison: Comparison) -> list[OutsideScore]:
    """Those of the user's own that fit no task and domain of the report."""
    shown = {(row.group.settings.env, row.domain) for row in comparison.rows_of() if row.runs}
    return [score for score in comparison.outside.own if not any(score.fits(*each) for each in shown)]
