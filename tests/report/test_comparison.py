import pytest
from scipy import stats

from shiftlab.errors import InputError
from shiftlab.report import spreadsheets, tables
from shiftlab.report.comparison import Comparison
from support.records import Folder

BASE = {"train": [800, 700, 900], "color_hard": [300, 250, 410]}
BETTER = {"train": [790, 720, 880], "color_hard": [600, 560, 700]}


def cells(*folders):
    comparison = Comparison([folder.sweep for folder in folders])
    return [table.cells for table in tables.all_tables(comparison)]


def test_the_seed_is_the_unit(tmp_path):
    gaps, differences = cells(Folder(tmp_path).add("a", BASE, episodes=50).add("b", BETTER, episodes=50))
    assert gaps[0][:5] == ["a", "color_hard", "800 ± 248", "320 ± 203", "480 ± 66"]  # 4.303 · sd / √3
    assert gaps[0][5].startswith("31% [")  # (320 − 100) / (800 − 100)
    p_value = stats.ttest_rel(BETTER["color_hard"], BASE["color_hard"]).pvalue
    assert differences[0][4:] == ["+300 ± 25", f"{p_value:.2g}", "3", "supported: better"]


def test_a_difference_that_holms_correction_removes_is_not_supported(tmp_path):
    folder = Folder(tmp_path).add("a", BASE).add("b", BASE | {"color_hard": [330, 295, 465]})
    assert cells(folder)[1][0][-1] == "supported: better"
    folder.add("c", BASE | {"color_hard": [310, 240, 415]})
    assert [row[-1] for row in cells(folder)[1]] == ["not supported"] * 2


def test_an_addition_is_also_compared_with_the_arm_that_it_adds_to(tmp_path):
    folder = Folder(tmp_path).add("a", BASE).add("b", BETTER).add("b+c", BASE | {"color_hard": [501, 460, 599]})
    differences = [(row[2], row[3], row[4].split()[0]) for row in cells(folder)[1]]
    assert differences == [("b", "a", "+300"), ("b+c", "a", "+200"), ("b+c", "b", "-100")]
    (finding,) = tables.findings(Comparison([folder.sweep]))
    assert finding.endswith("Supported as better than a: b; b+c. Supported as worse than b: b+c.")


def test_an_agent_that_fails_everywhere_has_no_gap(tmp_path):
    folder = Folder(tmp_path).add("a", {"train": [100, 101], "color_hard": [100, 99]})
    assert cells(folder)[0][0][4:6] == ["no gap", "–"]
    summary = spreadsheets.summary(Comparison([folder.sweep]))
    assert not summary.learned.any() and summary.kept_mean.isna().all()


def test_failed_unfinished_and_collapsed_seeds_are_shown(tmp_path):
    one = {"train": [500], "color_hard": [500]}
    folder = Folder(tmp_path).add("a", {"train": [800, 104], "color_hard": [400, 100]})
    gaps, troubles = cells(
        folder.add("a", one, state="failed", first_seed=2).add("a", one, state="running", first_seed=3)
    )
    assert gaps[0][2].startswith("452 ±") and gaps[0][-1] == "2 of 4 (1 failed, 1 unfinished, 1 collapsed)"
    assert [row[-1].split()[0] for row in troubles] == ["collapsed:", "failed:", "unfinished"]


def test_folders_merge_only_where_trials_differ_in_nothing_but_the_seed(tmp_path):
    first = Folder(tmp_path / "1").add("a", BASE)
    assert cells(first, Folder(tmp_path / "2").add("a", BETTER, first_seed=2))[0][0][-1] == "5"
    longer = cells(first, Folder(tmp_path / "3").add("a", BETTER, first_seed=3, frames=16_000))[0]
    assert [(row[0], row[-1]) for row in longer] == [("a at 8,000", "3"), ("a at 16,000", "3")]
    with pytest.raises(InputError, match=r"sac\.discount"):
        cells(first, Folder(tmp_path / "4").add("a", BASE, first_seed=3, sac={"discount": 0.5}))


@pytest.mark.parametrize(
    "validation, chosen, basis", [("color_easy", 0.1, "validation domain"), (None, 0.3, "training return")]
)
def test_the_best_cell_is_chosen_on_validation_or_training_but_never_on_test(tmp_path, validation, chosen, basis):
    folder = Folder(tmp_path)
    for r1, train, easy, hard in ((0.1, 800, 700, 200), (0.2, 800, 600, 600), (0.3, 850, 500, 300)):
        returns = {"train": [train], "color_easy": [easy], "color_hard": [hard]}
        folder.add("a", returns, {"srm.r1": r1}, **{"eval.validation": validation})
    ((group, how),) = Comparison([folder.sweep]).featured.items()
    assert group.cell == {"srm.r1": chosen} and basis in how


def test_procgen_has_normalised_returns_and_target_arms_are_marked(tmp_path):
    folder = Folder(tmp_path).add("w", {"train": [10], "target": [7.5]}, env="procgen/coinrun", algorithm="wappo")
    row = cells(folder)[0][0]
    assert (row[0], row[6]) == ("w †", "1.00 / 0.50")
