"""One small sweep through the real command, and everything that a user does with it afterwards."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from shiftlab import load_policy
from shiftlab.store.location import Location
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Sweep
from shiftlab.sweep.capacity import usable_cores
from support.command import Mark, in_process, shiftlab
from support.faults import records

SPEC = """
env: support.toys:sides
frames: 300
warmup_steps: 100
num_envs: 1
sac.updates_per_step: 1
looks: {source: 0, target: 1}
observation: {size: 16, frame_stack: 1}
sac: {convolutions: [[8, 4, 4]], hidden: 32, batch_size: 16, discount: 0.3, temperature: 0.05}
arms:
  drq: {}
  gains:
    algorithm: own_method:ConsistentSVEA
    sac.strong: own_augmentation:channel_gains
    grid: {srm.r1: [0.2, 0.4], srm.r2: [0.3]}
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder, mark = tmp_path_factory.mktemp("run"), Mark()
    (folder / "home").mkdir()
    (folder / "spec.yaml").write_text(SPEC)
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-s", "0", "-o", folder / "calls"]
    env = mark.env | {"HOME": str(folder / "home"), "TMPDIR": str(folder)}  # too long a path for Ray's sockets
    printed = shiftlab("run", folder / "spec.yaml", "--out", folder / "out", under=trace, env=env)
    return folder, printed, mark


@pytest.fixture
def spec(first_run):
    return first_run[0] / "spec.yaml"


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run[0] / "out", tmp_path / "out")


def policy_files(out):
    return {file: file.stat().st_mtime_ns for file in out.glob("trials/*/policy-*")}


def test_terminal_csv_and_tensorboard_agree(first_run, out):
    episodes, summary = (pd.read_csv(out / f"report/{name}.csv") for name in ("episodes", "summary"))
    assert sorted(set(episodes.frames)) == [75, 150, 225, 300] and set(episodes["srm.r1"].dropna()) == {0.2}
    means = episodes[episodes.frames == 300].groupby(["arm", "domain"])["return"].mean()
    train, test = means["drq", "train"], means["drq", "target"]
    assert train > 4 and test < 2
    assert summary.set_index(["arm", "domain"]).gap_mean["drq", "target"] == pytest.approx(train - test)
    assert re.search(rf"drq +target +{train:.2f} +{test:.2f} +{train - test:.2f}", first_run[1])
    assert "Dropped 1 cell" in first_run[1] and "With one seed there is no interval" in first_run[1]
    gaps = EventAccumulator(str(next(out.glob("tensorboard/drq*")))).Reload().Scalars("gap/target")
    assert [gap.step for gap in gaps] == [75, 150, 225, 300] and gaps[-1].value == pytest.approx(train - test)
    assert {"critic_loss", "q", "temperature", "training_return"} < set(pd.read_csv(out / "report/diagnostics.csv"))


def test_a_local_run_uses_loopback_only_and_leaves_nothing_behind(first_run):
    folder, _, mark = first_run
    addresses = set(re.findall(r'inet_(?:addr|pton)\([^"]*"([^"]+)"', (folder / "calls").read_text()))
    assert "127.0.0.1" in addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not mark.survivors()
    assert {path.name for path in (folder / "home").iterdir()} <= {".cache", ".config"}  # matplotlib's fonts


def test_a_finished_sweep_trains_nothing_and_more_frames_go_on_from_it(spec, out):
    before, old = policy_files(out), records(out)
    assert "2 of them are done already" in in_process("run", spec, "--out", out)
    assert policy_files(out) == before
    more_cores = f"resources.cpus={min(usable_cores(), 2)}"
    in_process("run", spec, "arms=drq", "frames=400", "seeds=[0,1]", more_cores, "--out", out)
    new = records(out)
    assert all(scores in new[label] for label in old for scores in old[label])
    assert [new[f"drq seed={seed}"][-1].updates for seed in (0, 1)] == [400, 400]
    assert before.items() <= policy_files(out).items() and "3 done" in in_process("status", out)


def test_old_and_new_seeds_are_scored_on_the_same_domains(spec, out):
    in_process("run", spec, "arms=drq", "seeds=1", "eval.domains=noise", "--out", out)
    summary = pd.read_csv(out / "report/summary.csv").query("arm == 'drq'")
    assert dict(zip(summary.domain, summary.n_seeds, strict=True)) == {"train": 2, "target": 2, "noise:0.5": 2}


