"""Every tensor must be on the right device. A stand-in for a card shows that, with no GPU."""

from unittest import mock

import numpy as np
import pytest
import torch

from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.policy import Policy
from shiftlab.settings.declaration import METHODS, find_method
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep
from support.command import in_process
from support.pretend_card import CARD, pretend_card
from support.training import settings_of, train

ANY = {"resources.gpus": 1, "precision": "fp32", "srm.probability": 1, "target.size": 16}
SAC = {"env": "support.toys:sides", "frames": 24, "warmup_steps": 8, "sac.batch_size": 8, "sac.hidden": 16}
PPO = {"env": "visual-cartpole", "frames": 256, "num_envs": 4, "ppo.rollout_steps": 8, "train_domain": "look:1-2"}
CASES = [
    *({"algorithm": name} for name in METHODS if name != "privileged_masker"),  # it differs only on the host
    {"algorithm": "drq", "sac.pixels": "rows", "srm.swap_from": "target", "target.domain": "look:1"},
    {"algorithm": "wappo", "alignment.estimator": "critic"},
]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda on_card: on_card + torch.ones(2),
        lambda on_card: on_card.numpy(),
        lambda on_card: torch.ones(2)[on_card.long()],
        lambda on_card: torch.rand(2, generator=torch.Generator(on_card.device)),
    ],
)
def test_the_stand_in_refuses_what_cuda_refuses(mistake):
    with pretend_card():
        mistake(torch.zeros(2))
        with pytest.raises((RuntimeError, TypeError), match=r"card|side"):
            mistake(torch.zeros(2).to(CARD) * 2)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_trains_acts_and_saves_on_a_card(case, weights):
    family = SAC if find_method(case["algorithm"]).family == "sac" else PPO
    settings = settings_of(**ANY | family | {"options.weights": str(weights)} | case)
    with pretend_card():
        policy, agent = train(settings)
        assert agent.updates and {each.device for each in agent.networks.parameters()} == {CARD}
        blank = np.zeros((1, *policy.viewing.observation_shape), np.uint8)
        on_the_card, saved = policy.act(blank), policy.to_bytes()
        if settings.traits.adapts_in_tests:
            assert len(dict(play_domains(policy, ["train"], 1))["train"].returns) == 1
    np.testing.assert_allclose(Policy.from_bytes(saved).act(blank), on_the_card, atol=1e-5)


def test_the_command_trains_and_goes_on_from_a_checkpoint_on_a_card(tmp_path):
    given = ["arms=drq+srm", "resources.gpus=1", "observation.action_repeat=100", "num_envs=1", "warmup_steps=4"]
    given += ["eval.episodes=1", "eval.curve_episodes=0", "eval.domains=noise:0.1"]
    with (
        pretend_card(),
        mock.patch("shiftlab.sweep.capacity.usable_gpus", lambda: 1),
        mock.patch("ray.rllib.core.learner.torch.torch_learner.get_device", lambda *_: CARD),
        mock.patch("torch.cuda.get_device_name", lambda _: "a stand-in"),
    ):
        for frames in (1200, 2400):
            in_process("run", "quickstart", *given, f"frames={frames}", "--out", tmp_path / "out")
    (trial,) = Sweep.read(Location.of(tmp_path / "out")).trials()
    assert (trial.progress().frames, trial.progress().machine["device"]) == (2400, "a stand-in")
