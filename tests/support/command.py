"""Running the real `shiftlab` command."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

SHIFTLAB = str(Path(sys.executable).with_name("shiftlab"))


def shiftlab(*arguments, status=0, under=(), env=None):
    """Returns what it printed."""
    command = [*map(str, under), SHIFTLAB, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=600)
    output = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in output, output
    return output


class Mark:
    """An environment variable that tells the processes of one command from all others on the machine."""

    def __init__(self):
        self.env = {"SHIFTLAB_TEST_MARK": uuid.uuid4().hex}

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if self.env.items() <= process.environ().items() and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def survivors(self, seconds=20):
        deadline = time.monotonic() + seconds
        while (alive := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.3)
        return alive
