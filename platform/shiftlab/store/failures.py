"""Recording why a trial failed, even when the cause is a full disk."""

import os
import traceback
from contextlib import suppress
from dataclasses import replace

from shiftlab.errors import InputError
from shiftlab.store.records import Progress, Trial

_RESERVE = ".reserve"
_RESERVE_BYTES = 32 * 1024


def cause_of(error: BaseException) -> str:
    if isinstance(error, InputError | FloatingPointError):
        return str(error)
    return "".join(traceback.format_exception_only(error)).strip()


def reserve_room(trial: Trial) -> None:
    if trial.folder.is_local:
        (trial.folder / _RESERVE).write(os.urandom(_RESERVE_BYTES))  # zeros may take no room


def release_room(trial: Trial) -> None:
    if trial.folder.is_local:
        (trial.folder / _RESERVE).delete()


def record_failure(trial: Trial, cause: str, details: str) -> Progress:
    progress = replace(trial.progress(), state="failed", cause=cause)
    with suppress(OSError):  # the driver still reports it
        release_room(trial)
        trial.save_progress(progress)
        (trial.folder / "error.txt").write(details.encode(errors="backslashreplace"))
    return progress
