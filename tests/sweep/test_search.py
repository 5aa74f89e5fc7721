"""A search's choices, against returns that a known function gives. One test also trains, through the command."""

import json
import math
import re
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from shiftlab.cli.planning import print_plan
from shiftlab.errors import InputError
from shiftlab.evaluation.policy import load_policy
from shiftlab.report.comparison import Comparison
from shiftlab.report.heatmaps import search_figure
from shiftlab.store.location import Location
from shiftlab.store.records import Scores, Sweep, Trial, file_name
from shiftlab.store.searches import read_search
from shiftlab.sweep.grid import expand
from shiftlab.sweep.search import contests_in, run_search
from shiftlab.sweep.spec import spec_from
from support.command import in_process
from support.records import Folder
from support.training import TINY_SAC, settings_of, train

RINGS = {"srm.r1": [0, 0.05, 0.1], "srm.r2": [0.2, 0.3, 0.4], "srm.probability": [0.25, 0.5, 0.75]}


def plan_of(tmp_path, search, grid, **top):
    arms = {"drq": {}, "drq+srm": {"srm": True, "grid": grid}}
    evaluation = {"validation": "color_easy", "domains": "color_hard"}
    spec = {"frames": 9000, "seeds": [0, 1], "eval": evaluation, "arms": arms, "search": search, **top}
    return expand(spec_from(spec, tmp_path / "spec", []))


def quality(srm):
    return -abs(srm.r1 - 0.05) - abs(srm.r2 - 0.3) - abs(math.log(srm.probability / 0.5))


class Scripted:
    """In place of training. `fails` picks the trials that leave no score."""

    def __init__(self, fails=lambda settings: False, growth=0):
        self.asked, self.fails, self.growth = [], fails, growth

    def __call__(self, plan, place):
        self.asked.append(plan.trials)
        Sweep(place, "id", "name", plan.arms, plan.arms[0], "").save()
        for planned in plan.trials:
            settings, name = planned.settings, f"{planned.arm} {planned.cell} {planned.settings.seed}"
            trial = Trial(place / "trials" / file_name(name, name), planned.arm, planned.cell, asdict(settings), 0, {})
            trial.save()
            if not self.fails(settings):
                trial.save_scores(
                    Scores(
                        "color_easy",
                        "",
                        settings.final_frames,
                        0,
                        [quality(settings.srm) + self.growth * settings.frames],
                    )
                )
        return {"done"}


def test_halving_extends_the_best_third_and_confirms_the_winner_on_fresh_seeds(tmp_path):
    plan, run = plan_of(tmp_path, {"method": "halving"}, RINGS), Scripted()
    confirming = run_search(plan, Location.of(tmp_path), run)
    assert [(len(trials), trials[0].settings.frames) for trials in run.asked] == [(54, 1000), (18, 3000), (6, 9000)]
    searched = [trial.settings for trials in run.asked for trial in trials]
    assert {(each.seed, each.scored_domains) for each in searched} == {(s, ("train", "color_easy")) for s in (100, 101)}
    winner = {"srm.r1": 0.05, "srm.r2": 0.3, "srm.probability": 0.5}
    found = [(trial.cell, trial.settings.seed, trial.settings.frames) for trial in confirming.trials]
    assert found == [(cell, seed, 9000) for cell in ({}, winner) for seed in (0, 1)]
    assert all("color_hard" in trial.settings.scored_domains for trial in confirming.trials)
    assert sorted((cell.frames, cell.stopped) for cell in read_search(Location.of(tmp_path)))[17:25] == [
        (1000, True)
    ] + [(3000, True)] * 6 + [(9000, False)]
    assert contests_in(plan)[0][0].frames == 2 * (27 * 1000 + 9 * 2000 + 3 * 6000)


def test_the_heatmap_sets_cells_side_by_side_at_the_frames_that_all_of_them_had(tmp_path):
    plan = plan_of(tmp_path, "halving", {"srm.r1": [0, 0.05], "srm.r2": [0.2, 0.3, 0.45]})
    run_search(plan, Location.of(tmp_path), Scripted(growth=0.001))
    folder = Folder(tmp_path).add("drq", {"train": [800]})
    panel = search_figure(Comparison([folder.sweep]), "dmc/cartpole-swingup").axes[0]
    np.testing.assert_allclose(panel.collections[0].get_array(), [[2.85, 2.95, 2.8], [2.9, 3, 2.85]])
    assert [text.get_text() for text in panel.texts if "then" in text.get_text()] == [
        "2.95\nthen 8.95",
        "3\nthen 9\nwon",
    ]


