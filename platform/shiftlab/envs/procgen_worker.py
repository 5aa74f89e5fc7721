"""The process that holds one look of Procgen: the engine loads its assets once, and never again."""

import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import envpool
import numpy as np

from shiftlab.envs.procgen_looks import build_look


class Games:
    def __init__(self, look: int | None) -> None:
        self.look = look
        self.loaded = False

    def open(self, task: str, seeds: list[int], options: dict[str, Any]) -> np.ndarray:
        with tempfile.TemporaryDirectory(prefix="shiftlab-look-") as folder:
            if self.look is not None:
                if not self.loaded:
                    stock = Path(envpool.make_spec(task).config.base_path) / "procgen/assets"
                    build_look(stock, Path(folder), self.look)
                options |= {"base_path": folder, "restrict_themes": True}
            self.pool = envpool.make(task, "gymnasium", num_envs=len(seeds), seed=seeds, channel_first=False, **options)
            frames, self.loaded = self.pool.reset()[0], True
        return frames

    def reset(self, which: np.ndarray) -> np.ndarray:
        """envpool would reset on the step after an ending. Resetting at once leaves no dead step to mask."""
        return self.pool.reset(which.astype(np.int32))[0]

    def step(self, which: np.ndarray, actions: np.ndarray, repeat: int) -> tuple[np.ndarray, ...]:
        frames, rewards, terminated, truncated, _ = self.pool.step(actions.astype(np.int32), which.astype(np.int32))
        ended = terminated | truncated
        if repeat > 1 and (rest := np.flatnonzero(~ended)).size:
            frames[rest], later, ended[rest] = self.step(which[rest], actions[rest], repeat - 1)
            rewards[rest] += later
        return frames, rewards, ended


def serve(connection: Connection, look: int | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its parent closes the connection, or dies
    games = Games(look)
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments = connection.recv()
            connection.send(getattr(games, method)(*arguments))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), None if sys.argv[2] == "None" else int(sys.argv[2]))
