"""Ends what is left of a private Ray when its driver is killed. Ray's agents would wait a minute for the dead head.

It runs as a script of its own, and learns of the driver's end when its input closes.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def end_processes_of(folder: str) -> None:
    """Only a process that this Ray started has its private folder both in its arguments and as its token's."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            in_folder = any(f"{folder}/session_" in argument for argument in process.cmdline())
            if in_folder and process.environ().get("RAY_AUTH_TOKEN_PATH") == f"{folder}/token":
                process.kill()


if __name__ == "__main__":
    sys.stdin.read()
    end_processes_of(sys.argv[1])
    shutil.rmtree(sys.argv[1], ignore_errors=True)
