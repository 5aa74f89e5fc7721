"""What each baseline adds, against a calculation of its own. agents/test_benchmark_update.py has CURL, PAD and SODA."""

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F
from scipy import special, stats

import shiftlab.rllib
from shiftlab.agents.actions import Actions
from shiftlab.agents.loop import exploring
from shiftlab.agents.ppo_method import PolicyStep
from shiftlab.agents.rollouts import Collector
from shiftlab.augment import random_rotation, sliding_overlay
from shiftlab.augment.drac import AUGMENTATIONS
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.errors import InputError
from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.export import export_onnx
from shiftlab.evaluation.policy import Policy
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.methods.pieg import Standardised
from shiftlab.methods.sgqn import salient_pixels
from shiftlab.settings.declaration import METHODS, find_method
from shiftlab.settings.departures import departures
from shiftlab.sweep.sharing import main_training_key
from support.training import agent_of, random_batch, settings_of, train_and_resume

SAC = {"projection": 16, "hidden": 32, "batch_size": 16, "discount": 0.3, "padding": 1, "learning_rate": 3e-3}
PPO = {"convolutions": [[8, 4, 4]], "embedding": 32, "rollout_steps": 16, "minibatches": 2, "discount": 0.3}
PICTURES = torch.randint(256, (8, 3, 16, 16), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


def toy(algorithm, **given):
    base = {"algorithm": algorithm, "precision": "fp32", "observation.size": 16}
    if find_method(algorithm).family == "ppo":
        looks = {"train_domain": ["look:0", "look:2"], "target.domain": "look:1", "ppo.learning_rate": 5e-3}
        return settings_of(env="support.toys:discrete_sides", ppo=PPO, num_envs=8, **base | looks | given)
    sac = SAC | ({} if algorithm in ("drqv2", "pieg") else {"temperature": 0.05})
    base |= {"frames": 160, "warmup_steps": 80, "observation.frame_stack": 1}
    return settings_of(env="support.toys:sides", sac=sac, **base | given)


def returns(policy, domain="train"):
    return np.mean(dict(play_domains(policy, [domain], 8))[domain].returns)


@pytest.mark.parametrize("name", ["curl", "pad", "soda", "drqv2", "sgqn", "madi", "simgrl", "pieg"])
def test_it_learns_with_srm_and_resumes_exactly(name, weights):
    options = {"weights": str(weights), "blocks": 0} if name == "pieg" else {}
    settings = toy(name, srm={"r1": 0.3}, options=options)
    whole, resumed = train_and_resume(settings, lambda agent: agent.agent_steps >= 149)
    torch.testing.assert_close(whole.pipeline.state_dict(), resumed.pipeline.state_dict(), rtol=0, atol=0)
    assert returns(Policy.from_bytes(whole.to_bytes())) > 3.5


@pytest.mark.parametrize("name", ["drac", "misa", "reptile"])
def test_in_the_ppo_family_too(name):
    options = {"drac": {"augmentation": "color_jitter"}, "misa": {}, "reptile": {"episodes": 3}}[name]
    settings = toy(name, frames=1800, srm=True, options=options)
    whole, resumed = train_and_resume(settings, lambda agent: agent.agent_steps >= 1100)
    torch.testing.assert_close(whole.pipeline.state_dict(), resumed.pipeline.state_dict(), rtol=0, atol=0)
    assert returns(whole) > 3.5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["madi", "simgrl", "pieg"])
def test_an_encoder_of_its_own_exports(name, tmp_path):
    settings = toy(name, **{"observation.frame_stack": 2})
    assert export_onnx(Policy(settings, Actions(low=(-1.0,), high=(1.0,))), tmp_path / "p.onnx") < 1e-3


@pytest.mark.parametrize("name", METHODS)
def test_it_has_a_config_and_its_paper_preset_departs_in_no_setting(name):
    assert getattr(shiftlab.rllib, f"{find_method(name).__name__}Config")().algorithm == name
    of_ppo = {"env": "visual-cartpole", "train_domain": "look:1-2"} if find_method(name).family == "ppo" else {}
    assert not departures(settings_of(algorithm=name, preset="paper", **of_ppo))


