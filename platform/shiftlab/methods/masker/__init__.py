"""DrQ learns the task. A tiny network then learns to find the body in clutter, and a student to act on its masks."""

from dataclasses import dataclass, fields
from typing import Any

from shiftlab.agents.actions import Actions
from shiftlab.agents.method import Stage
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Masks
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.methods.drq import DrQ
from shiftlab.methods.masker.networks import masking_encoder
from shiftlab.methods.masker.stage import MaskerStage
from shiftlab.methods.masker.teacher import laptop_teacher
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import SIMULATOR_MASKS


class Masker(DrQ):
    source = "After TSTM (2026), MaDi (Grooten et al., 2024) and SECANT (Fan et al., 2021)"
    departures = ("The masker is Shiftlab's own design, which no paper has.",)
    trains_as = "drq"
    presets = {"laptop": {"sac.pixels": "rows", "sac.motion_gain": 2, "policy_averaging": 300}}

    @dataclass(frozen=True)
    class Options:
        steps: int = setting(
            12_500, "Agent steps that the teacher plays for the masker and the student.", ge=1, le=10**6
        )
        size: int = setting(84, "Side of the pictures that the masker sees.", ge=40, le=256)
        width: int = setting(16, "The masker's filters per layer. Its coarse layers have twice as many.", ge=4, le=256)
        masker_updates: float = setting(0.45, "The masker's updates per step played.", gt=0, le=100)
        student_updates: float = setting(0.5, "The student's updates per step played.", gt=0, le=100)

    later_options = tuple(option.name for option in fields(Options))

    @classmethod
    def defaults(cls, env: str, preset: str) -> dict[str, Any]:
        return (laptop_teacher(env) if preset == "laptop" else {}) | super().defaults(env, preset)

    @classmethod
    def steps_for_stage(cls, options: Options) -> int:
        return options.steps

    @classmethod
    def scored_size(cls, options: Options) -> int:
        return options.size

    def draw_masks(self, batch: Batch) -> Masks:
        return None, None  # the teacher is exactly DrQ; SRM masks the masker's pictures

    def build_scored_policy(self, actions: Actions) -> SacPolicy:
        encoder = masking_encoder(self.settings.as_scored().observation_shape, self.options.width)
        actor = self.build_actor(encoder.width + self.settings.traits.vector_size, actions)
        return SacPolicy(encoder, actor, self.options.size)

    def stage_after(self) -> Stage:
        return MaskerStage(self)


class PrivilegedMasker(Masker):
    """Its masker learns from the simulator's masks, in the training domain only."""

    needs = (SIMULATOR_MASKS,)
    trains_as = "drq"
