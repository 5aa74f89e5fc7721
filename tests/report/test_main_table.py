import subprocess

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats

from shiftlab.cli import terminal
from shiftlab.cli.reports import compare
from shiftlab.errors import InputError
from shiftlab.report import curves, figures, tables
from shiftlab.report.main_table import main_tables
from shiftlab.report.outside import read_scores
from shiftlab.report.strength import strength_table
from shiftlab.sweep.spec import read_spec
from support.command import in_process
from support.manual import ROOT
from support.records import Folder

SWINGUP, WALK = "dmc/cartpole-swingup", "dmc/walker-walk"
RETURNS = {
    SWINGUP: {"base": [300, 330, 290], "close": [690, 560, 640], "best": [700, 650, 620]},
    WALK: {"base": [500, 520, 470], "close": [410, 430, 385], "best": [800, 830, 790]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("results"))
    for env, arms in RETURNS.items():
        for arm, returns in arms.items():
            folder.add(
                arm, {"train": [900, 880, 860], "color_hard": returns, "blur:0.5": [400, 410, 440]}, env=env, curve=2
            )
    return folder.sweep.folder


def test_tasks_go_down_and_methods_across_with_a_mean_and_the_leaders_in_bold(results):
    table = main_tables(compare([results]))["color_hard"]
    assert table.header == ["Task", "base", "close", "best"] and [row[0] for row in table.cells] == [
        SWINGUP,
        WALK,
        "Mean",
    ]
    means = np.mean([RETURNS[env]["close"] for env in RETURNS], axis=0)
    assert table.cells[2][2] == f"{means.mean():.0f} ± {stats.sem(means) * stats.t.ppf(0.975, 2):.0f}"
    assert table.bold == {(0, 2), (0, 3), (1, 3), (2, 3)}
    with_deviations = main_tables(compare([results], spread="sd"))["color_hard"]
    assert with_deviations.cells[2][2] == f"{means.mean():.0f} ± {means.std(ddof=1):.0f}"
    assert "standard deviation" in with_deviations.notes[0] and "95%" in table.notes[0]


def test_with_one_seed_nothing_is_bold(tmp_path):
    folder = Folder(tmp_path)
    for arm, returns in {"base": [30], "best": [400]}.items():
        folder.add(arm, {"train": [900], "color_hard": returns})
    assert not main_tables(compare([folder.sweep.folder]))["color_hard"].bold


def test_choosing_and_renaming_change_no_test_and_no_colour(results):
    whole = compare([results])
    part = compare([results], arms=("best", "base"), domains=("Color_Hard",), labels={"best": "Ours"})
    assert main_tables(part)["color_hard"].header == ["Task", "Ours", "base"] and "blur:0.5" not in main_tables(part)
    kept = [d for d in whole.differences if (d.row.group.arm, d.row.domain) == ("best", "color_hard")]
    assert [d.holm_p_value for d in part.differences] == [d.holm_p_value for d in kept] != [d.p_value for d in kept]
    assert "(8)" in tables.difference_table(part).notes[0]

    def colors(comparison):
        legend = curves.learning_figure(comparison).legends[0]
        return {
            text.get_text(): line.get_color() for text, line in zip(legend.texts, legend.legend_handles, strict=True)
        }

    assert colors(part) == {"Ours": colors(whole)["best"], "base": colors(whole)["base"]}
    for panel in figures.ranking_figure(whole, WALK).axes:
        assert [label.get_text() for label in panel.get_yticklabels()] == ["base", "close", "best"]
    with pytest.raises(InputError, match="Did you mean 'best'"):
        compare([results], arms=("bets",))


def test_a_spec_holds_the_same_choices(tmp_path):
    (spec := tmp_path / "s.yaml").write_text("arms: [a, b]\nreport: {labels: {a: Ours}, arms: b, Spread: SD}")
    assert read_spec(str(spec), ["report.published=yes"]).report == {
        "labels": {"a": "Ours"},
        "arms": ("b",),
        "spread": "sd",
        "published": True,
    }


def test_rows_from_elsewhere_are_marked_and_never_tested(results, tmp_path):
    (own := tmp_path / "own.csv").write_text(
        f"arm,env,domain,return_mean,return_std,n_seeds\nX,{WALK},color_hard,999,10,4\n"
    )
    plain, comparison = compare([results]), compare([results], others=[own], published=True)
    table = main_tables(comparison)["color_hard"]
    columns = dict(zip(table.header, zip(*table.cells, strict=True), strict=True))
    assert columns["X [1]"] == ("–", f"999 ± {5 * stats.t.ppf(0.975, 3):.0f}", "–")
    assert columns["SVEA conv [2]"] == ("837", "760", "798") and "[2] Hansen and Wang" in table.notes[-1]
    assert table.bold == main_tables(plain)["color_hard"].bold and len(comparison.differences) == len(plain.differences)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffArm,Env,Domain,Return mean,,\r\nÜ,e,d,812.5,,\r\n,,,,,\r\n".encode(),
        "sep=;\narm;env;domain;return_mean\nÜ;e;d;812,5\n".encode("cp1252"),
        "arm\tenv\tdomain\treturn_mean\nÜ\te\td\t812.5".encode("utf-16"),
        'arm, env, domain, return_mean\n "Ü" ,e,d,"812,5"'.encode(),
    ],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(content, tmp_path):
    (tmp_path / "rows.csv").write_bytes(content)
    assert [(each.arm, each.mean) for each in read_scores(tmp_path / "rows.csv")] == [("Ü", 812.5)]


