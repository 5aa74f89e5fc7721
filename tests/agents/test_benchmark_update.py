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


def weights_of_the_method(agent):
    """As `weights_by_their_names`, for the networks that CURL, PAD and SODA add."""
    policy, networks, layers = agent.policy, agent.method.networks, {}
    if agent.settings.algorithm == "curl":
        return {"curl.bilinear": networks["bilinear"].detach()}
    if agent.settings.algorithm == "pad":
        layers = {
            "pad.conv3": policy.branch[1],
            "pad.proj": policy.projection.linear,
            "pad.norm": policy.projection.norm,
        }
        layers |= {f"pad.fc{n}": policy.inverse[2 * n - 2] for n in (1, 2, 3)}
    else:
        blocks = {"soda.projector": networks["projector"], "soda.predictor": networks["predictor"]}
        for name, block in (blocks | {"soda_target.projector": networks["slow"][1]}).items():
            layers |= {f"{name}.fc1": block[0], f"{name}.bn": block[1], f"{name}.fc2": block[3]}
        convolutions = [layer for layer in networks["slow"][0].modules() if isinstance(layer, torch.nn.Conv2d)]
        layers |= {f"soda_target.encoder.conv{n}": layer for n, layer in enumerate(convolutions, 1)}
    found = {
        f"{name}.{part}": getattr(layer, part).detach() for name, layer in layers.items() for part in ("weight", "bias")
    }
    return {name: w.view(8, 37, 37, 4).movedim(3, 1) if w.shape == (8, 5476) else w for name, w in found.items()}


@pytest.mark.parametrize("algorithm", ["curl", "pad", "soda"])
def test_an_update_with_an_auxiliary_step_is_the_benchmarks(algorithm, reference, monkeypatch):
    given = {name.removeprefix("input/"): array for name, array in reference.items()}
    options = {"shared_layers": 2} if algorithm == "pad" else {}
    settings = settings_of(
        algorithm=algorithm, preset="paper", frames=100, sac=SMALL | {"overlay_crop": False}, options=options
    )
    agent = agent_of(settings, overlay=given["soda_pictures"])
    weights = weights_by_their_names(agent) | weights_of_the_method(agent)
    for name, weight in weights.items():
        weight.copy_(reference[f"weight/{name}"].view(weight.shape))
    batch = Batch(given["obs"], given["action"], given["reward"], 0.99 * given["not_done"], given["next_obs"])
    crops = ["obs", "next_obs", *(["curl_positive"] if algorithm == "curl" else ["soda_clean", "soda_to_overlay"])]
    draws = [given["noise_next"], given["noise_actor"]]
    monkeypatch.setattr(agent.method, "weak_view", lambda *_: given[crops.pop(0)])
    monkeypatch.setattr(agent.replay, "sample", lambda *_: batch)
    monkeypatch.setattr(torch, "randn", lambda *_, **__: draws.pop(0))
    monkeypatch.setattr(torch, "randint", lambda *_, **__: torch.arange(4))

    agent.update(batch)

    loss = {"curl": "contrastive_loss", "pad": "inverse_loss", "soda": "prediction_loss"}[algorithm]
    assert agent.diagnostics()[loss] == pytest.approx(reference[f"{algorithm}/aux_loss"].item(), rel=1e-4)
    after = {name.split("/")[2]: array for name, array in reference.items() if name.startswith(f"{algorithm}/after/")}
    assert any(name.startswith(algorithm) for name in after)
    for name, expected in after.items():
        ours = weights[name].flatten(1)[:, :16] if weights[name].numel() == 8 * 5476 else weights[name]
        torch.testing.assert_close(ours, expected, atol=1e-5, rtol=0, msg=name)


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
