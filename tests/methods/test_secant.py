import numpy as np
import pytest
import torch

from shiftlab.evaluation.episodes import play_domains
from shiftlab.evaluation.policy import Policy
from shiftlab.methods.secant import imitation_loss
from support.training import TINY_SAC, settings_of, train


def toy(algorithm, **given):
    sac = TINY_SAC | {"strong": "conv", "discount": 0.3, "padding": 1, "temperature": 0.05, "learning_rate": 3e-3}
    base = {"env": "support.toys:sides", "frames": 250, "warmup_steps": 100, "precision": "fp32", "sac": sac}
    return settings_of(algorithm=algorithm, observation={"size": 16, "frame_stack": 1}, **base | given)


def returns(policy):
    return [np.mean(played.returns) for _, played in play_domains(policy, ["train", "look:1"], 10)]


def test_the_loss_is_the_projections_error_and_five_times_the_actions():
    projected, wanted = np.random.default_rng(0).normal(size=(2, 6, 4))
    expected = ((projected - wanted) ** 2).mean() + 5 * ((np.tanh(projected[:, 0]) - np.tanh(wanted[:, 0])) ** 2).mean()
    found = imitation_loss(torch.tensor(projected), torch.tensor(wanted), lambda each: each[:, :1].tanh())
    assert found == pytest.approx(expected)


def test_the_teacher_is_drq_and_the_student_also_knows_a_look_that_fools_it():
    drq, _ = train(toy("drq"))
    student, agent = train(toy("secant", **{"student.updates_per_step": 2}))
    torch.testing.assert_close(agent.averaged_policy.state_dict(), drq.pipeline.network.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(
        student.pipeline.network.actor.head.state_dict(), agent.averaged_policy.actor.head.state_dict()
    )
    assert agent.stages["after"].updates == 500
    assert returns(drq)[1] < 2 and min(returns(Policy.from_bytes(student.to_bytes()))) > 4


@pytest.mark.parametrize("compiled", [False, True])
def test_srm_masks_the_students_view_alone(compiled, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda update, **_: update)
    short = {"frames": 30, "warmup_steps": 20, "resources.compile": compiled}
    plain, masked = (train(toy("secant", srm=srm, **short))[1].diagnostics() for srm in (False, True))
    assert plain["critic_loss"] == masked["critic_loss"] and plain["student_loss"] != masked["student_loss"]
