import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch

import shiftlab
from shiftlab.agents.actions import Actions
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import evaluation_envs, play
from shiftlab.evaluation.export import export_onnx
from shiftlab.evaluation.policy import Policy
from shiftlab.seeding import evaluation_episode_seeds
from support.training import settings_of

BOUNDS = Actions(low=(0.0, -3.0), high=(1.0, 3.0))


def test_a_saved_policy_acts_the_same_without_ray(tmp_path):
    policy = Policy(settings_of(algorithm="rad"), BOUNDS)
    (tmp_path / "p").write_bytes(policy.to_bytes())
    code = (
        "import sys, numpy, shiftlab; picture = numpy.arange(18000).reshape(60, 100, 3).astype('uint8');"
        "print(*shiftlab.load_policy(sys.argv[1])(picture)); assert 'ray' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "p"], text=True)
    expected = policy(np.arange(18000).reshape(60, 100, 3).astype(np.uint8))
    np.testing.assert_allclose(np.array(printed.split(), float), expected, atol=1e-5)


def test_raw_pictures_are_stacked_as_the_env_stacks_them():
    policy = Policy(settings_of(), Actions(low=(-1.0,), high=(1.0,)))
    with policy.make_env() as env:
        observation = env.reset()[0]
        for _ in range(4):
            np.testing.assert_array_equal(action := policy(env.render()), policy(observation))
            observation = env.step(action)[0]


def test_loading_never_runs_code_from_the_file(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "p").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a policy"):
        shiftlab.load_policy(tmp_path / "p")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "given, actions", [({"algorithm": "rad"}, BOUNDS), ({"env": "procgen/ninja", "preset": "paper"}, Actions(15))]
)
def test_onnx_actions_match(tmp_path, given, actions):
    policy = Policy(settings_of(**given), actions)
    export_onnx(policy, tmp_path / "p.onnx")
    observations = torch.randint(256, (7, *policy.settings.observation_shape), dtype=torch.uint8).numpy()
    (exported,) = onnxruntime.InferenceSession(tmp_path / "p.onnx").run(None, {"observations": observations})
    np.testing.assert_allclose(exported, policy(observations), atol=1e-4)


@pytest.mark.parametrize("env", ["visual-cartpole", "procgen/starpilot"])
def test_episode_k_is_the_same_in_every_domain(env):
    settings, returns = settings_of(env=env, observation={"size": 32}), []
    with evaluation_envs(settings, 70) as envs:
        for domain in ("train", "target"):
            envs.use(domain)
            rng = np.random.default_rng(0)
            blind = lambda seen, *_, rng=rng: rng.integers(envs.action_space.n, size=len(seen))  # noqa: E731
            returns.append(play(envs, blind, evaluation_episode_seeds(0, 70)).returns)
    assert returns[0] == returns[1] and len(returns[0]) == 70 and len(set(returns[0])) > 3
