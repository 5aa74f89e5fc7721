import numpy as np
import pytest
import ray
import torch
from PIL import Image
from ray.rllib.algorithms.algorithm import Algorithm

import shiftlab
from shiftlab.errors import InputError
from shiftlab.rllib import DrQConfig, SECANTConfig, TargetBuffer, WAPPOConfig
from shiftlab.rllib.checkpoint import Checkpoints
from shiftlab.rllib.target_buffer import BufferPool
from shiftlab.store.location import Location
from shiftlab.store.lock import sole_driver
from shiftlab.sweep.cluster import refuse_unshared
from shiftlab.sweep.ray_session import local_ray
from support.training import TINY_SAC

TOY = {"observation": {"size": 16}, "sac": TINY_SAC | {"updates_per_step": 0.2}, "warmup_steps": 20}


@pytest.fixture(scope="module", autouse=True)
def running_ray():
    with local_ray(cpus=3):
        yield


def train_to(algorithm, frames):
    algorithm.pause_at_frames = frames
    return algorithm.train()


def weights(algorithm):
    return torch.nn.utils.parameters_to_vector(p.contiguous() for p in algorithm.agent.networks.parameters())


def test_a_cluster_run_accepts_a_folder_only_where_its_nodes_see_the_drivers_lease(tmp_path):
    with sole_driver(place := Location.of(tmp_path / "shared")):
        refuse_unshared(place)
    with pytest.raises(InputError, match="cannot see"):
        refuse_unshared(Location.of(tmp_path / "elsewhere"))


def test_a_checkpoint_goes_on_exactly(tmp_path):
    original = DrQConfig().environment("dmc/cartpole-swingup").training(srm=True, **TOY).build_algo()
    train_to(original, 400)
    restored = Algorithm.from_checkpoint(original.save_to_path(tmp_path))
    for algorithm in (original, restored):
        assert train_to(algorithm, 1200)["updates"] == 30
    assert torch.equal(weights(original), weights(restored))
    original.stop()
    restored.stop()


@pytest.mark.slow
def test_a_student_resumes_exactly_and_a_larger_budget_gets_a_new_one(tmp_path):
    def build(frames):
        return SECANTConfig().environment("support.toys:sides").training(frames=frames, **TOY).build_algo()

    straight, short, extended = build(80), build(40), build(80)
    train_to(straight, 80)
    short.pause_after_seconds = 1e-4
    while not short.agent.final_policy:
        train_to(short, 40)
    restored = Algorithm.from_checkpoint(short.save_to_path(tmp_path))
    assert 0 < restored.agent.stages["after"].updates < 12
    short.pause_after_seconds = float("inf")
    assert train_to(short, 40)["done"] and train_to(restored, 40)["done"]
    assert short.policy().to_bytes() == restored.policy().to_bytes()
    Checkpoints(Location.of(tmp_path / "last"), short.agent.replay).save(short.training_state())
    extended.restore_training_state(Checkpoints(Location.of(tmp_path / "last"), extended.agent.replay).load())
    train_to(extended, 80)
    torch.testing.assert_close(*(each.policy().pipeline.state_dict() for each in (straight, extended)), rtol=0, atol=0)
    for algorithm in (straight, short, restored, extended):
        algorithm.stop()


@pytest.mark.slow
def test_remote_runners_play_a_users_env_and_a_killed_one_comes_back():
    config = DrQConfig().environment("support.toys:sides").env_runners(num_env_runners=2).training(**TOY)
    algorithm = config.training(gamma=0.3, sac={"updates_per_step": 1}).build_algo()
    train_to(algorithm, 100)
    ray.kill(algorithm.env_runner_group._worker_manager.actors()[1], no_restart=False)
    assert train_to(algorithm, 400)["agent_steps"] == 400
    assert algorithm.evaluate()["return"]["train"] > 3
    algorithm.stop()


@pytest.mark.parametrize(
    "build, words",
    [
        (lambda: DrQConfig().training(smr=True), "'srm'"),
        (lambda: DrQConfig().environment("dmc/walker-walk").training(srm={"r3": 1}).validate(), "srm.r3"),
        (lambda: DrQConfig().environment("support.toys:discrete_sides").build_algo(), "discrete"),
    ],
)
def test_a_wrong_config_is_refused_by_name(build, words):
    with pytest.raises(InputError, match=words):
        build()


def test_a_buffer_gives_pictures_of_its_target_and_nothing_else(tmp_path):
    Image.new("L", (50, 30), 77).save(tmp_path / "grey.png")
    photos = TargetBuffer.remote(env="visual-cartpole", target={"pictures": str(tmp_path)})
    simulated = TargetBuffer.remote(env="visual-cartpole", target={"domain": "look:3", "size": 200})
    with shiftlab.make_env("visual-cartpole", "look:3") as env:
        first = env.reset()[0]
    batch = ray.get(simulated.sample.remote(20))
    assert (batch.dtype, batch.shape) == (np.uint8, (20, *first.shape))
    assert (batch[:, :, -1, 0] == first[:, -1, 0]).all() and len(np.unique(batch, axis=0)) > 10
    assert (ray.get(photos.sample.remote(3)) == 77).all()


def test_trials_share_a_buffer_which_ends_with_the_last():
    pool, arguments = BufferPool.remote(), {"env": "visual-cartpole", "target": {"size": 10}}
    first, second = ray.get([pool.acquire.remote(user, arguments) for user in "ab"])
    assert first == second
    ray.get(pool.release.remote("a"))
    assert len(ray.get(second.sample.remote(2))) == 2
    ray.get(pool.release.remote("b"))
    with pytest.raises(ray.exceptions.RayActorError):
        for _ in range(1000):  # the kill is not instant
            ray.get(second.sample.remote(2))


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["random", "current"])
def test_a_killed_buffer_comes_back_and_training_is_unchanged(policy):
    def trained(kill):
        config = WAPPOConfig().environment("support.toys:discrete_sides")
        config.training(looks={"source": 0, "target": 1}, target={"size": 100, "policy": policy}, num_envs=4)
        algorithm = config.training(ppo={"rollout_steps": 16}, alignment={"source_batch": "rollout"}).build_algo()
        train_to(algorithm, 256)
        if kill:
            ray.kill(algorithm.learner.feeds["target"].actor, no_restart=False)
        assert "wasserstein" in train_to(algorithm, 640)["diagnostics"]
        algorithm.stop()
        return weights(algorithm)

    assert torch.equal(trained(kill=True), trained(kill=False))
