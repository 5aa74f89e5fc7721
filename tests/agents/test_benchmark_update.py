"""The `paper` update against values that the DMControl Generalization Benchmark's own code computed."""

import numpy as np
import pytest
import torch

from shiftlab.agents.replay import Batch
from support.training import agent_of, random_batch, settings_of

SMALL = {
    "convolutions": [[4, 3, 2], [4, 3, 1], [4, 3, 1]],
    "projection": 8,
    "hidden": 16,
    "batch_size": 4,
    "padding": 0,
}


@pytest.fixture
def reference(official_subset):
    if not (file := official_subset / "gb-updates/gb-updates.npz").exists():
        pytest.skip("SHIFTLAB_TEST_DATA holds no gb-updates")
    return {name: torch.from_numpy(array) for name, array in np.load(file).items()}


def weights_by_their_names(agent):
    """Views of the agent's weights, laid out as the benchmark's."""
    found = {"log_temperature": agent.critics.log_temperature}

    def layers(names, modules):
        for name, module in zip(names, modules, strict=True):
            found.update({f"{name}.weight": module.weight, f"{name}.bias": module.bias})

    def projection(name, ours):
        layers([f"{name}.proj", f"{name}.norm"], [ours.linear, ours.norm])
        found[f"{name}.proj.weight"] = ours.linear.weight.view(8, 37, 37, 4).movedim(3, 1)

    critics = agent.critics
    for prefix, encoder, critic in (
        ("", agent.policy.encoder, critics.critic),
        ("target.", critics.target_encoder, critics.target_critic),
    ):
        convolutions = [layer for layer in encoder.modules() if isinstance(layer, torch.nn.Conv2d)]
        layers([f"{prefix}encoder.conv{n}" for n in (1, 2, 3)], convolutions)
        projection(f"{prefix}critic", critic.projection)
        for head, layer in np.ndindex(2, 3):
            found[f"{prefix}q{head + 1}.fc{layer + 1}.weight"] = critic.heads.weights[layer][head].T
            found[f"{prefix}q{head + 1}.fc{layer + 1}.bias"] = critic.heads.biases[layer][head, 0]
    projection("actor", agent.policy.actor.projection)
    layers([f"actor.fc{n}" for n in (1, 2, 3)], agent.policy.actor.head[::2])
    return {name: weight.detach() for name, weight in found.items()}


@pytest.mark.parametrize("algorithm", ["sac", "svea"])
def test_one_update_is_the_benchmarks(algorithm, reference, monkeypatch):
    agent = agent_of(settings_of(algorithm=algorithm, preset="paper", frames=100, sac=SMALL))
    weights = weights_by_their_names(agent)
    for name, weight in weights.items():
        weight.copy_(reference[f"weight/{name}"].view(weight.shape))
    given = {name.removeprefix("input/"): array for name, array in reference.items()}
    draws = [given["noise_next"], given["noise_actor"]]
    if algorithm == "svea":
        draws.insert(0, given["svea_kernels"][:, None])
    monkeypatch.setattr(torch, "randn", lambda *_, **__: draws.pop(0))

    agent.update(Batch(given["obs"], given["action"], given["reward"], 0.99 * given["not_done"], given["next_obs"]))

    noted = agent.diagnostics()
    assert noted["critic_loss"] == pytest.approx(reference[f"{algorithm}/critic_loss"].item(), rel=1e-4)
    assert noted["actor_loss"] == pytest.approx(reference[f"{algorithm}/reused_features/actor_loss"].item(), rel=1e-4)
    actor = agent.optimizers["actor"]
    for parameter, mean in zip(actor.parameters, actor.means, strict=True):
        (name,) = (name for name, weight in weights.items() if weight.data_ptr() == parameter.data_ptr())
        expected = reference[f"{algorithm}/reused_features/actor_grad/{name}"]
        torch.testing.assert_close(mean.norm() / 0.1, expected, rtol=1e-3, atol=1e-5)  # a tenth enters Adam's mean
    for name, weight in weights.items():
        if not name.startswith("actor."):  # the benchmark's actor encodes again, so its step differs
            ours = weight.flatten(1)[:, :16] if name.endswith("proj.weight") else weight
            torch.testing.assert_close(ours, reference[f"{algorithm}/after/{name}"], atol=1e-5, rtol=0, msg=name)


def test_the_actor_steps_at_every_update_of_the_burst_and_then_at_every_second():
    settings = settings_of(preset="paper", warmup_steps=10, frames=400, sac=SMALL, observation={"size": 16})
    agent, stepped = agent_of(settings), []
    for _ in range(16):
        agent.update(random_batch(settings))
        stepped.append("actor_loss" in agent.diagnostics())
    assert stepped == [True] * 10 + [True, False] * 3


def test_the_paper_preset_has_the_benchmarks_precision_and_episodes():
    settings = settings_of(preset="paper")
    assert (settings.precision, settings.eval.episodes, settings.warmup_steps) == ("fp32", 100, 1000)
