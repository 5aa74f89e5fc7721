"""Reading a CSV file as a spreadsheet program saves it."""

import csv
import io
import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from shiftlab.errors import InputError

MAX_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Line:
    origin: str  # the file and the line, for messages
    cells: dict[str, str]  # by column, in lower case

    def text(self, column: str) -> str:
        """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
        return re.sub(r"^'(?=[=+\-@])", "", self.cells.get(column, ""))

    def required(self, column: str) -> str:
        if not self.text(column):
            raise InputError(f"{self.origin} has no {column}.")
        return self.text(column)

    def number(self, column: str, default: float | None = None) -> float:
        if self.text(column).lower() in ("", "-", "–", "n/a", "nan") and default is not None:
            return default
        text = self.required(column).replace("−", "-")
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise InputError(f"{self.origin}: the comma in {text!r} may mark thousands or decimals. Leave it out.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.origin}: {column} is {text!r}, but should be one number.")
        return value


def _plain(cell: str) -> str:
    """On one line, with ordinary spaces and digits, and with nothing that a terminal would act on."""
    words = unicodedata.normalize("NFKC", re.sub(r"\x1b\[[\d;]*m", "", cell)).split()
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "", " ".join(words))


def read_sheet(file: Path) -> list[Line]:
    """Commas, semicolons or tabs part the columns. The line that names them, `arm` among them, may follow titles."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than a table may be, {MAX_BYTES >> 20} MiB.")
    decoded = from_bytes(file.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    text = re.sub(r"\Asep=.(?=\s)", "", str(decoded or "").lstrip("\ufeff"))
    if "\0" in text or not text.strip():
        raise InputError(f"{file} is empty, or is no text. Save it as CSV.")
    first_lines = text.lstrip()[:2000].splitlines()
    first_line = next((line for line in first_lines if re.search(r"\barm\b", line, re.IGNORECASE)), first_lines[0])
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=max(",;\t", key=first_line.count), skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, list(map(_plain, row))) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{file}, line {reader.line_num} is not valid CSV: {error}.") from None
    if titles := next((index for index, (_, row) in enumerate(rows[:20]) if "arm" in map(str.lower, row)), 0):
        rows = rows[titles:]
    header = [re.sub(r"[\s-]+", "_", name.lower()) for name in rows[0][1]] if rows else []
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{file} has two columns named {twice[0]!r}.")
    for number, row in rows[1:]:
        if any(row[len(header) :]):
            raise InputError(f"{file}, line {number} has more cells than the header. Quote a cell that holds a comma.")
    if len(rows) < 2:
        raise InputError(f"{file} has no rows under its header.")
    return [Line(f"{file}, line {number}", dict(zip(header, row, strict=False))) for number, row in rows[1:]]


def require_columns(file: Path, lines: list[Line], columns: tuple[str, ...]) -> None:
    if absent := [name for name in columns if not any(name in line.cells for line in lines)]:
        raise InputError(f"{file} has no column {absent[0]!r}. It needs {', '.join(columns)}.")