@pytest.mark.parametrize(
    "row, words",
    [('a,e,d,"1,234"', "thousands or decimals"), ("a,e,d,812,5", "more cells"), ("a,e,d,8 ± 1", "one number")],
)
def test_an_ambiguous_row_is_refused(row, words, tmp_path):
    (tmp_path / "rows.csv").write_text(f"arm,env,domain,return_mean\n{row}")
    with pytest.raises(InputError, match=f"line 2.*{words}"):
        read_scores(tmp_path / "rows.csv")


def test_a_file_of_episodes_gives_the_same_report_again(results, tmp_path):
    in_process("report", results, "--out", tmp_path / "first")
    in_process("report", tmp_path / "first/episodes.csv", "--out", tmp_path / "again")
    for name in ("summary.csv", "differences.csv"):
        both = (pd.read_csv(tmp_path / each / name, index_col=["task", "arm", "domain"]) for each in ("first", "again"))
        pd.testing.assert_frame_equal(*(each.sort_index() for each in both))


@pytest.mark.parametrize("file", sorted((ROOT / "docs/records").glob("*.csv")), ids=lambda file: file.name)
def test_the_manuals_records_can_be_reported(file, tmp_path):
    in_process("report", file, "--out", tmp_path)
    episodes, summary = pd.read_csv(file), pd.read_csv(tmp_path / "summary.csv")
    keys = ["arm", "env", "domain", *(["frames", "srm.strategy", "srm.r1", "srm.r2"] if "srm.r1" in episodes else [])]
    final = episodes[episodes.stage == "final"] if "stage" in episodes else episodes
    assert set(summary.arm) == set(episodes.arm) and summary.return_mean.notna().all()
    assert set(summary.groupby(keys).groups) == set(final.groupby(keys).groups)
    if "looks" not in episodes and "adapted_to" not in episodes:  # there, these keys name several rows
        expected = final.groupby([*keys, "seed"])["return"].mean().groupby(keys).mean()
        assert summary.set_index(keys).return_mean.to_dict() == pytest.approx(expected.to_dict())


def test_the_table_and_the_figure_can_be_input(results, tmp_path):
    in_process("report", results, "--published", "--label", "best=50% & $more", "--out", tmp_path, whole_report=True)
    body = r"\input{main-tables/color_hard}\input{main-figure}"
    (tmp_path / "p.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "p.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    assert (tmp_path / "main-tables/color_hard.tex").read_text().count(r"\textbf") == 4


def test_a_narrow_terminal_breaks_no_word(results, monkeypatch):
    narrow = Console(width=80, record=True, force_terminal=True, markup=False)
    monkeypatch.setattr(terminal, "console", lambda: narrow)
    for table in tables.tables_to_print(compare([results], published=True)):
        terminal.print_table(table)
        text = narrow.export_text()
        assert max(map(len, text.splitlines())) <= 80
        assert set(" ".join(cell for row in (table.header, *table.cells) for cell in row).split()) <= set(text.split())


def test_strength_and_sensitivity(tmp_path):
    folder = Folder(tmp_path)
    for rate, middle in ((0.001, 700), (0.1, 300)):
        returns = {"train": [900, 900], "color:0.1": [middle] * 2, "color:0.3": [100, 500], "noise:0.5": [1, 2]}
        folder.add("a", returns, {"sac.learning_rate": rate})
    comparison = compare([folder.sweep.folder])
    # Half of the gain is lost at 500, which is halfway from 700 to 300.
    assert strength_table(comparison).cells == [
        [SWINGUP, "color:S", "a sac.learning_rate=0.001", "900 ± 0", "300 ± 2541", "0.2", "0.17 to 0.3"]
    ]
    assert curves.strength_figure(comparison, SWINGUP).axes[0].lines[0].get_xydata().tolist() == [
        [0, 900],
        [0.1, 700],
        [0.3, 300],
    ]
    panels = {panel.get_title(): panel for panel in curves.sensitivity_figure(comparison, SWINGUP).axes}
    assert panels["color:0.1"].lines[0].get_xydata().tolist() == [[0.001, 700], [0.1, 300]]
    assert curves.learning_figure(comparison) is None  # nothing was scored along the way


def test_a_cell_with_fewer_seeds_is_named_with_its_task(tmp_path):
    folder = Folder(tmp_path)
    for env, arm, seeds in [(SWINGUP, "base", 3), (SWINGUP, "new", 3), (WALK, "base", 3), (WALK, "new", 2)]:
        folder.add(arm, {"train": [900, 880, 860][:seeds], "color_hard": [300, 330, 290][:seeds]}, env=env)
    assert f"Seeds: 3, but 2 for new on {WALK}." in main_tables(compare([folder.sweep.folder]))["color_hard"].notes
