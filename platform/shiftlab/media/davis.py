"""Taking the training clips of DAVIS 2017 (Pont-Tuset et al., 2017) from its archive, or from an unpacked copy."""

import re
import shutil
import zipfile
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError
from shiftlab.media.files import refuse_damaged

URL = "https://data.vision.ee.ethz.ch/csergi/share/davis"
ARCHIVE = "DAVIS-2017-trainval-480p.zip"
TRAINING_LIST = "ImageSets/2017/train.txt"


def find_copy(source: Path) -> Path | None:
    """The archive, or the folder that it unpacks to."""
    if source.name == ARCHIVE:
        return source
    unpacked = (listing.parents[2] for listing in source.rglob(TRAINING_LIST))
    return next(unpacked, None) or next(source.rglob(ARCHIVE), None)


def install_clips(copy: Path, folder: Path) -> None:
    try:
        root: Any = copy if copy.is_dir() else zipfile.Path(copy, "DAVIS/")
        for clip in (root / TRAINING_LIST).read_text(encoding="utf-8").split():
            if not re.fullmatch(r"[\w-]+", clip):
                raise InputError(f"{copy} lists {clip!r}, which is no name of a DAVIS clip.")
            if (frames := root / "JPEGImages" / "480p" / clip).is_dir():
                _install_clip(frames, folder / clip)
    except (zipfile.BadZipFile, FileNotFoundError) as error:
        raise InputError(f"{copy} is not DAVIS 2017 as it is published: {error}") from error


def _install_clip(frames: Any, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for frame in frames.iterdir():
        if re.fullmatch(r"\d{5}\.jpg", frame.name):
            (folder / frame.name).write_bytes(frame.read_bytes())
            refuse_damaged(folder / frame.name)
