"""DrQ learns the task, and then a student learns to see it through strong views."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.averaging import Follower, averaging_rate
from shiftlab.agents.encoders import to_float, with_vectors
from shiftlab.agents.hardware import seeded_init, torch_rng
from shiftlab.agents.method import Stage
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Masks
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.agents.terms import Metrics
from shiftlab.methods.drq import DrQ
from shiftlab.seeding import numpy_rng

ACTION_WEIGHT = 5.0


def imitation_loss(projected: Tensor, wanted: Tensor, mean_action: Callable[[Tensor], Tensor]) -> Tensor:
    """‖z − z*‖² + 5 · ‖a(z) − a(z*)‖², as means. Student and teacher share the head a."""
    return F.mse_loss(projected, wanted) + ACTION_WEIGHT * F.mse_loss(mean_action(projected), mean_action(wanted))


class SECANT(DrQ):
    source = "After Fan et al. (2021), https://arxiv.org/abs/2106.09678"
    departures = ("SECANT's loss, data and sizes here are Shiftlab's own design, not its paper's.",)
    strong = True
    trains_as = "drq"
    sections = ("student",)
    ignores = ("sac.strong_share",)
    presets = {
        "paper": {"sac.strong": "moving_overlay"},
        "laptop": {
            "sac.strong": "moving_overlay",
            "student.convolutions": ((32, 4, 2), (64, 3, 2)),
            "student.pooling": 7,
            "student.updates_per_step": 0.3,
        },
    }

    def draw_masks(self, batch: Batch) -> Masks:
        return None, None  # the teacher is exactly DrQ; SRM masks the student's view

    def build_scored_policy(self, actions: Actions) -> SacPolicy:
        student = self.settings.student
        assert student
        sac = replace(self.sac, convolutions=student.convolutions, pooling=student.pooling)
        return type(self)(replace(self.settings, sac=sac)).build_policy(actions)

    def stage_after(self) -> Stage:
        return Student(self)


class Student(Stage):
    """Its own encoder and projection, under a frozen copy of the teacher's head."""

    policy: SacPolicy

    def __init__(self, method: SECANT) -> None:
        agent, settings = method.agent, method.settings
        assert settings.student
        self.method, self.teacher = method, cast(SacPolicy, agent.averaged_policy)
        self.budget = max(round(settings.agent_steps * settings.student.updates_per_step), 1)
        with seeded_init(settings.seed, "policy"):
            network = method.build_scored_policy(agent.actions)
        network.to(agent.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        network.actor.head = copy.deepcopy(self.teacher.actor.head).requires_grad_(False)
        network.encoder.bf16 = agent.bf16
        self.network, self.policy = network, copy.deepcopy(network).requires_grad_(False)
        self.optimizer = Optimizer(network.parameters(), agent.sac.learning_rate, agent.sac.muon_rate)
        self.average = Follower(self.policy, network)

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"network": self.network, "averaged": self.policy, "optimizer": self.optimizer.adam}

    def update(self) -> Metrics:
        method, network = self.method, self.network
        agent, seed, count = method.agent, method.settings.seed, method.sac.batch_size
        batch = agent.replay.sample(count, 1, 0.0, numpy_rng(seed, "student replay", self.updates))

        # A third stays clean, so that the student is as precise as its teacher where nothing distracts.
        clean, hard = to_float(batch.observations).tensor_split([count // 3])
        hard = method.strong_view(hard, agent.pictures.overlay, torch_rng(agent.device, seed, "student", self.updates))
        samples = torch.arange(count, device=agent.device)  # whose label each view takes
        mask = method.mask_drawer(hard, self.updates)()
        if mask:
            hard = mask(hard)
            if mask.label_source is not None:
                samples[len(clean) :] = len(clean) + mask.label_source

        with torch.no_grad():
            wanted = self.teacher.features(batch.observations, batch.vectors)[samples]
        features = network.encoder(torch.cat([clean, hard]).to(network.encoder.dtype))
        projected = network.actor.projection(with_vectors(features, batch.labelled_by(samples).vectors))
        loss = imitation_loss(projected, wanted, network.actor.mean_action)
        self.optimizer.minimize(loss)
        self.average.step(averaging_rate(method.settings.policy_averaging, self.updates + 1))
        return {"student_loss": loss}
