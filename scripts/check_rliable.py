"""Compares the aggregates with rliable's. It needs `pip install rliable`, best in an environment of its own:

python scripts/check_rliable.py
"""

import sys
from pathlib import Path

import numpy as np
from rliable import library, metrics

sys.path.insert(0, str(Path(__file__).parents[1] / "platform"))
from shiftlab.report import aggregates

for seeds in (5, 10, 30):
    ours, theirs = np.random.default_rng(seeds).beta(2, 2, (2, seeds, 5)).round(2)
    expected, bounds = library.get_interval_estimates(
        {"": ours}, lambda x: np.array([metrics.aggregate_iqm(x)]), reps=2000
    )
    iqm = aggregates.bootstrap_estimate(aggregates.interquartile_mean, ours)
    np.testing.assert_allclose(iqm.mean, expected[""][0])
    np.testing.assert_allclose(
        aggregates.probability_of_improvement(ours, theirs), metrics.probability_of_improvement(ours, theirs)
    )
    np.testing.assert_allclose(
        aggregates.performance_profile(ours), library.score_distributions(ours, aggregates.THRESHOLDS)
    )
    widths = (iqm.high - iqm.low) / np.ptp(bounds[""])
    print(f"{seeds} seeds: IQM, improvement and profile agree; the IQM's interval is {widths:.2f} times rliable's")
