"""Printing. Users' text is never read as markup."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

if TYPE_CHECKING:
    from shiftlab.report.cells import Table

GUTTER = 2


def console(stderr: bool = False) -> Console:
    output = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not output.is_terminal:
        output.width = 400  # a log has no edge to wrap at
    return output


def say(message: str, stderr: bool = False) -> None:
    console(stderr).print(message, soft_wrap=True)


def print_rows(
    header: list[str],
    rows: list[list[str]],
    numeric: range = range(0),
    keys: int = 1,
    bold: Collection[tuple[int, int]] = (),
) -> None:
    """Lines break between words only. A table that is still too wide comes in parts, each with its `keys` columns."""
    output = console()
    narrowest = [
        max(_unbreakable(name, False), *(_unbreakable(row[column], column in numeric) for row in rows), 1)
        for column, name in enumerate(header)
    ]
    for part, columns in enumerate(_bands(narrowest, keys, output.width)):
        table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
        widest = [max(cell_len(row[column]) for row in (header, *rows)) for column in columns]
        widths = _widths([narrowest[column] for column in columns], widest, output.width)
        for column, width in zip(columns, widths, strict=True):
            table.add_column(
                header[column], justify="right" if column in numeric else "left", overflow="fold", width=width
            )
        for number, row in enumerate(rows):
            table.add_row(*(Text(row[column], "bold" if (number, column) in bold else "") for column in columns))
        output.print(*[""] * bool(part), table)


def _unbreakable(cell: str, is_number: bool) -> int:
    return cell_len(cell) if is_number else max(map(cell_len, cell.split()), default=0)


def _room_needed(widths: list[int]) -> int:
    return sum(widths) + GUTTER * (len(widths) - 1)


def _bands(narrowest: list[int], keys: int, room: int) -> list[list[int]]:
    while keys and _room_needed([*narrowest[:keys], max(narrowest[keys:], default=0)]) > room:
        keys -= 1
    bands = [list(range(keys))]
    for column in range(keys, len(narrowest)):
        if len(bands[-1]) > keys and _room_needed([narrowest[each] for each in (*bands[-1], column)]) > room:
            bands.append(list(range(keys)))
        bands[-1].append(column)
    return bands


def _widths(narrowest: list[int], widest: list[int], room: int) -> list[int]:
    """Spare room goes first to the columns that need least of it to stand on one line."""
    widths = [min(width, room) for width in narrowest]
    for column in sorted(range(len(widths)), key=lambda each: widest[each] - widths[each]):
        widths[column] += max(min(widest[column] - widths[column], room - _room_needed(widths)), 0)
    return widths


def print_table(table: "Table") -> None:
    console().print(f"\n{table.title}\n")
    print_rows(table.header, table.cells, table.numeric, table.keys, table.bold)
    if table.notes:
        output = console()
        output.print("\n" + "\n".join(table.notes), soft_wrap=not output.is_terminal)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} h"
