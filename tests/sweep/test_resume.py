import numpy as np

from support.command import shiftlab
from support.faults import records, run_with_faults

SPEC = """
eval: {episodes: 1, curve_episodes: 1}
checkpoint: {every_seconds: 0.3}
observation: {size: 16}
arms:
  drq+srm:
    env: dmc/cartpole-swingup
    frames: 20k
    num_envs: 2
    observation: {action_repeat: 40}
    warmup_steps: 50
    srm: true
    sac: {batch_size: 16}
  wappo:
    env: visual-cartpole
    algorithm: wappo
    frames: 30k
    num_envs: 8
    ppo: {convolutions: [[8, 4, 4]]}
    alignment: {estimator: critic}
    target: {size: 200}
"""


def test_a_run_that_was_killed_and_resumed_gives_exactly_the_same_episodes(tmp_path):
    (spec := tmp_path / "spec.yaml").write_text(SPEC)
    shiftlab("run", spec, "--out", tmp_path / "calm")
    faults = ["kill a trial", "kill the driver", "SIGTERM"]
    assert list(run_with_faults(spec, tmp_path / "stormy", faults, np.random.default_rng(0), latest=0.4)) == faults
    assert records(tmp_path / "stormy") == records(tmp_path / "calm")
    assert [len(scores) for scores in records(tmp_path / "calm").values()] == [4, 8]
