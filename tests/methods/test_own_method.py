"""A user's method, through the public interface alone."""

import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

import shiftlab
from shiftlab.agents.terms import add_terms
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.export import export_onnx
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.methods import Follower, Loss, Optimizer
from shiftlab.settings.departures import departures
from shiftlab.settings.resolve import resolve, validated
from shiftlab.settings.typed_input import read_settings
from shiftlab.sweep.preflight import check_trials
from shiftlab.training import Trainer
from support.manual import ROOT
from support.training import TINY_SAC, agent_of, random_batch, settings_of, train

EXAMPLE = "own_method:ConsistentSVEA"
LEARNING = TINY_SAC | {"discount": 0.3, "temperature": 0.05, "learning_rate": 3e-3, "updates_per_step": 1}


def toy(algorithm=EXAMPLE, **given):
    base = {"env": "support.toys:sides", "frames": 40, "warmup_steps": 20, "sac": LEARNING, "precision": "fp32"}
    return settings_of(**base | {"algorithm": algorithm, "observation": {"size": 16, "frame_stack": 1}} | given)


def test_the_example_is_short_learns_and_exports(tmp_path):
    assert len((ROOT / "examples/own_method.py").read_text().splitlines()) <= 70
    policy, agent = train(toy(frames=250, warmup_steps=100, srm=True))
    assert np.mean(dict(play_domains(policy, ["train"], 10))["train"].returns) > 4
    assert agent.diagnostics()["consistency_loss"] > 0
    export_onnx(policy, tmp_path / "p.onnx")
    seen = np.random.default_rng(0).integers(256, size=(3, 3, 16, 16), dtype=np.uint8)
    (actions,) = onnxruntime.InferenceSession(tmp_path / "p.onnx").run(None, {"observations": seen})
    np.testing.assert_allclose(actions, policy(seen), atol=1e-4)


def test_an_extra_loss_enters_the_gradient_by_its_weight():
    def gradient(weight):
        agent = agent_of(toy(options={"weight": weight}))
        agent.update(random_batch(agent.settings))
        return agent.optimizers["critic"].means[0]

    without, once, thrice = map(gradient, (0, "1", "3e0"))
    assert (once - without).norm() > 1e-3 * without.norm()
    torch.testing.assert_close(thrice - without, 3 * (once - without), rtol=1e-2, atol=1e-6)


@pytest.mark.parametrize(
    "given, words",
    [
        ({"options.weight": -1}, "options.weight: -1"),
        ({"options.weight": "heavy"}, "should be a number"),
        ({"options.weight": {0: 1, 100: -1}}, "options.weight: -1"),
        ({"sac.muon_rate": {0: 0.1, 100: 2}}, "sac.muon_rate: 2"),
        ({"sac.muon_rate": {100: 0.1, 0: 0.2}}, "should rise"),
        ({"sac.action_gain": {0: 1, 100: 2}}, "cannot follow a schedule"),
        ({"algorithm": "support.toys:sides"}, "must be a subclass"),
    ],
)
def test_wrong_options_and_schedules_are_refused_by_name(given, words):
    with pytest.raises(InputError, match=words):
        toy(**given)


def test_options_and_code_are_part_of_a_trials_identity():
    assert toy().identity() == toy(options={"weight": 0.1}).identity() != toy(options={"weight": 1}).identity()
    assert "sha256" in describe_training_data(toy())["algorithm"]
    assert departures(toy(options={"weight": 1}))["options.weight"] == (1, 0.1)


def test_scheduled_values_are_linear_in_frames():
    rates = {"sac.muon_rate": [[20, 0.01], [60, 0.03]], "sac.temperature_rate": {0: 0.1, "0.08k": 0}}
    settings = toy(options={"weight": {0: 1, 100: 0}}, srm={"probability": {0: 0, 40: 1}}, frames=200, **rates)
    assert validated(asdict(settings)) == settings
    with Trainer(settings) as trainer:
        trainer.train(40)
    agent = trainer.agent
    found = (agent.method.options.weight, agent.optimizers["actor"].muon_rate, agent.method.settings.srm.probability)
    assert found == pytest.approx((0.6, 0.02, 1))
    assert agent.torch_optimizers["temperature"].param_groups[0]["lr"] == pytest.approx(0.05)


