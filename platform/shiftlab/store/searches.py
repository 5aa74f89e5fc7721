"""What a search found: how far each cell got, and which one won."""

from dataclasses import asdict, dataclass

from shiftlab.store.formats import read_replaceable, write_record
from shiftlab.store.location import Location
from shiftlab.store.names import Cell

SEARCH_FOLDER = "search"  # a results folder of its own, within the sweep's


@dataclass(frozen=True)
class SearchedCell:
    arm: str
    cell: Cell
    env: str
    frames: int  # the budget of its last round
    domain: str
    score: float | None  # its mean return there; None if a seed failed
    seeds: int
    won: bool
    stopped: bool  # before the whole budget
    first_frames: int  # the budget of the first round, in which every cell trained
    first_score: float | None


def save_search(place: Location, cells: list[SearchedCell]) -> None:
    write_record(place / SEARCH_FOLDER / "outcome.json", {"cells": [asdict(cell) for cell in cells]})


def read_search(place: Location) -> list[SearchedCell]:
    record = read_replaceable(place / SEARCH_FOLDER / "outcome.json")
    return [SearchedCell(**cell) for cell in record["cells"]] if record else []
