"""With the real client, offline and against a stand-in server."""

import json
import subprocess
import sys

import pytest

from shiftlab.errors import InputError
from shiftlab.mirrors import wandb as wandb_mirror
from shiftlab.report.comparison import Comparison
from shiftlab.report.wandb_report import build_wandb_report
from shiftlab.store.records import Scores
from shiftlab.sweep.spec import read_spec
from support.command import in_process, shiftlab
from support.records import Folder
from support.wandb_server import KEY, stand_in

RETURNS = {"train": [800, 700], "color_hard": [300, 250]}


@pytest.fixture
def service(tmp_path, monkeypatch):
    with stand_in() as running:
        for name, value in (running.env | {"HOME": str(tmp_path / "home")}).items():
            monkeypatch.setenv(name, value)
        yield running


def test_a_run_is_logged_against_frames(service, tmp_path):
    (spec := tmp_path / "spec.yaml").write_text("{env: visual-cartpole, num_envs: 2, srm: true, wandb.project: lab}")
    assert "W&B" not in in_process("run", spec, "frames=1024", "--out", tmp_path / "out", whole_report=True)
    (run,) = service.runs.values()
    assert (run["groupName"], run["config"]["srm/probability"]["value"]) == ("ppo+srm", 0.5)
    scored = [row for row in run["history"] if "gap/target" in row]
    assert [row["frames"] for row in scored] == [256, 512, 768, 1024]
    # The mirror may look between two domains' scores, and then logs them in separate rows.
    last = {name: value for row in run["history"] if row["frames"] == 1024 for name, value in row.items()}
    assert run["summary"]["final/gap/target"] == last["return/train"] - last["return/target"]
    assert any(name.endswith(".gif") for name in run["files"])
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_resumed_trial_continues_its_run(service, tmp_path):
    sweep = Folder(tmp_path / "out").add("a", {"train": [800]}, state="running", wandb={"project": "lab"}).sweep
    for frames in (5000, 6000):
        sweep.trials()[0].save_scores(Scores("train", "", frames, 0, [1.0]))
        with wandb_mirror.wandb_mirror(sweep, sweep.trials(), pytest.fail):
            pass
    (run,) = service.runs.values()
    assert [row["frames"] for row in run["history"]] == [4000, 5000, 6000]


def test_the_report_holds_the_local_numbers_and_is_updated_in_place(service, tmp_path):
    folder = Folder(tmp_path / "out").add("a|*b*", RETURNS, {"srm.r1": 0.1}, wandb={"project": "lab"})
    assert f"W&B report: {service.url}/team/lab/reports/" in shiftlab("report", tmp_path / "out", "--wandb")
    folder.add("later", {"train": [600], "color_hard": [500]}, wandb={"project": "lab"})
    in_process("report", tmp_path / "out", "--wandb")
    (view,) = service.views.values()
    _, main, table, *_ = (
        each["content"] for each in json.loads(view["spec"])["blocks"] if each["type"] == "markdown-block"
    )
    assert "| 275 ± 318 | 500 |" in main and "training/training_return" in view["spec"]
    assert r"| a\|\*b\* r1=0.1 | color\_hard | 750 ± 635 | 275 ± 318 | 475 ± 318 |" in table and "later" in table
    assert sorted(run["summary"]["final/gap/color_hard"] for run in service.runs.values()) == [100, 450, 500]
    assert all(name in view["spec"] and len(run["history"]) == 1 for name, run in service.runs.items())


def test_offline_runs_sync_later(service, tmp_path):
    Folder(tmp_path / "out").add("a", RETURNS, wandb={"project": "lab", "mode": "offline"})
    assert "wandb sync" in in_process("report", tmp_path / "out", "--wandb")
    assert not service.runs and "475" in (tmp_path / "out/report/wandb-report.json").read_text()
    runs = tmp_path.glob("out/wandb/offline-run-*")
    subprocess.run([sys.executable, "-m", "wandb", "sync", *runs], check=True, cwd=tmp_path, timeout=120)
    assert sorted(run["summary"]["final/gap/color_hard"] for run in service.runs.values()) == [450, 500]


