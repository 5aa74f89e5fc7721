"""The program in which a user's envs run. It answers each request with (its number, an outcome, a value)."""

import os
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from typing import Any

from shiftlab.envs.own_lanes import Lanes
from shiftlab.errors import InputError
from shiftlab.plugins import describe_exception


class _Heartbeat:
    """Tells that a slow request is getting on, so that the time limit is for one call of an env, not for all lanes."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.last = connection, time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self.last > 0.5:
            self.connection.send((None, "working", None))
            self.last = time.monotonic()


def _answer(lanes: Lanes, method: str, arguments: tuple) -> tuple[str, Any]:
    try:
        return "done", getattr(lanes, method)(*arguments)
    except InputError as error:
        return "refused", str(error)
    except Exception as error:
        return "raised", (describe_exception(error), traceback.format_exc())


def _end_with(parent: int) -> None:
    """An env that hangs must not outlive a trial that was killed, nor must the programs that it started."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(os.getpid(), signal.SIGKILL)


def serve(descriptor: int, parent: int, name: str, count: int, repeat: int) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    lanes = Lanes(name, count, repeat, _Heartbeat(connection))
    method = ""
    while method != "close":
        try:
            number, method, arguments = connection.recv()
            connection.send((number, *_answer(lanes, method, arguments)))
        except (EOFError, ConnectionError):
            os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], int(sys.argv[4]), int(sys.argv[5]))
