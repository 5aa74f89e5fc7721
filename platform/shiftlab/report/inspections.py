"""Drawing what `shiftlab inspect` has found."""

from collections import defaultdict
from math import isnan

import numpy as np
from matplotlib.figure import Figure

from shiftlab.report.cells import Table, digits_for, domain_label, plus_minus
from shiftlab.report.comparison import Comparison, Row
from shiftlab.report.figures import MAX_PANELS, leading_groups
from shiftlab.report.plotting import add_legend, legend_height, line_style, panels, share_scale, wrapped
from shiftlab.store.inspections import Inspection, read_inspection
from shiftlab.store.records import PROTOCOL, Trial

MAX_SALIENCY_DOMAINS = 4
Found = dict[Row, Inspection]


def inspected_rows(comparison: Comparison, task: str) -> list[tuple[Trial, list[Row]]]:
    """The first finished seed of each leading method, with the rows that it has scores in."""
    found = []
    for group in leading_groups(comparison, task):
        if group.finished and group.protocol == PROTOCOL:
            run = group.finished[0]
            found.append((run.trial, [row for row in comparison.rows[group].values() if row.domain in run.means]))
    return found


def read_inspections(comparison: Comparison, task: str) -> Found:
    pairs = [
        (row, read_inspection(trial, row.domain)) for trial, rows in inspected_rows(comparison, task) for row in rows
    ]
    return {row: inspection for row, inspection in pairs if inspection}


def saliency_table(comparison: Comparison, found: Found) -> Table:
    notes = [
        "On the body is the share of the saliency that falls where the simulator draws the body, and Body is that "
        "part's share of the picture. Both are for the first seed. Return is the mean of all seeds."
    ]
    header = ["Task", "Method", "Domain", "Return", "On the body", "Body"]
    table = Table("Where the policies look", header, [], range(3, 6), notes, keys=3)
    for row, inspection in found.items():
        if not isnan(inspection.on_body[0]):
            names = [row.group.task, comparison.label(row.group), domain_label(row)]
            total = plus_minus(row.test, digits_for(comparison.rows_of(row.group.task)))
            table.cells.append([*names, total, *(f"{share:.1%}" for share in inspection.on_body)])
    return table


def saliency_figure(comparison: Comparison, found: Found) -> Figure | None:
    """Methods down and domains across. Each panel has a few states, with their maps below them."""
    groups = list(dict.fromkeys(row.group for row in found))
    columns = list(dict.fromkeys(row.column for row in found))
    if not groups:
        return None
    across = min(len(columns), MAX_SALIENCY_DOMAINS)
    bands = -(-len(columns) // across)
    figure = Figure(figsize=(max(3.4 * across, 5), 2.0 * len(groups) * bands), layout="constrained")
    for row, inspection in found.items():
        band, column = divmod(columns.index(row.column), across)
        place = (band * len(groups) + groups.index(row.group)) * across + column + 1
        panel, side = figure.add_subplot(len(groups) * bands, across, place), inspection.pictures.shape[1]
        maps = inspection.saliency / inspection.saliency.max((1, 2), keepdims=True).clip(1e-30)
        width = side * len(maps)
        panel.imshow(np.hstack(list(inspection.pictures)), extent=(0, width, side, 2 * side), interpolation="none")
        panel.imshow(np.hstack(list(maps)), cmap="inferno", extent=(0, width, 0, side), interpolation="none")
        panel.set(title=wrapped(f"{comparison.label(row.group)} in {row.column}", 44), ylim=(0, 2 * side))
        panel.set_axis_off()
    return figure


def frequency_figure(comparison: Comparison, found: Found) -> Figure | None:
    """A panel per domain and picture size, since radii count in cycles per pixel."""
    by_panel: defaultdict[tuple[str, int], Found] = defaultdict(dict)
    for row, inspection in found.items():
        by_panel[domain_label(row), inspection.pictures.shape[1]][row] = inspection
    if not by_panel:
        return None
    groups = {row.group for row in found}
    figure, axes = panels(min(len(by_panel), MAX_PANELS), 3, 3.8, 2.7, legend_height(len(groups) + 1))
    legend: dict[str, object] = {}
    for panel, ((domain, side), inspections) in zip(axes, by_panel.items(), strict=False):
        first = next(iter(inspections.values()))
        if first.shift_energy.any():
            behind, (inner, outer) = panel.twinx(), first.rings.T
            bars = behind.bar(inner, first.shift_energy, outer - inner, align="edge", color="0.85", edgecolor="white")
            behind.set(ylim=(0, 1), ylabel="share of the shift's energy")
            behind.spines.right.set_visible(True)
            panel.set(zorder=1, facecolor="none")
            legend["the shift's spectrum"] = bars
        for row, inspection in inspections.items():
            style = line_style(comparison.color_of(row.group))
            (line,) = panel.plot(inspection.rings.mean(1), inspection.sensitivity, marker=".", **style)
            legend[comparison.label(row.group)] = line
        panel.set(title=wrapped(f"{domain}, {side} pixels"), xlabel="cycles per pixel", xlim=(0, 0.5), ylim=(0, None))
    for panel in axes[::3]:
        panel.set_ylabel("change of the action")
    share_scale(axes, "y")
    add_legend(figure, legend)
    return figure