@pytest.mark.parametrize("key, first, last", [("discount", 0.3, 0.9), ("target_entropy", -1, -3)])
def test_updates_take_the_scheduled_value_and_not_the_first(key, first, last):
    def learnt(value):
        with Trainer(toy(sac=LEARNING | {key: value})) as trainer:
            trainer.train()
        return trainer.agent.diagnostics()

    assert learnt({0: first, 1: last}) == learnt(last) != learnt(first)


@pytest.mark.parametrize("algorithm, key", [("drq", "sac"), ("ppo", "ppo")])
def test_restoring_keeps_a_changed_learning_rate_and_the_step_uses_it(algorithm, key):
    before, after = (agent_of(settings_of(algorithm=algorithm, **{key: {"learning_rate": r}})) for r in (1e-3, 0.1))
    after.restore(before.state())
    assert next(iter(after.torch_optimizers.values())).param_groups[0]["lr"] == 0.1
    weight = torch.zeros(1, requires_grad=True)
    optimizer = Optimizer([weight], 1e-3)
    optimizer.adam.param_groups[0]["lr"] = 0.5
    optimizer.minimize(weight.sum())
    assert weight.item() == pytest.approx(-0.5)


@pytest.mark.parametrize("stop", [20, 32])
def test_a_method_that_uses_every_hook_resumes_exactly(stop):
    settings = toy("support.methods:Everything", srm=True, options={"rate": {0: 0.01, 40: 0.001}})
    with Trainer(settings) as straight, Trainer(settings) as stopped, Trainer(settings) as resumed:
        straight.train()
        next(None for _ in stopped.steps() if stopped.agent.agent_steps >= stop)
        resumed.agent.replay = stopped.agent.replay
        resumed.agent.restore(stopped.agent.state())
        resumed.collector.restore(stopped.collector.state())
        resumed.train()
    assert resumed.agent.stages["before"].updates == 12
    assert {"inverse_loss", "reward_loss", "warm_loss"} <= straight.agent.diagnostics().keys()
    torch.testing.assert_close(*(each.agent.networks.state_dict() for each in (resumed, straight)), rtol=0, atol=0)


def test_frozen_and_unused_parameters_are_left_alone_and_running_statistics_follow():
    used, unused, frozen = nn.Parameter(torch.ones(1)), nn.Parameter(torch.ones(1)), torch.ones(1)
    Optimizer([used, unused, frozen], 0.5).minimize((used * frozen).sum())
    assert (used.item(), unused.item(), frozen.item()) == pytest.approx((0.5, 1, 1))
    slow, fast = nn.BatchNorm1d(1), nn.BatchNorm1d(1)
    fast.running_mean += 8
    Follower(slow, fast).step(0.25)
    assert slow.running_mean.item() == 2


