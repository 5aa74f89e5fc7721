from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import optimize, spatial, stats
from torch.distributions import Categorical

from shiftlab.agents import ppo_losses as losses
from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import to_float
from shiftlab.agents.loop import exploring
from shiftlab.agents.ppo import Minibatch, RewardScale
from shiftlab.agents.ppo_method import PolicyStep
from shiftlab.agents.rollouts import Collector
from shiftlab.agents.silhouettes import SourcePool
from shiftlab.augment import spectrum_mask
from shiftlab.envs import cartpole
from shiftlab.envs.pixel_envs import PixelEnvs, resize_frames
from shiftlab.evaluation.episodes import play_domains
from shiftlab.methods import rdr, wappo
from support.training import agent_of, feed_of, settings_of, train, train_and_resume

PICTURES = np.random.default_rng(0).integers(256, size=(2, 64, 3, 16, 16), dtype=np.uint8)


def toy(env="discrete_sides", **given):
    ppo = {"convolutions": [[8, 4, 4]], "embedding": 32, "rollout_steps": 16, "minibatches": 2, "discount": 0.3}
    base = {"algorithm": "ppo", "num_envs": 8, "observation.size": 16, "precision": "fp32", "target.size": 100}
    return settings_of(**{"env": f"support.toys:{env}", "ppo": ppo, "looks": {"source": 0, "target": 1}} | base | given)


def test_gae_matches_its_definition():
    rewards, values, next_values = np.random.default_rng(0).normal(size=(3, 12, 2))
    ended = np.zeros((12, 2), bool)
    ended[[3, 4, 9], [0, 0, 1]] = True
    deltas, expected = rewards + 0.9 * next_values - values, np.zeros((12, 2))
    for t, lane in np.ndindex(12, 2):
        for later in range(t, 12):
            expected[t, lane] += (0.9 * 0.8) ** (later - t) * deltas[later, lane]
            if ended[later, lane]:
                break
    np.testing.assert_allclose(losses.generalized_advantages(rewards, values, next_values, ended, 0.9, 0.8), expected)


def test_losses_by_hand():
    t = torch.tensor
    # The four terms are 1.2·2, 0.5·2, 1.5·−1 and 0.8·−1.
    assert losses.policy_loss(t([1.5, 0.5, 1.5, 0.5]), t([2.0, 2, -1, -1]), 0.2) == pytest.approx(-1.1 / 4)
    # The first value moved too far, so its clipped error 0.8² counts. The second's own error, 2², is the larger.
    assert losses.value_loss(t([1.0, -1]), t([0.0, 0]), t([1.0, 1]), 0.2) == pytest.approx((0.64 + 4) / 4)
    assert rdr.squared_distance(t([[1.0, 2]]), t([[0.0, 4]])) == pytest.approx(2.5)
    assert wappo.critic_distance(lambda h: 2 * h, t([[1.0], [3]]), t([[0.5]])) == pytest.approx(3)
    consistency = losses.consistency_loss(
        Categorical(t([[0.5, 0.5]])), t([1.0]), Categorical(t([[0.9, 0.1]])), t([3.0])
    )
    assert consistency == pytest.approx(stats.entropy([0.5, 0.5], [0.9, 0.1]) + 4)


def test_matched_distance_finds_the_pairs_of_exact_optimal_transport():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(40, 12))
    target = rng.permutation(source) + 3 + 0.3 * rng.normal(size=(40, 12))
    pairs = optimize.linear_sum_assignment(spatial.distance.cdist(target, source, "sqeuclidean"))[1]
    found = wappo.matched_distance(torch.tensor(source), torch.tensor(target))
    assert found == pytest.approx(abs(target - source[pairs]).mean())


def test_rewards_are_scaled_by_the_spread_of_discounted_returns():
    scaled = RewardScale(1, 0.5)(np.array([[2.0], [2], [4]]), np.array([[True], [False], [True]]))
    np.testing.assert_allclose(scaled[:, 0], np.array([2, 2, 4]) / np.std([2, 3, 4]), rtol=1e-5)


def alignment_term(agent, images):
    (term,) = agent.method.extra_losses(PolicyStep(images, *[None] * 7)).values()
    return term.weight * term.value


