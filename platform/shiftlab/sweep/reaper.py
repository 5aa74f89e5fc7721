"""Ends what is left of a private Ray when its driver is killed. Ray's agents would outlive it by minutes.

It runs as a script of its own, and learns of the driver's end when its input closes.
"""

import select
import shutil
import sys
from contextlib import suppress

import psutil

POLL_SECONDS = 2


def ray_processes(driver: psutil.Process, folder: str) -> set[psutil.Process]:
    """The driver's children that work in Ray's private folder, and all that they have started."""
    found: set[psutil.Process] = set()
    with suppress(psutil.Error):  # one that ends meanwhile leaves the rest to the next look
        for child in driver.children():
            if child.status() != psutil.STATUS_ZOMBIE and f"{folder}/session_" in " ".join(child.cmdline()):
                found |= {child, *child.children(recursive=True)}
    return found


def reap(folder: str) -> None:
    # Agents rename themselves and lose their parent, so they can be recognised only while the driver lives.
    driver, known = psutil.Process().parent(), set[psutil.Process]()
    while driver and not select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
        known = {process for process in known if process.is_running()} | ray_processes(driver, folder)
    for process in known:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    reap(sys.argv[1])
