import numpy as np
import pytest
import torch
from scipy import stats

from shiftlab.agents.translator import color_rarity, fit_translator, sorted_distance
from shiftlab.evaluation.paired_frames import paired_frames
from support.training import settings_of


def test_sorted_distance_is_scipys_wasserstein():
    source, target = np.random.default_rng(0).normal([[[0, 1]], [[2, 1]]], size=(2, 50, 2))
    expected = np.mean([stats.wasserstein_distance(*pair) for pair in zip(source.T, target.T, strict=True)])
    assert sorted_distance(torch.tensor(source), torch.tensor(target), torch.ones(1)) == pytest.approx(expected)


def test_weights_follow_their_targets_through_the_sort():
    source, target, weights = torch.tensor([[0.0, 10], [17, 1], [1, 0]])
    assert sorted_distance(source, target, weights) == 3.5


def test_a_colour_nine_times_as_rare_weighs_more():
    black, *_, white = color_rarity(torch.tensor([[0, 0, 0]] * 9 + [[255, 255, 255]], dtype=torch.uint8))
    assert white / black == pytest.approx(9**0.7, rel=1e-3)


@pytest.mark.slow
def test_a_thin_limb_is_recoloured_and_not_painted_out():
    frames, _ = paired_frames(settings_of(env="dmc/cartpole-swingup"), ["train", "look:11"], episodes=16, steps=100)
    source, target = (torch.from_numpy(each).flatten(0, 1).movedim(3, 1) for each in frames.values())
    translated = fit_translator(source[:800], target[800:], seed=0)(target)  # fitted on different episodes
    contrast = (source.float() - source.median(0).values).abs()
    error = (translated.float() - source).abs()
    limbs = (contrast > 15) & (torch.arange(32) > 18)[:, None]  # the rows below the cart
    assert error[limbs].mean() < 0.2 * contrast[limbs].mean()
    assert error.mean() < 2
