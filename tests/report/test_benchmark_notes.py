"""Reports say apart whether the test was the benchmark's, and how the agent departs."""

import html
import re
from dataclasses import replace

import pytest

from shiftlab.report import benchmark, page, tables
from shiftlab.report.comparison import Comparison
from support.records import Folder

TASK = "dmc/cartpole-swingup"
RETURNS = {"train": [800], "video_hard": [300]}


def test_a_laptop_agent_can_take_the_benchmarks_test(tmp_path):
    folder = Folder(tmp_path).add("a", RETURNS, episodes=100, **{"eval.episodes": 10})
    comparison = Comparison([folder.add("b", RETURNS, episodes=10, algorithm="secant").sweep])
    *_, test, agent = tables.gap_table(comparison, TASK).notes
    assert test == (
        "Test: It is the benchmark's in video_hard (a). It is not the benchmark's in video_hard (b). "
        "A seed plays 10 of the benchmark's 100 episodes (b)."
    )
    assert agent.startswith("Agent: Its settings depart") and re.search(r"SECANT[^.]* \(b\)\.", agent)

    page.write_report(comparison, folder.sweep.folder / "report")
    _, first, second = html.unescape((tmp_path / "report/index.html").read_text()).split("<details>")
    assert "Test: It is the benchmark's in video_hard." in first and "SECANT" not in first
    assert "Test: It is not the benchmark's in video_hard." in second and "SECANT" in second


@pytest.mark.parametrize(
    "domain, data, protocol, reason",
    [
        ("video_hard", "SUBSET of the official data, 12 of 100", 2, "video_hard has only a part of the official data."),
        ("color_hard", "fitted distribution, not the official table", 2, "color_hard has fitted colours"),
        ("synthetic_hard", "", 2, "synthetic_hard is not one of the benchmark's domains."),
        ("video_hard", "official", 1, "Shiftlab 0.1.0 scored it"),
    ],
)
def test_a_rows_data_decides_too(tmp_path, domain, data, protocol, reason):
    folder = Folder(tmp_path).add("a", {"train": [800], domain: [300]}, episodes=100)
    (trial,) = folder.sweep.trials()
    trial.save_scores(replace(trial.scores(8000, domain), data=data))
    row = Comparison([folder.sweep]).rows_of()[-1]
    row.group.protocol = protocol
    (found,) = benchmark.departures_of_test(row)
    assert found.startswith(reason)