def test_the_plan_shows_a_searched_cell_with_the_searchs_seeds(tmp_path, capsys):
    print_plan(plan_of(tmp_path, "halving", {"srm.r2": [0.2, 0.3]}))
    rows = re.findall(r"^(\S+) .*dmc\S+ +(\d+, \d+) +(.*9,024)", capsys.readouterr().out, re.MULTILINE)
    assert rows == [("drq", "0, 1", "9,024")] + 2 * [("drq+srm", "100, 101", "up to 9,024")]


def test_a_cell_with_a_failed_seed_does_not_win_on_the_other(tmp_path):
    run = Scripted(fails=lambda settings: settings.seed == 101 and quality(settings.srm) == 0)
    confirming = run_search(plan_of(tmp_path, "halving", RINGS), Location.of(tmp_path), run)
    assert quality(confirming.trials[-1].settings.srm) == pytest.approx(-0.05)


@pytest.mark.parametrize("method", ["random", "optuna+halving"])
def test_drawn_cells_lie_in_their_ranges_and_are_the_same_every_time(method, tmp_path):
    grid = {
        "srm.r1": {"low": 0, "high": 0.3},
        "srm.r2": [0.2, 0.3],
        "srm.probability": {"low": "1%", "high": 1, "log": True},
        "sac.hidden": {"low": 8, "high": 10},
    }
    runs = [Scripted(), Scripted()]
    for run in runs:
        run_search(plan_of(tmp_path, {"method": method, "cells": 24, "seeds": 7}, grid), Location.of(tmp_path), run)
    assert runs[0].asked == runs[1].asked
    drawn = list(dict.fromkeys(replace(trial.settings, frames=1) for trials in runs[0].asked for trial in trials))
    assert len(drawn) == 24 and {each.sac.hidden for each in drawn} == {8, 9, 10}
    assert all(0 <= each.srm.r1 < each.srm.r2 and 0.01 <= each.srm.probability <= 1 for each in drawn)
    # A log-uniform draw of the probability is off by 1.8 on average. Optuna must learn to do better.
    late = np.mean([abs(math.log(each.srm.probability / 0.5)) for each in drawn[-12:]])
    assert (late < 1.2) == ("optuna" in method)


def test_each_task_and_contender_has_its_own_winner(tmp_path):
    grid = {"srm.r1": [0.05], "srm.r2": [0.2, 0.3], "algorithm": ["drq", "svea"]}
    plan = plan_of(tmp_path, "halving", grid, **{"grid.env": ["dmc/walker-walk", "dmc/finger-spin"]})
    confirming = run_search(plan, Location.of(tmp_path), Scripted())
    assert [trial.cell["srm.r2"] for trial in confirming.trials if trial.settings.srm] == [0.3] * 8


@pytest.mark.parametrize(
    "search, grid, words",
    [
        ("halving", {"srm.r2": {"low": 0.1, "high": 0.3}}, "a range needs"),
        ("random", {"srm.r2": {"low": 0.3, "high": 0.1}}, "low must be below high"),
        ({"method": "halving", "seeds": 1}, RINGS, "fresh ones"),
        ({"method": "halfing"}, RINGS, "'halving'"),
        ("halving", {"algorithm": ["drq", "sac"]}, "nothing to choose"),
    ],
)
def test_a_wrong_search_is_refused_by_name(search, grid, words, tmp_path):
    with pytest.raises(InputError, match=words):
        contests_in(plan_of(tmp_path, search, grid))


def test_a_search_through_the_command_whose_students_share_one_teacher(tmp_path):
    given = {"env": "support.toys:sides", "frames": 60, "warmup_steps": 20, "observation.size": 16, "precision": "fp32"}
    given["sac"] = TINY_SAC | {"strong": "conv"}
    arms = {"drq": {}, "secant": {"algorithm": "secant", "grid": {"student.updates_per_step": [0.1, 0.2]}}}
    evaluation = {"episodes": 2, "validation": "look:1", "domains": "noise"}
    (spec := tmp_path / "spec.json").write_text(
        json.dumps(given | {"arms": arms, "eval": evaluation, "search": "halving"})
    )
    printed = in_process("run", spec, "--out", tmp_path / "out")
    assert " won" in printed and " lost" in printed
    teacher, student = Sweep.read(Location.of(tmp_path / "out")).trials()
    assert student.diagnostics()[:-1] == teacher.diagnostics()[:-1]  # with the same timings, so it trained only once
    alone, _ = train(settings_of(algorithm="secant", **given, **student.cell))
    shared = load_policy(student.folder.uri)
    torch.testing.assert_close(shared.pipeline.state_dict(), alone.pipeline.state_dict(), rtol=0, atol=0)