def test_pad_adapts_afresh_in_each_episode_and_shares_its_training_with_the_frozen_arm():
    adapting, frozen = (toy("pad", options={"adapt": adapt, "test_rate": 0.03}) for adapt in (True, False))
    assert main_training_key(adapting) == main_training_key(frozen) and adapting.identity() != frozen.identity()
    policy = Policy(adapting, Actions(low=(-1.0,), high=(1.0,)))
    before = policy.to_bytes()
    first, again = (played.returns for _, played in play_domains(policy, ["train", "train"], 10))
    alone, plain = (next(play_domains(policy, ["train"], 1, adapts))[1].returns for adapts in (True, False))
    assert first == again and alone == first[:1] and alone != plain and policy.to_bytes() == before


def test_drqv2_clips_its_noise_in_updates_only_and_has_no_entropy_term():
    agent = agent_of(toy("drqv2", options={"noise": 1.0}))
    actor, batch = agent.policy.actor, random_batch(agent.settings)
    features = torch.randn(16, agent.policy.encoder.width, requires_grad=True)
    mean = actor.mean_action(actor.projection(features))
    noise = torch.randn(16, 2, generator=torch.Generator().manual_seed(1)).numpy()
    actions, _ = actor.sample(features, torch.Generator().manual_seed(1))
    np.testing.assert_allclose(actions.detach(), (mean.detach().numpy() + noise.clip(-0.3, 0.3)).clip(-1, 1), atol=1e-6)
    explored = actor.explore(features, torch.Generator().manual_seed(1))
    np.testing.assert_allclose(explored.detach(), (mean.detach().numpy() + noise).clip(-1, 1), atol=1e-6)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), features) for each in (explored, mean)))

    batch = batch._replace(next_observations=batch.next_observations / 255)
    later = agent.policy.encoder(batch.next_observations)
    q = agent.critics.target_critic(later, actor.sample(later, torch.Generator().manual_seed(2))[0])
    expected = batch.rewards + batch.discounts * torch.minimum(*q)
    torch.testing.assert_close(agent._targets(batch, torch.Generator().manual_seed(2)), expected.detach())


def test_drqv2s_published_noise_and_exceptions_follow_the_task():
    walk, run = (
        settings_of(algorithm="drqv2", preset="paper", env=f"dmc/{task}") for task in ("walker-walk", "cheetah-run")
    )
    assert (walk.sac.n_step, walk.sac.batch_size, run.sac.n_step, run.sac.batch_size) == (1, 512, 3, 256)
    assert [each.at(100_000).options["noise"] for each in (walk, run)] == pytest.approx([0.55, 0.91])


def test_saliency_is_guided_backpropagation():
    first, second, third = (np.random.default_rng(0).normal(size=shape) for shape in ((96, 20), (20, 10), (10,)))
    pixels = np.random.default_rng(1).random((1, 6, 4, 4))
    hidden = pixels.reshape(1, -1) @ first
    inner = hidden.clip(0) @ second
    gradient = ((((inner > 0) * third.clip(0)) @ second.T).clip(0) * (hidden > 0)) @ first.T
    strength = np.abs(gradient).reshape(2, 3, 16).max(1)
    expected = strength >= np.quantile(strength, 0.75, axis=1, keepdims=True)

    def value(images):
        return (F.relu(images.flatten(1) @ torch.tensor(first)) @ torch.tensor(second)).relu() @ torch.tensor(third)

    found = salient_pixels(value, torch.tensor(pixels), 0.75).numpy()
    np.testing.assert_array_equal(found.reshape(2, 3, 16), expected[:, None].repeat(3, 1))


def test_madi_multiplies_each_frame_by_its_own_mask_and_only_the_critic_teaches_it():
    agent = agent_of(toy("madi", **{"observation.frame_stack": 2, "sac.target_encoder": True}), overlay=PICTURES)
    masker, images = agent.policy.encoder.front, torch.rand(2, 6, 16, 16)
    expected = torch.cat([frame * masker.logits(frame).sigmoid() for frame in images.split(3, dim=1)], dim=1)
    torch.testing.assert_close(masker(images), expected)
    trained_by = {name for name, each in agent.optimizers.items() if set(masker.parameters()) & set(each.parameters)}
    assert agent.critics.target_encoder.front is masker and trained_by == {"critic"}


