from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from shiftlab.envs.domains import describe_domain
from shiftlab.report.results import load_groups
from shiftlab.store.failures import cause_of
from shiftlab.store.location import Location
from shiftlab.store.records import Progress, Scores, Sweep
from shiftlab.sweep.diagnostics import Span
from shiftlab.sweep.grid import expand
from shiftlab.sweep.register import held_trials, match_trials
from shiftlab.sweep.spec import spec_from
from shiftlab.sweep.tuning import RETRIES, _Watcher

ARMS = {"drq": {}, "drq+srm": {"srm": True}}


def plan_of(document, overrides=(), held=(), folder=Path()):
    return expand(spec_from(dict(document), folder / "spec.yaml", list(overrides)), held)


def start(plan, place):
    sweep, trials = match_trials(plan, place)
    sweep.save()
    for trial in trials:
        trial.save()
        trial.save_progress(Progress("running", frames=8))
    return trials


@pytest.mark.parametrize(
    ("document", "override", "expected"),
    [
        ({"arms": ARMS}, "srm.probability=0.3", [("drq", None), ("drq+srm", 0.3)]),
        ({"arms": ARMS}, "grid.srm.probability=[0.1, 0.3]", [("drq", None), ("drq+srm", 0.1), ("drq+srm", 0.3)]),
        (
            {"arms": {"a": {}, "b": {"grid.srm.probability": [1, 0]}}},
            "srm.probability=0.3",
            [("a", None), ("b", 0.3)],
        ),
        ({"arms": {"a": {}, "b": {}}}, "srm.probability=0.3", [("a", 0.3), ("b", 0.3)]),
    ],
)
def test_a_typed_srm_key_reaches_only_arms_with_srm_if_any_has(document, override, expected):
    trials = plan_of(document, [override]).trials
    assert [(trial.arm, trial.settings.srm and trial.settings.srm.probability) for trial in trials] == expected


def test_a_new_cell_takes_its_arms_record_but_not_another_cells_choice(tmp_path):
    held = start(plan_of({"sac.hidden": 7, "grid.sac.n_step": [8, 9]}), Location.of(tmp_path))
    wider = plan_of({"grid.sac.n_step": [9, 10]}, held=held)
    assert [(each.settings.sac.hidden, each.settings.sac.n_step) for each in wider.trials] == [(7, 9), (7, 10)]
    assert wider.kept == ["sac.hidden=7"]
    assert plan_of({}, held=held).trials[0].settings.sac.n_step == plan_of({}).trials[0].settings.sac.n_step
    assert plan_of({"preset": "paper"}, held=held).trials == plan_of({"preset": "paper"}).trials


def test_backgrounds_are_known_by_their_content(tmp_path):
    def project(name, seed):
        (folder := tmp_path / name).mkdir()
        for angle, file in enumerate(["seen.png", "unseen.png"]):
            Image.linear_gradient("L").rotate(90 * angle).save(folder / file)
        document = {
            "train_domain": "video:seen.png",
            "eval.domains": "color_hard+video:unseen.png+noise:0.1",
            "seeds": seed,
        }
        plan = plan_of(document, folder=folder)
        (trial,) = start(plan, Location.of(folder / "out"))
        trial.save_progress(Progress("done", trial.final_frames))
        for domain in trial.settings.scored_domains:
            trial.save_scores(Scores(domain, describe_domain(trial.settings, domain), trial.final_frames, 1, [5.0]))
        return plan, trial, Sweep.read(Location.of(folder / "out"))

    (_, first, here), (plan, _, there) = project("here", 0), project("there", 1)
    (group,) = load_groups([here, there])
    assert [set(run.means) for run in group.runs] == [set(group.domains)] * 2
    (moved,) = held_trials(plan, here.folder)
    assert moved.id == first.id and moved.scores(first.final_frames, plan.trials[0].settings.eval.domains[0])
    assert match_trials(plan, here.folder)[1][0].seed == 1


def test_a_row_of_diagnostics_is_the_mean_over_its_span():
    span = Span()
    span.add({"loss": 10, "training_return": 100, "frames_per_second": 400}, seconds=3, updates=90, episodes=1)
    span.add({"loss": 0, "training_return": 500}, seconds=1, updates=10, episodes=3)
    assert span.means() == {"loss": 9, "training_return": 400, "frames_per_second": 300}


def test_a_cause_keeps_the_whole_message():
    assert cause_of(RuntimeError("No licence.\nSet KEY.")) == "RuntimeError: No licence.\nSet KEY."


def test_a_checkpoint_renews_the_retries_even_while_frames_stand_still():
    watcher = _Watcher({"place": None}, None, lambda *_: None)
    trial = SimpleNamespace(config={"trial": {"place": "place"}}, num_failures=2, max_failures=RETRIES)
    for seconds, allowed in ((10.0, RETRIES), (10.0, RETRIES), (20.0, 2 + RETRIES)):
        watcher.on_trial_result(0, [], trial, {"saved_seconds": seconds, "progress": asdict(Progress("running", 80))})
        assert trial.max_failures == allowed
