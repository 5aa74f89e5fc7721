"""The figures whose lines are methods: against frames, against a shift's strength, and against a tuned number."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from shiftlab.report.cells import domain_label
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.contenders import is_tuning
from shiftlab.report.figures import MAX_PANELS, leading_groups
from shiftlab.report.plotting import add_legend, legend_height, line_style, panels, share_scale, wrapped
from shiftlab.report.results import Group, Run
from shiftlab.report.statistics import mean_estimate
from shiftlab.report.strength import strength_series

MAX_CURVE_PANELS = 24
Points = dict[int, float]
Lines = dict[Group, list[Points]]  # one entry per seed


def _lines(groups: list[Group], points_of: Callable[[Run], Points]) -> Lines:
    return {group: seeds for group in groups if (seeds := list(filter(None, map(points_of, group.runs))))}


def _legend(comparison: Comparison, figure: Figure, lines: dict[Group, object]) -> None:
    add_legend(figure, {comparison.contender(group): lines[group] for group in comparison.in_order(lines)})


def _legend_room(comparison: Comparison, drawn: list[dict]) -> float:
    return legend_height(len({comparison.contender(group) for lines in drawn for group in lines}))


def _curves(comparison: Comparison, drawn: dict[str, Lines], band: bool, across: int = 3) -> Figure | None:
    """A point stands only where every seed that has reported has one, so that none is compared with a later self."""
    if not drawn:
        return None
    figure, axes = panels(len(drawn), across, 3.3, 2.4, _legend_room(comparison, list(drawn.values())))
    legend: dict[Group, object] = {}
    for panel, (title, lines) in zip(axes, drawn.items(), strict=True):
        bands = []
        for group, seeds in lines.items():
            frames = sorted(set(seeds[0]).intersection(*seeds))
            estimates = [mean_estimate(np.array([seed[at] for seed in seeds])) for at in frames]
            style = line_style(comparison.color_of(group))
            style["marker"] = "." if len(frames) < 12 else ""
            (legend[group],) = panel.plot(frames, [each.mean for each in estimates], **style)
            if band and len(lines) <= 5:
                ends = [each.low for each in estimates], [each.high for each in estimates]
                bands.append((frames, *ends, style["color"]))
        panel.set_ylim(panel.get_ylim())  # two seeds give a band far wider than any return
        for frames, lows, highs, color in bands:
            panel.fill_between(frames, lows, highs, color=color, alpha=0.12, linewidth=0)
        panel.set(title="\n".join(map(wrapped, title.splitlines())), xlabel="frames", xlim=(0, None))
        panel.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(5))
    _legend(comparison, figure, legend)
    return figure


def _diagnostic(name: str, rows: dict[int, list[dict[str, float]]]) -> Callable[[Run], Points]:
    return lambda run: {int(row["frames"]): row[name] for row in rows[id(run)] if name in row}


def _diagnostics_of(groups: list[Group]) -> dict[int, list[dict[str, float]]]:
    """From the start of training: `run.diagnostics` begins where the trial's last smaller budget ended."""
    return {id(run): run.trial.diagnostics() for group in groups for run in group.runs}