def test_simgrl_sees_each_frame_alone_and_its_overlay_slides_at_one_velocity():
    stem = agent_of(settings_of(algorithm="simgrl", preset="paper", frames=8)).policy.encoder.stem
    images = torch.rand(1, 9, 84, 84)
    torch.testing.assert_close(stem(images), torch.cat([stem(frame) for frame in images.split(3, dim=1)], dim=1))
    places = torch.stack([*torch.meshgrid(*[torch.arange(120)] * 2, indexing="ij"), torch.zeros(120, 120)]).byte()
    slid = sliding_overlay(torch.zeros(300, 9, 84, 84), places[None], torch.Generator().manual_seed(0))
    corners = (510 * slid[:, :, 0, 0]).round().view(300, 3, 3)[..., :2]
    velocities = corners.diff(dim=1)
    assert (corners[:, 0] == 18).all() and (velocities[:, 0] == velocities[:, 1]).all()
    assert velocities.unique().tolist() == list(range(-6, 7))


def test_pieg_takes_a_resnets_features_and_in_tests_each_stacks_own_statistics(weights):
    settings = settings_of(algorithm="pieg", preset="paper", frames=8, options={"weights": str(weights), "width": 2})
    given = safetensors.torch.load_file(weights / "model.safetensors")
    stem = agent_of(settings, pretrained=given).policy.encoder.stem.eval()

    def layer(maps, convolution, norm, stride=1):
        weight = given[f"{convolution}.weight"]
        maps = F.conv2d(maps, weight, stride=stride, padding=weight.shape[-1] // 2)
        return F.batch_norm(maps, None, None, given[f"{norm}.weight"], given[f"{norm}.bias"], training=True)

    images = torch.rand(2, 9, 84, 84)
    maps = F.max_pool2d(layer(images[1].view(3, 3, 84, 84), "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block, stride in (("layer1.0", 1), ("layer1.1", 1), ("layer2.0", 2), ("layer2.1", 1)):
        inner = layer(layer(maps, f"{block}.conv1", f"{block}.bn1", stride).relu(), f"{block}.conv2", f"{block}.bn2")
        maps = (
            inner + (maps if stride == 1 else layer(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2))
        ).relu()
    first, second, third = maps.permute(0, 2, 3, 1).flatten(1)
    expected = torch.cat([second, third, second - first, third - second])
    torch.testing.assert_close(stem(images)[1].flatten(), expected, atol=1e-3, rtol=1e-3)
    assert len(expected) == 61_952 and "sha256" in describe_training_data(settings)["pretrained"]
    with pytest.raises(InputError, match="no ResNet-18"):
        agent_of(settings, pretrained={"conv1.weight": torch.zeros(1)})


def test_the_laptops_pieg_learns_acts_and_is_tested_on_the_same_features(weights):
    settings = settings_of(algorithm="pieg", frames=8, options={"weights": str(weights)})
    agent = agent_of(settings, pretrained=safetensors.torch.load_file(weights / "model.safetensors"))
    stem, images = agent.policy.encoder.stem, torch.rand(4, 9, 32, 32)
    in_a_batch = stem(images)[:1]
    stem(1 + 3 * torch.rand(4, 9, 32, 32))  # as an overlay would, this must leave no trace
    for layer in stem.resnet.modules():
        layer.eval()
    torch.testing.assert_close(stem(images[:1]), in_a_batch, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(stem.eval()(images[:1]), in_a_batch, atol=1e-3, rtol=1e-3)


def test_piegs_features_are_standardised_by_all_batches_so_far_and_acting_leaves_that_alone():
    layer, batches = Standardised(3), torch.randn(40, 64, 3) * torch.tensor([0.1, 1, 10]) + 5
    for batch in batches:
        layer(batch)
    layer.eval()(torch.zeros(8, 3))
    seen = batches.flatten(0, 1)
    torch.testing.assert_close(layer(seen), (seen - seen.mean(0)) / seen.std(0), atol=0.01, rtol=0.02)


def test_a_saved_policy_opens_after_its_method_has_gained_an_option():
    policy = Policy.of(agent_of(settings_of(algorithm="madi", frames=8, options={"kernel": 3})))
    del policy.settings.options["kernel"]
    observations = np.random.default_rng(0).integers(256, size=(2, 9, 32, 32), dtype=np.uint8)
    np.testing.assert_array_equal(Policy.from_bytes(policy.to_bytes())(observations), policy(observations))


def test_sadas_rotations_cover_the_circle_and_its_temperature_hears_both_views():
    dot = torch.zeros(400, 1, 33, 33)
    dot[:, :, 16, 28] = 1
    places = random_rotation(dot, torch.Generator().manual_seed(0)).flatten(1).argmax(1).numpy()
    down, across = np.array(np.divmod(places, 33)) - 16
    assert np.abs(np.hypot(down, across) - 12).max() < 1
    assert stats.kstest(np.arctan2(down, across), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.01

    agent, log_probs = agent_of(toy("sada"), overlay=PICTURES), []
    sample = agent.policy.actor.sample
    agent.policy.actor.sample = lambda *arguments: log_probs.append(result := sample(*arguments)) or result
    agent.update(random_batch(agent.settings))
    assert len(log_probs[-1][1]) == 16 + 2  # a tenth of the batch has a strong view too
    assert agent.diagnostics()["entropy"] == pytest.approx(-log_probs[-1][1].mean().item())


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_dracs_augmentations_treat_a_stacks_frames_alike(name):
    images = (PICTURES / 255).repeat(1, 2, 1, 1)
    changed = AUGMENTATIONS[name](images, torch.Generator().manual_seed(0))
    torch.testing.assert_close(changed[:, :3], changed[:, 3:])
    assert (
        changed.shape == images.shape and not torch.equal(changed, images) and 0 <= changed.min() <= changed.max() <= 1
    )


def step_of(agent):
    """A whole rollout as one step."""
    with PixelEnvs(agent.settings, "train", 8) as envs:
        agent._segment = Collector(envs, range(8), 0).collect(exploring(agent.policy, 0), 0, 16)
    rollout = agent.prepare(agent._segment)
    features = agent.policy.embed(images := rollout.observations / 255, None)
    return PolicyStep(
        images, None, rollout.actions, rollout.looks, rollout.rows, features, *agent.policy.heads(features)
    )


def test_dracs_terms_with_an_augmentation_of_ones_own():
    settings = toy("drac", options={"augmentation": "support.toys:scaled", "gain": 0.2})
    agent = agent_of(settings, Actions(2))
    agent.policy.action_head.weight.data *= 100
    step = step_of(agent)
    distribution, values = agent.policy.policy_and_value(0.2 * step.images)
    terms = agent.method.extra_losses(step)
    divergence = stats.entropy(step.distribution.probs.detach(), distribution.probs.detach(), axis=1).mean()
    assert terms["policy_consistency"].value.item() == pytest.approx(divergence, rel=1e-3)
    assert terms["value_consistency"].value.item() == pytest.approx(((values - step.values) ** 2).mean().item() / 2)
    assert "sha256" in describe_training_data(settings)["options.augmentation"]


def test_misa_knows_each_samples_look_and_successor():
    agent = agent_of(toy("misa", train_domain="look:2-3"), Actions(2))
    step, segment, networks = step_of(agent), agent._segment, agent.method.networks
    assert ((step.images[:, 0, 0, 0] > 0.5) == step.looks).all() and step.looks.unique().tolist() == [0, 1]
    with torch.no_grad():
        later = agent.policy.features(torch.tensor(segment.observations[1:]).flatten(0, 1))
        guessed = networks["model"](torch.cat([step.features, torch.eye(2)[step.actions]], dim=1))
        chances = special.softmax(networks["classifier"](step.features).numpy(), axis=1)
    terms = agent.method.extra_losses(step)
    expected = (np.square((guessed - later).numpy()).mean(1) * ~segment.ended.ravel()).mean()
    assert terms["model_loss"].value.item() == pytest.approx(expected, rel=1e-4)
    assert terms["look_entropy"].value.item() == pytest.approx(stats.entropy(chances, axis=1).mean())
    assert terms["look_entropy"].weight < 0
    with pytest.raises(InputError, match="several looks"):
        toy("misa", train_domain="look:2")


def test_reptile_trains_on_one_look_at_a_time_and_keeps_a_share_of_each_change():
    agent = agent_of(toy("reptile", options={"step_size": 0.25}), Actions(2))
    looks, bias, seen = torch.arange(128) % 2, agent.policy.value_head.bias, []
    start = bias.item()
    for rows in agent.method.minibatches(looks):
        seen.append(looks[rows].unique().item())
        bias.data += 1
    assert sorted(seen) == [0, 0, 0, 1, 1, 1] and len(set(seen[:3])) == 1
    assert bias.item() - start == pytest.approx(0.25 * 6)
    assert (
        agent.settings.privileges == ("rewards in the target domain",) and "target.domain" in agent.settings.identity()
    )
