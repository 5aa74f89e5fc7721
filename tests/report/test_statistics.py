import numpy as np
import pytest
from scipy import stats

from shiftlab.report import aggregates
from shiftlab.report.statistics import holm, mean_estimate, paired_p_value, ratio_estimate


def test_against_scipy():
    values = np.array([3.0, 8, 4, 9, 5])
    expected, estimate = stats.ttest_1samp(values, 0), mean_estimate(values)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval())
    assert paired_p_value(values) == pytest.approx(expected.pvalue)
    assert not mean_estimate(values[:1]).has_interval


def test_fiellers_ends_are_where_the_t_test_starts_to_reject():
    top, bottom = np.array([30.0, 50, 41, 38]), np.array([90.0, 110, 95, 102])
    estimate = ratio_estimate(top, bottom)
    assert [stats.ttest_1samp(top - end * bottom, 0).pvalue for end in (estimate.low, estimate.high)] == pytest.approx(
        [0.05] * 2
    )
    assert not ratio_estimate(top, np.array([-50.0, 60, 10, 5])).has_interval


def test_holm_by_hand():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6])), [0.09, np.nan, 0.04, 0.09, 0.6])


def test_aggregates_against_scipy():
    ours, theirs = np.random.default_rng(0).integers(6, size=(2, 7, 3)) / 5
    assert aggregates.interquartile_mean(ours) == pytest.approx(stats.trim_mean(ours, 0.25, axis=None))
    improvement = stats.mannwhitneyu(ours, theirs).statistic.mean() / 7**2
    assert aggregates.probability_of_improvement(ours, theirs) == pytest.approx(improvement)
    assert aggregates.performance_profile(ours)[25] == (ours > 0.5).mean()


@pytest.mark.parametrize("seeds", [3, 5, 10])
def test_intervals_cover(seeds):
    rng, covered = np.random.default_rng(seeds), []
    for _ in range(1500):
        train = rng.normal(700, 80, seeds)
        test = 0.6 * train + rng.normal(0, 60, seeds)
        gap, kept = mean_estimate(train - test), ratio_estimate(test, train)
        covered.append([gap.low < 280 < gap.high, not kept.has_interval or kept.low < 0.6 < kept.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


@pytest.mark.parametrize("seeds", [5, 10])
def test_the_bootstrap_covers_where_it_is_shown(seeds):
    rng, tasks = np.random.default_rng(seeds), np.linspace(0.3, 0.7, 5)
    samples = [rng.normal(tasks, 0.15, (seeds, 5)) for _ in range(300)]
    estimates = [aggregates.bootstrap_estimate(aggregates.interquartile_mean, sample) for sample in samples]
    assert np.mean([each.low < 0.5 < each.high for each in estimates]) > 0.9
    assert not aggregates.bootstrap_estimate(aggregates.interquartile_mean, samples[0][:3]).has_interval
