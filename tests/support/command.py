"""Running the real `shiftlab` command."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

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


def in_process(*arguments, status=0, whole_report=False):
    """As `shiftlab`, but quick: trials train in this process, with no Ray, and by default report only CSV files."""
    from typer.testing import CliRunner

    from shiftlab.cli.main import app
    from shiftlab.errors import InputError

    with (
        mock.patch("shiftlab.sweep.driver._train", _train_here),
        mock.patch("ray.init", side_effect=AssertionError("a stock Ray must never start")),
        mock.patch("ray.put"),  # RLlib stores its config for remote runners, even where there are none
        mock.patch("shiftlab.rllib.feed.TargetBuffer.remote", _BufferHere),
        mock.patch("shiftlab.rllib.feed.ray", SimpleNamespace(get=lambda call: call(), kill=lambda _: None)),
        mock.patch("shiftlab.sweep.rescoring.in_parallel", lambda work, jobs: [work(*job) for job in jobs]),
        nullcontext() if whole_report else mock.patch("shiftlab.report.page.write_report", _write_csv_files),
    ):
        try:
            done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        except InputError as error:
            assert status == 2, error
            return str(error)
    assert done.exit_code == status, done.output
    return done.output


class _BufferHere:
    """The actor's own class, in this process. A call's reference is a function that gives its result."""

    def __init__(self, **arguments):
        from shiftlab.rllib import TargetBuffer

        buffer = TargetBuffer.__ray_actor_class__(**arguments)
        self.prepare = SimpleNamespace(remote=buffer.prepare)
        self.sample = SimpleNamespace(remote=partial(partial, buffer.sample))


def _train_here(work, address, dashboard, display, on_progress):
    from shiftlab.store.records import Trial
    from shiftlab.sweep.driver import _donors_first
    from shiftlab.sweep.trial_run import TrialRun

    for trial in (trial for wave in _donors_first(work) for trial in wave):
        run = TrialRun(Trial.read(trial.folder), None, None, work.donors.get(trial.folder.uri))
        try:
            while not run.done:
                run.advance()
        finally:
            run.algorithm.stop()


def _write_csv_files(comparison, out):
    from shiftlab.report.spreadsheets import csv_files

    for name, content in csv_files(comparison):
        (out / name).write(content)
