"""The report's figures. Each function gives None, or nothing, where there is nothing to draw."""

from collections import defaultdict
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from shiftlab.report import aggregates
from shiftlab.report.cells import domain_label
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.contenders import failed_seeds
from shiftlab.report.plotting import COLORS, add_legend, legend_height, line_style, panels, share_scale, wrapped
from shiftlab.report.results import Group

MAX_LINES = 14
MAX_PANELS = 12


def leading_groups(comparison: Comparison, task: str, most: int = MAX_LINES) -> list[Group]:
    """Each contender's featured group or, with too many, the baseline and the best by test return."""

    def test_return(group: Group) -> float:
        returns = [row.test.mean for row in comparison.rows[group].values() if row.is_test and row.runs]
        return fmean(returns) if returns else -np.inf

    featured = [group for group in comparison.tasks[task] if group in comparison.featured]
    kept = sorted(featured, key=lambda group: (group.arm != comparison.baseline, -test_return(group)))[:most]
    return comparison.in_order(kept)


def _ranked_label(comparison: Comparison, row: Row) -> str:
    label, failed = comparison.label(row.group), failed_seeds(row.group)
    return wrapped(f"{label} ({failed} failed)" if failed else label, 30)


def ranking_figure(comparison: Comparison, task: str) -> Figure | None:
    rankings = [rows for column in comparison.columns(task) if (rows := comparison.ranking(task, column))]
    if not (rankings := ([rows for rows in rankings if rows[0].is_test] or rankings)[:MAX_PANELS]):
        return None
    figure, axes = panels(len(rankings), 2, 5.2, 0.8 + 0.3 * max(map(len, rankings)), 0.35)
    for panel, ranked in zip(axes, rankings, strict=True):
        by_group = {row.group: row for row in ranked}
        rows = [by_group[group] for group in comparison.in_order(by_group)]
        places, colors = np.arange(len(rows)), [line_style(comparison.color_of(row.group))["color"] for row in rows]
        panel.plot([row.train.mean for row in rows], places, "|", color="black", markersize=11)
        panel.hlines(places, [row.test.low for row in rows], [row.test.high for row in rows], colors)
        seeds = np.repeat(places, [len(row.returns) for row in rows])
        panel.plot(np.concatenate([row.returns for row in rows]), seeds, ".", color="0.45", markersize=4, zorder=3)
        panel.scatter([row.test.mean for row in rows], places, color=colors, zorder=2)
        panel.set_yticks(places, [_ranked_label(comparison, row) for row in rows], fontsize=8)
        panel.set(title=wrapped(domain_label(rows[0])), xlabel="return", ylim=(len(rows) - 0.5, -0.5))
        panel.grid(axis="x", color="0.92")
    share_scale(axes, "x")
    keys = {
        "test: mean, 95% t interval": Line2D([], [], marker="o", color="0.2"),
        "a seed": Line2D([], [], marker=".", linestyle="", color="0.45"),
        "train": Line2D([], [], marker="|", linestyle="", color="black"),
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    return figure


def feature_figure(comparison: Comparison, task: str) -> Figure | None:
    """The first seed's policy features in `train` and in its first test domain, on their two principal axes."""
    samples = []
    for group in leading_groups(comparison, task, 6):
        tests = [row for row in comparison.rows[group].values() if row.is_test and row.runs]
        if tests:
            source, target = (tests[0].runs[0].trial.read_features(name) for name in ("train", tests[0].domain))
            if source is not None and target is not None and source.shape[1] == target.shape[1]:
                samples.append((tests[0], source.astype(float), target.astype(float)))
    if not samples:
        return None
    figure, axes = panels(len(samples), 3, 3.5, 2.8)
    for panel, (row, source, target) in zip(axes, samples, strict=True):
        centered = np.nan_to_num(np.vstack([source, target]), posinf=0, neginf=0)
        centered -= centered.mean(0)
        points = centered @ np.linalg.svd(centered, full_matrices=False)[2][:2].T
        lines = panel.plot(*points[: len(source)].T, "o", color=COLORS[0], markersize=3, alpha=0.7)
        lines += panel.plot(*points[len(source) :].T, "x", color=COLORS[1], markersize=4, alpha=0.7)
        panel.legend(lines, ["train", row.domain[-30:]], fontsize=8, frameon=True)
        panel.set(title=wrapped(comparison.label(row.group)), xticks=[], yticks=[])
    return figure


def profile_figure(comparison: Comparison) -> Figure | None:
    by_domain = defaultdict(list)
    for aggregate in comparison.aggregates:
        by_domain[aggregate.domain].append(aggregate)
    if not by_domain:
        return None
    methods = list(dict.fromkeys(aggregate.method for aggregate in comparison.aggregates))[:MAX_LINES]
    figure, axes = panels(min(len(by_domain), MAX_PANELS), 3, 3.5, 2.6, legend_height(len(methods)))
    legend = {}
    for panel, (domain, found) in zip(axes, by_domain.items(), strict=False):
        for each in (aggregate for aggregate in found if aggregate.method in methods):
            style, profile = (
                line_style(comparison.color_of(each.rows[0].group)),
                aggregates.performance_profile(each.scores),
            )
            (legend[each.method],) = panel.plot(aggregates.THRESHOLDS, profile, **style)
            if (bounds := aggregates.bootstrap_bounds(aggregates.performance_profile, each.scores)) is not None:
                panel.fill_between(aggregates.THRESHOLDS, *bounds, color=style["color"], alpha=0.12, linewidth=0)
        panel.set(title=wrapped(domain), xlabel="normalised return τ", ylabel="share of runs above τ")
    add_legend(figure, legend)
    return figure
