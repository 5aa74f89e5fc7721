import numpy as np
import pytest

from shiftlab.cli.planning import print_plan
from shiftlab.frequencies import bin_distances, ring_bins
from shiftlab.settings.departures import method_departures, scoring_departures
from shiftlab.sweep.grid import expand
from shiftlab.sweep.spec import spec_from
from support.training import settings_of

LEVELS = {"env": "procgen/ninja", "procgen.protocol": "levels"}


@pytest.mark.parametrize(
    "given, words",
    [
        ({"algorithm": "secant"}, ["own design"]),
        ({**LEVELS, "srm": True}, ["own design"]),
        ({"algorithm": "drq"}, ["tanh", "shadow map", "schedule"]),
        ({"algorithm": "svea", "sac.strong": "overlay", "data.overlay": "official"}, ["validation split"]),
        ({**LEVELS, "precision": "bf16"}, ["bf16"]),
        (LEVELS, ["No differences"]),
    ],
)
def test_plan_lists_what_no_setting_shows(given, words, tmp_path, capsys):
    print_plan(expand(spec_from({"preset": "paper", **given}, tmp_path / "spec", [])))
    printed = capsys.readouterr().out
    assert all(word in printed for word in words) and ("No differences" in printed) == (given == LEVELS)


def test_the_test_and_the_agent_depart_separately():
    assert not scoring_departures(settings_of(eval={"episodes": 100}))
    assert scoring_departures(settings_of()) == ["A seed plays 10 of the benchmark's 100 episodes."]
    assert not any("bf16" in sentence for sentence in method_departures(settings_of(preset="paper")))


def test_the_authors_square_mask_rounds_its_radii_and_leaves_out_the_outer_edge():
    srm = settings_of(srm={"shape": "square", "r1": 0.104, "r2": 0.246}, observation={"size": 100}).srm
    ring = ring_bins(100, 100, *srm.widest, srm.shape, srm.rounded)
    assert np.unique((100 * bin_distances(100, 100, "square")[ring]).round()).tolist() == list(range(10, 25))


def test_no_preset_gives_an_arm_an_invariance_that_its_method_lacks():
    assert settings_of().sac.pixels == "centered" and settings_of(preset="paper").sac.pixels == "raw"
