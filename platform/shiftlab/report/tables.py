"""The report's tables as plain text. Terminal, HTML, LaTeX and W&B all print these same cells."""

from collections import defaultdict
from math import isnan

from shiftlab.report import aggregates, searches
from shiftlab.report.benchmark import note_on_agent, note_on_test
from shiftlab.report.cells import Table, bracketed, digits_for, domain_label, faint_mark, plus_minus
from shiftlab.report.comparison import Comparison, Difference, Row
from shiftlab.report.contenders import episode_count, failed_seeds, unlike_conditions
from shiftlab.report.main_table import main_tables
from shiftlab.report.notes import (
    MAX_NAMES,
    NO_GAP,
    SAW_TARGET,
    data_notes,
    gap_notes,
    named,
    privilege_notes,
    some_of,
    unlike_notes,
)
from shiftlab.report.outside import Outside
from shiftlab.report.strength import strength_table

MAX_CLAIMS = 6


def seed_count(row: Row) -> str:
    group = row.group
    failed = failed_seeds(group)
    counts = {
        "failed": failed,
        "unfinished": len(group.runs) - len(row.runs) - failed,
        "collapsed": len(group.collapsed),
    }
    troubles = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    return f"{len(row.runs)} of {len(group.runs)} ({troubles})" if troubles else str(len(row.runs))


def gap_table(comparison: Comparison, task: str) -> Table:
    groups, everything = comparison.tasks[task], comparison.rows_of(task)
    columns, digits = comparison.columns(task), digits_for(everything)
    rows = [row for row in everything if row.domain != "train" or len(comparison.rows[row.group]) == 1]
    rows.sort(key=lambda row: columns.index(row.column))
    budgets = sorted({group.frames for group in groups})
    floors = {row: f"{row.random.mean:z.{digits}f}" for row in rows if row.runs and not isnan(row.random.mean)}
    optional = {}
    if groups[0].settings.procgen:
        optional["Normalised train / test"] = [_normalized_pair(comparison, row) for row in rows]
    if len(set(floors.values())) > 1:
        optional["Random"] = [floors.get(row, "–") for row in rows]
    table = Table(
        f"{task}, after {' or '.join(f'{frames:,}' for frames in budgets)} frames",
        ["Method", "Domain", "Train", "Test", "Gap", "Kept", *optional, "Episodes", "Seeds"],
        [],
        range(2, 7 + len(optional)),
        [
            *gap_notes(comparison, groups, rows, set(floors.values())),
            note_on_test(comparison, rows),
            note_on_agent(comparison, groups),
        ],
        rows,
        keys=2,
    )
    for index, row in enumerate(rows):
        gap = plus_minus(row.gap, digits) if row.learned or not row.runs else NO_GAP
        shifted = (
            [plus_minus(row.test, digits), gap, bracketed(row.kept, ".0%")] if row.domain != "train" else ["–"] * 3
        )
        table.cells.append(
            [
                *(
                    comparison.label(row.group),
                    domain_label(row) + faint_mark(row),
                    plus_minus(row.train, digits),
                    *shifted,
                ),
                *(column[index] for column in optional.values()),
                episode_count(row.group) if row.runs else "–",
                seed_count(row),
            ]
        )
    return table


def _normalized_pair(comparison: Comparison, row: Row) -> str:
    pair = (comparison.rows[row.group]["train"].normalized, row.normalized)
    return " / ".join(f"{each.mean():z.2f}" for each in pair if each is not None) if row.runs else "–"


def difference_table(comparison: Comparison) -> Table:
    tested = sum(not isnan(difference.p_value) for difference in comparison.whole.differences)
    notes = [
        "Differences are paired by seed, and ± is the half-width of an uncorrected 95% t interval. One is "
        "supported if its p is below 0.05 after Holm's correction over the comparisons that could be tested "
        f"({tested}). 'Not supported' does not mean equal."
    ]
    if len(comparison.differences) < len(comparison.whole.differences):
        notes.append("That count includes the comparisons of arms and domains that this report leaves out.")
    if not all(difference.paired for difference in comparison.differences):
        notes.append("Where Seeds gives two counts, too few seeds are shared to pair them, and Welch's test is used.")
    if any(group.saw_target for group in comparison.groups):
        notes.append(SAW_TARGET)
    notes += privilege_notes(comparison.groups)
    header = ["Task", "Domain", "Method", "Baseline", "Difference", "Holm p", "Seeds", "Verdict"]
    table = Table("Test return against baselines", header, [], range(4, 7), notes, keys=4)
    digits = {task: digits_for(comparison.rows_of(task)) for task in comparison.tasks}
    for difference in sorted(comparison.differences, key=lambda each: not each.supported):
        row, base, p_value = difference.row, difference.baseline, difference.holm_p_value
        table.cells.append(
            [
                *(row.group.task, domain_label(row), comparison.label(row.group), comparison.label(base.group)),
                plus_minus(difference.estimate, digits[row.group.task], "+"),
                "–" if isnan(p_value) else f"{p_value:.2g}",
                str(difference.seeds) if difference.paired else f"{len(row.runs)} and {len(base.runs)}",
                verdict(difference),
            ]
        )
    return table