def test_loading_imports_a_method_only_where_the_caller_allows_it(tmp_path):
    (tmp_path / "p").write_bytes(train(toy())[0].to_bytes())
    code = f"""
import sys, shiftlab
try:
    shiftlab.load_policy(sys.argv[1])
except ValueError as error:
    print("plugins=" in str(error), "own_method" in sys.modules)
print(shiftlab.load_policy(sys.argv[1], plugins=[{EXAMPLE!r}]).settings.options)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "p"], text=True)
    assert printed.splitlines() == ["True False", "{'weight': 0.1}"]


def test_a_mistake_in_a_method_is_named_before_training():
    with pytest.raises(InputError, match=r"Mistaken.*AttributeError.*methods.py, line"):
        check_trials([(toy("support.methods:Mistaken"), ["train"])])


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"algorithm": "support.methods:Misspelt"}, "Did you mean 'after_update'"),
        ({"algorithm": "support.methods:Undecorated"}, "must be a dataclass"),
        ({"algorithm": "support.methods:TwoRates", "options": {"rat": 1}}, "options.rate"),
        ({"algorithm": "ppo", "sac": {"batch_size": 8}}, "sac.batch_size: ppo"),
    ],
)
def test_what_would_have_no_effect_is_refused_without_a_sweep_too(given, words):
    with pytest.raises(InputError, match=words):
        shiftlab.train("visual-cartpole", frames=64, **given)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"mine": torch.ones(())}, "must return Loss terms"),
        (None, "must return Loss terms"),
        ({"mine": Loss(0.5)}, "no gradient"),
        ({"mine": Loss(torch.ones(16))}, r"shape \(16,\)"),
        ({"q": Loss(torch.ones(()))}, "is taken"),
    ],
)
def test_a_wrong_loss_term_is_named(terms, words):
    with pytest.raises(InputError, match=words):
        add_terms(torch.zeros(()), terms, "sac")


def test_a_methods_own_optimiser_follows_a_schedule_and_keeps_each_groups_rate_when_restored():
    given = {"env": "visual-cartpole", "algorithm": "support.methods:TwoRates", "frames": 64, "num_envs": 2}
    given |= {"ppo.rollout_steps": 16, "ppo.minibatches": 1}
    for rate, expected in (({0: 0.0, 256: 0.4}, 0.1), (0.4, 0.2)):
        with Trainer(resolve(read_settings(given | {"options.rate": rate}))) as trainer:
            trainer.train()
            agent = trainer.agent
            assert (agent.frames, agent.diagnostics()["plain_number"]) == (128, 2)
            agent.restore(agent.state())
            assert [group["lr"] for group in agent.optimizers["head"].param_groups] == pytest.approx([expected, 0.5])


def test_the_examples_of_the_interface_page_train_with_a_vector(tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/methods/interface.md").read_text(), re.DOTALL)
    (tmp_path / "from_the_page.py").write_text("\n".join(blocks))
    monkeypatch.syspath_prepend(tmp_path)
    given = {"env": "dmc/cartpole-swingup", "observation.vector": ["velocity"], "frames": 512, "num_envs": 2}
    for name, own, metric in (
        ("SteadyValues", {"ppo.rollout_steps": 16}, "value_change"),
        ("RewardModel", {"warmup_steps": 32}, "reward_loss"),
    ):
        with Trainer(resolve(read_settings(given | own | {"algorithm": f"from_the_page:{name}"}))) as trainer:
            trainer.train()
            assert trainer.agent.diagnostics()[metric] > 0


def test_a_trial_starts_from_a_saved_policy_and_is_marked(tmp_path):
    saved = train(toy("drq"))[0]
    (tmp_path / "p").write_bytes(saved.to_bytes())
    settings = toy("svea", init_from=str(tmp_path / "p"), seed=5, train_domain="look:1")
    with Trainer(settings) as trainer:
        torch.testing.assert_close(trainer.train(4).pipeline.state_dict(), saved.pipeline.state_dict(), rtol=0, atol=0)
    assert settings.privileges == ("a saved policy to start from",) and "init_from" in describe_training_data(settings)
    with pytest.raises(InputError, match=r"sac\.pixels: centered, but this trial has rows"):
        Trainer(toy("drq", init_from=str(tmp_path / "p"), **{"sac.pixels": "rows"}))


def test_an_env_an_augmentation_and_a_domain_take_options_and_a_look_can_have_a_name():
    given = {"env": "support.toys:lit", "eval.domains": "support.toys:dimmed", "sac.strong": "support.toys:scaled"}
    plain = toy("svea", **given)
    settings = toy("svea", options={"reward": "3", "gain": 0.5, "share": "25%"}, **given)
    assert settings.identity().keys() - plain.identity().keys() == {"options.reward", "options.gain"}
    assert agent_of(settings).method.strong_view(torch.ones(1), None, None).item() == 0.5
    with shiftlab.make_env(
        "support.toys:lit",
        "look:night+support.toys:dimmed",
        **{"options": settings.options, "eval.domains": "support.toys:dimmed"},
    ) as env:
        assert env.reset(seed=0)[0].max() == 50 and abs(env.step([1.0])[1]) == 3
