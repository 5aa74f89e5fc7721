"""A vector beside the picture, and numbers about each episode."""

import numpy as np
import onnxruntime
import pytest

import shiftlab
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import evaluation_envs, play, play_domains
from shiftlab.evaluation.export import export_onnx
from shiftlab.evaluation.policy import Policy
from support.training import TINY_SAC, settings_of, train

OBSERVATION = {"size": 16, "frame_stack": 1, "vector": "side"}
SAC = {"frames": 300, "warmup_steps": 100, "sac": TINY_SAC | {"discount": 0.3, "temperature": 0.05, "strong": "conv"}}
PPO = {"frames": 2500, "num_envs": 8, "ppo": {"convolutions": [[2, 4, 4]], "rollout_steps": 16, "discount": 0.3}}


@pytest.mark.slow
@pytest.mark.parametrize("algorithm, given", [("sada", SAC), ("secant", SAC), ("ppo", PPO)])
def test_an_agent_learns_what_only_the_vector_tells(algorithm, given, tmp_path):
    options = {"discrete": algorithm == "ppo"}
    settings = settings_of(
        env="support.toys:told", algorithm=algorithm, observation=OBSERVATION, options=options, srm=True, **given
    )
    policy = Policy.from_bytes(train(settings)[0].to_bytes())
    assert np.mean(dict(play_domains(policy, ["train"], 10))["train"].returns) > 3.5
    assert settings.privileges == ("the env's side",)
    if algorithm == "sada":
        export_onnx(policy, tmp_path / "p.onnx")
        with policy.make_env() as env:
            seen = env.reset()[0]
        inputs = {"observations": seen["picture"][None], "vectors": seen["vector"][None]}
        (actions,) = onnxruntime.InferenceSession(tmp_path / "p.onnx").run(None, inputs)
        np.testing.assert_allclose(actions[0], policy(seen), atol=1e-4)


def test_dm_control_gives_its_own_readings():
    with shiftlab.make_env("dmc/cartpole-balance", observation={"vector": ["position"]}) as env:
        seen = env.reset(seed=0)[0]
        assert seen in env.observation_space
    np.testing.assert_allclose(seen["vector"], [0, 1, 0], atol=0.11)  # the cart, and an upright pole's cosine and sine
    with pytest.raises(InputError, match="Did you mean 'position'"):
        settings_of(observation={"vector": "positions"})


def test_success_and_named_numbers_are_recorded_per_episode():
    def recorded(names):
        settings = settings_of(env="support.toys:told", observation=OBSERVATION, eval={"info": names})
        with evaluation_envs(settings, 4) as envs:
            right_in_the_first_lane_only = lambda _, vectors, seeds: vectors[:, :1] * [[1], [-1], [-1], [-1]]  # noqa: E731
            return play(envs, right_in_the_first_lane_only, np.arange(8)).info

    assert recorded("steps") == {"steps": [5] * 8, "success": [1, 0, 0, 0] * 2}
    with pytest.raises(InputError, match="no 'speed'"):
        recorded("speed")
