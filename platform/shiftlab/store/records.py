"""What a sweep and its trials save. These records are the only source of every number that is shown."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from shiftlab.errors import InputError
from shiftlab.store import media
from shiftlab.store.code import Code
from shiftlab.store.content import chained, hashes_in, renamed_in
from shiftlab.store.formats import (
    FORMAT,
    PROTOCOL,
    Progress,
    Scores,
    read_record,
    read_replaceable,
    read_versioned,
    write_record,
)
from shiftlab.store.location import Location
from shiftlab.store.names import Cell, cell_label, file_name, marks_for, readable

if TYPE_CHECKING:
    import numpy as np

    from shiftlab.settings.schema import Settings

__all__ = ["PROTOCOL", "Cell", "Progress", "Scores", "Sweep", "Trial", "cell_label", "file_name", "readable"]

RANDOM_POLICY = "random-policy.json"
RANDOM_EPISODES = 20  # at least, however few a policy is scored on


@dataclass(frozen=True)
class Trial:
    """One seed of one method, seen at one budget and under one scoring protocol."""

    folder: Location
    arm: str
    cell: Cell
    raw_settings: dict[str, Any]
    final_frames: int
    training_data: dict[str, str]
    adapted_to: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])  # of its W&B run
    finished_budgets: dict[int, int] = field(default_factory=dict)  # before it was extended: final frames to `frames`
    code: list[Code] = field(default_factory=list)  # every Shiftlab that trained it or was vouched for, oldest first
    renamed: dict[str, str] = field(default_factory=dict)  # paths that have moved, and hashes of harmless edits
    # The rest are not saved.
    format: int = FORMAT
    protocol: int = PROTOCOL
    extended: "Trial | None" = None  # the same trial at its largest budget, if this is an earlier one

    @classmethod
    def read(cls, place: Location) -> "Trial | None":
        version, record = read_versioned(place / "trial.json")
        if not record:
            return None
        if version == 1:  # only its policy files tell of earlier budgets
            saved = [int(frames) for name in place.names() for frames in re.findall(r"^policy-(\d+)\.safet", name)]
            record["finished_budgets"] = {frames: frames for frames in saved if frames < record["final_frames"]}
        record["finished_budgets"] = {int(final): frames for final, frames in record["finished_budgets"].items()}
        record["code"] = [Code(**code) for code in record.get("code", [])]
        return cls(place, raw_settings=record.pop("settings"), format=version, **record)

    def save(self) -> None:
        whole = self.extended or self
        kept = ("arm", "cell", "final_frames", "training_data", "adapted_to", "id", "finished_budgets", "renamed")
        record = {key: getattr(whole, key) for key in kept} | {"code": [asdict(code) for code in whole.code]}
        write_record(self.folder / "trial.json", record | {"settings": whole.raw_settings})

    @cached_property
    def settings(self) -> "Settings":
        from shiftlab.settings.resolve import validated  # `status` gets by without pydantic

        return validated(self.raw_settings)

    def identity(self) -> dict[str, Any]:
        """The settings that decide what it learns, and the content of the files and plug-ins that it learns from."""
        from shiftlab.settings.effect import applies

        identity = {key: value for key, value in self.settings.identity().items() if applies(key, self.settings)}
        return identity | {f"{name} data": hashes_in(data) for name, data in self.training_data.items()}

    def with_renamed(self, renamed: dict[str, str]) -> "Trial":
        """Under today's paths and hashes. Its scores take them on as they are read, and are never rewritten."""
        texts = {key: getattr(self, key) for key in ("cell", "raw_settings", "training_data", "adapted_to")}
        return replace(self, renamed=chained(self.renamed, renamed), **renamed_in(texts, renamed))

    @property
    def seed(self) -> int:
        return self.raw_settings["seed"]

    @property
    def saw_target(self) -> bool:
        return self.settings.sees_target or self.adapted_to is not None

    @property
    def marks(self) -> str:
        """To follow its name wherever its numbers stand."""
        return marks_for(self.saw_target, bool(self.settings.privileges))

    @property
    def method(self) -> str:
        """The arm with its grid cell."""
        return f"{self.arm} {cell_label(self.cell)}".strip()

    @property
    def label(self) -> str:
        return f"{self.method} seed={self.seed}"

    def budgets(self) -> list["Trial"]:
        """This trial at each budget that it finished before it was extended, and then at its present one."""
        whole = self.extended or self
        earlier = [
            replace(whole, raw_settings=whole.raw_settings | {"frames": frames}, final_frames=final, extended=whole)
            for final, frames in sorted(whole.finished_budgets.items())
            if final < whole.final_frames
        ]
        return [*earlier, whole]

    def finished(self) -> list["Trial"]:
        """This trial at each budget that it has finished, smallest first."""
        return [budget for budget in self.budgets() if budget.progress().state == "done"]

    @property
    def budget_policy(self) -> Location:
        """Where the policy of exactly this budget is, or will be."""
        return self.folder / f"policy-{self.final_frames}.safetensors"

    def has_policy(self) -> bool:
        return self.budget_policy.name in self.folder.names()

    @property
    def policy_file(self) -> Location:
        """This budget's policy or, until it is finished, that of the last budget that was."""
        finished = [budget for budget in self.finished() if budget.final_frames <= self.final_frames]
        return (finished[-1] if finished else self).budget_policy

    def progress(self) -> Progress:
        progress = Progress(**read_replaceable(self.folder / "progress.json") or {})
        if progress.state == "done" and progress.frames < self.final_frames:
            progress.state = "waiting"  # the budget has grown since
        # Its scores show a budget to be finished where progress.json tells of a later one, or is lost.
        if self.extended or (progress.state == "waiting" and self.has_policy() and self._final_scores()):
            updates = [scores.updates for scores in self._final_scores()]
            updates += [int(row["updates"]) for row in self.diagnostics()[-1:]]
            return replace(progress, state="done", frames=self.final_frames, updates=max(updates, default=0), cause="")
        return progress

    def save_progress(self, progress: Progress) -> None:
        write_record(self.folder / "progress.json", asdict(progress))

    def diagnostics(self) -> list[dict[str, float]]:
        rows = (read_replaceable(self.folder / "diagnostics.json") or {"rows": []})["rows"]
        return [row for row in rows if row["frames"] <= self.final_frames]

    def save_diagnostics(self, rows: list[dict[str, float]]) -> None:
        write_record(self.folder / "diagnostics.json", {"rows": rows})

    def _stem(self, frames: int, domain: str, protocol: int) -> str:
        return f"{frames:012d}-{file_name(domain[-60:], domain)}-p{protocol}"

    def every_score(self, frames: int | None = None) -> list[Scores]:
        """Of all budgets and protocols, in order of frames. With `frames`, only those taken there."""
        folder, prefix = self.folder / "episodes", "" if frames is None else f"{frames:012d}-"
        found: dict[tuple[int, str, int], Scores] = {}
        for name in folder.names():
            is_wanted = name.startswith(prefix) and name.endswith(".json") and not name.startswith(".")
            if not is_wanted or not (record := read_replaceable(folder / name)):
                continue
            if "protocol" not in record:  # format 1
                is_final = record["frames"] in (self.final_frames, *self.finished_budgets)
                record |= {"protocol": 1, "stage": "final" if is_final else "curve"}
            record |= renamed_in({key: record[key] for key in ("domain", "data")}, self.renamed)
            scores = Scores(**record)
            key = (scores.frames, scores.domain, scores.protocol)  # a domain that has moved may have two records
            if key not in found or len(scores.returns) > len(found[key].returns):
                found[key] = scores
        return list(found.values())

    def _final_scores(self) -> list[Scores]:
        return [scores for scores in self.every_score(self.final_frames) if scores.stage == "final"]

    def has_only_earlier_scores(self) -> bool:
        protocols = {scores.protocol for scores in self._final_scores()}
        return bool(protocols) and PROTOCOL not in protocols

    def all_scores(self) -> list[Scores]:
        """Under this protocol, in order of frames."""
        return [scores for scores in self.every_score() if scores.protocol == self.protocol]

    def scores(self, frames: int, domain: str) -> Scores | None:
        found = [each for each in self.every_score(frames) if (each.domain, each.protocol) == (domain, self.protocol)]
        return found[0] if found else None

    def save_scores(self, scores: Scores) -> None:
        name = self._stem(scores.frames, scores.domain, scores.protocol)
        write_record(self.folder / "episodes" / f"{name}.json", vars(scores))

    def missing_scores(self, domains: Iterable[str], episodes: int) -> tuple[list[str], int]:
        """Which of these, and `train`, are still to score at this budget, and on how many episodes."""
        counts = {s.domain: len(s.returns) for s in self._final_scores() if s.protocol == self.protocol}
        episodes = max(episodes, self.raw_settings["eval"]["episodes"], *counts.values())
        return [name for name in dict.fromkeys(["train", *domains]) if counts.get(name, 0) < episodes], episodes

    def _random_policy(self) -> tuple[Location, list[float]]:
        """This protocol's file and returns. It takes a name of its own where another protocol has the plain one."""
        for name in (f"random-policy-p{self.protocol}.json", RANDOM_POLICY):
            record = read_replaceable(self.folder / name)
            if record and record.get("protocol", 1) == self.protocol:
                return self.folder / name, record["returns"]
        return self.folder / (f"random-policy-p{self.protocol}.json" if record else RANDOM_POLICY), []

    def random_returns(self) -> list[float]:
        return self._random_policy()[1]

    def lacks_random_floor(self, episodes: int) -> bool:
        return len(self.random_returns()) < max(episodes, RANDOM_EPISODES)

    def save_random_returns(self, returns: list[float]) -> None:
        write_record(self._random_policy()[0], {"protocol": self.protocol, "returns": returns})

    def media(self, domain: str, suffix: str) -> Location:
        """The final policy's clip (.webp) or feature sample (.npy) in a domain."""
        folder = self.folder / "media"
        files = []
        for name in [domain, *(renamed_in(domain, {new: old}) for old, new in self.renamed.items())]:
            stem = self._stem(self.final_frames, name, self.protocol)
            files.append(folder / ((file_name(name[-60:], name) if self.protocol == 1 else stem) + suffix))
        saved = [file for file in files if file.name in folder.names()] if self.renamed else []
        return (saved or files)[0]

    def read_clip(self, domain: str) -> bytes | None:
        """WebP, or None where it is absent or damaged."""
        return media.read_clip(self.media(domain, ".webp"))

    def read_features(self, domain: str) -> "np.ndarray | None":
        """(samples, features), or None where they are absent or damaged."""
        return media.read_features(self.media(domain, ".npy"))


@dataclass(frozen=True)
class Sweep:
    folder: Location
    id: str
    name: str
    arms: list[str]
    baseline: str
    spec_folder: str  # where plug-ins are looked for
    report: dict[str, Any] = field(default_factory=dict)  # those fields of a `Presentation` that its spec gave

    @classmethod
    def read(cls, place: Location) -> "Sweep":
        if (record := read_record(place / "sweep.json")) is None:
            raise InputError(f"{place} holds no Shiftlab results: it has no sweep.json.")
        return cls(place, **record)

    def save(self) -> None:
        write_record(self.folder / "sweep.json", {key: value for key, value in vars(self).items() if key != "folder"})

    def trials(self) -> list[Trial]:
        """In the order of the spec's arms."""
        folder = self.folder / "trials"
        found = [trial for name in folder.names() if (trial := Trial.read(folder / name))]
        order = {arm: 2 * index for index, arm in enumerate(self.arms)}
        order |= {f"{arm}+adapt": index + 1 for arm, index in order.items() if f"{arm}+adapt" not in order}
        return sorted(found, key=lambda trial: order.get(trial.arm, len(order)))
