import io
from dataclasses import replace

import numpy as np
import pytest

from shiftlab.errors import InputError
from shiftlab.report.results import load_groups
from shiftlab.store.code import Code
from support.records import Folder


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "out").add("drq", {"train": [800, 700], "color_hard": [400, 300]})


@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_damaged_clip_or_feature_sample_counts_as_absent(folder, kept):
    trial = folder.sweep.trials()[0]
    np.save(features := io.BytesIO(), np.ones((3, 2)))
    for suffix, content in {".webp": folder.clip, ".npy": features.getvalue()}.items():
        trial.media("train", suffix).write(content)
        trial.media("color_hard", suffix).write(content[: int(len(content) * kept)])
    assert trial.read_clip("train") == folder.clip and trial.read_features("train").shape == (3, 2)
    assert trial.read_clip("color_hard") is None and trial.read_features("color_hard") is None


def test_a_gap_pairs_the_same_episodes_after_an_interrupted_eval(folder):
    trial = folder.sweep.trials()[0]
    train = trial.scores(trial.final_frames, "train")
    trial.save_scores(replace(train, returns=[*train.returns, 0, 0, 0, 0]))
    (group,) = load_groups([folder.sweep])
    assert group.runs[0].means == {"train": 800, "color_hard": 400} and group.episodes == 4


def test_a_seed_that_lost_its_random_floor_is_no_collapse(folder, tmp_path):
    first, second = sorted(tmp_path.glob("out/trials/*/random-policy.json"))
    first.unlink()
    (group,) = load_groups([folder.sweep])
    assert not group.collapsed and [run.random_mean for run in group.runs] == [100, 100]
    second.unlink()
    assert not load_groups([folder.sweep])[0].collapsed


def test_one_seed_in_two_folders_counts_once_and_is_listed_apart_if_its_returns_differ(folder, tmp_path):
    again = Folder(tmp_path / "again").add("drq", {"train": [800, 600], "noise:0.5": [50, 60]})
    groups = load_groups([folder.sweep, again.sweep])
    assert {group.arm: [run.means for run in group.runs] for group in groups} == {
        "drq": [{"train": 800, "color_hard": 400, "noise:0.5": 50}, {"train": 700, "color_hard": 300}],
        "drq (again, in again)": [{"train": 600, "noise:0.5": 60}],
    }


def test_seeds_of_edited_learning_code_are_not_pooled(folder):
    for trial, learning in zip(folder.sweep.trials(), ("aaa", "bbb"), strict=True):
        replace(trial, code=[Code("1.0", learning)]).save()
    with pytest.raises(InputError, match="learning code"):
        load_groups([folder.sweep])


@pytest.mark.parametrize(("algorithm", "expected"), [("secant", [4000, 16000]), ("drq", [4000, 8000, 16000])])
def test_a_curve_holds_no_student_of_a_smaller_budget(tmp_path, algorithm, expected):
    sweep = Folder(tmp_path).add("arm", {"train": [800]}, curve=2, algorithm=algorithm).sweep
    (trial,) = sweep.trials()
    larger = trial.raw_settings | {"frames": 16000}
    replace(trial, raw_settings=larger, final_frames=16000, finished_budgets={8000: 8000}).save()
    trial.save_scores(replace(trial.scores(8000, "train"), frames=16000))
    short, long = (group.runs[0] for group in load_groups([sweep]))
    assert [[scores.frames for scores in run.scores] for run in (short, long)] == [[4000, 8000], [16000]]
    assert [scores.frames for scores in long.curve] == expected
