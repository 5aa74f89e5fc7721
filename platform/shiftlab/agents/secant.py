"""After SECANT (Fan et al., 2021): DrQ learns the task, and then a student learns to see it through strong views."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.averaging import Follower, averaging_rate
from shiftlab.agents.base import Pictures
from shiftlab.agents.descent import Descent
from shiftlab.agents.encoders import to_float
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.rollouts import Segment
from shiftlab.agents.sac import UPDATES_PER_CALL, SacAgent
from shiftlab.agents.sac_networks import SacCritics, SacPolicy
from shiftlab.agents.views import strong_view
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import Sac, Settings

ACTION_WEIGHT = 5.0


def imitation_loss(projected: Tensor, wanted: Tensor, mean_action: Callable[[Tensor], Tensor]) -> Tensor:
    """‖z − z*‖² + 5 · ‖a(z) − a(z*)‖², as means. Student and teacher share the head a."""
    return F.mse_loss(projected, wanted) + ACTION_WEIGHT * F.mse_loss(mean_action(projected), mean_action(wanted))


class Student:
    """Its own encoder and projection, under a frozen copy of the teacher's head."""

    def __init__(self, network: SacPolicy, teacher: SacPolicy, sac: Sac) -> None:
        network.actor.head = copy.deepcopy(teacher.actor.head).requires_grad_(False)
        network.encoder.bf16 = teacher.encoder.bf16
        self.network, self.averaged = network, copy.deepcopy(network).requires_grad_(False)
        self.descent = Descent((p for p in network.parameters() if p.requires_grad), sac.learning_rate, sac.muon_rate)
        self.average = Follower(self.averaged, network)
        self.updates = 0

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimizer": self.descent.optimizer}

    def state(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()} | {"updates": self.updates}

    def restore(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.updates = state["updates"]


class SecantAgent(SacAgent):
    """The student's updates fall due when the budget is spent. A larger budget later gets a new student."""

    def __init__(
        self,
        settings: Settings,
        policy: SacPolicy,
        critics: SacCritics,
        action_size: int,
        pictures: Pictures,
        build_student: Callable[[], SacPolicy],
    ) -> None:
        teacher_settings = replace(settings, algorithm="drq", srm=None, student=None)
        super().__init__(teacher_settings, policy, critics, action_size, pictures)
        assert settings.student
        self.student_settings, self._build_student = settings, build_student
        self.student_budget = max(round(settings.agent_steps * settings.student.updates_per_step), 1)
        self.student: Student | None = None

    def _student_updates_owed(self) -> int:
        if self.agent_steps != self.settings.agent_steps:
            return 0
        return self.student_budget - (self.student.updates if self.student else 0)

    def steps_wanted(self) -> int:
        return 0 if self._student_updates_owed() else super().steps_wanted()

    def learn(self, segment: Segment | None) -> None:
        if segment is not None or not super().steps_wanted():
            self.student = None
            super().learn(segment)
            return
        self.student = self.student or self._new_student()
        for _ in range(min(self._student_updates_owed(), UPDATES_PER_CALL)):
            self._update_student(self.student)

    def _new_student(self) -> Student:
        return Student(self._build_student().to(self.device), self.teacher, self.sac)

    @property
    def teacher(self) -> SacPolicy:
        assert isinstance(self.scored_policy, SacPolicy)
        return self.scored_policy

    def _update_student(self, student: Student) -> None:
        settings, network, count = self.student_settings, student.network, self.sac.batch_size
        batch = self.replay.sample(count, 1, 0.0, numpy_rng(settings.seed, "student replay", student.updates))
        with torch.no_grad():
            wanted = self.teacher.features(batch.observations)
        # A third stays clean, so that the student is as precise as its teacher where nothing distracts.
        clean, hard = to_float(batch.observations).tensor_split([count // 3])
        generator = torch_rng(self.device, settings.seed, "student", student.updates)
        hard = strong_view(self.sac, hard, self.pictures.overlay, generator)
        mask, _ = self._draw_masks(settings, hard, student.updates)
        if mask:
            hard = mask(hard)
            if mask.label_source is not None:
                wanted = torch.cat([wanted[: len(clean)], wanted[len(clean) :][mask.label_source]])
        projected = network.actor.projection(network.encoder(torch.cat([clean, hard]).to(network.encoder.dtype)))
        student.descent.descend(loss := imitation_loss(projected, wanted, network.actor.mean_action))
        student.updates += 1
        student.average.step(averaging_rate(settings.policy_averaging, student.updates))
        self.note(student_loss=loss)

    def to_score(self) -> tuple[Settings, nn.Module]:
        """Until there is a student, the teacher."""
        return (self.student_settings, self.student.averaged) if self.student else super().to_score()

    def state(self) -> dict[str, Any]:
        return super().state() | {"student": self.student and self.student.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.student = None
        if state["student"]:
            self.student = self._new_student()
            self.student.restore(state["student"])
