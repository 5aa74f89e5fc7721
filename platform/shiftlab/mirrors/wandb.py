"""Copying records to W&B. One process apart from the trials does it, so an outage can neither stall nor fail them."""

import io
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from PIL import Image

from shiftlab.errors import InputError, require_extra
from shiftlab.report.wandb_runs import Ledger, destination
from shiftlab.settings.schema import flatten
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep, Trial, readable
from shiftlab.store.series import series

if TYPE_CHECKING:
    from shiftlab.report.comparison import Comparison

POLL_SECONDS = 15
FINISH_SECONDS = 30  # without progress, at the end of a run
OPEN_SECONDS = 20  # for one run, so that a run that W&B refuses leaves time for the next


def _is_logged(trial: Trial) -> bool:
    return destination(trial.settings.wandb).mode != "disabled"


def wandb_folder(sweep: Sweep) -> Path:
    return Path(sweep.folder.uri) if sweep.folder.is_local else Path.cwd() / f"wandb-{readable(sweep.name)}"


@contextmanager
def wandb_mirror(sweep: Sweep, trials: list[Trial], say: Callable[[str], None]) -> Iterator[None]:
    """Mirror while the block runs, then finish or give up."""
    if not any(map(_is_logged, trials)):
        yield
        return
    folder = wandb_folder(sweep) / "wandb"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "mirror.log").open("ab") as log:
        command = [sys.executable, "-P", "-m", __name__, sweep.folder.uri]
        environment = os.environ | {
            "WANDB_ERROR_REPORTING": "false",
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        }
        mirror = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment, start_new_session=True
        )
    assert mirror.stdin and mirror.stdout
    try:
        yield
    finally:
        mirror.stdin.close()
        # It prints a dot for each run that it finishes, or that W&B turns out to have deleted.
        while select.select([mirror.stdout], [], [], FINISH_SECONDS)[0] and os.read(mirror.stdout.fileno(), 2**16):
            pass
        with suppress(subprocess.TimeoutExpired):
            mirror.wait(5)
        if mirror.poll() is None:
            for process in (*psutil.Process(mirror.pid).children(recursive=True), mirror):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        if mirror.wait():
            say(f"W&B did not get everything; see {folder / 'mirror.log'}. `shiftlab report --wandb` sends the rest.")
        elif any(destination(trial.settings.wandb).mode == "offline" for trial in trials):
            say(f"W&B runs are offline. To upload them: wandb sync {folder}/offline-run-*")


class _RunMirror:
    """One trial's run."""

    def __init__(self, sweep: Sweep, trial: Trial) -> None:
        self.sweep, self.trial, self.ledger = sweep, trial, Ledger(trial)
        self.wandb = self.ledger.destination
        self.run: Any = None
        self.ended = False

    def update(self, last_call: bool) -> None:
        import wandb

        try:
            self._send(last_call)
        except wandb.errors.Error as error:
            if "previously created and deleted" not in str(error):
                raise
            self.ledger.start_new_run()
            print(end=".", flush=True)
            self._send(last_call)

    def _send(self, last_call: bool) -> None:
        state = self.trial.progress().state
        if state == "waiting" and not last_call:
            return
        points, sent = series(self.trial), self.ledger.sent
        for frames, point in points.items():
            if new := {name: value for name, value in point.items() if sent.get(f"{frames} {name}") != value}:
                clips = self._clips(new) if frames == self.trial.final_frames else {}
                (self.run or self._open()).log({"frames": frames, **new, **clips})
                sent |= {f"{frames} {name}": value for name, value in new.items()}
        self.ended = state in ("done", "failed")
        if self.run and (self.ended or last_call):
            # Only finished trials have these, so no chart of them averages unlike frame counts.
            final = points.get(self.trial.final_frames, {}) if state == "done" else {}
            self.run.summary.update(
                {f"final/{name}": value for name, value in final.items() if "training/" not in name}
            )
            self.run.finish(exit_code=int(state == "failed"))
            self.run = None
            self.ledger.save()
            print(end=".", flush=True)
        elif self.run and self.wandb.mode == "offline":
            self.ledger.save()  # online, only a finished run is known to have arrived

    def _open(self) -> Any:
        import wandb

        trial = self.trial
        config = flatten(asdict(trial.settings)) | {"arm": trial.arm, "method": trial.method + trial.marks}
        self.run = wandb.init(
            project=self.wandb.project,
            entity=self.wandb.entity,
            mode=self.wandb.mode,
            id=self.ledger.run_id,
            resume="allow",  # offline too: `wandb sync` then appends each folder to the one before it
            name=trial.label[:128],
            group=trial.method if len(trial.method) <= 128 else trial.method[:64] + trial.method[-64:],
            # W&B reads a dot in a key as nesting.
            config={key.replace(".", "/"): value for key, value in config.items()} | {"saw_target": trial.saw_target},
            dir=wandb_folder(self.sweep),
            reinit="create_new",
            settings=wandb.Settings(
                console="off",
                silent=True,
                disable_git=True,
                save_code=False,
                x_disable_stats=True,
                x_disable_meta=True,
                init_timeout=OPEN_SECONDS,
            ),
        )
        self.run.define_metric("*", step_metric="frames")
        return self.run

    def _clips(self, values: dict[str, float]) -> dict[str, Any]:
        import wandb

        clips = {}
        for domain in (name.removeprefix("return/") for name in values if name.startswith("return/")):
            if content := self.trial.read_clip(domain):
                Image.open(io.BytesIO(content)).save(gif := io.BytesIO(), "GIF", save_all=True, loop=0)
                gif.seek(0)
                clips[f"clip/{readable(domain)}"] = wandb.Video(gif, format="gif")
        return clips


def _mirror_until_input_ends(sweep: Sweep) -> None:
    os.nice(10)
    mirrors = [_RunMirror(sweep, trial) for trial in sweep.trials() if _is_logged(trial)]
    while True:
        last_call = bool(select.select([sys.stdin], [], [], POLL_SECONDS)[0])
        failed = False
        for mirror in (mirror for mirror in mirrors if last_call or not mirror.ended):  # scores may come late
            try:
                mirror.update(last_call)
            except Exception as error:  # it is tried again at the next poll, and must not hold up the other runs
                print(f"{mirror.trial.label}: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
                failed = True
        if last_call:
            raise SystemExit(int(failed))


def publish_to_wandb(comparison: "Comparison") -> str:
    """Send whatever the runs still lack, then build or update the report. Returns where it is."""
    from shiftlab.report.wandb_report import save_wandb_report

    require_extra("wandb_workspaces", "wandb")
    asked = [run.trial.settings.wandb for group in comparison.groups for run in group.runs]
    named = [destination(each) for each in asked if each.project]
    if not named:
        raise InputError("These trials name no W&B project. Add wandb.project=NAME to their `shiftlab run` command.")
    messages: list[str] = []
    for sweep in comparison.sweeps:
        with wandb_mirror(sweep, sweep.trials(), messages.append):
            pass
    # The report holds every trial's numbers, so one trial that must stay local keeps it local.
    modes = {each.mode for each in named}
    if modes == {"disabled"}:
        return "W&B is disabled, by wandb.mode, WANDB_MODE or `wandb disabled`, so nothing was sent."
    where = named[0] if modes == {"online"} else replace(named[0], mode="offline")
    return "\n".join([*messages, save_wandb_report(comparison, where)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("WANDB_CACHE_DIR", scratch)
        _mirror_until_input_ends(Sweep.read(Location(sys.argv[1])))
