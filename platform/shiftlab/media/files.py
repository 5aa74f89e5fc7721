"""Users' photos, clips and array files: finding them, naming them by content, and reading them as uint8 frames."""

import hashlib
import itertools
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from shiftlab.errors import InputError
from shiftlab.media import stills, videos

PHOTOS = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif"}
VIDEOS = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".3gp"}
ARRAYS = {".npy", ".npz"}
MAX_FILES = 200_000
FAINTEST_FEATURE = 8  # of 255: a smaller contrast is what compression or a covered lens leaves in a blank picture

# What the libraries raise for a damaged file. Pillow raises the last four for a damaged later page.
_DAMAGE = (
    *(OSError, ValueError, EOFError, Image.DecompressionBombError, zipfile.BadZipFile, zlib.error),
    *(SyntaxError, TypeError, IndexError, struct.error),
)


def list_media(path: Path) -> list[Path]:
    """The file itself, or a folder's media at any depth in order of name. Hidden and other files are passed over."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    found = list(itertools.islice(_visible_files(path), MAX_FILES + 1)) if path.is_dir() else [path]
    if len(found) > MAX_FILES:
        raise InputError(f"{path} holds more than {MAX_FILES:,} files. Name a smaller folder.")
    suffixes = PHOTOS | VIDEOS | ARRAYS
    media = sorted(file for file in found if file.suffix.lower() in suffixes)
    if not media:
        raise InputError(f"{path} holds no photo, video or array ({', '.join(sorted(suffixes))}).")
    return media


def _visible_files(path: Path) -> Iterator[Path]:
    """Links to folders are followed, after all real folders, and each folder is read once."""
    roots, seen = [path], set()
    for root in roots:
        for parent, folders, names in os.walk(root, onerror=_refuse_folder):
            real = Path(parent).resolve()
            if real in seen or real in path.resolve().parents:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir")))
            roots += [Path(parent, name) for name in folders if Path(parent, name).is_symlink()]
            yield from (Path(parent, name) for name in names if not name.startswith("."))


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}") from error


def in_numeric_order(files: Iterable[Path]) -> list[Path]:
    """By the digits in each name, so that 2.png comes before 10.png."""
    return sorted(files, key=lambda file: int(re.sub("[^0-9]", "", file.stem) or 0))


def content_hash(path: Path) -> str:
    """Of a file, or of a folder of numbered frames."""
    if path.is_dir():
        return _joint_hash(in_numeric_order(list_media(path)))
    with naming_damage(path):
        status = path.stat()
        return _content_hash(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=MAX_FILES)
def _content_hash(file: Path, size: int, modified: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _joint_hash(files: list[Path]) -> str:
    return hashlib.sha256("".join(map(content_hash, files)).encode()).hexdigest()


def fingerprint(files: list[Path]) -> str:
    return _joint_hash(files)[:12]


@contextmanager
def naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"Cannot read {file}: {error}") from error


def decode_frames(file: Path, start: int = 0, size: int | None = None) -> Iterator[np.ndarray]:
    """Upright (H, W, 3) frames with transparent parts black. Given a `size`, a decoder may shrink them toward it."""
    suffix = file.suffix.lower()
    decoder = stills.photo_frames
    if suffix in VIDEOS:
        decoder = videos.video_frames
    elif suffix in ARRAYS:
        decoder = stills.array_frames
    empty = True
    with naming_damage(file):
        for frame in decoder(file, start, size):
            empty = False
            yield frame if frame.shape[2] == 3 else _on_black(frame)
    if empty and start == 0:
        raise InputError(f"{file} holds no picture.")


def _on_black(frame: np.ndarray) -> np.ndarray:
    picture = Image.fromarray(frame)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture))[..., :3]


def count_frames(file: Path) -> int:
    suffix = file.suffix.lower()
    with naming_damage(file):
        if suffix in VIDEOS:
            return videos.video_length(file)
        return stills.array_length(file) if suffix in ARRAYS else stills.photo_length(file)


def read_frames(file: Path, size: int) -> Iterator[np.ndarray]:
    """Every frame, smoothly stretched to (size, size, 3)."""
    for frame in decode_frames(file, size=size):
        yield np.asarray(Image.fromarray(frame).resize((size, size), Image.Resampling.BILINEAR))


def refuse_damaged(file: Path) -> None:
    """Decodes the whole file."""
    frames = decode_frames(file, size=16)
    if file.suffix.lower() in VIDEOS:  # converting the colours of every frame would take longer than decoding
        next(frames)
        with naming_damage(file):
            videos.decode_all(file)
    else:
        sum(1 for _ in frames)


def refuse_cut_short(file: Path) -> None:
    """Much quicker than `refuse_damaged`, for a file that was once known to be whole."""
    if file.suffix.lower() in VIDEOS:
        count_frames(file)
        return
    with naming_damage(file):
        if file.read_bytes().rstrip(b"\0")[-2:] != b"\xff\xd9":  # the end of every JPEG
            refuse_damaged(file)


def sample_pictures(files: list[Path], size: int, count: int) -> np.ndarray:
    """At most `count` frames (N, 3, size, size), drawn evenly from all files, and the same every time."""
    rng = np.random.default_rng(0)
    if len(files) > count:
        files = [files[index] for index in rng.choice(len(files), count, replace=False)]
    kept: list[np.ndarray] = []
    for seen, frame in enumerate(itertools.chain.from_iterable(read_frames(file, size) for file in files)):
        if seen < count:
            kept.append(frame)
        elif (slot := rng.integers(seen + 1)) < count:
            kept[slot] = frame
    return np.ascontiguousarray(np.stack(kept).transpose(0, 3, 1, 2))


def refuse_featureless(pictures: np.ndarray, origin: str) -> None:
    """Refuses uint8 pictures (N, C, H, W) if each of them is one flat colour. `origin` says where they are from."""
    if all(np.ptp(picture, axis=(1, 2)).max() < FAINTEST_FEATURE for picture in pictures):
        raise InputError(
            f"{origin} shows nothing: every picture is one flat colour. Give pictures of the task in its new look."
        )


def describe_files(files: list[Path]) -> str:
    return f"{len(files)} own file{'s' * (len(files) > 1)} (sha256 {fingerprint(files)})"
