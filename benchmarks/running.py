"""Each contestant runs in a process of its own, so that none gains from another's tuning of it."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.timing import WINDOW_SECONDS
from shiftlab.store.location import Location
from shiftlab.store.records import Progress, Sweep, Trial
from support.command import SHIFTLAB


def in_process(function: str, **given: Any) -> float:
    """`function`, as module:name under `benchmarks`, takes a spec's settings and returns steps a second."""
    code = f"import json, pkgutil, sys; print(pkgutil.resolve_name('benchmarks.{function}')(json.loads(sys.argv[1])))"
    done = subprocess.run([sys.executable, "-c", code, json.dumps(given)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split()[-1])


@contextmanager
def shiftlab_run(spec: dict[str, Any], count: int) -> Iterator[list[Trial]]:
    """Yields the command's `count` trials while it runs, and then interrupts it."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "spec.yaml")).write_text(json.dumps(spec))
        out = Location.of(folder) / "out"
        process = subprocess.Popen([SHIFTLAB, "run", file, "--out", out.uri], stdout=subprocess.DEVNULL)
        try:
            while "sweep.json" not in out.names() or len(trials := Sweep.read(out).trials()) < count:
                if process.poll() is not None:
                    raise RuntimeError(f"shiftlab run refused {spec}")
                time.sleep(0.2)
            yield trials
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()


def progress_when(trial: Trial, updates: int = 0, seconds: float = 0) -> Progress:
    while (progress := trial.progress()).updates < updates or progress.seconds < seconds:
        if progress.state in ("failed", "done"):
            raise RuntimeError(f"The trial is {progress.state} too early. {progress.cause}")
        time.sleep(0.25)
    return progress


def through_run(trials: int = 1, **given: Any) -> float:
    """Agent steps a second of `shiftlab run` once it is under way, over all its trials."""
    with shiftlab_run({"seeds": list(range(trials)), "eval.curve_episodes": 0, **given}, trials) as running:
        for trial in running:
            progress_when(trial, updates=trial.settings.warmup_steps + 1)
        firsts, total = [trial.progress() for trial in running], 0.0
        for trial, first in zip(running, firsts, strict=True):
            last = progress_when(trial, seconds=first.seconds + WINDOW_SECONDS)
            frames = (last.frames - first.frames) / trial.settings.observation.action_repeat
            total += (last.updates - first.updates if trial.settings.sac else frames) / (last.seconds - first.seconds)
    return total
