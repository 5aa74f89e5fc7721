"""Photos, animations and array files, decoded by Pillow and NumPy into uint8 frames (H, W, 3 or 4)."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MAX_ARRAY_BYTES = 16 * 2**30
_OVERSHOOT = 0.25  # how far resampling may have pushed floats out of their range, as a share of it
_SUBFILE_TYPE = 254  # a TIFF tag, whose lowest bit marks a page as a thumbnail


def open_photo(file: Path) -> Image.Image:
    if file.suffix.lower() in (".heic", ".heif"):
        import pillow_heif

        pillow_heif.register_heif_opener()
    return Image.open(file)


def _pages(photo: Image.Image) -> Sequence[int]:
    """The further pictures of a JPEG or HEIC are previews and depth maps, not frames."""
    count = getattr(photo, "n_frames", 1)
    if photo.format in ("GIF", "WEBP", "AVIF", "PNG"):
        return range(1 if photo.info.get("default_image") else 0, count)  # that of a PNG is not part of its animation
    if photo.format == "TIFF" and count > 1:
        return [page for page in range(count) if not _is_thumbnail(photo, page)]
    return [photo.tell()]


def _is_thumbnail(photo: Image.Image, page: int) -> bool:
    photo.seek(page)
    return bool(photo.getexif().get(_SUBFILE_TYPE, 0) & 1)


def photo_length(file: Path) -> int:
    with open_photo(file) as photo:
        return len(_pages(photo))


def photo_frames(file: Path, start: int, size: int | None) -> Iterator[np.ndarray]:
    """With a `size`, a JPEG is decoded only as finely as that size needs."""
    with open_photo(file) as photo:
        if size:
            photo.draft(None, (2 * size, 2 * size))
        # Pillow keeps only the high byte of 16-bit colour. Its `tile` tells the depth until the picture is loaded.
        deep_color = photo.mode in ("RGB", "RGBA") and ";16" in str(getattr(photo, "tile", ""))
        deep_grey = photo.mode.startswith(("I", "F"))
        pages = _pages(photo)
        white = _white_of_pages(photo, pages) if deep_grey else 255
        for page in pages[start:]:
            photo.seek(page)
            upright = ImageOps.exif_transpose(photo)
            if deep_grey:
                yield _as_bytes(np.asarray(upright)[..., None], white)
                continue
            pixels = np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))
            if deep_color and pixels[..., :3].max() < 16:
                raise ValueError("it has 16 bits a colour but uses at most 12, and would look black. Save it with 8")
            yield pixels


def _white_of_pages(photo: Image.Image, pages: Sequence[int]) -> float:
    extremes = []
    for page in pages:
        photo.seek(page)
        values = np.asarray(photo)
        extremes += [values.min(), values.max()]
    return _white_of(np.array(extremes))


def _white_of(values: np.ndarray) -> float:
    """The value that stands for white. One is found for a whole file, so that its frames do not flicker."""
    if values.dtype == np.uint8:
        return 255
    low, high = values.min().item(), values.max().item()
    if values.dtype.kind == "f":
        if -_OVERSHOOT <= low <= high <= 1 + _OVERSHOOT:
            return 1
        if high >= 16 and -255 * _OVERSHOOT <= low <= high <= 255 * (1 + _OVERSHOOT):
            return 255
    elif 0 <= low <= high < 2**8:
        return 255
    elif 0 <= low <= high < 2**12:
        raise ValueError(
            f"its values reach {high}, so it holds {high.bit_length()} bits of the {8 * values.itemsize} that it has "
            "room for, or is nearly black. Save it with 8 bits, or scale it to 65,535"
        )
    elif 0 <= low <= high < 2**16:
        return 2**16 - 1
    raise ValueError(f"its values run from {low} to {high}, but pixels span 0 to 1, 0 to 255 or 0 to 65,535")


def _as_bytes(picture: np.ndarray, white: float) -> np.ndarray:
    if picture.dtype != np.uint8:
        picture = np.rint(picture.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)
    return picture.repeat(3, axis=2) if picture.shape[2] == 1 else np.array(picture)


def array_length(file: Path) -> int:
    return len(_load_pictures(file))


def array_frames(file: Path, start: int, size: int | None) -> Iterator[np.ndarray]:
    pictures = _load_pictures(file)
    white = _white_of(pictures)
    for picture in pictures[start:]:
        yield _as_bytes(picture, white)


def _load_pictures(file: Path) -> np.ndarray:
    """(N, H, W, C), from any of the usual layouts."""
    array = np.load(file, mmap_mode="r")
    if isinstance(array, np.lib.npyio.NpzFile):
        with array as archive:
            if len(archive.files) != 1:
                raise ValueError(f"it holds the arrays {archive.files}; save only the pictures")
            if archive.zip and archive.zip.infolist()[0].file_size > MAX_ARRAY_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_ARRAY_BYTES >> 30} GiB; save it as .npy")
            array = archive[archive.files[0]]
    found = f"{array.dtype} of shape {array.shape}"
    if array.ndim == 2:
        array = array[None, ..., None]
    elif array.ndim == 3:
        one_picture = array.shape[2] in (1, 3, 4) or len(array) == 3
        array = array[None] if one_picture else array[..., None]
    if array.ndim == 4 and array.size and array.shape[3] > 4:  # channels first, and perhaps stacked frames
        if array.shape[1] % 3 == 0 and array.shape[1] < min(array.shape[2:]):
            array = array.reshape(-1, 3, *array.shape[2:])
        array = array.transpose(0, 2, 3, 1)
    if array.ndim != 4 or not array.size or array.shape[3] not in (1, 3, 4) or array.dtype.kind not in "uif":
        raise ValueError(f"{found} is not pictures, (N, H, W), (N, H, W, C) or (N, C, H, W)")
    return array
