"""TensorBoard's view of a sweep, rewritten from the records so that a resume never doubles a row."""

import io
import time
from contextlib import suppress

from shiftlab.store.records import Sweep, Trial
from shiftlab.store.series import series

REFRESH_SECONDS = 30


class TensorBoardMirror:
    def __init__(self, sweep: Sweep) -> None:
        self.folder = sweep.folder / "tensorboard"
        self.written: dict[str, float] = {}

    def update(self, trial: Trial, now: bool = False) -> None:
        if now or time.monotonic() - self.written.setdefault(trial.folder.name, time.monotonic()) > REFRESH_SECONDS:
            self.written[trial.folder.name] = time.monotonic()
            with suppress(OSError):  # only a view: trials report a full disk themselves
                self._write(trial)

    def _write(self, trial: Trial) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb
        from tensorboard.summary.writer.record_writer import RecordWriter

        if not (points := series(trial)):
            return
        grid = {"arm": trial.arm + trial.marks, "env": trial.raw_settings["env"], "seed": trial.seed}
        summaries = {0: hparams_pb(grid | trial.cell, trial_id=trial.label)}
        for frames, point in points.items():
            values = [Summary.Value(tag=name, simple_value=value) for name, value in point.items()]
            summaries[frames] = Summary(value=values)
        writer = RecordWriter(content := io.BytesIO())
        writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        for step, summary in summaries.items():
            writer.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        run = self.folder / trial.folder.name
        stale = run.names()
        (run / f"events.out.tfevents.{time.time_ns()}").write(content.getvalue())
        for name in stale:
            (run / name).delete()
