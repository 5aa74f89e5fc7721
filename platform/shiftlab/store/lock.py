"""One writer per results folder."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from shiftlab.errors import InputError
from shiftlab.store.folder import Place

HEARTBEAT_SECONDS = 10
STALE_SECONDS = 90
LOCK_FILES = (".lock", ".driver.json")


def live_driver(place: Place) -> str | None:
    """Who is writing to this folder, if anyone. Buckets have no locks, so a driver keeps renewing a lease."""
    if (lease := (place / ".driver.json").read_json()) is None:
        return None
    if lease["host"] == socket.gethostname():
        try:
            process = psutil.Process(lease["pid"])
            alive = abs(process.create_time() - lease["started"]) < 5 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            alive = False
    else:
        alive = time.time() - lease["renewed"] < STALE_SECONDS
    return f"process {lease['pid']} on {lease['host']}" if alive else None


@contextmanager
def sole_driver(place: Place) -> Iterator[None]:
    holder = {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}
    lease, finished = place / ".driver.json", threading.Event()

    def keep_renewing() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # a full disk or an outage is for the trials to report
                lease.write_json(holder | {"renewed": time.time()})

    with ExitStack() as stack:
        other = live_driver(place)
        if place.is_local and not other:
            Path(place.uri).mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock((place / ".lock").uri, blocking=False))
            except Timeout:
                other = "another process"
        if other:
            raise InputError(f"{place} is in use by {other}. Wait for it to end, or choose another folder.")
        lease.write_json(holder | {"renewed": time.time()})
        heartbeat = threading.Thread(target=keep_renewing, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            finished.set()
            heartbeat.join()
            lease.delete()