def verdict(difference: Difference) -> str:
    """With every condition in which the two sides differ, as that may be the cause."""
    if failed := failed_seeds(difference.leader):
        text = f"not supported: {failed} of the leader's {len(difference.leader.runs)} seeds failed"
    elif difference.supported:
        text = "supported: better" if difference.estimate.mean > 0 else "supported: worse"
    else:
        text = "not supported" if difference.seeds > 1 else "needs more seeds"
    unlike = unlike_conditions([difference.row.group, difference.baseline.group])
    conditions = "; ".join(f"{name} {ours} against {theirs}" for name, (ours, theirs) in unlike.items())
    return f"{text} ({conditions})" if unlike else text


def aggregate_table(comparison: Comparison) -> Table:
    rows = [row for each in comparison.aggregates for row in each.rows]
    counts = sorted({len(each.rows) for each in comparison.aggregates})
    return Table(
        f"Across {' or '.join(map(str, counts))} tasks",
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
            *unlike_notes(comparison, list(dict.fromkeys(row.group for row in rows))),
            *data_notes([row for row in rows if row.data != row.shown_domain]),
            note_on_test(comparison, rows),
            *[SAW_TARGET] * any(group.saw_target for group in comparison.groups),
            *privilege_notes(comparison.groups),
        ],
    )


def info_table(comparison: Comparison) -> Table:
    """`success` and whatever `eval.info` named, always beside its value in the training domain."""
    notes = ["Each is a mean over episodes and then over seeds. ± is the half-width of a 95% t interval over seeds."]
    header = ["Task", "Method", "Domain", "Measure", "Train", "Test", "Seeds"]
    table = Table("Other measures of an episode", header, [], range(4, 7), notes, keys=4)
    for row in comparison.rows_of():
        if row.domain == "train" and len(comparison.rows[row.group]) > 1:
            continue
        for name in row.info_names:
            train, test = (plus_minus(row.info(name, domain), 2) for domain in ("train", row.domain))
            where = [row.group.task, comparison.label(row.group), domain_label(row)]
            table.cells.append([*where, name, train, "–" if row.domain == "train" else test, str(len(row.runs))])
    return table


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
            table.cells.append(
                [group.task, comparison.label(group), str(run.trial.seed), f"{run.progress.frames:,}", what]
            )
    return table


def search_table(comparison: Comparison) -> Table:
    return Table("Search", searches.HEADER, searches.search_rows(comparison), range(3, 6), [searches.NOTE])


def all_tables(comparison: Comparison) -> list[Table]:
    gaps = [gap_table(comparison, task) for task in comparison.tasks]
    others = (difference_table, aggregate_table, strength_table, info_table, search_table, trouble_table)
    return gaps + [table for build in others if (table := build(comparison)).cells]


def tables_to_print(comparison: Comparison) -> list[Table]:
    """With one task, the main tables repeat the gap table, unless they hold more."""
    adds = len(comparison.tasks) > 1 or comparison.outside != Outside() or comparison.presentation.spread == "sd"
    return [*(main_tables(comparison).values() if adds else ()), *all_tables(comparison)]


def findings(comparison: Comparison) -> list[str]:
    """One statement per task and test domain: who leads, and what the data supports."""
    statements = []
    for task in comparison.tasks:
        digits = digits_for(comparison.rows_of(task))
        for column in comparison.columns(task):
            ranking = comparison.ranking(task, column)
            if not ranking or not ranking[0].is_test:
                continue
            statements.append(f"{task}, {domain_label(ranking[0])}: {_headline(comparison, ranking, digits)}")
    for domain in comparison.unpooled_domains:
        statements.append(f"{domain} stands for different data in different tasks, so it is not pooled across them.")
    return statements


def _headline(comparison: Comparison, ranking: list[Row], digits: int) -> str:
    if not any(row.learned for row in ranking):
        return "no method beat a random policy in training, so there is nothing to rank."
    best = ranking[0]
    passed_over = [row for row in ranking if row.test.mean > best.test.mean]
    name = comparison.label(best.group)
    if how := comparison.featured[best.group]:
        name += f" ({how})"
    if len(ranking) == 1:
        lead = "scores"
    elif passed_over:
        lead = "has the highest test return of those with the fewest failed seeds,"
    else:
        lead = "has the highest test return,"
    sentences = [
        f"{name} {lead} {plus_minus(best.test, digits)}, against {plus_minus(best.train, digits)} in training."
    ]
    for row in [best, *passed_over[:MAX_NAMES]]:
        if len(row.runs) < len(row.group.runs):
            label = comparison.label(row.group)
            sentences.append(f"{label} scores {row.test.mean:z.{digits}f}, but its seeds are {seed_count(row)}.")
    sentences += _support(comparison, best.group.task, best.column)
    return " ".join(sentences + unlike_notes(comparison, [row.group for row in ranking]))


def _support(comparison: Comparison, task: str, column: str) -> list[str]:
    differences = [d for d in comparison.differences if (d.row.group.task, d.row.column) == (task, column)]
    if not differences:
        return []
    if all(difference.seeds < 2 for difference in differences):
        return ["With one seed, no difference can be tested."]
    supported = defaultdict(list)
    for each in differences:
        if each.supported:
            side = "better" if each.estimate.mean > 0 else "worse"
            baseline = named(comparison, [each.baseline.group], comparison.tasks[task])
            supported[f"{side} than {baseline}"].append(comparison.label(each.row.group))
    claims = [f"Supported as {claim}: {some_of(names)}." for claim, names in sorted(supported.items())]
    if len(claims) > MAX_CLAIMS:
        return [*claims[:MAX_CLAIMS], "The table of differences has more."]
    return claims or ["The data supports no difference from a baseline."]
