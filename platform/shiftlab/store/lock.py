"""One writer per results folder."""

import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from shiftlab.errors import InputError
from shiftlab.store.location import DamagedError, Location

HEARTBEAT_SECONDS = 10
STALE_SECONDS = 90
_LEASE = ".driver"
_ATTEMPTS = 3


def is_lock_file(name: str) -> bool:
    return name == ".lock" or name.startswith(_LEASE)


def _leases(place: Location) -> dict[str, str | None]:
    """Each lease's file name, with its holder if that is alive."""
    found = {}
    for name in place.names():
        if name.startswith(_LEASE):
            with suppress(DamagedError):  # as after a power cut; a live holder would have renewed it
                lease = (place / name).read_json()
                found[name] = f"process {lease['pid']} on {lease['host']}" if lease and _is_alive(lease) else None
    return found


def _is_alive(lease: dict[str, Any]) -> bool:
    if lease["host"] != socket.gethostname():
        return time.time() - lease["renewed"] < STALE_SECONDS
    try:
        process = psutil.Process(lease["pid"])
        return abs(process.create_time() - lease["started"]) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def live_driver(place: Location) -> str | None:
    """Who is writing to this folder, if anyone. Buckets have no locks, so a driver keeps renewing a lease."""
    return next(filter(None, _leases(place).values()), None)


def _in_use(place: Location, holder: str) -> InputError:
    return InputError(f"{place} is in use by {holder}. Wait for it to end, or choose another folder.")


def _claim(place: Location, lease: Location, renew: Callable[[], None]) -> None:
    """Write first and look afterwards: of two that start together, at least one then sees the other."""
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt * random.uniform(0, 0.3))  # both may have stepped back
        renew()
        others = {name: holder for name, holder in _leases(place).items() if name != lease.name}
        holders = [holder for holder in others.values() if holder]
        if not holders:
            for name in others:
                (place / name).delete()
            return
        lease.delete()
    raise _in_use(place, holders[0])


@contextmanager
def sole_driver(place: Location) -> Iterator[None]:
    holder = {"host": socket.gethostname(), "pid": os.getpid(), "started": psutil.Process().create_time()}
    lease, finished = place / f"{_LEASE}-{uuid.uuid4().hex}.json", threading.Event()

    def renew() -> None:
        lease.write_json(holder | {"renewed": time.time()})

    def keep_renewing() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):  # a full disk or an outage is for the trials to report
                renew()

    with ExitStack() as stack:
        if place.is_local:
            Path(place.uri).mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock((place / ".lock").uri, blocking=False))
            except Timeout:
                raise _in_use(place, live_driver(place) or "another process") from None
        _claim(place, lease, renew)
        heartbeat = threading.Thread(target=keep_renewing, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            finished.set()
            heartbeat.join()
            lease.delete()
