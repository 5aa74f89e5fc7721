from dataclasses import asdict

from shiftlab.cli import progress
from shiftlab.store.location import Location
from shiftlab.store.records import Progress, Trial
from support.training import settings_of


def test_the_time_left_does_not_double_between_one_trial_and_the_next(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_SECONDS", -1)
    settings = asdict(settings_of())
    trials = [Trial(Location.of(tmp_path / str(index)), "drq", {}, settings, 1000, {}) for index in range(6)]
    with progress.LiveDisplay() as display:
        display.begin(trials)
        for trial in trials[:2]:
            display.update(trial, Progress("running", 1000, seconds=600))
        display.update(trials[0], Progress("done", 1000, seconds=600))
    assert capsys.readouterr().out.rstrip().endswith("1 done, 1 running, 4 waiting; 33% of frames; about 20 min left")


def test_the_time_left_falls_during_a_last_stage(tmp_path):
    trial = Trial(Location.of(tmp_path), "masker", {}, asdict(settings_of()), 1000, {})
    moments = [Progress("running", 750, seconds=750 + 250 * share, last_stage=share) for share in (0, 0.4, 0.8)]
    assert [progress.seconds_left([(trial, moment)], 1) for moment in moments] == [250, 150, 50]
