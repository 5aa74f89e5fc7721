"""All of a trial's training state on disk. Replay frames are written once, in chunks that later checkpoints share."""

import io
import logging
import uuid
import zipfile
from typing import Any

import numpy as np
import pyarrow
import torch

from shiftlab.agents.replay import Replay
from shiftlab.errors import InputError
from shiftlab.store.location import DamagedError, Location

CHECKPOINT_FORMAT = 2  # agents/base.py reads the stages of format 1
_CHUNK_BYTES = 64 * 2**20
_KEPT = 2  # the one before stands in if the newest is damaged
_SET_ASIDE = "unreadable-"


def _chunk_name(start: int, stop: int) -> str:
    return f"frames-{start:012d}-{stop:012d}.zst"


class Checkpoints:
    """A state file is written last and whole, so a kill at any moment leaves a checkpoint that loads."""

    def __init__(self, place: Location, replay: Replay | None) -> None:
        self.folder, self.replay = place, replay
        self._chunks: list[list[int]] = []
        self._files: dict[str, set[str]] = {}  # each kept state file, with the chunks that it needs
        self._unreadable: list[str] = []

    def save(self, state: dict[str, Any], final: bool = False) -> None:
        self._set_aside()
        if (replay := self.replay) is not None:
            self._chunks = [chunk for chunk in self._chunks if chunk[1] > replay.oldest]
            per_chunk = max(_CHUNK_BYTES // replay.frames[0].numel(), 1)
            for start in range(self._chunks[-1][1] if self._chunks else replay.oldest, replay.written, per_chunk):
                stop = min(start + per_chunk, replay.written)
                frames = replay.read_frames(start, stop)
                (self.folder / _chunk_name(start, stop)).write(pyarrow.compress(frames.reshape(-1), "zstd"))
                self._chunks.append([start, stop])
            state = state | {"replay": replay.state()}
        name = f"state-{state['agent']['agent_steps']:012d}-{state['agent']['updates']:012d}.pt"
        torch.save(state | {"format": CHECKPOINT_FORMAT, "chunks": self._chunks}, content := io.BytesIO())
        (self.folder / name).write(content.getbuffer())
        self._keep(name, 1 if final else _KEPT)
        for stale in set(self.folder.names()).difference(self._files, *self._files.values()):
            if not stale.startswith(_SET_ASIDE):
                (self.folder / stale).delete()

    def _keep(self, name: str, count: int) -> None:
        self._files[name] = {_chunk_name(*chunk) for chunk in self._chunks}
        self._files = dict(list(self._files.items())[-count:])

    def load(self) -> dict[str, Any] | None:
        """The newest state that is whole, with the replay restored from it. None where there is none.

        Only a file that is missing, cut or fails its checksum is damage. Any other error, such as too little memory,
        is raised, since the next try may get past it.
        """
        blank, state = self.replay and self.replay.state(), None
        self._unreadable = []
        for name in reversed([name for name in self.folder.names() if name.startswith("state-")]):
            try:
                state = self._load(name)
                break
            except DamagedError as error:
                logging.getLogger(__name__).warning("Passing over the damaged %s: %s", self.folder / name, error)
                self._unreadable.append(name)
        if self._unreadable:
            written = self._chunks[-1][1] if self._chunks else 0
            chunks = [name for name in self.folder.names() if name.startswith("frames-")]
            self._unreadable += [name for name in chunks if name >= _chunk_name(written, 0)]
        if state is None and self.replay and blank:
            self.replay.restore(blank)
        return state

    def _set_aside(self) -> None:
        """What could not be read is kept, where no later checkpoint overwrites or deletes it."""
        folder = self.folder / f"{_SET_ASIDE}{uuid.uuid4().hex[:8]}"
        while self._unreadable:
            name = self._unreadable.pop()
            (self.folder / name).move_to(folder / name)

    def _load(self, name: str) -> dict[str, Any]:
        content = (self.folder / name).read() or b""
        _check_archive(content)
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        if state["format"] > CHECKPOINT_FORMAT:
            raise InputError(f"{self.folder / name} has format {state['format']}, which needs a newer Shiftlab.")
        if (replay := self.replay) is not None:
            replay.restore(state["replay"])
            for start, stop in state["chunks"]:
                content = (self.folder / _chunk_name(start, stop)).read() or b""
                try:
                    frames = pyarrow.decompress(content, (stop - start) * replay.frames[0].numel(), "zstd")
                except OSError as error:
                    raise DamagedError(f"{_chunk_name(start, stop)}: {error}") from error
                replay.restore_frames(start, np.frombuffer(frames, np.uint8).reshape(-1, *replay.frames.shape[1:]))
        self._chunks = state["chunks"]
        self._keep(name, _KEPT)
        return state


def _check_archive(content: bytes) -> None:
    """torch writes a zip archive with checksums, which it does not check when it reads."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            member = archive.testzip()
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError) as error:
        raise DamagedError(str(error)) from error
    if member:
        raise DamagedError(f"{member} fails its checksum")
