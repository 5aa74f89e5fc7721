import io
from dataclasses import replace

import numpy as np
import pytest

from shiftlab.report.results import load_groups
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
