"""The official data sets: where they lie, and what to call the part of them that is there."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from shiftlab.errors import InputError
from shiftlab.media.files import fingerprint

INTERRUPTED = ".interrupted"


@dataclass(frozen=True)
class DataSet:
    name: str
    pattern: str
    total: int

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("SHIFTLAB_DATA") or platformdirs.user_data_dir("shiftlab")).expanduser() / self.name

    def present(self) -> list[Path]:
        if (self.folder / INTERRUPTED).exists():
            return []
        return sorted(self.folder.glob(self.pattern), key=lambda path: (len(path.name), path))

    def files(self) -> list[Path]:
        if not (files := self.present()):
            raise InputError(
                f"The official {self.name} data is not all in {self.folder}. Run: shiftlab data {self.name}"
            )
        return files

    def describe(self) -> str:
        files = self.files()
        extent = (
            "official" if len(files) == self.total else f"SUBSET of the official data, {len(files)} of {self.total}"
        )
        return f"{extent} (sha256 {fingerprint(files)})"


DATA_SETS = {
    data.name: data
    for data in (
        DataSet("color_easy", "color_easy.json", 1),
        DataSet("color_hard", "color_hard.json", 1),
        DataSet("video_easy", "video*.mp4", 10),
        DataSet("video_hard", "video*.mp4", 100),
        DataSet("davis", "*/00000.jpg", 60),  # the training clips of DAVIS 2017, a folder of frames each
        DataSet("places", "*.jpg", 36_500),
    )
}


def is_official(file: Path) -> bool:
    return any(data.folder in file.parents[:2] for data in DATA_SETS.values())
