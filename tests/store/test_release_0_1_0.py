"""What users stored with 0.1.0 stays whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shiftlab import load_policy
from shiftlab.settings import presets
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from shiftlab.store.series import series
from support.command import in_process

STORED = Path(__file__).with_name("release_0_1_0")
OLD = "old scores, of 0.1.0"


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(STORED / "out", tmp_path / "out")


def assert_old_numbers(out):
    numbers = ["n_seeds", "return_mean", "gap_mean", "kept_mean", "random_return", "learned", "n_collapsed"]
    for name, columns in {"summary": numbers, "episodes": ["updates", "episode", "return"]}.items():
        columns = ["arm", "domain", "frames", *columns]
        table, expected = pd.read_csv(out / f"report/{name}.csv"), pd.read_csv(STORED / f"expected/{name}.csv")
        old = table[table.task.str.contains(OLD)][columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(old, expected[columns], check_dtype=False)


def test_it_reports_the_same_numbers_and_marks_them(out):
    assert f"dmc/cartpole-swingup [{OLD}]" in in_process("report", out)
    assert_old_numbers(out)
    assert "2 done" in in_process("status", out)


def test_its_policies_act_the_same():
    for name, expected in json.loads((STORED / "expected/policies.json").read_text()).items():
        policy = load_policy(STORED / "out/trials" / name)
        observations = np.random.default_rng(0).integers(256, size=expected["shape"], dtype=np.uint8)
        np.testing.assert_allclose(policy(observations), expected["actions"], atol=1e-5)
        np.testing.assert_allclose(policy.features(observations), expected["features"], atol=1e-4)


def test_eval_scores_the_saved_policies_afresh_and_keeps_the_old_scores(out):
    shutil.rmtree(next(out.glob("trials/drq*")))
    before = {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}
    assert "newly scored: 1" in in_process("eval", out)
    assert "newly scored: 0" in in_process("eval", out)
    assert all(file.read_bytes() == content for file, content in before.items())
    summary = pd.read_csv(out / "report/summary.csv")
    assert list(summary.task.str.contains(OLD)) == [False, False, True, True] and set(summary.n_seeds) == {1}
    (trial,) = Sweep.read(Location.of(out)).trials()
    assert len(trial.random_returns()) == 20
    assert series(trial)[512].keys() >= {"return/train", "return_protocol_1/train"}


def test_its_command_extends_it_with_the_recorded_settings(out, monkeypatch):
    changed = {"sac.discount": 0.5, "sac.n_step": 7, "ppo.clip": 0.7, "precision": "fp32", "eval.every": 9}
    values = presets.preset_values
    monkeypatch.setattr("shiftlab.settings.resolve.preset_values", lambda *given: values(*given) | changed)
    command = ["run", STORED / "spec.yaml", "--out", out]
    assert "sac.discount: 0.95, but" in in_process(*command, "sac.discount=0.5", status=2)
    recorded = [trial.identity() for trial in Sweep.read(Location.of(out)).trials()]
    losses = [trial.diagnostics() for trial in Sweep.read(Location.of(out)).trials()]

    printed = in_process(*command, "arms=drq+srm", "frames=560", "eval.curve_episodes=0")
    assert "sac.discount=0.95" in printed and "precision=auto" in printed and "score afresh" in printed
    in_process(*command, "arms=ppo", "frames=768", "seeds=0,1")

    drq, ppo, new_seed = sorted(Sweep.read(Location.of(out)).trials(), key=lambda trial: trial.label)
    assert [drq.identity(), ppo.identity()] == recorded and new_seed.identity() == recorded[1] | {"seed": 1}
    # Training from the start would have measured these rows' speeds anew.
    assert [trial.diagnostics()[: len(rows)] for trial, rows in zip((drq, ppo), losses, strict=True)] == losses
    assert [trial.progress().updates for trial in (drq, ppo, new_seed)] == [70, 36, 36]
    assert_old_numbers(out)
    summary = pd.read_csv(out / "report/summary.csv").query("domain == 'train'")
    new = summary[~summary.task.str.contains(OLD)]
    assert new[["frames", "n_seeds"]].to_numpy().tolist() == [[480, 1], [560, 1], [512, 1], [768, 2]]


def test_its_default_budget_is_the_one_of_that_release(out, tmp_path):
    spec = [line for line in (STORED / "spec.yaml").read_text().splitlines() if "frames" not in line]
    (tmp_path / "spec.yaml").write_text("\n".join(spec))
    trials = json.loads(in_process("plan", tmp_path / "spec.yaml", "--json", "--out", out))["trials"]
    assert [trial["frames"] for trial in trials] == [160_000, 1_200_000]
