import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from shiftlab.agents.compiling import compile_update
from shiftlab.evaluation.episodes import play_domains
from support.oracle import OnAKink, assert_matches_the_oracle
from support.training import TINY_SAC, agent_of, feed_of, random_batch, settings_of, train

ALGORITHMS = ["sac", "rad", "drq", "svea", "sada"]
SMALL = {"convolutions": [[16, 3, 2], [6, 3, 1], [4, 3, 1]], "projection": 10, "hidden": 16, "batch_size": 8}
AS_SVEA = {"sac.pixels": "raw", "sac.updates_per_step": 1}
LABELS_SWAP = {"probability": 1, "strategy": "swap", "r1": 0.01, "r2": 0.5, "swap_measure": "bins"}
PHOTOS = torch.randint(256, (5, 3, 20, 20), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def small(preset="paper", **given):
    return settings_of(
        **{"preset": preset, "precision": "fp32", "observation.size": 20, "sac": SMALL, "warmup_steps": 8, **given}
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"srm.probability": 0.8},
        {"srm": LABELS_SWAP},
        {"srm.successor": "independent", "sac.strong": "overlay", "sac.overlay_crop": False},
        {"preset": "laptop", "srm": True},
        {"preset": "laptop", "sac.pixels": "rows", "sac.target_entropy": -3},
    ],
    ids=str,
)
def test_losses_and_gradients_match_the_oracle(algorithm, given):
    if algorithm == "sada":  # its losses, on the views and the encoder that the oracle knows
        given = {"sac.strong": "conv", "sac.last_activation": False} | ({} if "preset" in given else AS_SVEA) | given
    settings = small(algorithm=algorithm, **given)

    def compare(steps):
        assert_matches_the_oracle(agent_of(settings, overlay=PHOTOS), [random_batch(settings, step) for step in steps])

    try:
        compare(range(5))
    except OnAKink:  # which batches land on one depends on the CPU
        compare(range(5, 10))


@pytest.mark.parametrize(
    "given",
    [
        {"algorithm": "svea", "srm.r1": [0, 0.05], "srm.swap_measure": "bins"},
        {"algorithm": "drq", "srm.successor": "independent", "preset": "laptop"},
    ],
    ids=str,
)
def test_the_update_compiles_as_one_graph_whatever_srm_draws(given, monkeypatch):
    graphs = []

    def counting(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    # Generating code takes a minute and a C++ compiler. benchmarks/gpu.py checks that part.
    compile_ = torch.compile
    monkeypatch.setattr(torch, "compile", lambda update, options, **rest: compile_(update, backend=counting, **rest))
    settings = small(resources={"compile": True}, **given)
    assert_matches_the_oracle(agent_of(settings), [random_batch(settings, step) for step in range(12)])
    assert len(graphs) == (2 if settings.sac.muon_every == 1 else 4)  # with and without the actor's and Muon's steps


def test_a_reused_process_compiles_any_number_of_configurations_and_keeps_the_overlay_in_place(monkeypatch):
    compile_ = torch.compile
    monkeypatch.setattr(torch, "compile", lambda update, options, **rest: compile_(update, backend="eager", **rest))
    for size in range(1, 11):  # Dynamo's limit is eight
        assert compile_update(lambda _, ones: ones.sum(), [])(torch.Generator(), torch.ones(size)) == size
    agent = agent_of(small(algorithm="svea", resources={"compile": True}), overlay=PHOTOS.clone())
    assert agent._compiled_step and agent.pictures.overlay._dynamo_static_input_type


def test_learning_while_the_envs_step_keeps_the_update_ratio(monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda update, **_: update)
    sac = TINY_SAC | {"updates_per_step": 0.5}
    given = {"frames": 60, "warmup_steps": 12, "num_envs": 3, "observation.size": 16, "resources.compile": True}
    _, agent = train(settings_of(env="support.toys:sides", sac=sac, **given))
    assert (agent.agent_steps, agent.updates) == (60, 30)


def test_the_scored_policy_is_a_running_mean_that_changes_no_update():
    averaging, plain = (agent_of(small("laptop", policy_averaging=span)) for span in (3, 0))
    mean = 0
    for step in range(1, 46):
        for agent in (averaging, plain):
            agent.update(random_batch(agent.settings, step))
        span = 1 if step <= 10 else step / 10 if step <= 30 else 3
        mean += (parameters_to_vector(p.contiguous() for p in plain.scored_policy.parameters()) - mean) / span
    torch.testing.assert_close(averaging.policy.state_dict(), plain.policy.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(parameters_to_vector(p.contiguous() for p in averaging.scored_policy.parameters()), mean)


def test_bf16_stays_close_to_fp32():
    agents = [agent_of(small(algorithm="svea", srm=True, precision=precision)) for precision in ("fp32", "bf16")]
    for agent in agents:
        agent.update(random_batch(agent.settings))
    exact, rough = (agent.diagnostics()["critic_loss"] for agent in agents)
    assert rough != exact and rough == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize(
    "change",
    [
        {"probability": 0.2},
        {"strategy": "erase"},
        {"strategy": "noise"},
        {"r1": 0.2},
        {"r2": 0.3},
        {"r1": [0.1, 0.3]},
        {"width": 0.1},
        {"shape": "square"},
        {"successor": "independent"},
        {"swap_measure": "bins"},
        {"swap_from": "target"},
    ],
    ids=str,
)
def test_every_srm_setting_reaches_the_update(change):
    def critic_loss(srm):
        settings = small(srm=srm, target={"domain": "color_hard"})
        agent = agent_of(settings, target=feed_of(PHOTOS.repeat(1, 3, 1, 1).numpy()))
        for _ in range(6):
            agent.update(random_batch(settings))
        return agent.diagnostics()["critic_loss"]

    base = {"probability": 1, "strategy": "swap", "r1": 0.01}
    assert critic_loss(base) == critic_loss(base) != critic_loss(base | change)


def test_the_paper_preset_builds_the_papers_networks():
    agent = agent_of(settings_of(preset="paper", frames=1000))
    assert agent.policy.encoder.width == 32 * 21 * 21
    assert sum(map(torch.numel, agent.policy.encoder.parameters())) == (9 * 9 + 1) * 32 + 10 * (32 * 9 + 1) * 32
    assert [tuple(w.shape) for w in agent.critics.critic.heads.weights] == [
        (2, 102, 1024),
        (2, 1024, 1024),
        (2, 1024, 1),
    ]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("srm", [False, True])
def test_it_learns_a_trivial_pixel_task(algorithm, srm):
    settings = settings_of(
        env="support.toys:sides",
        algorithm=algorithm,
        srm=srm,
        frames=250,
        warmup_steps=100,
        observation={"size": 16, "frame_stack": 1},
        sac=TINY_SAC | {"discount": 0.3, "padding": 1, "temperature": 0.05, "learning_rate": 3e-3},
    )
    policy, agent = train(settings)
    assert agent.updates == agent.agent_steps == 250
    assert np.mean(dict(play_domains(policy, ["train"], 10))["train"].returns) > 4


def test_a_loss_that_is_not_finite_fails():
    agent = agent_of(small())
    agent.update(random_batch(agent.settings)._replace(rewards=torch.full((8,), torch.nan)))
    with pytest.raises(FloatingPointError, match="critic_loss"):
        agent.diagnostics()
