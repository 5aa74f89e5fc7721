"""Printing. Users' text is never read as markup."""

from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

if TYPE_CHECKING:
    from shiftlab.report.tables import Table


def console(stderr: bool = False) -> Console:
    output = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not output.is_terminal:
        output.width = 400  # a log has no edge to wrap at
    return output


def say(message: str, stderr: bool = False) -> None:
    console(stderr).print(message, soft_wrap=True)


def print_rows(header: list[str], rows: list[list[str]], numeric: range = range(0)) -> None:
    table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console().print(table)


def print_table(table: "Table") -> None:
    say(f"\n{table.title}\n")
    print_rows(table.header, table.cells, table.numeric)
    if table.notes:
        say("\n" + "\n".join(table.notes))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} h"