def rollout_of(agent):
    with PixelEnvs(agent.settings, "train", 8) as envs:
        return Collector(envs, range(8), 0).collect(exploring(agent.policy, 0), 0, 16)


def test_a_time_limit_bootstraps_from_the_last_picture():
    agent = agent_of(toy(), Actions(2))
    segment = rollout_of(agent)
    advantages = agent.prepare(segment).advantages.view(16, 8)
    last_values = (
        agent.policy.policy_and_value(to_float(torch.tensor(segment.final_observations[:8])))[1].detach().numpy()
    )
    rewards = RewardScale(8, 0.3)(segment.rewards, segment.first)
    np.testing.assert_allclose(advantages[4], rewards[4] + 0.3 * last_values - segment.outputs["values"][4], atol=1e-5)


def test_termination_does_not_bootstrap():
    agent = agent_of(toy(), Actions(2))
    segment = rollout_of(agent)
    advantages = agent.prepare(replace(segment, terminated=segment.ended)).advantages.view(16, 8)
    rewards = RewardScale(8, 0.3)(segment.rewards, segment.first)
    np.testing.assert_allclose(advantages[4], rewards[4] - segment.outputs["values"][4], atol=1e-5)


def test_with_no_advantage_an_update_raises_the_entropy():
    agent = agent_of(toy(**{"ppo.value_weight": 0}), Actions(2))
    agent.policy.action_head.bias.data = torch.tensor([2.0, 0])
    batch, entropies = agent.prepare(rollout_of(agent))._replace(advantages=torch.zeros(128)), []
    for _ in range(2):
        agent.update(batch)
        entropies.append(agent.diagnostics()["entropy"])
    assert entropies[0] < entropies[1]


def test_the_masked_view_follows_the_clean_one_and_never_the_reverse():
    agent = agent_of(toy(srm={"probability": 1, "r1": 0, "r2": 0.4, "strategy": "erase"}), Actions(2))
    images = to_float(torch.tensor(PICTURES[0]))
    agent._consistency_term(images).backward()
    masked_values = agent.policy.policy_and_value(spectrum_mask(images, 0, 0.4))[1]
    # The value's bias shifts both views alike, so it would get no gradient if the clean one were not held fixed.
    expected = 0.1 * 2 * (masked_values - agent.policy.policy_and_value(images)[1]).mean()
    assert agent.policy.value_head.bias.grad.item() == pytest.approx(expected.item(), rel=1e-3)


