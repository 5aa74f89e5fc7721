"""Video files, decoded by PyAV into uint8 frames (H, W, 3) as a player shows them."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

MAX_VIDEO_FRAMES = 500_000  # over four hours at 30 a second
_INDEXED_FORMATS = ("mov", "matroska")  # MP4 and WebM too. They state their length, and the time of every frame.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop WebM's transparency


@dataclass(frozen=True)
class _Index:
    """Timestamps in the order of showing."""

    frames: np.ndarray
    keyframes: np.ndarray
    seekable: bool


@contextmanager
def _open(file: Path) -> Iterator["InputContainer"]:
    import av

    try:
        with av.open(str(file), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise ValueError("it holds no picture")
            yield container
    except av.FFmpegError as error:
        raise ValueError(error.strerror) from error


@lru_cache(maxsize=4096)
def _index(file: Path, modified: int) -> _Index:
    """Goes through the whole file without decoding it, and refuses one that is cut short."""
    with _open(file) as container:
        video = container.streams.video[0]
        times: list[int] = []
        keyframes, end = [], 0.0
        seekable = container.format.name.startswith(_INDEXED_FORMATS)
        for packet in container.demux():
            if not packet.size:
                continue
            time = packet.pts if packet.pts is not None else packet.dts or 0
            end = max(end, (time + (packet.duration or 0)) * float(packet.time_base or 0))
            if packet.stream is not video:
                continue
            if packet.is_corrupt:
                raise ValueError(f"it is damaged or cut short at frame {len(times):,}")
            if packet.is_keyframe:
                keyframes.append(time)
            if not packet.is_discard:  # trimming a clip without encoding it again leaves such hidden frames
                times.append(time)
            if len(times) > MAX_VIDEO_FRAMES:
                raise ValueError(f"it has more than {MAX_VIDEO_FRAMES:,} frames")
            seekable = seekable and packet.pts is not None
        frames = np.unique(times)
        longest_frame = np.diff(frames).max(initial=0) * float(video.time_base or 0)
        stated = _stated_seconds(container)
        if end < stated - max(0.1, longest_frame):
            raise ValueError(f"it is cut short, and holds {end:.1f} of its {stated:.1f} seconds")
        return _Index(frames, np.unique(keyframes), seekable)


def _stated_seconds(container: "InputContainer") -> float:
    video = container.streams.video[0]
    if container.format.name == "avi":
        return video.frames * float(video.time_base or 0)
    if container.format.name.startswith(_INDEXED_FORMATS):
        return (container.duration or 0) / 1e6
    return 0  # other formats state no length, and FFmpeg only estimates one


def video_length(file: Path) -> int:
    index = _index(file, file.stat().st_mtime_ns)
    return len(index.frames) if index.seekable else decode_all(file)


def decode_all(file: Path) -> int:
    """Finds damage anywhere in the file. Returns the number of frames."""
    return sum(1 for _ in _decode(file, 0))


def video_frames(file: Path, start: int, size: int | None) -> Iterator[np.ndarray]:
    """RGB or RGBA, from frame `start` on. With a `size`, they are stretched to that square."""
    matrix = None
    for frame in _decode(file, start):
        if matrix is None:
            stored = frame.side_data.get("DISPLAYMATRIX")
            matrix = np.eye(3) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)
        transparent = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        pixels = frame.to_ndarray(width=size, height=size, format="rgba" if transparent else "rgb24")
        yield _as_displayed(pixels, matrix)


def _decode(file: Path, start: int) -> Iterator["VideoFrame"]:
    index = _index(file, file.stat().st_mtime_ns)
    with _open(file) as container:
        if not index.seekable or start == 0:
            yield from itertools.islice(_decode_packets(container), start, None)
        elif start < len(index.frames):
            wanted = index.frames[start]
            earlier = index.keyframes[index.keyframes <= wanted]
            if len(earlier) > 1:
                container.seek(int(earlier[-1]), stream=container.streams.video[0])
            yield from itertools.dropwhile(lambda frame: frame.pts < wanted, _decode_packets(container))


def _decode_packets(container: "InputContainer") -> Iterator["VideoFrame"]:
    import av

    video = container.streams.video[0]
    decoder = video.codec_context
    if decoder is None:
        raise ValueError("FFmpeg has no decoder for it")
    tags = {key.lower(): value for key, value in video.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        decoder = av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r")  # type: ignore[assignment]
    for packet in container.demux(video):
        for frame in decoder.decode(packet):
            if frame.is_corrupt:
                raise ValueError("some of its frames are damaged")
            yield frame


def _as_displayed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """FFmpeg's display matrix turns and mirrors: the pixel at (x, y) is shown at (a·x + c·y, b·x + d·y)."""
    (a, b), (c, d) = matrix[:2, :2]
    rightward, downward = a, d
    if abs(b) > abs(a):
        pixels, rightward, downward = pixels.swapaxes(0, 1), c, b
    if rightward < 0:
        pixels = pixels[:, ::-1]
    if downward < 0:
        pixels = pixels[::-1]
    return pixels
