"""RLlib's and Tune's own features, as a user of theirs would try them."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining

import shiftlab
from shiftlab.agents.hardware import replay_room, uses_bf16
from shiftlab.cli.reports import results_folder
from shiftlab.errors import InputError
from shiftlab.report.comparison import Comparison
from shiftlab.rllib import DrQConfig, PixelConfig
from shiftlab.settings import presets
from shiftlab.store.records import Sweep
from support.training import TINY_SAC

RETURN = "env_runners/episode_return_mean"


@pytest.fixture(scope="module", autouse=True)
def running_ray():
    with shiftlab.local_ray(cpus=2):
        yield


def toy(algorithm="drq"):
    config = PixelConfig(algorithm).environment("visual-cartpole" if algorithm == "ppo" else "support.toys:lit")
    if algorithm == "ppo":
        return config.training(observation={"size": 16}, num_envs=8, ppo={"rollout_steps": 64, "epochs": 1})
    return config.training(observation={"size": 16}, sac=TINY_SAC | {"updates_per_step": 0.2}, warmup_steps=20)


class OnEpisodeEnd(RLlibCallback):
    def on_episode_end(self, **_):
        pass


@pytest.mark.parametrize(
    "change, name",
    [
        (lambda config: config.env_runners(env_to_module_connector=lambda *_: []), "env_to_module_connector"),
        (lambda config: config.callbacks(OnEpisodeEnd), "on_episode_end"),
        (lambda config: config.callbacks(on_episode_step=print), "on_episode_step"),
        (lambda config: config.rl_module(model_config={"fcnet_hiddens": [3]}), "model_config"),
        (lambda config: config.environment(env_config={"speed": 2}), "options.speed"),
        (lambda config: config.evaluation(evaluation_duration_unit="timesteps"), "evaluation_duration_unit"),
    ],
)
def test_what_would_be_ignored_is_refused_by_name(change, name):
    with pytest.raises(InputError, match=name):
        change(DrQConfig().environment("dmc/walker-walk")).validate()


def test_an_own_method_under_rllibs_usual_names():
    config = toy("own_method:ConsistentSVEA").environment(env_config={"reward": 0}).evaluation(evaluation_duration=3)
    config.training(options={"weight": 2}, frames=200).resources(num_cpus_for_main_process=2)
    algorithm = config.build_algo()
    result = algorithm.train()
    assert torch.get_num_threads() == 1 and algorithm.threads == 2
    assert (result["frames"], result["done"], algorithm.settings.eval.episodes) == (200, True, 3)
    episodes = result["env_runners"]
    assert (episodes["episode_len_mean"], episodes["num_episodes"], episodes["episode_return_max"]) == (5, 40, 0)
    assert result["learners"]["default_policy"]["consistency_loss"] > 0
    seen = torch.randint(256, (4, 9, 16, 16), dtype=torch.uint8)
    actions = algorithm.get_module().forward_inference({"obs": seen})["actions"].detach()
    np.testing.assert_array_equal(actions, algorithm.policy()(seen.numpy()))
    assert not torch.equal(actions, algorithm.agent.policy(seen)["actions"])  # the one that learns is not averaged
    algorithm.stop()


def fit(config, folder, iterations, **tuning):
    run = tune.RunConfig("experiment", str(folder), stop={"training_iteration": iterations}, verbose=0)
    tuning = tune.TuneConfig(metric=RETURN, mode="max", **tuning)
    return tune.Tuner(config.algo_class, param_space=config, run_config=run, tune_config=tuning).fit()


@pytest.mark.slow
def test_population_based_training_changes_the_rate_that_a_copied_trial_learns_at(tmp_path):
    scheduler = PopulationBasedTraining(
        "training_iteration",
        perturbation_interval=1,
        quantile_fraction=0.5,
        synch=True,
        custom_explore_fn=lambda config: config | {"lr": 0.0123},
    )
    results = fit(toy("ppo").training(lr=tune.grid_search([1e-4, 1e-3])), tmp_path, 2, scheduler=scheduler)
    assert not results.errors
    # Tune may save a copied trial into a folder that it has used before. The furthest state there is what loads.
    states = [max((tmp_path / each.checkpoint.path / "training").glob("state-*")) for each in results]
    rates = [torch.load(state)["agent"]["optimizers"]["policy"]["param_groups"][0]["lr"] for state in states]
    assert rates.count(0.0123) == 1 and [result.metrics["frames"] for result in results] == [4096, 4096]


@pytest.mark.slow
def test_asha_runs_a_wrong_cell_ends_alone_and_the_results_can_be_reported(tmp_path):
    config = toy("ppo").training(srm={"r1": tune.grid_search([0.1, 0.4, 0.2]), "r2": 0.3}, eval={"episodes": 3})
    results = fit(config, tmp_path, 2, scheduler=ASHAScheduler(max_t=2, reduction_factor=2))
    assert len(results.errors) == 1 and "srm.r1: 0.4" in str(results.errors[0])
    comparison = Comparison([Sweep.read(results_folder(str(tmp_path / "experiment")))])
    assert [(group.method, group.episodes) for group in comparison.groups] == [
        (f"ppo+srm r1={r}", 3) for r in (0.1, 0.2)
    ]
    finished = [result for result in results if not result.error]
    assert sorted(shiftlab.load_policy(each.checkpoint.path).settings.srm.r1 for each in finished) == [0.1, 0.2]
    assert len({each.metrics["diagnostics"]["value_loss"] for each in finished}) == 2
    assert all(row.test.mean > 0 for row in comparison.rows_of())


def test_a_checkpoint_keeps_the_defaults_that_it_was_trained_with(tmp_path, monkeypatch):
    original = toy().training(frames=40, srm=True).build_algo()
    original.train()
    saved = original.save_to_path(tmp_path)
    monkeypatch.setitem(presets._LAPTOP_SAC, "sac.pixels", "rows")
    restored = Algorithm.from_checkpoint(saved)
    assert restored.settings == original.settings and restored.policy().to_bytes() == original.policy().to_bytes()
    original.stop()
    restored.stop()


def test_a_share_of_a_gpu_limits_the_replay_to_half_of_that_share(monkeypatch):
    settings = DrQConfig().environment("dmc/walker-walk").learners(num_gpus_per_learner=0.25).settings()
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=80))
    assert replay_room(torch.device("cuda"), settings.resources.gpus) == 10


def test_a_remote_runner_uses_bf16_only_where_its_own_processor_has_it():
    algorithm = toy().training(precision="bf16", frames=4).env_runners(num_env_runners=1).build_algo()
    algorithm.train()
    has_it = uses_bf16("auto", torch.device("cpu"))
    assert algorithm.agent.bf16 and algorithm._on_runners(lambda runner: runner.module.policy.encoder.bf16) == [has_it]
    algorithm.stop()
