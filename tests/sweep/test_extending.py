"""Nothing that was finished is lost, and nothing unlike is mixed in, whatever is run into a folder later."""

import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shiftlab import load_policy
from shiftlab.agents.translator import Translator
from shiftlab.store.code import Code
from shiftlab.store.failures import record_failure
from shiftlab.store.location import Location
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Progress, Sweep
from shiftlab.sweep.register import default_folder
from shiftlab.sweep.trial_run import TrialRun
from support.command import in_process

SPEC = """
env: visual-cartpole
num_envs: 2
observation: {size: 16, action_repeat: 2}
eval: {episodes: 2, every: 20}
ppo: {convolutions: [[4, 4, 4]], embedding: 8, rollout_steps: 5, minibatches: 1, epochs: 1}
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "spec.yaml").write_text(SPEC)
    in_process("run", folder / "spec.yaml", "frames=40", "--out", folder / "results/spec")
    return folder


@pytest.fixture
def out(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "project"))
    return Path("results/spec")


def run(*arguments, status=0):
    return in_process("run", "spec.yaml", "frames=40", *arguments, status=status)


def trials(out):
    return Sweep.read(Location.of(out)).trials()


def summary(out):
    return pd.read_csv(out / "report/summary.csv")


def test_an_interrupted_extension_leaves_the_finished_budget_whole(out, monkeypatch):
    before, train = summary(out).return_mean.tolist(), TrialRun._train

    def train_until_interrupted(self):
        train(self)
        if self.algorithm.frames > 70:
            self.save()
            self.trial.save_progress(Progress("running", self.algorithm.frames))
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TrialRun, "_train", train_until_interrupted)
        run("frames=100", status=130)
    assert "1 of them are done already" in run("frames=40")
    assert summary(out).query("frames == 40").return_mean.tolist() == before
    assert "It has results at 40" in run("frames=60", status=2)
    assert load_policy(out).settings.frames == 40
    assert "newly scored: 1" in in_process("eval", out, "--domain", "noise")

    run("frames=100")
    assert list(summary(out).frames) == [40] * 3 + [100] * 3 and set(summary(out).n_seeds) == {1}
    assert not pd.read_csv(out / "report/episodes.csv").duplicated(["frames", "domain", "episode"]).any()
    assert not pd.read_csv(out / "report/diagnostics.csv").frames.duplicated().any()
    stages = {scores.frames: scores.stage for scores in trials(out)[0].all_scores()}
    assert stages == {20: "curve", 40: "final", 60: "curve", 80: "curve", 100: "final"}
    monkeypatch.setattr("shiftlab.evaluation.export.export_onnx", lambda policy, file: policy.settings.frames)
    assert "4.0e+01" in in_process("export", out, "--frames", "40") and "1.0e+02" in in_process("export", out)


def test_extending_keeps_the_domains_and_episodes_that_eval_added(out):
    in_process("eval", out, "--domain", "noise", "--episodes", "5")
    run("frames=60", "seeds=0,1")
    for trial in trials(out):
        final = {scores.domain: len(scores.returns) for scores in trial.all_scores() if scores.frames == 60}
        assert final == {"train": 5, "target": 5, "noise:0.5": 5}


@pytest.mark.parametrize("pattern", ["random-policy.json", "progress.json", "episodes/*40-target*"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_text('{"format": 2, "ret')])
def test_a_lost_record_is_rebuilt(out, pattern, harm):
    before = summary(out)
    harm(next(out.glob(f"trials/*/{pattern}")))
    in_process("eval", out)
    pd.testing.assert_frame_equal(summary(out), before)
    assert len(trials(out)[0].random_returns()) == 20


def test_a_project_that_moved_with_its_pictures_is_extended_until_they_change(out, monkeypatch):
    Path("photos").mkdir()
    Image.linear_gradient("L").save("photos/one.png")
    Path("spec.yaml").write_text(
        "{env: support.toys:sides, algorithm: svea, sac.strong: overlay, data.overlay: photos, name: svea,"
        " frames: 10, observation.size: 16, eval: {episodes: 1, curve_episodes: 0}}"
    )
    monkeypatch.setattr("shiftlab.sweep.driver.check_trials", list)  # these start the env several times
    monkeypatch.setattr("shiftlab.sweep.wanted.check_trials", list)
    run("frames=10")
    monkeypatch.chdir(Path.cwd().rename(Path.cwd().with_name("moved")))
    run("seeds=1", "frames=10")
    assert set(summary(Path("results/svea")).n_seeds) == {2}
    Image.radial_gradient("L").save("photos/one.png")
    assert "overlay data" in run("seeds=2", status=2)


def test_edited_learning_code_is_refused_until_it_is_vouched_for(out, monkeypatch):
    def now_running(code):
        for module in ("register", "amend"):
            monkeypatch.setattr(f"shiftlab.sweep.{module}.running_code", lambda: code)

    (trial,) = trials(out)
    assert json.loads(Path(trial.folder.uri, "trial.json").read_text())["code"][0].keys() > {"commit", "changed"}
    released = Code("1.0", "aaa", commit="c1")
    replace(trial, code=[released]).save()
    now_running(replace(released, learning="bbb", changed=["agents/sac.py"]))
    assert "1 of them are done" in run()
    assert "changes to agents/sac.py" in run("seeds=1", status=2) and len(trials(out)) == 1
    run("seeds=1", "--harmless-edit")
    run("seeds=2")
    assert set(summary(out).n_seeds) == {3}


def test_an_edited_plugin_can_be_vouched_for(out, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("dimming.py").write_text("def dim(rng): return lambda frame: frame // 2")
    in_process("eval", out, "--domain", "dimming:dim")
    Path("dimming.py").write_text("def dim(rng): return lambda picture: picture // 2")
    assert "--harmless-edit" in run("seeds=1", status=2)
    run("seeds=1", "--harmless-edit")
    assert summary(out).set_index("domain").n_seeds["dimming:dim"] == 2


def test_eval_and_adapt_need_the_lease(out):
    with sole_driver(Location.of(out)):
        assert "in use by" in in_process("eval", out, "--domain", "noise", status=2)
        assert "in use by" in in_process("adapt", out, "--target", "target", status=2)


def test_adapt_refuses_a_target_that_shows_nothing(out):
    Image.fromarray(np.zeros((16, 16, 3), np.uint8)).save("black.png")
    assert "shows nothing" in in_process("adapt", out, "--target", "black.png", status=2)
    assert len(trials(out)) == 1


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("ppo.discount=0.1", "holds 'ppo seed=0' trained with"),
        ("eval.domains=support.toys:idle_domain", "changes no pixel"),
        ("resources.cpus=999", "can never be met"),
    ],
)
def test_plan_refuses_what_run_would(out, override, cause):
    assert cause in in_process("plan", "spec.yaml", "frames=60", override, status=2)


def test_plan_refuses_missing_data_and_writes_nothing(out):
    assert "shiftlab data" in in_process("plan", "quickstart", "eval.domains=video_hard", status=2)
    in_process("plan", "spec.yaml", "--out", "new")
    assert not Path("new").exists()


def test_a_full_disk_is_a_failure_that_status_shows(out, monkeypatch):
    write = Location.write

    def train_on_a_full_disk(work, *others):
        unfinished = work.unfinished

        def write_if_there_is_room(place, content):
            if ".reserve" in unfinished[0].folder.names():
                raise OSError(errno.ENOSPC, "No space left on device")
            write(place, content)

        monkeypatch.setattr(Location, "write", write_if_there_is_room)
        others[-1](unfinished[0], record_failure(unfinished[0], "No space left on device", ""))

    monkeypatch.setattr("support.command._train_here", train_on_a_full_disk)
    run("frames=60", status=1)
    assert "FAILED ppo seed=0 at 40 frames: No space left" in in_process("status", out)


def test_every_name_has_its_own_folder_and_keeps_the_one_that_it_had(out):
    names = ["实验", "测试", "实验1", "测试1", "प्रयोग", "🙂", "🙃", "../é", "é" * 200]
    folders = [default_folder(name) for name in names]
    assert len(set(folders)) == len(names) and [folder.name for folder in folders[:5]] == names[:5]
    assert {Path(folder.uri).parent for folder in folders} == {Path("results").resolve()}
    Sweep(earlier := Location.of("results/sweep"), "id", "实验", [], "", "").save()
    assert default_folder("实验") == earlier != default_folder("测试")


def test_adapt_fits_every_finished_budget_once(out, monkeypatch):
    monkeypatch.setattr("shiftlab.sweep.rescoring.ADAPTATION_PICTURES", 16)
    monkeypatch.setattr("shiftlab.evaluation.adaptation.fit_translator", lambda *_: Translator())
    run("frames=60")
    assert "newly adapted: 2" in in_process("adapt", out, "--target", "target")
    run("frames=80")
    assert "newly adapted: 1" in in_process("adapt", out, "--target", "target")
    episodes = pd.read_csv(out / "report/episodes.csv").query("arm == 'ppo+adapt' and episode == 0")
    assert episodes[["frames", "updates"]].to_numpy().tolist() == [[40, 2]] * 2 + [[60, 3]] * 2 + [[80, 4]] * 2
