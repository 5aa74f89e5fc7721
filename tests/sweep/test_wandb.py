"""With the real client, offline and against a stand-in server."""

import json
import subprocess
import sys

import pytest

from shiftlab.store.records import Scores
from shiftlab.sweep import wandb_mirror
from support.command import shiftlab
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
    assert "W&B" not in shiftlab("run", spec, "frames=1024", "--out", tmp_path / "out")
    (run,) = service.runs.values()
    assert (run["groupName"], run["config"]["srm/probability"]["value"]) == ("ppo+srm", 0.5)
    scored = [row for row in run["history"] if "gap/target" in row]
    assert [row["frames"] for row in scored] == [256, 512, 768, 1024]
    assert run["summary"]["final/gap/target"] == scored[-1]["return/train"] - scored[-1]["return/target"]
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
    shiftlab("report", tmp_path / "out", "--wandb")
    (view,) = service.views.values()
    table = next(block["content"] for block in json.loads(view["spec"])["blocks"] if block["type"] == "markdown-block")
    assert r"| a\|\*b\* r1=0.1 | color\_hard | 750 ± 635 | 275 ± 318 | 475 ± 318 |" in table and "later" in table
    assert sorted(run["summary"]["final/gap/color_hard"] for run in service.runs.values()) == [100, 450, 500]
    assert all(name in view["spec"] and len(run["history"]) == 1 for name, run in service.runs.items())


def test_offline_runs_sync_later(service, tmp_path):
    Folder(tmp_path / "out").add("a", RETURNS, wandb={"project": "lab", "mode": "offline"})
    assert "wandb sync" in shiftlab("report", tmp_path / "out", "--wandb")
    assert not service.runs and "475" in (tmp_path / "out/report/wandb-report.json").read_text()
    runs = tmp_path.glob("out/wandb/offline-run-*")
    subprocess.run([sys.executable, "-m", "wandb", "sync", *runs], check=True, cwd=tmp_path, timeout=120)
    assert sorted(run["summary"]["final/gap/color_hard"] for run in service.runs.values()) == [450, 500]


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