def test_what_would_mix_or_overwrite_results_is_refused(spec, out, tmp_path):
    before = records(out)
    assert "sac.discount: 0.3" in shiftlab("run", spec, "sac.discount=0.5", "--out", out, status=2)
    assert "already trained" in in_process("run", spec, "frames=200", "--out", out, status=2)
    with sole_driver(Location.of(out)):
        assert "in use by process" in in_process("run", spec, "--out", out, status=2)
    assert "not Shiftlab's" in in_process("run", spec, "--out", tmp_path, status=2)
    assert "can never be met" in in_process("run", spec, "resources.cpus=999", "--out", tmp_path / "new", status=2)
    assert records(out) == before


@pytest.mark.slow
def test_failures_stay_small(spec, tmp_path):
    envs = "grid.env=[support.toys:sides, support.toys:crashing, support.toys:huge_rewards]"
    (tmp_path / "spec.yaml").write_text(SPEC.replace("looks: {source: 0, target: 1}", ""))
    printed = shiftlab(
        "run", tmp_path / "spec.yaml", "arms=drq", envs, "frames=120", "--out", tmp_path / "out", status=1
    )
    for text in (printed, in_process("status", tmp_path / "out")):
        assert "RuntimeError: the simulator fell over" in text and "not finite" in text
    assert pd.read_csv(tmp_path / "out/report/summary.csv").n_failed.sort_values().tolist() == [0, 1, 1]
    errors = [file.read_text() for file in tmp_path.glob("out/trials/*/error.txt")]
    assert sorted("not finite" in text for text in errors) == [False, True]


@pytest.mark.slow
def test_eval_adds_each_domain_once(out):
    assert "newly scored: 2" in shiftlab("eval", out, "--domain", "Noise", "--domain", "own_domain:smudge")
    once = (out / "report/episodes.csv").read_text()
    assert "newly scored: 0" in in_process("eval", out, "--domain", "noise:0.50")
    assert (out / "report/episodes.csv").read_text() == once and once.count("noise:0.5") == 2 * 10
    assert "Did you mean 'noise'" in in_process("eval", out, "--domain", "niose", status=2)


def test_adapt_recovers_the_return_and_is_exported_with_the_policy(out):
    shutil.rmtree(next(out.glob("trials/gains*")))
    assert "drq+adapt adapted_to=target †" in in_process("adapt", out, "--target", "target")
    summary = pd.read_csv(out / "report/summary.csv").set_index(["arm", "domain"])
    assert summary.return_mean["drq+adapt", "target"] > 0.9 * summary.return_mean["drq", "train"]
    assert summary.saw_target["drq+adapt", "target"] and not summary.saw_target["drq", "target"]

    adapted = Sweep.read(Location.of(out)).trials()[-1].folder.uri
    in_process("export", out, "--arm", "drq+adapt", "--out", out / "policy.onnx")
    policy = load_policy(adapted)
    with policy.make_env("target") as env:
        observations = np.stack([env.reset()[0] for _ in range(5)])
    (actions,) = onnxruntime.InferenceSession(out / "policy.onnx").run(None, {"observations": observations})
    np.testing.assert_allclose(actions, policy(observations), atol=1e-3)


def test_photos_are_shown_by_their_folders_name_unless_it_is_taken(out, tmp_path, monkeypatch):
    monkeypatch.setattr("shiftlab.agents.translator.STEPS", 2)
    shutil.rmtree(next(out.glob("trials/gains*")))
    for room in ("hall", "lab"):
        (tmp_path / room / "photos").mkdir(parents=True)
        Image.linear_gradient("L").rotate(len(room)).save(tmp_path / room / "photos/one.png")
        in_process("adapt", out, "--target", tmp_path / room / "photos")
    cells = {trial.cell.get("adapted_to") for trial in Sweep.read(Location.of(out)).trials()}
    assert cells == {None, "photos", str(tmp_path / "lab/photos")}


def test_plan_prints_resolved_settings(spec):
    trials = json.loads(in_process("plan", spec, "--json"))["trials"]
    assert [(trial["arm"], trial["srm"] and trial["srm"]["r1"]) for trial in trials] == [("drq", None), ("gains", 0.2)]
    assert "no file and no shipped spec" in shiftlab("plan", Path("quickstrat.yaml"), status=2)
