"""Users' photos, clips and array files, as uint8 frames (size, size, 3)."""

import hashlib
import itertools
import os
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from shiftlab.errors import InputError

PHOTOS = {".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif"}
VIDEOS = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".3gp"}
ARRAYS = {".npy", ".npz"}
MAX_FILES = 200_000
MAX_VIDEO_FRAMES = 500_000  # over four hours at 30 a second
MAX_ARRAY_BYTES = 16 * 2**30


def list_media(path: Path) -> list[Path]:
    """The file itself, or a folder's media at any depth in order of name. Hidden and other files are passed over."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    found = [] if path.is_dir() else [path]
    for seen, file in enumerate(_visible_files(path)):
        if seen == MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Name a smaller folder.")
        found.append(file)
    if not (media := sorted(file for file in found if file.suffix.lower() in PHOTOS | VIDEOS | ARRAYS)):
        raise InputError(f"{path} holds no photo, video or array ({', '.join(sorted(PHOTOS | VIDEOS | ARRAYS))}).")
    return media


def _visible_files(path: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX", "@eaDir"))]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def content_hash(file: Path) -> str:
    status = file.stat()
    return _content_hash(file, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=MAX_FILES)
def _content_hash(file: Path, size: int, modified: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def fingerprint(files: list[Path]) -> str:
    return hashlib.sha256("".join(map(content_hash, files)).encode()).hexdigest()[:12]


def read_frames(file: Path, size: int) -> Iterator[np.ndarray]:
    """Upright and stretched to a square. Transparent parts are black."""
    suffix = file.suffix.lower()
    reader = _video if suffix in VIDEOS else _array if suffix in ARRAYS else _photo
    count = 0
    try:
        for count, picture in enumerate(reader(file, size), 1):
            if count > MAX_VIDEO_FRAMES:
                raise ValueError(f"it has more than {MAX_VIDEO_FRAMES:,} frames")
            yield np.asarray(_opaque(picture).resize((size, size), Image.Resampling.BILINEAR))
    except (OSError, ValueError, EOFError, Image.DecompressionBombError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {file}: {error}") from error
    if not count:
        raise InputError(f"{file} holds no picture.")


def _opaque(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
    return picture.convert("RGB")


def _photo(file: Path, size: int) -> Iterator[Image.Image]:
    if file.suffix.lower() in (".heic", ".heif"):
        import pillow_heif

        pillow_heif.register_heif_opener()
    with Image.open(file) as picture:
        picture.draft(None, (2 * size, 2 * size))
        for index in range(getattr(picture, "n_frames", 1) if picture.format in ("GIF", "WEBP") else 1):
            picture.seek(index)
            yield ImageOps.exif_transpose(picture)


def _video(file: Path, size: int) -> Iterator[Image.Image]:
    import av

    try:
        with av.open(str(file), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                return
            if container.streams.video[0].frames > MAX_VIDEO_FRAMES:
                raise ValueError(f"it has more than {MAX_VIDEO_FRAMES:,} frames")
            for frame in container.decode(video=0):
                yield frame.to_image(width=size, height=size, interpolation="BILINEAR").rotate(frame.rotation)
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error


def _array(file: Path, size: int) -> Iterator[Image.Image]:
    array = np.load(file, mmap_mode="r")
    if isinstance(array, np.lib.npyio.NpzFile):
        if len(array.files) != 1:
            raise ValueError(f"it holds the arrays {array.files}; save only the pictures")
        if array.zip and array.zip.infolist()[0].file_size > MAX_ARRAY_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_ARRAY_BYTES >> 30} GiB; save it as .npy")
        array = array[array.files[0]]
    shape = array.shape
    if array.ndim == 2 or (array.ndim == 3 and shape[-1] in (3, 4)):
        array = array[None]
    if array.ndim == 4 and array.shape[-1] > 4 and array.shape[1] % 3 == 0:  # stacked frames, channels first
        array = array.reshape(-1, 3, *shape[2:])
    if array.ndim == 4 and array.shape[-1] > 4:
        array = array.transpose(0, 2, 3, 1)
    if array.ndim not in (3, 4) or (array.ndim == 4 and array.shape[-1] > 4) or array.dtype.kind not in "uif":
        raise ValueError(f"{array.dtype} of shape {shape} is not pictures, (N, H, W), (N, H, W, C) or (N, C, H, W)")
    low, high = (0, 255) if array.dtype == np.uint8 else (array.min(), array.max())
    if not 0 <= low <= high <= 255:
        raise ValueError(f"its values run from {low} to {high}, but pixels lie in 0 to 255 or 0 to 1")
    scale = 255 if array.dtype.kind == "f" and high <= 1 else 1
    for picture in array:
        yield Image.fromarray(np.rint(picture.squeeze() * scale).astype(np.uint8))


def read_clip(file: Path, size: int, frames: int) -> np.ndarray:
    """The first `frames` frames, decoded once per process."""
    return _read_clip(file, size, frames, file.stat().st_mtime_ns)


@lru_cache(maxsize=128)
def _read_clip(file: Path, size: int, frames: int, modified: int) -> np.ndarray:
    return np.stack(list(itertools.islice(read_frames(file, size), frames)))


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
