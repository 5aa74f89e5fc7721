"""dm_control's manipulation tasks: a Jaco arm with nine actions, seen from the front (Tassa et al., 2020)."""

from dataclasses import replace
from typing import Any

from shiftlab.settings.schema import Render, Settings
from shiftlab.settings.suite import Suite
from shiftlab.suites.dmc import BENCHMARK_SIDE, MUJOCO_SHIFTS, laptop_defaults

EPISODE_FRAMES = 250
SUCCESS_REWARD = 0.95  # every task's reward is 1 where it is solved

# Rewards are rare. Long actions and a long warm-up find some, and a fixed temperature keeps the arm from drifting away.
_LAPTOP = {"frames": 240_000, "observation.action_repeat": 10, "observation.frame_stack": 1}
_LAPTOP_SAC = {
    "warmup_steps": 6000,
    "sac.updates_per_step": 0.4,
    "sac.batch_size": 128,
    "sac.discount": 0.8,
    "sac.n_step": 1,
    "sac.temperature": 0.03,
    "sac.temperature_rate": 0,
    "sac.learning_rate": 1e-3,
    "sac.muon_rate": 2e-3,
    "sac.motion_gain": 1,
    "sac.action_gain": 1,
}


class DrawnByMujoco(Suite):
    """Its pictures have 84 pixels under every preset, and smaller agents shrink them."""

    shifts = MUJOCO_SHIFTS
    named_looks = False
    preview_domains = ("color_hard", "synthetic_hard")
    own_settings = ("observation.camera",)
    scoring_lanes, gathering_lanes = 5, 2
    renders_with_opengl = True

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        values = {"observation.action_repeat": 2, "observation.frame_stack": 3, "observation.render": "coarse"}
        return values if preset == "paper" else values | laptop_defaults(family, given)

    def trains_in_a_look(self, given: dict[str, Any]) -> bool:
        return False

    def benchmark_pictures(self, settings: Settings, render: Render) -> Settings:
        side = max(BENCHMARK_SIDE, settings.render_size)
        return replace(settings, observation=replace(settings.observation, size=side), sac=None)


class Manipulation(DrawnByMujoco):
    tasks = (
        *("reach_site", "reach_duplo", "lift_brick", "lift_large_box", "place_brick", "place_cradle"),
        *("stack_2_bricks", "stack_2_bricks_moveable_base", "stack_3_bricks", "stack_3_bricks_random_order"),
        *("stack_2_of_3_bricks_random_order", "reassemble_3_bricks_fixed_order", "reassemble_5_bricks_random_order"),
    )
    episode_frames = EPISODE_FRAMES
    engine = "shiftlab.envs.manipulation:ManipulationEngine"
    requires = ("dm_control", "dmc")
    fixed_tasks = True

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        values = super().defaults(task, preset, family, given)
        return values if preset == "paper" else values | _LAPTOP | (_LAPTOP_SAC if family == "sac" else {})

    def return_range(self, task: str, settings: Settings) -> tuple[float, float]:
        return (0, EPISODE_FRAMES)

    def scoring_departures(self, task: str, settings: Settings) -> list[str]:
        return ["These shifts belong to no benchmark, and the pictures have no shadows or reflections."]
