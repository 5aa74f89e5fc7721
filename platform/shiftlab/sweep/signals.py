"""SIGTERM and a closed terminal stop a command as Ctrl-C does, so that trials save a checkpoint first."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def _interrupt(*_: object) -> None:
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as in a script's background job
        raise KeyboardInterrupt
    signal.raise_signal(signal.SIGINT)


def _hang_up(*_: object) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # both the shell and the kernel send one, and a second would abort
    for output in (1, 2):
        try:
            os.write(output, b"")
        except OSError:  # the terminal is gone, and printing would raise in the middle of saving
            os.dup2(os.open(os.devnull, os.O_WRONLY), output)
    _interrupt()


def stop_as_on_interrupt() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)


@contextmanager
def keeping_sigterm() -> Iterator[None]:
    """`ray.init` puts in a handler of its own, which would end the program with no checkpoints."""
    before = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, before)


@contextmanager
def children_ignore_hangup() -> Iterator[None]:
    """A closing terminal signals the whole process group. Processes started in this block never get that signal."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
