"""TensorBoard's view of a sweep, rewritten from the records so that a resume never doubles a row."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from shiftlab.store.records import Sweep, Trial
from shiftlab.store.series import series

REFRESH_SECONDS = 30


class TensorBoardMirror:
    def __init__(self, sweep: Sweep) -> None:
        self.place = sweep.place / "tensorboard"
        self.written: dict[str, float] = {}

    def update(self, trial: Trial, now: bool = False) -> None:
        if now or time.monotonic() - self.written.setdefault(trial.place.name, time.monotonic()) > REFRESH_SECONDS:
            self.written[trial.place.name] = time.monotonic()
            with suppress(OSError):  # only a view: trials report a full disk themselves
                self._write(trial)

    def _write(self, trial: Trial) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.record_writer import RecordWriter
        from tensorboardX.summary import hparams, scalar

        if not (points := series(trial)):
            return
        outcomes = {
            name: value for point in points.values() for name, value in point.items() if "diagnostics/" not in name
        }
        grid = {"arm": trial.arm, "env": trial.raw_settings["env"], "seed": trial.seed, **trial.cell}
        # Less the first, which lists one trial's keys as the experiment's. Without it TensorBoard gathers all keys.
        summaries = [(0, summary) for summary in hparams(grid, outcomes)[1:]]
        summaries += [
            (frames, scalar(name, value)) for frames, point in points.items() for name, value in point.items()
        ]
        with tempfile.TemporaryDirectory() as folder:
            writer = RecordWriter(f"{folder}/events")
            writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
            for step, summary in summaries:
                writer.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
            writer.close()
            content = Path(folder, "events").read_bytes()
        run = self.place / trial.place.name
        stale = run.names()
        (run / f"events.out.tfevents.{time.time_ns()}").write(content)
        for name in stale:
            (run / name).delete()
