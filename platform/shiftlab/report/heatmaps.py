"""Returns over SRM's two radii: of a grid's cells, and of a search's."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shiftlab.report.cells import digits_for
from shiftlab.report.comparison import Comparison
from shiftlab.report.figures import MAX_PANELS
from shiftlab.report.plotting import panels, wrapped
from shiftlab.report.searches import searched_cells
from shiftlab.store.names import Cell

RADII = ("srm.r1", "srm.r2")


class Tile(NamedTuple):
    cell: Cell
    value: float
    text: str


def radius_figures(comparison: Comparison, task: str) -> Iterator[tuple[str, Figure]]:
    """Per test domain: a heatmap for each arm and strategy."""
    everything = comparison.rows_of(task)
    for column in comparison.columns(task):
        maps, digits = defaultdict(list), digits_for(everything)
        for row in everything:
            group = row.group
            if row.column == column and row.is_test and row.runs and set(RADII) <= group.choices.keys():
                title = _title(group.name, group.choices) + group.runs[0].trial.marks
                text = f"{row.test.mean:.{digits}f}\n({row.train.mean:.{digits}f})"
                maps[title, group.frames].append(Tile(group.cell, row.test.mean, text))
        if grids := {key: tiles for key, tiles in maps.items() if len(tiles) > 1}:
            yield column, _figure(grids, f"mean return in {column}")


def search_figure(comparison: Comparison, task: str) -> Figure | None:
    """Coloured by the first round, the only one in which all cells had the same frames."""
    labels, maps, domains = comparison.presentation.labels, defaultdict(list), set()
    env = comparison.tasks[task][0].settings.env
    for each in searched_cells(comparison):
        if each.env == env and each.first_score is not None and set(RADII) <= each.cell.keys():
            text = f"{each.first_score:.4g}"
            if each.frames > each.first_frames:
                text += "\nthen failed" if each.score is None else f"\nthen {each.score:.4g}"
            title = _title(labels.get(each.arm, each.arm), each.cell)
            maps[title, each.first_frames].append(Tile(each.cell, each.first_score, text + "\nwon" * each.won))
            domains.add(each.domain)
    # Cells that were drawn from ranges fill no grid.
    grids = {key: tiles for key, tiles in sorted(maps.items()) if max(map(len, _axes(tiles))) < len(tiles)}
    if not grids:
        return None
    frames = " or ".join(f"{count:,}" for count in sorted({count for _, count in grids}))
    return _figure(grids, f"return in {' or '.join(sorted(domains))} after {frames} frames")


def _title(name: str, choices: Cell) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in choices.items() if key not in RADII)])


def _axes(tiles: list[Tile]) -> list[list[object]]:
    return [sorted({tile.cell[key] for tile in tiles}, key=str) for key in RADII]


def _figure(maps: dict[tuple[str, int], list[Tile]], meaning: str) -> Figure:
    """`maps` are by title and frames. They share one colour scale."""
    values = [tile.value for tiles in maps.values() for tile in tiles]
    figure, axes = panels(min(len(maps), MAX_PANELS), 3, 3.4, 2.8)
    for panel, ((title, _), tiles) in zip(axes, maps.items(), strict=False):
        _heatmap(panel, tiles, (min(values), max(values)))
        panel.set(title=wrapped(title), xlabel="r2", ylabel="r1")
    figure.colorbar(axes[0].collections[0], ax=axes, label=wrapped(meaning))
    return figure


def _heatmap(panel: Axes, tiles: list[Tile], scale: tuple[float, float]) -> None:
    inner, outer = _axes(tiles)
    values = np.full((len(inner), len(outer)), np.nan)
    for tile in tiles:
        y, x = inner.index(tile.cell["srm.r1"]), outer.index(tile.cell["srm.r2"])
        values[y, x] = tile.value
        color = "white" if tile.value < fmean(scale) else "black"
        panel.text(x + 0.5, y + 0.5, tile.text, ha="center", va="center", color=color, fontsize=8)
    panel.pcolormesh(values, cmap="cividis", vmin=scale[0], vmax=scale[1] + 1e-9, edgecolors="white")
    panel.set_xticks(np.arange(len(outer)) + 0.5, map(str, outer))
    panel.set_yticks(np.arange(len(inner)) + 0.5, map(str, inner))