def mirror(sweep, frames=None):
    """Add a score to every trial, and mirror. Returns what was said."""
    said = []
    for trial in sweep.trials() if frames else ():
        trial.save_scores(Scores("train", "", frames, 0, [1.0]))
    with wandb_mirror.wandb_mirror(sweep, sweep.trials(), said.append):
        pass
    return " ".join(said)


@pytest.mark.parametrize("how, mode", [("variable", "offline"), ("variable", "disabled"), ("file", "offline")])
def test_wandbs_own_mode_keeps_runs_and_the_report_local(service, tmp_path, monkeypatch, how, mode):
    monkeypatch.chdir(tmp_path)
    if how == "variable":
        monkeypatch.setenv("WANDB_MODE", mode)
    else:
        (tmp_path / "wandb").mkdir()
        (tmp_path / "wandb/settings").write_text(f"[default]\nmode = {mode}\n")  # as `wandb offline` does
    folder = Folder(tmp_path / "out").add("a", {"train": [800]}, wandb={"project": "lab", "mode": "online"})
    said = wandb_mirror.publish_to_wandb(Comparison([folder.sweep]))
    assert service.requests == 0 and f"W&B is {mode}" in said
    assert len(list(tmp_path.glob("out/wandb/offline-run-*"))) == (mode == "offline")


def test_a_misspelt_mode_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "ofline")
    with pytest.raises(InputError, match="WANDB_MODE: 'ofline'"):
        mirror(Folder(tmp_path).add("a", RETURNS, wandb={"project": "lab"}).sweep)


def test_a_resumed_offline_run_syncs_whole(service, tmp_path):
    offline = {"project": "lab", "mode": "offline"}
    sweep = Folder(tmp_path / "out").add("a", {"train": [800]}, state="running", wandb=offline).sweep
    mirror(sweep, 5000)
    mirror(sweep, 6000)
    first, second = sorted(tmp_path.glob("out/wandb/offline-run-*"))
    subprocess.run([sys.executable, "-m", "wandb", "sync", second, first], check=True, cwd=tmp_path, timeout=120)
    (run,) = service.runs.values()
    # W&B knows a row by its step, so a second folder that began again at step 0 would replace the first one's rows.
    assert [(row["_step"], row["frames"]) for row in run["history"]] == [(0, 4000), (1, 5000), (2, 6000)]


def test_a_deleted_run_starts_anew_and_a_refused_one_blocks_no_other(service, tmp_path):
    sweep = Folder(tmp_path / "out").add("a", {"train": [8, 7, 6]}, state="running", wandb={"project": "lab"}).sweep
    refused, deleted, kept = (trial.id for trial in sweep.trials())
    service.refusals[refused] = (403, "permission denied")
    mirror(sweep)
    service.delete(deleted)
    assert "W&B did not get everything" in mirror(sweep, 5000)
    assert [[row["frames"] for row in run["history"]] for run in service.runs.values()] == [[4000, 5000]] * 2
    (new,) = service.runs.keys() - {kept}
    assert new in build_wandb_report(Comparison([sweep]), "lab", "team")._to_model().model_dump_json()


@pytest.mark.parametrize("given", ["wandb.project=team/lab", "grid.wandb.project=a,50%", f"wandb.project={'a' * 129}"])
def test_a_project_name_that_wandb_refuses_is_refused_with_the_spec(given):
    with pytest.raises(InputError, match="W&B refuses"):
        read_spec("quickstart", [given])


def test_an_outage_ends_in_a_notice(tmp_path, monkeypatch):
    with stand_in() as gone:
        pass
    for name, value in (gone.env | {"HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(wandb_mirror, "FINISH_SECONDS", 3)
    sweep, said = Folder(tmp_path / "out").add("a", RETURNS, wandb={"project": "lab"}).sweep, []
    with wandb_mirror.wandb_mirror(sweep, sweep.trials(), said.append):
        pass
    assert "W&B did not get everything" in said[0]
