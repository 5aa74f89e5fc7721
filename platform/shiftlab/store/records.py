"""What a sweep and its trials save. These records are the only source of every number that is shown."""

import hashlib
import re
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from shiftlab.errors import InputError
from shiftlab.store import media
from shiftlab.store.folder import Place

if TYPE_CHECKING:
    import numpy as np

    from shiftlab.settings.schema import Settings

FORMAT = 1
PROTOCOL = 2  # of scoring; Shiftlab 0.1.0 had 1
RANDOM_POLICY = "random-policy.json"
Cell = dict[str, str | int | float | bool]


def readable(text: str) -> str:
    """Safe in any file system and shell."""
    return re.sub(r"[^A-Za-z0-9.+=-]+", "_", text).strip("_.+=-")[:80]


def file_name(text: str, unique: str) -> str:
    """A hash of `unique` tells apart texts that look alike."""
    return f"{readable(text)}-{hashlib.sha256(unique.encode()).hexdigest()[:8]}".removeprefix("-")


def cell_label(cell: Cell) -> str:
    return " ".join(f"{key}={value}" for key, value in cell.items())


def read_record(place: Place) -> dict[str, Any] | None:
    if (record := place.read_json()) is None:
        return None
    if not isinstance(record, dict) or (version := record.pop("format", None)) is None:
        raise InputError(f"{place} is not a Shiftlab record.")
    if version != FORMAT:
        raise InputError(f"{place} has format {version}, but this Shiftlab reads format {FORMAT}. Upgrade it.")
    return record


def write_record(place: Place, record: dict[str, Any]) -> None:
    place.write_json({"format": FORMAT, **record})


@dataclass(frozen=True)
class Scores:
    """One policy's episodes in one domain. Episode k of a seed starts from the same state in every domain."""

    domain: str
    data: str  # what the domain's name stood for, and the data behind it
    frames: int
    updates: int
    returns: list[float]
    clips: list[int] = field(default_factory=list)  # the number of each episode's background clip, if any


@dataclass
class Progress:
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    frames: int = 0
    updates: int = 0
    seconds: float = 0.0
    cause: str = ""
    machine: dict[str, Any] = field(default_factory=dict)  # library versions, hardware, and what `auto` became


@dataclass(frozen=True)
class Trial:
    place: Place
    arm: str
    cell: Cell
    raw_settings: dict[str, Any]
    final_frames: int
    training_data: dict[str, str]
    adapted_to: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])  # of its W&B run

    @classmethod
    def read(cls, place: Place) -> "Trial | None":
        record = read_record(place / "trial.json")
        return cls(place, raw_settings=record.pop("settings"), **record) if record else None

    def save(self) -> None:
        record = {key: value for key, value in vars(self).items() if key not in ("place", "raw_settings", "settings")}
        write_record(self.place / "trial.json", record | {"settings": self.raw_settings})

    @cached_property
    def settings(self) -> "Settings":
        from shiftlab.settings.resolve import validated  # `status` gets by without pydantic

        return validated(self.raw_settings)

    def identity(self) -> dict[str, Any]:
        """The settings' identity, and the data that it trained on."""
        return self.settings.identity() | {f"{name} data": data for name, data in self.training_data.items()}

    @property
    def seed(self) -> int:
        return self.raw_settings["seed"]

    @property
    def saw_target(self) -> bool:
        return self.settings.sees_target or self.adapted_to is not None

    @property
    def method(self) -> str:
        """The arm with its grid cell."""
        return f"{self.arm} {cell_label(self.cell)}".strip()

    @property
    def label(self) -> str:
        return f"{self.method} seed={self.seed}"

    @property
    def policy_file(self) -> Place:
        return self.place / f"policy-{self.final_frames}.safetensors"

    def progress(self) -> Progress:
        progress = Progress(**read_record(self.place / "progress.json") or {})
        if progress.state == "done" and progress.frames < self.final_frames:
            progress.state = "waiting"  # the budget has grown since
        return progress

    def save_progress(self, progress: Progress) -> None:
        write_record(self.place / "progress.json", asdict(progress))

    def diagnostics(self) -> list[dict[str, float]]:
        return (read_record(self.place / "diagnostics.json") or {"rows": []})["rows"]

    def save_diagnostics(self, rows: list[dict[str, float]]) -> None:
        write_record(self.place / "diagnostics.json", {"rows": rows})

    def _scores_file(self, frames: int, domain: str) -> Place:
        return self.place / "episodes" / f"{frames:012d}-{file_name(domain[-60:], domain)}.json"

    def scores(self, frames: int, domain: str) -> Scores | None:
        return Scores(**record) if (record := read_record(self._scores_file(frames, domain))) else None

    def all_scores(self) -> list[Scores]:
        """In order of frames."""
        folder = self.place / "episodes"
        names = [name for name in folder.names() if name.endswith(".json") and not name.startswith(".")]
        return [Scores(**record) for name in names if (record := read_record(folder / name))]

    def save_scores(self, scores: Scores) -> None:
        write_record(self._scores_file(scores.frames, scores.domain), vars(scores))

    def missing_scores(self, domains: Iterable[str], episodes: int) -> tuple[list[str], int]:
        """The domains still to score at the end of training, and on how many episodes: all stay paired."""
        counts = {s.domain: len(s.returns) for s in self.all_scores() if s.frames == self.final_frames}
        episodes = max(episodes, self.raw_settings["eval"]["episodes"], *counts.values())
        return [
            name for name in dict.fromkeys(["train", *counts, *domains]) if counts.get(name, 0) < episodes
        ], episodes

    def random_returns(self) -> list[float]:
        return (read_record(self.place / RANDOM_POLICY) or {"returns": []})["returns"]

    def media(self, domain: str, suffix: str) -> Place:
        """The final policy's clip (.webp) or feature sample (.npy) in a domain."""
        return self.place / "media" / f"{file_name(domain[-60:], domain)}{suffix}"

    def read_clip(self, domain: str) -> bytes | None:
        """WebP, or None where it is absent or damaged."""
        return media.read_clip(self.media(domain, ".webp"))

    def read_features(self, domain: str) -> "np.ndarray | None":
        """(samples, features), or None where they are absent or damaged."""
        return media.read_features(self.media(domain, ".npy"))


def identity_differences(one: Trial, other: Trial) -> dict[str, tuple[Any, Any]]:
    """In anything but the seed."""
    ours, theirs = one.identity(), other.identity()
    pairs = {key: (ours.get(key), theirs.get(key)) for key in (*ours, *theirs) if key != "seed"}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


@dataclass(frozen=True)
class Sweep:
    place: Place
    id: str
    name: str
    arms: list[str]
    baseline: str
    spec_folder: str  # where plug-ins are looked for

    @classmethod
    def read(cls, place: Place) -> "Sweep":
        if (record := read_record(place / "sweep.json")) is None:
            raise InputError(f"{place} holds no Shiftlab results: it has no sweep.json.")
        return cls(place, **record)

    def save(self) -> None:
        write_record(self.place / "sweep.json", {key: value for key, value in vars(self).items() if key != "place"})

    def trials(self) -> list[Trial]:
        """In the order of the spec's arms."""
        folder = self.place / "trials"
        found = [trial for name in folder.names() if (trial := Trial.read(folder / name))]
        order = {arm: 2 * index for index, arm in enumerate(self.arms)}
        order |= {f"{arm}+adapt": index + 1 for arm, index in order.items() if f"{arm}+adapt" not in order}
        return sorted(found, key=lambda trial: order.get(trial.arm, len(order)))
