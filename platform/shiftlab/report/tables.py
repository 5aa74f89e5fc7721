"""The report's tables as plain text. Terminal, HTML, LaTeX and W&B all print these same cells."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import isnan

from shiftlab.report import aggregates
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.results import Group
from shiftlab.report.statistics import Estimate
from shiftlab.settings.departures import departures

MEASURES = "Gap = train − test. Kept = (test − random) / (train − random)."
INTERVALS = (
    "± is the half-width of a 95% Student t interval over seeds, paired for the gap. Brackets hold Fieller's 95% "
    "interval, where that is bounded."
)
SAW_TARGET = "† saw unlabelled observations of its target: this is adaptation, not zero-shot transfer."
NO_GAP = "no gap"


@dataclass
class Table:
    title: str
    header: list[str]
    cells: list[list[str]]
    numeric: range  # columns
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # behind `cells`, in the gap table


def digits_for(rows: list[Row]) -> int:
    """Enough for three figures of the largest return."""
    largest = max((abs(row.test.mean) for row in rows if row.runs), default=100)
    return 0 if largest >= 100 else 1 if largest >= 10 else 2 if largest >= 1 else 3


def plus_minus(estimate: Estimate, digits: int, sign: str = "-") -> str:
    if isnan(estimate.mean):
        return "–"
    margin = f" ± {estimate.high - estimate.mean:.{digits}f}" if estimate.has_interval else ""
    return f"{estimate.mean:{sign}z.{digits}f}{margin}"


def bracketed(estimate: Estimate, style: str) -> str:
    if isnan(estimate.mean):
        return "–"
    interval = f" [{estimate.low:z{style}}, {estimate.high:z{style}}]" if estimate.has_interval else ""
    return f"{estimate.mean:z{style}}{interval}"


def seed_count(row: Row) -> str:
    group = row.group
    failed = sum(run.progress.state == "failed" for run in group.runs)
    counts = {
        "failed": failed,
        "unfinished": len(group.runs) - len(row.runs) - failed,
        "collapsed": len(group.collapsed),
    }
    troubles = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return f"{len(row.runs)} of {len(group.runs)} ({troubles})" if troubles else str(len(row.runs))


def domain_label(row: Row) -> str:
    marks = ["subset"] * ("SUBSET" in row.data) + ["validation"] * (row.domain == row.group.settings.eval.validation)
    return f"{row.column} ({', '.join(marks)})" if marks else row.column


def gap_table(comparison: Comparison, task: str) -> Table:
    groups, everything = comparison.tasks[task], comparison.rows_of(task)
    columns, digits = comparison.columns(task), digits_for(everything)
    rows = [row for row in everything if row.domain != "train" or len(row.group.domains) == 1]
    rows.sort(key=lambda row: columns.index(row.column))
    budgets = sorted({group.frames for group in groups})
    table = Table(
        f"{task}, after {' or '.join(f'{frames:,}' for frames in budgets)} frames",
        ["Method", "Domain", "Train", "Test", "Gap", "Kept", "Seeds"],
        [],
        range(2, 6),
        _gap_notes(groups, rows, digits),
        rows,
    )
    for row in rows:
        method = row.group.method + (f" at {row.group.frames:,}" if len(budgets) > 1 else "")
        gap = plus_minus(row.gap, digits) if row.learned or not row.runs else NO_GAP
        shifted = (
            [plus_minus(row.test, digits), gap, bracketed(row.kept, ".0%")] if row.domain != "train" else ["–"] * 3
        )
        table.cells.append([method, domain_label(row), plus_minus(row.train, digits), *shifted, seed_count(row)])
    if groups[0].settings.procgen:
        table.header.insert(6, "Normalised train / test")
        table.numeric = range(2, 7)
        for row, cells in zip(rows, table.cells, strict=True):
            pair = (comparison.rows[row.group]["train"].normalized, row.normalized)
            cells.insert(6, " / ".join(f"{each.mean():z.2f}" for each in pair if each is not None) if row.runs else "–")
    return table


def _gap_notes(groups: list[Group], rows: list[Row], digits: int) -> list[str]:
    notes = [MEASURES, *[INTERVALS] * any(row.test.has_interval for row in rows)]
    if any(len(row.runs) == 1 for row in rows):
        notes.append("With one seed there is no interval. Add seeds to see whether a difference is real.")
    if scored := [row for row in rows if row.runs]:
        notes.append(f"A random policy scores {max(scored, key=lambda row: len(row.runs)).random.mean:.{digits}f}.")
    if any(not row.learned for row in scored):
        notes.append(f"'{NO_GAP}': no seed beat a random policy in the training domain, so there was nothing to keep.")
    if any(group.collapsed for group in groups):
        notes.append("Collapsed seeds gained next to nothing over a random policy. They are included in every mean.")
    if any(group.saw_target for group in groups):
        notes.append(SAW_TARGET)
    notes += dict.fromkeys(f"{row.domain}: {row.data}." for row in scored if row.data and row.domain != "train")
    notes += dict.fromkeys(
        f"{group.arm}, {name}: {data}."
        for group in groups
        for name, data in group.runs[0].trial.training_data.items()
        if name == "overlay" or "own file" in data
    )
    if any(departures(group.settings) for group in groups):
        notes.append("The settings depart from the papers', so these are not the benchmark's own scores.")
    return notes


def difference_table(comparison: Comparison) -> Table:
    table = Table(
        "Test return against baselines",
        ["Task", "Domain", "Method", "Baseline", "Difference", "Holm p", "Seeds", "Verdict"],
        [],
        range(4, 7),
        [
            "Differences are paired by seed, and ± is the half-width of an uncorrected 95% t interval. One is "
            "supported if its p is below 0.05 after Holm's correction over this report's comparisons "
            f"({len(comparison.differences)}). 'Not supported' does not mean equal.",
            *[SAW_TARGET] * any(group.saw_target for group in comparison.groups),
        ],
    )
    digits = {task: digits_for(comparison.rows_of(task)) for task in comparison.tasks}
    for difference in sorted(comparison.differences, key=lambda each: not each.supported):
        row, estimate, p_value = difference.row, difference.estimate, difference.holm_p_value
        verdict = (
            f"supported: {'better' if estimate.mean > 0 else 'worse'}" if difference.supported else "not supported"
        )
        table.cells.append(
            [
                *(row.group.task, domain_label(row), row.group.method, difference.baseline.group.method),
                plus_minus(estimate, digits[row.group.task], "+"),
                "–" if isnan(p_value) else f"{p_value:.2g}",
                str(difference.seeds),
                verdict if difference.seeds > 1 else "needs more seeds",
            ]
        )
    return table


def aggregate_table(comparison: Comparison) -> Table:
    return Table(
        f"Across {len(comparison.tasks)} tasks",
        ["Domain", "Method", "Train IQM", "Test IQM", f"P(beats {comparison.baseline})", "Seeds"],
        [
            [
                *(each.domain, each.method),
                *(bracketed(estimate, ".2f") for estimate in (each.train_iqm, each.iqm, each.improvement)),
                str(len(each.scores)),
            ]
            for each in comparison.aggregates
        ],
        range(2, 6),
        [
            "IQM is the interquartile mean of normalised returns. Brackets are 95% stratified bootstrap intervals, "
            f"shown from {aggregates.MIN_SEEDS} seeds up. A method appears once its seeds have finished on all tasks.",
            *[SAW_TARGET] * any(group.saw_target for group in comparison.groups),
        ],
    )


def trouble_table(comparison: Comparison) -> Table:
    table = Table(
        "Failed, unfinished and collapsed seeds", ["Task", "Method", "Seed", "Frames", "What"], [], range(2, 4)
    )
    for group in comparison.groups:
        for run in group.runs:
            if any(run is collapsed for collapsed in group.collapsed):
                what = f"collapsed: {run.means['train']:.4g} in train, where a random policy gets {run.random_mean:.4g}"
            elif run.progress.state != "done":
                what = f"failed: {run.progress.cause}" if run.progress.state == "failed" else "unfinished"
                if latest := [s for s in run.scores if s.frames == run.scores[-1].frames]:
                    returns = ", ".join(f"{s.domain} {sum(s.returns) / len(s.returns):.4g}" for s in latest)
                    what += f" (at {latest[0].frames:,} frames: {returns})"
            else:
                continue
            table.cells.append([group.task, group.method, str(run.trial.seed), f"{run.progress.frames:,}", what])
    return table


def all_tables(comparison: Comparison) -> list[Table]:
    gaps = [gap_table(comparison, task) for task in comparison.tasks]
    others = (difference_table(comparison), aggregate_table(comparison), trouble_table(comparison))
    return gaps + [table for table in others if table.cells]


def findings(comparison: Comparison) -> list[str]:
    """One statement per task and test domain: who leads, and what the data supports."""
    statements = []
    for task in comparison.tasks:
        digits = digits_for(comparison.rows_of(task))
        for column in comparison.columns(task):
            if not (ranking := comparison.ranking(task, column)) or not ranking[0].is_test:
                continue
            best, where = ranking[0], f"{task}, {domain_label(ranking[0])}"
            if not any(row.learned for row in ranking):
                statements.append(f"{where}: no method beat a random policy in training, so there is nothing to rank.")
                continue
            choice = f" ({how})" if (how := comparison.featured[best.group]) else ""
            lead = "has the highest test return," if len(ranking) > 1 else "scores"
            statements.append(
                f"{where}: {best.group.method}{choice} {lead} {plus_minus(best.test, digits)}, against "
                f"{plus_minus(best.train, digits)} in training. {_support(comparison, task, column)}".strip()
            )
    return statements


def _support(comparison: Comparison, task: str, column: str) -> str:
    differences = [d for d in comparison.differences if (d.row.group.task, d.row.column) == (task, column)]
    if not differences:
        return ""
    if all(difference.seeds < 2 for difference in differences):
        return "With one seed, no difference can be tested."
    supported = defaultdict(list)
    for each in differences:
        if each.supported:
            side = "better" if each.estimate.mean > 0 else "worse"
            supported[f"{side} than {each.baseline.group.arm}"].append(each.row.group.method)
    claims = [
        f"Supported as {claim}: {'; '.join(names[:3])}{f' and {len(names) - 3} more' * (len(names) > 3)}."
        for claim, names in sorted(supported.items())
    ]
    return " ".join(claims) or "The data supports no difference from a baseline."
