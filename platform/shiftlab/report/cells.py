"""A table of plain text, and how numbers and domains are written in it."""

from dataclasses import dataclass, field
from math import isnan

from shiftlab.report.comparison import Row
from shiftlab.report.statistics import Estimate

FAINT_SHIFT = 0.02  # of the pixel values


@dataclass
class Table:
    title: str
    header: list[str]
    cells: list[list[str]]
    numeric: range  # columns
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)  # behind `cells`, in the gap table
    bold: set[tuple[int, int]] = field(default_factory=set)  # row and column
    keys: int = 1  # the first so many columns name a row, and stand again in each part of a table that is too wide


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


def domain_label(row: Row) -> str:
    marks = ["subset"] * ("SUBSET" in row.data) + ["stand-in"] * ("STAND-IN" in row.data)
    marks += ["validation"] * (row.domain == row.group.settings.eval.validation)
    return f"{row.column} ({', '.join(marks)})" if marks else row.column


def faint_mark(row: Row) -> str:
    return f" (changes only {row.changed:.1%} of pixel values)" if row.changed < FAINT_SHIFT else ""
