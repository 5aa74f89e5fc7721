"""SIGTERM and a closed terminal stop a command as Ctrl-C does, so that trials save a checkpoint first."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager


def _hang_up(*_: object) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # both the shell and the kernel send one, and a second would abort
    for output in (1, 2):
        try:
            os.write(output, b"")
        except OSError:  # the terminal is gone, and printing would raise in the middle of saving
            os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    signal.raise_signal(signal.SIGINT)


def stop_as_on_interrupt() -> None:
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)


@contextmanager
def children_ignore_hangup() -> Iterator[None]:
    """A closing terminal signals the whole process group. Processes started in this block never get that signal."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
