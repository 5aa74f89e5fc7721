"""Procgen through envpool's build, with one worker process per look."""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from shiftlab.envs.engine import Engine, Step
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain

TRAINING_LEVELS = 200


class _Worker:
    """Started as a module, not by multiprocessing, so that callers need no `__main__` guard."""

    def __init__(self, look: int | str | None) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "shiftlab.envs.procgen_worker", str(theirs.fileno()), str(look)],
            pass_fds=[theirs.fileno()],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        theirs.close()

    def answer(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, ConnectionError):
            raise RuntimeError("Procgen's process ended; `shiftlab doctor` checks what it needs.") from None

    def close(self) -> None:
        self.connection.close()
        self.process.kill()
        self.process.wait()


class ProcgenEngine(Engine):
    """Resetting all lanes starts their level sequences from the seeds. Resetting some moves to their next levels."""

    replayable = False

    def __init__(self, settings: Settings, count: int) -> None:
        assert settings.procgen
        self.action_space = Discrete(15)
        self.settings, self.procgen = settings, settings.procgen
        self.workers: dict[tuple[int | str | None, bool], _Worker] = {}
        self.worker_of, self.slot_of = np.zeros((2, count), np.int64)

    def reset(self, which: np.ndarray, seeds: np.ndarray, domains: Sequence[Domain]) -> np.ndarray:
        if len(which) < len(self.worker_of):
            return self._ask(which, lambda rows: ("reset", (self.slot_of[which[rows]],)))[0]
        keys = [(domain.look, domain.all_levels) for domain in domains]
        kinds = list(dict.fromkeys(keys))
        for key in self.workers.keys() - kinds:
            self.workers.pop(key).close()
        self.workers = {key: self.workers.get(key) or _Worker(key[0]) for key in kinds}
        self.worker_of[which] = [kinds.index(key) for key in keys]
        task = f"{self.settings.env.removeprefix('procgen/').capitalize()}{self.procgen.difficulty.capitalize()}-v0"

        def opening(rows: np.ndarray) -> tuple[str, tuple]:
            self.slot_of[which[rows]] = np.arange(len(rows))
            limited = self.procgen.protocol == "levels" and not domains[rows[0]].all_levels
            options = {"num_levels": TRAINING_LEVELS * limited, "num_threads": self.settings.resources.cpus or 1}
            return "open", (task, seeds[rows].tolist(), options)

        return self._ask(which, opening)[0]

    def step(self, which: np.ndarray, actions: np.ndarray) -> Step:
        repeat = self.settings.observation.action_repeat
        frames, rewards, ended = self._ask(
            which, lambda rows: ("step", (self.slot_of[which[rows]], actions[rows], repeat))
        )
        return frames, rewards, ended, np.zeros_like(ended)  # Procgen counts its time limit as the end of the game

    def _ask(self, which: np.ndarray, request: Callable[[np.ndarray], tuple[str, tuple]]) -> list[np.ndarray]:
        """Send each worker its rows of `which`, then gather the answers back into that order."""
        asked = []
        for index, worker in enumerate(self.workers.values()):
            if (rows := np.flatnonzero(self.worker_of[which] == index)).size:
                worker.connection.send(request(rows))
                asked.append((worker, rows))
        answers = [answer if isinstance(answer := worker.answer(), tuple) else (answer,) for worker, _ in asked]
        if len(answers) == 1:
            return list(answers[0])
        order = np.concatenate([rows for _, rows in asked]).argsort()
        return [np.concatenate(parts)[order] for parts in zip(*answers, strict=True)]

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()
