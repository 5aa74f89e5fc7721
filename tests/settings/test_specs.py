import json
from pathlib import Path

import pytest

from shiftlab.cli.planning import plan_as_json
from shiftlab.errors import InputError
from shiftlab.settings.departures import departures
from shiftlab.sweep.grid import expand
from shiftlab.sweep.spec import read_spec, shipped_specs

CLEAN = "env: dmc/walker-walk\nframes: 100000\nseeds: [3]\neval: {domains: [color_hard]}\nsrm: {strategy: [erase]}\n"
GRID = """
frames: 10k
seeds: [0, 1]
arms:
  drq: {algorithm: drq, frames: 20k}
  drq+srm:
    srm: {probability: 0.3, r1: 0.01}
    grid: {srm.r1: [0.05, 0.1, 0.2], srm.r2: [0.1, 0.3]}
"""


@pytest.fixture
def plan(tmp_path):
    def read(content, *overrides):
        (file := tmp_path / "spec.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return expand(read_spec(str(file), list(overrides)))

    return read


@pytest.mark.parametrize("spec", [*shipped_specs(), *map(str, Path(__file__).parents[2].glob("examples/*.yaml"))])
def test_every_shipped_spec_plans(spec):
    trials = json.loads(json.dumps(plan_as_json(expand(read_spec(spec, [])))))["trials"]
    assert trials and all({"arm", "seed", "env", "algorithm"} <= trial.keys() for trial in trials)


def test_the_papers_comparison_departs_in_nothing():
    assert not any(departures(trial.settings) for trial in expand(read_spec("srm-paper", [])).trials)


def test_arms_grids_and_seeds_multiply_and_the_later_place_wins(plan):
    planned = plan(GRID)
    assert len(planned.trials) == 2 * (1 + 4) and planned.dropped == {"drq+srm": 2}
    assert {(t.arm, t.settings.frames) for t in planned.trials} == {("drq", 20_000), ("drq+srm", 10_000)}
    assert {t.settings.srm and t.settings.srm.r1 for t in planned.trials} == {None, 0.05, 0.1, 0.2}
    short = plan(GRID, "frames=1k", "seeds=5", "arms=drq+srm", "srm.r2=0.5").trials
    assert [(t.settings.frames, t.settings.seed, t.settings.srm.r2) for t in short] == [(1000, 5, 0.5)] * 3


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace("[", "").replace("]", ""),
        *(CLEAN.replace("100000", number) for number in ("100k", "1e5", "100_000", "100,000", "0.1M", "'100000'")),
    ],
)
def test_a_spec_as_people_type_it(plan, typed):
    assert plan(typed).trials == plan(CLEAN).trials


@pytest.mark.parametrize(
    "content, words",
    [
        ("algoritm: drq", ["algoritm", "'drq'", "'algorithm'"]),
        ("algorithm: drqq", ["algorithm", "'drqq'", "'drq'"]),
        ("env: dmc/walker-wlak", ["env", "wlak", "'dmc/walker-walk'"]),
        ("eval: {domains: [colour_hard]}", ["eval.domains", "colour_hard", "'color_hard'"]),
        ("srm: {r1: 0.3, r2: 0.2}", ["srm.r1", "0.3"]),
        ("srm: {r1: 0.001, r2: 0.002}", ["holds no frequency"]),
        ("srm: {probability: 2}", ["srm.probability", "2"]),
        ("{env: procgen/coinrun, algorithm: svea}", ["svea", "procgen/coinrun", "discrete"]),
        ("{algorithm: wappo}", ["target.domain"]),
        ("{algorithm: drq, ppo.clip: 0.1}", ["ppo.clip", "no effect"]),
        ("{train_domain: color_hard, eval.domains: color_hard}", ["color_hard", "trained in"]),
        ("frames: 1\nframes: 2", ["line 2", "duplicate"]),
        ("frames: 1.5", ["frames", "whole"]),
        ("seeds: [1, 1]", ["seeds", "twice"]),
        ("arms:\n  a:\n\xa0\xa0\xa0\xa0algorithm: svea", ["line 3", "no-break space"]),
        ("", ["empty"]),
        ("- a", ["key: value"]),
        ("a: !!python/object/apply:os.getcwd []", ["not valid YAML"]),
    ],
)
def test_a_wrong_spec_is_refused_by_name(plan, content, words):
    with pytest.raises(InputError) as refusal:
        plan(content)
    assert all(word in str(refusal.value) for word in words)


@pytest.mark.parametrize(
    "content, limit",
    [
        ("#" * 300_000, "256 KiB"),
        ("a: " + "[" * 5000 + "]" * 5000, "12 levels"),
        ("a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)), "50,000 values"),
        (f"seeds: {list(range(200))}\ngrid: {{frames: {list(range(1, 200))}}}", "20,000"),
    ],
    ids=["size", "depth", "aliases", "trials"],
)
def test_limits(plan, content, limit):
    with pytest.raises(InputError, match=limit):
        plan(content)


def test_identity_leaves_out_what_decides_nothing(plan):
    def identity(*overrides):
        return plan(CLEAN, *overrides).trials[0].settings.identity()

    aside = ("frames=1M", "resources.cpus=4", "eval.episodes=3", "checkpoint.every_seconds=1", "wandb.project=a")
    assert identity() == identity(*aside) != identity("srm.r2=0.4")


def test_the_laptop_ring_yields_whole_to_any_given_radius(plan):
    def radii(*overrides):
        srm = plan("srm: true", *overrides).trials[0].settings.srm
        return srm.r1, srm.r2

    assert radii() == (0, 0.07) and radii("preset=paper") == ((0, 0.5), (0, 0.5))
    assert radii("srm.r1=0.2") == (0.2, (0, 0.5))


@pytest.mark.parametrize(
    "content",
    [
        "{env: visual-cartpole, algorithm: wappo, grid: {alignment.critic_layers: [1, 2]}}",
        "{env: visual-cartpole, grid: {ppo.stages: [[8], [16]]}}",
        "{algorithm: sac, grid: {sac.padding: [1, 2]}}",
        "{srm: {strategy: erase}, grid: {srm.swap_measure: [radii, bins]}}",
        "{algorithm: svea, grid: {data.overlay: [procedural, official]}}",
    ],
)
def test_a_grid_over_a_setting_with_no_effect_is_refused(plan, content):
    with pytest.raises(InputError, match="cells would all be the same"):
        plan(content)


def test_options_and_schedules_are_gridded_like_any_setting(plan):
    spec = "{algorithm: 'own_method:ConsistentSVEA', grid: {options.weight: [1e-1, {0: 1, 10k: 0}]}}"
    assert [trial.cell for trial in plan(spec).trials] == [{"options.weight": 0.1}, {"options.weight": "0:1,10000:0"}]
    with pytest.raises(InputError, match=r"Did you mean 'options\.weight'"):
        plan(spec, "options.wieght=1")