def learning_figure(comparison: Comparison) -> Figure | None:
    """For each task, the return of the training episodes, and of each domain that was scored along the way."""

    def returns_in(domain: str) -> Callable[[Run], Points]:
        return lambda run: {s.frames: fmean(s.returns) for s in run.curve if s.domain == domain}

    tasks, drawn = list(comparison.tasks)[:MAX_CURVE_PANELS], {}
    for task in tasks:
        groups = leading_groups(comparison, task)
        found = {"training episodes": _lines(groups, _diagnostic("training_return", _diagnostics_of(groups)))}
        for domain in dict.fromkeys(domain for group in groups for domain in comparison.rows[group]):
            found[f"scored in {domain}"] = _lines(groups, returns_in(domain))
        curves = {name: lines for name, lines in found.items() if any(len(s[0]) > 1 for s in lines.values())}
        drawn[task] = dict(list(curves.items())[: MAX_CURVE_PANELS // len(tasks)])
    titled = {f"{task}\n{name}": lines for task in tasks for name, lines in drawn[task].items()}
    widths = {len(each) for each in drawn.values()}
    figure = _curves(comparison, titled, band=True, across=max(widths) if widths in ({2}, {4}) else 3)
    axes = iter(figure.axes if figure else ())
    for task in filter(drawn.get, tasks):
        own = [next(axes) for _ in drawn[task]]
        own[0].set_ylabel("return")
        share_scale(own, "y")
    return figure


_ALIGNMENT = {"wasserstein": "WAPPO's distance estimate W", "feature_distance": "RDR's squared feature distance"}
_NOT_DRAWN = ("frames", "agent_steps", "updates", "training_return", *_ALIGNMENT)


def distance_figure(comparison: Comparison, task: str) -> Figure | None:
    groups = leading_groups(comparison, task)
    rows = _diagnostics_of(groups)
    drawn = {title: lines for name, title in _ALIGNMENT.items() if (lines := _lines(groups, _diagnostic(name, rows)))}
    return _curves(comparison, drawn, band=False)


def diagnostics_figure(comparison: Comparison, task: str) -> Figure | None:
    """Every metric that any method noted, a user's own among them."""
    groups = leading_groups(comparison, task)
    rows = _diagnostics_of(groups)
    noted = dict.fromkeys(name for seed in rows.values() for row in seed for name in row if name not in _NOT_DRAWN)
    names = sorted(noted, key=lambda name: (name != "frames_per_second", not name.endswith("loss")))[:MAX_PANELS]
    drawn = {name.replace("_", " "): _lines(groups, _diagnostic(name, rows)) for name in names}
    return _curves(comparison, drawn, band=False)


def _with_intervals(panel: Axes, places: list[float], rows: list[Row], color: int) -> object:
    style = line_style(color)
    panel.vlines(places, [row.test.low for row in rows], [row.test.high for row in rows], style["color"], alpha=0.4)
    return panel.plot(places, [row.test.mean for row in rows], marker="o", markersize=4, **style)[0]


def strength_figure(comparison: Comparison, task: str) -> Figure | None:
    shifts = dict(list(strength_series(comparison, task).items())[:MAX_PANELS])
    if not shifts:
        return None
    figure, axes = panels(len(shifts), 3, 3.5, 2.6, _legend_room(comparison, list(shifts.values())))
    legend = {}
    for panel, (shift, by_group) in zip(axes, shifts.items(), strict=True):
        for group, series in by_group.items():
            strengths, rows = map(list, zip(*series, strict=True))
            legend[group] = _with_intervals(panel, strengths, rows, comparison.color_of(group))
        panel.axhline(rows[0].random.mean, color="0.6", linewidth=0.8)
        panel.set(title=wrapped(domain_label(rows[-1]).replace(rows[-1].column, shift)), xlabel="strength S")
    axes[0].set_ylabel("return")
    share_scale(axes, "y")
    _legend(comparison, figure, legend)
    return figure


def _swept_number(groups: list[Group]) -> str | None:
    """The one tuned key in which these groups differ, if it holds numbers."""
    keys = {key for group in groups for key in group.choices}
    varied = [key for key in keys if len({str(group.choices.get(key)) for group in groups}) > 1]
    if len(varied) != 1 or not is_tuning(varied[0]):
        return None
    return varied[0] if all(type(group.choices.get(varied[0])) in (int, float) for group in groups) else None


def sensitivity_figure(comparison: Comparison, task: str) -> Figure | None:
    """For a grid over one number: a panel for each domain."""
    contenders = defaultdict(list)
    for group in comparison.tasks[task]:
        contenders[comparison.contender(group)].append(group)
    drawn: defaultdict[tuple[str, str], dict[Group, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for groups in contenders.values():
        if key := _swept_number(groups):
            values = {group: group.choices[key] for group in groups}
            for group in sorted(groups, key=values.__getitem__):
                for row in (row for row in comparison.rows[group].values() if row.runs):
                    drawn[key, domain_label(row)][groups[0]].append(row)
    if not drawn:
        return None
    figure, axes = panels(min(len(drawn), MAX_PANELS), 3, 3.5, 2.6, _legend_room(comparison, list(drawn.values())))
    legend = {}
    for panel, ((key, domain), lines) in zip(axes, drawn.items(), strict=False):
        ticks = sorted({float(row.group.choices[key]) for rows in lines.values() for row in rows})
        for group, rows in lines.items():
            places = [float(row.group.choices[key]) for row in rows]
            legend[group] = _with_intervals(panel, places, rows, comparison.color_of(group))
        if len(positive := [value for value in ticks if value > 0]) > 1 and positive[-1] >= 20 * positive[0]:
            panel.set_xscale("symlog", linthresh=positive[0])
        ticks = ticks[:: -(-len(ticks) // 7)]
        panel.set_xticks(ticks, [f"{each:g}" for each in ticks])
        panel.set(title=wrapped(domain), xlabel=key)
    axes[0].set_ylabel("return")
    share_scale(axes, "y")
    _legend(comparison, figure, legend)
    return figure
