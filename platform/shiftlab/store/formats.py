"""The small records, and how each is read from every format that Shiftlab has written. See docs/formats.md."""

import logging
from dataclasses import dataclass, field
from typing import Any, Literal

from shiftlab.errors import InputError
from shiftlab.store.location import DamagedError, Location

FORMAT = 2
PROTOCOL = 2  # of scoring. Raise it whenever the same policy would get other scores
EARLIER_PROTOCOLS = {1: "0.1.0"}  # each with the last release that scored by it


@dataclass(frozen=True)
class Scores:
    """One policy's episodes in one domain. Episode k of a seed starts from the same state in every domain."""

    domain: str
    data: str  # what the domain's name stood for, and the data behind it
    frames: int
    updates: int
    returns: list[float]
    clips: list[int] = field(default_factory=list)  # the number of each episode's background clip, if any
    stage: Literal["curve", "final"] = "final"  # the policy in training, or the saved one: SECANT's teacher, or student
    protocol: int = PROTOCOL
    info: dict[str, list[float]] = field(default_factory=dict)  # `success` and what `eval.info` names, per episode
    changed: float | None = None  # the share of the first pictures' values that differ from the training domain's


@dataclass
class Progress:
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    frames: int = 0
    updates: int = 0
    seconds: float = 0.0
    cause: str = ""
    machine: dict[str, Any] = field(default_factory=dict)  # library versions, hardware, and what `auto` became
    last_stage: float = 0.0  # the share that is done of a stage after training, during which frames stand still


def read_versioned(place: Location) -> tuple[int, dict[str, Any] | None]:
    """The format, and the rest of the record. None where there is no such file."""
    if (record := place.read_json()) is None:
        return FORMAT, None
    if not isinstance(record, dict) or (version := record.pop("format", None)) is None:
        raise DamagedError(f"{place} is not a Shiftlab record.")
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{place} has format {version}, but this Shiftlab reads formats up to {FORMAT}. Upgrade it.")
    return version, record


def read_record(place: Location) -> dict[str, Any] | None:
    return read_versioned(place)[1]


def read_replaceable(place: Location) -> dict[str, Any] | None:
    """For a record that can be made again. A damaged one counts as absent, so that it costs nothing else."""
    try:
        return read_record(place)
    except DamagedError as error:
        logging.getLogger(__name__).warning("Passing over a record. %s", error)
        return None


def write_record(place: Location, record: dict[str, Any]) -> None:
    place.write_json({"format": FORMAT, **record})
