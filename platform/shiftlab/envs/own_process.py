"""A process of their own for a batch of a user's envs, so that nothing can disturb them and a hang can be ended."""

import math
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from shiftlab.errors import InputError

TIMEOUT_VARIABLE = "SHIFTLAB_ENV_TIMEOUT"
_DEFAULT_TIMEOUT = "45"
_TICK = 0.25  # waiting is counted in ticks, so that a laptop's sleep or Ctrl-Z is not taken for a hang
_DOING = {"start": "while it was made", "reset": "in reset", "step": "in step", "close": "in close"}
_DOING |= dict.fromkeys(("vectors", "masks", "episode_info"), "after step")


class EnvCrash(RuntimeError):
    """A user's env raised an exception, or its process died. That may not happen again, so a trial is retried."""


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE, _DEFAULT_TIMEOUT)
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise InputError(f"{TIMEOUT_VARIABLE} is {text!r}, but must be a number of seconds above 0.")
    return seconds


class EnvProcess:
    """`call` runs a method of `own_lanes.Lanes` there."""

    def __init__(self, name: str, count: int, repeat: int) -> None:
        self.origin, self.timeout, self.owner = f"env: {name!r}", _timeout(), os.getpid()
        self.connection, theirs = Pipe()
        arguments = [theirs.fileno(), self.owner, name, count, repeat]
        # Not multiprocessing, which would run the user's main script again and cannot start from a daemon.
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "shiftlab.envs.own_worker", *map(str, arguments)],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is for this process to handle
            )
        self.asked = self.answered = 0
        self.inbox = select.poll()  # `Connection.poll` would build one at every step
        self.inbox.register(self.connection, select.POLLIN)

    def call(self, method: str, *arguments: Any) -> Any:
        if self.connection.closed:
            raise EnvCrash(f"{self.origin} is closed.")
        self.asked += 1
        try:
            self.connection.send((self.asked, method, arguments))
            while self.answered != self.asked:  # the answer to an interrupted call may come first
                self._await_message(method)
                self.answered, outcome, value = self.connection.recv()
        except (EOFError, ConnectionError):
            raise self._death(method) from None
        if outcome == "refused":
            raise InputError(value)
        if outcome == "raised":
            description, trace = value
            raise EnvCrash(f"{self.origin} failed {_DOING[method]} with {description}") from RuntimeError(trace)
        return value

    def _await_message(self, method: str) -> None:
        waited = 0.0
        while not self.inbox.poll(1000 * _TICK):
            waited += _TICK
            if self.process.poll() is not None:  # a program that it started may hold the connection open
                raise EOFError
            if waited >= self.timeout:
                self._end(grace=0)
                raise InputError(
                    f"{self.origin} hangs: it gave no answer for {self.timeout:g} seconds {_DOING[method]}. If it "
                    f"really needs longer, set {TIMEOUT_VARIABLE} to more seconds."
                )

    def _death(self, method: str) -> EnvCrash:
        self._end(grace=2)
        status = self.process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return EnvCrash(f"{self.origin} ended its process {_DOING[method]} ({cause}).")

    def close(self) -> None:
        """An env that fails while it closes has given all its results, so that is no error."""
        if self.connection.closed or os.getpid() != self.owner:
            return
        try:
            if self.answered == self.asked:
                with suppress(EnvCrash, InputError):
                    self.call("close")
        finally:
            self._end(grace=5 if self.answered == self.asked else 0)

    def _end(self, grace: float) -> None:
        if self.connection.closed:
            return
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.connection.close()
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the second for a group that has ended
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
