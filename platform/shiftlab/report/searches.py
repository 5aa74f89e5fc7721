"""The table of a search's cells."""

from shiftlab.report.comparison import Comparison
from shiftlab.store.names import cell_label
from shiftlab.store.searches import SearchedCell, read_search

HEADER = ["Task", "Cell", "Chosen by", "Frames", "Return", "Seeds", "Outcome"]
NOTE = (
    "A search chose among these cells, on seeds of its own and without any test domain. Each return is at that cell's "
    "own frames. The winner was then trained afresh, and only those seeds enter the other tables."
)


def searched_cells(comparison: Comparison) -> list[SearchedCell]:
    shown = comparison.presentation.arms
    cells = [cell for sweep in comparison.sweeps for cell in read_search(sweep.folder)]
    return [cell for cell in cells if not shown or cell.arm in shown]


def search_rows(comparison: Comparison) -> list[list[str]]:
    labels, cells = comparison.presentation.labels, searched_cells(comparison)
    cells.sort(key=lambda each: (each.env, each.arm, -each.frames, each.score is None, -(each.score or 0)))
    return [
        [
            *(each.env, f"{labels.get(each.arm, each.arm)} {cell_label(each.cell)}", each.domain, f"{each.frames:,}"),
            "–" if each.score is None else f"{each.score:.4g}",
            str(each.seeds),
            _outcome(each),
        ]
        for each in cells
    ]


def _outcome(cell: SearchedCell) -> str:
    if cell.score is None:
        return "failed"
    if cell.won:
        return "won"
    return "stopped" if cell.stopped else "lost"
