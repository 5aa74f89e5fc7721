import json

import numpy as np
import pytest

from support.command import in_process, shiftlab
from support.faults import records, run_with_faults

ANY = {"eval": {"episodes": 1, "curve_episodes": 1}, "checkpoint.every_seconds": 0.3, "observation.size": 16}
DRQ = {
    "env": "dmc/cartpole-swingup",
    "frames": "20k",
    "num_envs": 2,
    "observation.action_repeat": 40,
    "warmup_steps": 50,
    "srm": True,
    "sac.batch_size": 16,
}
WAPPO = {
    "env": "visual-cartpole",
    "algorithm": "wappo",
    "frames": "30k",
    "num_envs": 8,
    "ppo.convolutions": [[8, 4, 4]],
    "alignment.estimator": "critic",
    "target.size": 200,
}


@pytest.mark.parametrize(
    "settings, faults, finish, scores",
    [
        pytest.param(DRQ, ["SIGTERM"], in_process, 4, id="drq+srm"),
        pytest.param(DRQ, ["kill a trial", "Ctrl-C"], shiftlab, 4, id="drq+srm under Ray", marks=pytest.mark.slow),
        pytest.param(WAPPO, ["kill a trial", "kill the driver"], shiftlab, 8, id="wappo", marks=pytest.mark.slow),
    ],
)
def test_a_run_that_was_killed_and_resumed_gives_exactly_the_same_episodes(settings, faults, finish, scores, tmp_path):
    (spec := tmp_path / "spec.json").write_text(json.dumps(ANY | settings))
    calm, stormy = tmp_path / "calm", tmp_path / "stormy"
    assert list(run_with_faults(spec, stormy, faults, np.random.default_rng(0), latest=0.4)) == faults
    assert "done" not in in_process("status", stormy)
    finish("run", spec, "--out", stormy)
    in_process("run", spec, "--out", calm)
    assert records(stormy) == records(calm)
    assert [len(each) for each in records(calm).values()] == [scores]
