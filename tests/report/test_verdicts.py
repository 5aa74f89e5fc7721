"""Who is compared with whom, and what a verdict or a headline may claim."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from shiftlab.report import curves, page, spreadsheets, tables
from shiftlab.report.comparison import Comparison
from support.records import Folder

BASE = {"train": [800, 700, 900], "color_hard": [300, 250, 410]}
BETTER = {"train": [690, 620, 780], "color_hard": [600, 560, 700]}
TASKS = ("dmc/cartpole-swingup", "dmc/walker-walk")


def compared(*folders):
    return Comparison([folder.sweep for folder in folders])


def rows(table):
    return [dict(zip(table.header, cells, strict=True)) for cells in table.cells]


def verdicts(comparison):
    return [(row["Method"], row["Baseline"], row["Verdict"]) for row in rows(tables.difference_table(comparison))]


def amend(folder, changes):
    """`changes` gives, from a trial, the fields to replace in its test scores."""
    for trial in folder.sweep.trials():
        for scores in trial.all_scores():
            if scores.domain != "train":
                trial.save_scores(replace(scores, **changes(trial)))


@pytest.mark.parametrize("first_seed", [0, 10], ids=["paired", "welch"])
def test_seeds_with_no_spread_support_a_difference_but_not_a_tie(tmp_path, first_seed):
    folder = Folder(tmp_path)
    for arm, test, seed in (("a", 28, 0), ("b", 500, first_seed), ("c", 28, first_seed)):
        folder.add(arm, {"train": [500] * 10, "color_hard": [test] * 10}, first_seed=seed)
    assert verdicts(compared(folder)) == [("b", "a", "supported: better"), ("c", "a", "not supported")]


@pytest.mark.parametrize("first_seed", [2, 3], ids=["one shared", "none shared"])
def test_arms_with_too_few_shared_seeds_are_compared_by_welchs_test(tmp_path, first_seed):
    returns = {"train": [800] * 4, "color_hard": [600, 560, 700, 650]}
    comparison = compared(Folder(tmp_path).add("a", BASE).add("b", returns, first_seed=first_seed))
    expected = stats.ttest_ind(returns["color_hard"], BASE["color_hard"], equal_var=False)
    (found,) = spreadsheets.differences(comparison).itertuples()
    assert (found.p, found.difference_low, found.difference_high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert tables.difference_table(comparison).cells[0][-2:] == ["4 and 3", "supported: better"]


@pytest.mark.parametrize(
    "given, in_verdict, in_headline",
    [
        ({"preset": "paper"}, "preset paper against laptop", "preset: paper (b) against laptop (a)"),
        ({"frames": 16_000}, "frames 16,000 against 8,000", "frames: 16,000 (b) against 8,000 (a)"),
        ({"episodes": 30}, "episodes 30 against 4", "episodes: 30 (b) against 4 (a)"),
    ],
)
def test_verdicts_and_headlines_name_unlike_conditions(tmp_path, given, in_verdict, in_headline):
    folder = Folder(tmp_path)
    for env in TASKS:
        folder.add("a", BASE, env=env).add("b", BETTER, env=env, **given)
    comparison = compared(folder)
    assert {verdict for *_, verdict in verdicts(comparison)} == {f"supported: better ({in_verdict})"}
    assert tables.findings(comparison)[0].endswith(f"The methods differ in {in_headline}.")
    assert f"The methods differ in {in_headline}." in tables.aggregate_table(comparison).notes


def test_budgets_are_matched_where_they_can_be(tmp_path):
    short = Folder(tmp_path / "1").add("a", BASE).add("b", BETTER)
    longer = Folder(tmp_path / "2").add("b", BETTER, frames=16_000)
    assert verdicts(compared(short, longer)) == [("b at 8,000", "a at 8,000", "supported: better")]


@pytest.mark.parametrize(
    "key, loser, winner",
    [
        ("algorithm", "drq", "svea"),
        ("train_domain", "look:1", "look:1-9"),
        ("srm", False, True),
        ("preset", "laptop", "paper"),
        ("sac.pixels", "centered", "rows"),
    ],
)
def test_cells_that_choose_a_method_are_contenders(tmp_path, key, loser, winner):
    comparison = compared(Folder(tmp_path).add("x", BASE, {key: loser}).add("x", BETTER, {key: winner}))
    ((method, baseline, verdict),) = verdicts(comparison)
    assert (method, baseline) == (f"x {key}={winner}", f"x {key}={loser}") and verdict.startswith("supported: better")
    (finding,) = tables.findings(comparison)
    assert f"{method} has the highest test return, 620" in finding and f"better than {baseline}: {method}." in finding


def test_each_contender_is_tuned_alone_and_compared_cell_by_cell(tmp_path):
    folder = Folder(tmp_path)
    for algorithm, returns in (("drq", BASE), ("svea", BETTER)):
        for discount, extra in ((0.9, 0), (0.99, 50)):
            cell = {"algorithm": algorithm, "sac.discount": discount}
            folder.add("x", returns | {"train": np.add(returns["train"], extra)}, cell)
    comparison = compared(folder)
    assert [list(group.cell.values()) for group in comparison.featured] == [["drq", 0.99], ["svea", 0.99]]
    assert [(method, baseline) for method, baseline, _ in verdicts(comparison)] == [
        (f"x algorithm=svea sac.discount={value}", f"x algorithm=drq sac.discount={value}") for value in (0.9, 0.99)
    ]


def test_no_cell_wins_on_its_survivor(tmp_path):
    lucky, risky = {"train": [990], "color_hard": [990]}, {"sac.learning_rate": 0.1}
    folder = Folder(tmp_path).add("a", BASE, {"sac.learning_rate": 0.001}).add("a", lucky, risky)
    folder.add("a", {"train": [0, 0], "color_hard": [0, 0]}, risky, state="failed", first_seed=1)
    assert [group.cell for group in compared(folder).featured] == [{"sac.learning_rate": 0.001}]


def test_no_arm_wins_on_its_survivors(tmp_path):
    folder = Folder(tmp_path).add("a", BASE).add("b", BETTER).add("b", BASE, state="failed", first_seed=3)
    assert verdicts(compared(folder)) == [("b", "a", "not supported: 3 of the leader's 6 seeds failed")]
    (finding,) = tables.findings(compared(folder))
    assert ": a has the highest" in finding and "b scores 620, but its seeds are 3 of 6 (3 failed)." in finding


def test_the_table_across_tasks_pools_only_the_same_data(tmp_path):
    folder = Folder(tmp_path)
    for env in TASKS:
        folder.add("mixed", BASE, env=env).add("fitted", BASE, env=env).add("official", BETTER, env=env)
    official = {("mixed", TASKS[0]), *(("official", env) for env in TASKS)}
    amend(folder, lambda trial: {"data": "official" if (trial.arm, trial.settings.env) in official else "fitted"})
    comparison = compared(folder)
    assert [row[:2] for row in tables.aggregate_table(comparison).cells] == [
        ["color_hard [fitted]", "fitted"],
        ["color_hard [official]", "official"],
    ]
    assert tables.findings(comparison)[-1].startswith("color_hard stands for different data in different tasks")


def test_tasks_with_different_target_looks_are_pooled(tmp_path):
    folder = Folder(tmp_path / "1"), Folder(tmp_path / "2")
    for look, each in enumerate(folder):
        each.add("a", {"train": [400], "target": [200]}, env="visual-cartpole", looks={"target": look})
        amend(each, lambda trial: {"data": trial.settings.target.domain})
    assert tables.aggregate_table(compared(*folder)).cells == [["target", "a", "0.80", "0.40", "–", "1"]]


def test_each_row_shows_its_episodes_clips_and_random_floor(tmp_path):
    folder = Folder(tmp_path).add("a", BASE)
    assert "A random policy scores 100." in tables.gap_table(compared(folder), TASKS[0]).notes
    folder.add("b", BETTER, episodes=6)
    for trial in folder.sweep.trials()[3:]:
        trial.save_random_returns([19, 21])
    amend(
        folder, lambda trial: {"clips": [0, 1, 2, 3] if trial.arm == "a" else list(range(trial.seed, trial.seed + 6))}
    )
    table = tables.gap_table(compared(folder), TASKS[0])
    assert [(row["Random"], row["Episodes"]) for row in rows(table)] == [("100", "4"), ("20", "6")]
    assert "A random policy scores 100." not in table.notes
    assert [note for note in table.notes if "clips" in note] == [
        "color_hard: a row's seeds saw 4 different clips (a).",
        "color_hard: a row's seeds saw 8 different clips (b).",
    ]


def test_an_extended_trials_curves_start_at_the_beginning(tmp_path):
    folder = Folder(tmp_path).add("a", {"train": [800]}, frames=16_000, curve=4)
    (trial,) = folder.sweep.trials()
    trial.save_diagnostics([{"frames": frames, "updates": 0, "q": 1.0} for frames in (4000, 12_000)])
    replace(trial, finished_budgets={8000: 8000}).save()
    comparison = compared(folder)
    for figure, expected in (
        (curves.learning_figure(comparison), [[4000, 8000], [4000, 8000, 12_000, 16_000]]),
        (curves.diagnostics_figure(comparison, TASKS[0]), [[4000], [4000, 12_000]]),
    ):
        assert [list(line.get_xdata()) for line in figure.axes[0].lines] == expected


def test_a_damaged_clip_or_feature_sample_costs_only_itself(tmp_path):
    folder = Folder(tmp_path).add("a", {"train": [800], "color_hard": [300]})
    (trial,) = folder.sweep.trials()
    trial.media("train", ".webp").write(folder.clip[:40])
    for domain in ("train", "color_hard"):
        trial.media(domain, ".npy").write(b"cut")
    page.write_report(compared(folder), folder.sweep.folder / "report")
    text = (tmp_path / "report/index.html").read_text()
    assert 'alt="a in color_hard"' in text and 'alt="a in train"' not in text


def test_the_note_counts_only_the_comparisons_that_holm_corrected_for(tmp_path):
    folder = Folder(tmp_path)
    folder.add("base", BASE)
    folder.add("better", BETTER)
    folder.add("one seed", {"train": [700], "color_hard": [500]})
    comparison = compared(folder)
    tested, untested = comparison.differences
    assert tested.holm_p_value == tested.p_value and np.isnan(untested.p_value)
    assert "could be tested (1)" in tables.difference_table(comparison).notes[0]
