"""Names of files and folders, made from users' text."""

import hashlib
import re
import unicodedata

Cell = dict[str, str | int | float | bool]


def readable(text: str) -> str:
    """Safe in any file system and shell."""
    return re.sub(r"[^A-Za-z0-9.+=-]+", "_", text).strip("_.+=-")[:80]


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def file_name(text: str, unique: str) -> str:
    """A hash of `unique` tells apart texts that look alike."""
    return f"{readable(text)}-{_short_hash(unique)}".removeprefix("-")


def folder_name(name: str) -> str:
    """One that no other name gets, in the name's own script."""
    name = unicodedata.normalize("NFC", name)
    kept = "".join(each if each in ".+=-" or unicodedata.category(each)[0] in "LMN" else "_" for each in name)
    kept = kept.strip("_.+=-")[:50]  # a file's name has at most 255 bytes
    return name if kept == name else f"{kept}-{_short_hash(name)}".removeprefix("-")


def cell_label(cell: Cell) -> str:
    return " ".join(f"{key}={value}" for key, value in cell.items())


def marks_for(saw_target: bool, had_other_help: bool) -> str:
    marks = (" †" if saw_target else "", " ‡" if had_other_help else "")
    return "".join(marks)
