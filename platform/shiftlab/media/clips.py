"""Backgrounds: videos, photos and folders of numbered frames, shrunk as the Generalization Benchmark shrinks them."""

import itertools
import re
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from shiftlab.media import files as media
from shiftlab.media.stills import open_photo

MAX_CACHED_BYTES = 2**29
_FRAME_NAME = re.compile(r"(?:frames?[-_ ]?)?([0-9]+)", re.IGNORECASE)
_FEWEST_FRAMES = 3

_cache: OrderedDict[tuple[object, ...], np.ndarray] = OrderedDict()  # the most recently used comes last


def list_clips(path: Path) -> list[Path]:
    """The backgrounds under a file or folder, in order of name. A folder of numbered frames is one of them."""
    by_folder = defaultdict(list)
    for file in media.list_media(path):
        by_folder[file.parent].append(file)
    with_subfolders = {parent for folder in by_folder for parent in folder.parents}
    clips = []
    for folder, files in by_folder.items():
        clips += [folder] if folder not in with_subfolders and _are_frames(files) else files
    return sorted(clips)


def _are_frames(files: list[Path]) -> bool:
    """Photos of one type and size, named only by evenly spaced numbers: 00000.jpg or frame_1.png, not IMG_0001.jpg."""
    suffixes = {file.suffix.lower() for file in files}
    if len(files) < _FEWEST_FRAMES or len(suffixes) > 1 or not suffixes <= media.PHOTOS:
        return False
    names = [_FRAME_NAME.fullmatch(file.stem) for file in files]
    numbers = sorted(int(name[1]) for name in names if name)
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if len(numbers) < len(files) or len(steps) > 1:
        return False
    sizes = {_still_size(file, _modified(file)) for file in files}
    return len(sizes) == 1 and None not in sizes


@lru_cache(maxsize=media.MAX_FILES)
def _still_size(file: Path, modified: int) -> tuple[int, int] | None:
    """None for an animation, which is a clip by itself."""
    if media.count_frames(file) > 1:
        return None
    with open_photo(file) as photo:
        return photo.size


def _modified(path: Path) -> int:
    with media.naming_damage(path):
        return path.stat().st_mtime_ns


def clip_files(clip: Path) -> list[Path]:
    """The file itself, or a folder's frames in order."""
    return media.in_numeric_order(media.list_media(clip)) if clip.is_dir() else [clip]


def clip_length(clip: Path) -> int:
    return _clip_length(clip, _modified(clip))


@lru_cache(maxsize=media.MAX_FILES)
def _clip_length(clip: Path, modified: int) -> int:
    return len(clip_files(clip)) if clip.is_dir() else media.count_frames(clip)


def read_clip(clip: Path, size: int, start: int, frames: int, smooth: bool = False) -> np.ndarray:
    """Up to `frames` frames from frame `start`, as read-only uint8 (n, size, size, 3). Textures are `smooth`."""
    key = (clip, _modified(clip), size, start, frames, smooth)
    if key not in _cache:
        _cache[key] = _decode_clip(clip, size, start, frames, smooth)
        cached_bytes = sum(part.nbytes for part in _cache.values())
        while cached_bytes > MAX_CACHED_BYTES and len(_cache) > 1:
            cached_bytes -= _cache.popitem(last=False)[1].nbytes
    _cache.move_to_end(key)
    return _cache[key]


def _decode_clip(clip: Path, size: int, start: int, frames: int, smooth: bool) -> np.ndarray:
    decoded: Iterable[np.ndarray]
    if clip.is_dir():
        decoded = itertools.chain.from_iterable(map(media.decode_frames, clip_files(clip)[start:]))
    else:
        decoded = media.decode_frames(clip, start)
    shrunk = [(_shrink_smoothly if smooth else shrink)(frame, size) for frame in itertools.islice(decoded, frames)]
    stacked = np.array(shrunk, np.uint8).reshape(-1, size, size, 3)
    stacked.flags.writeable = False
    return stacked


def _shrink_smoothly(frame: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(Image.fromarray(frame).resize((size, size), Image.Resampling.BILINEAR, reducing_gap=1))


def shrink(frame: np.ndarray, size: int) -> np.ndarray:
    """The benchmark's `interpolate(frame / 255, mode="bilinear", align_corners=False) * 255`, cut off to bytes.

    Each pixel comes from the four nearest only, so fine detail stays as sharp noise. Smoothing makes an easier test.
    """
    above, below, down = _neighbours(frame.shape[0], size)
    left, right, across = _neighbours(frame.shape[1], size)

    def along(rows: np.ndarray) -> np.ndarray:
        lines = frame[rows]
        first, second = (lines.take(columns, axis=1) / np.float32(255) for columns in (left, right))
        return _blend(first, second, across[:, None])

    return (_blend(along(above), along(below), down[:, None, None]) * np.float32(255)).astype(np.uint8)


@lru_cache
def _neighbours(length: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new pixel, the old ones on either side of its centre, and the weight of the second."""
    centres = (np.float32(length / size) * (np.arange(size) + 0.5) - 0.5).clip(0).astype(np.float32)
    first = centres.astype(np.intp)
    return first, np.minimum(first + 1, length - 1), centres - np.floor(centres)


def _blend(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Rounded as torch's fused multiply-add rounds. In flat areas, the last bit decides between two bytes."""
    return (first.astype(np.float64) * (1 - weight) + second * weight).astype(np.float32)