def test_a_detached_source_leaves_only_the_targets_gradient():
    sides = {"source": lambda *_: PICTURES[0], "target": lambda *_: PICTURES[1] // 3}
    agent = agent_of(toy(algorithm="rdr", alignment={"every": 1, "weight": 1}), Actions(2), **sides)
    encoder = agent.policy.encoder
    source, target = (encoder.early_features(to_float(torch.tensor(side()))) for side in sides.values())
    found, expected = (
        torch.autograd.grad(loss, encoder.stem[0].weight)
        for loss in (alignment_term(agent, torch.zeros(0)), (source.detach() - target).square().mean())
    )
    torch.testing.assert_close(found, expected)


def test_srm_leaves_the_probability_ratio_alone():
    agent = agent_of(toy(srm={"probability": 1, "r1": 0, "r2": 0.4}), Actions(2))
    agent.update(Minibatch(*agent.prepare(rollout_of(agent))))
    noted = agent.diagnostics()
    assert noted["kl"] == pytest.approx(0, abs=1e-9) and noted["consistency_loss"] > 1e-3


def test_the_critics_estimate_grows_with_a_known_distance():
    estimates = []
    for shift in (0.0, 0.2, 0.4, 0.8):
        agent, generator = (
            agent_of(toy(algorithm="wappo", alignment={"estimator": "critic"}), Actions(2)),
            torch.Generator().manual_seed(0),
        )
        source, target = 0.3 * torch.randn(2, 61, 64, agent.policy.encoder.stem_width, generator=generator)
        for step in range(60):
            agent.method.step_critic(source[step], target[step] + shift)
        estimates.append(agent.method.distance(source[60], target[60] + shift).item())
        assert max(parameter.abs().max() for parameter in agent.method.networks.parameters()) <= 0.01
    assert estimates == sorted(estimates) and abs(estimates[0]) < estimates[1] / 5


def test_the_confusion_step_shrinks_the_distance_through_both_batches():
    source, target = PICTURES[0], PICTURES[1] // 3
    alignment = {"every": 1, "weight": 1, "source_batch": "random", "estimator": "critic", "detach_source": False}
    agent = agent_of(
        toy(algorithm="wappo", alignment=alignment), Actions(2), source=lambda *_: source, target=lambda *_: target
    )
    encoder = agent.policy.encoder

    def features():
        return [encoder.early_features(to_float(torch.tensor(side))) for side in (source, target)]

    for _ in range(30):
        agent.method.step_critic(*(side.detach() for side in features()))
    (gradient,) = torch.autograd.grad(
        before := alignment_term(agent, to_float(torch.tensor(source))), encoder.stem[0].weight
    )
    through = [
        torch.autograd.grad(agent.method.networks(side).mean(), encoder.stem[0].weight)[0] for side in features()
    ]
    assert min(part.norm() for part in through) > 0.05 * gradient.norm() > 0
    torch.testing.assert_close(gradient, through[0] - through[1])
    encoder.stem[0].weight.data -= 0.1 * gradient / gradient.norm()
    assert 0 < agent.method.distance(*features()) < before


def test_in_the_paper_preset_the_critic_steps_five_times_per_confusion_step():
    settings = settings_of(env="visual-cartpole", algorithm="wappo", preset="paper", observation={"size": 16})
    agent = agent_of(settings, Actions(2), target=feed_of(PICTURES[1]))
    batch = Minibatch(torch.tensor(PICTURES[0, :4]), torch.zeros(4), *torch.rand(3, 4), torch.zeros(4), torch.arange(4))
    confused = []
    for _ in range(10):
        agent.update(batch)
        confused.append("wasserstein" in agent.diagnostics())
    assert confused == [False, False, False, False, True] * 2
    assert {state["step"].item() for state in agent.optimizers["critic"].state.values()} == {10}


@pytest.mark.parametrize(("source", "target"), [(102, 103), (128, 129)])  # opposite contrast; strong against faint
def test_silhouettes_pair_pictures_of_one_state_whatever_their_colours(source, target):
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (1100, 4)) * [1.5, 0, 0.2, 0]

    def pictures(states, look):
        frames = cartpole.draw(states, cartpole.look_colors(look)[None].repeat(len(states), 0))
        return to_float(torch.tensor(resize_frames(frames, 32)).movedim(3, 1))

    pool = SourcePool(pictures(states[100:], source))
    partners, true_partners = pool.partners(pictures(states[:100], target)), pictures(states[:100], source)
    assert (partners - true_partners).abs().mean() < 0.2 * (partners.flip(3) - true_partners).abs().mean()


@pytest.mark.parametrize("given", [{"srm.swap_from": "target"}, {"alignment.source_batch": "rollout"}], ids=str)
def test_pairing_by_silhouettes_resumes_exactly(given):
    small = {"frames": 512, "num_envs": 4, "ppo.rollout_steps": 16, "target.size": 64, "alignment.batch_size": 16}
    settings = settings_of(env="visual-cartpole", algorithm="wappo", **small, **given)
    assert settings.alignment.estimator == "silhouettes"
    whole, resumed = train_and_resume(settings, lambda agent: agent.frames >= 256)
    assert whole.to_bytes() == resumed.to_bytes()


@pytest.mark.slow
def test_wappo_balances_the_pole_in_a_look_of_the_opposite_contrast_that_it_never_acted_in():
    looks = {"source": 102, "target": 103}
    policy, _ = train(settings_of(env="visual-cartpole", algorithm="wappo", looks=looks, frames="250k"))
    assert np.mean(dict(play_domains(policy, ["target"], 30))["target"].returns) > 160  # twice a random policy's


@pytest.mark.parametrize("env", ["sides", "discrete_sides"])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"algorithm": "rdr"},
        {"algorithm": "wappo"},
        {"algorithm": "wappo", "srm.swap_from": "target"},
        {"srm": True},
    ],
    ids=str,
)
def test_it_learns_a_trivial_pixel_task(env, given):
    policy, _ = train(toy(env, frames=2500, **{"ppo.learning_rate": 3e-3}, **given))
    assert np.mean(dict(play_domains(policy, ["train"], 20))["train"].returns) > 3.3
