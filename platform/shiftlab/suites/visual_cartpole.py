"""Visual Cartpole (Roy and Konidaris, 2021): the classic task, drawn in five colours that make up a look."""

from typing import Any

from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import Suite

EPISODE_FRAMES = 500  # at most; the original has no time limit

_LAPTOP = {
    "frames": 1_200_000,
    "observation.action_repeat": 4,
    "observation.frame_stack": 2,  # with one frame, which shows no velocity, returns level off near 250
    "ppo.discount": 0.96,
    "ppo.learning_rate": 2e-3,
    "ppo.rollout_steps": 32,
    "ppo.minibatches": 4,
    "alignment.estimator": "silhouettes",  # its camera stands still
}


class VisualCartpole(Suite):
    discrete = True
    shifts = ("look",)
    named_looks = False

    engine = "shiftlab.envs.cartpole:CartpoleEngine"
    fixed_tasks = True
    scoring_lanes, gathering_lanes = 64, 8

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        return _LAPTOP if preset == "laptop" else {}

    def return_range(self, task: str, settings: Settings) -> tuple[float, float]:
        return (0, EPISODE_FRAMES)

    def trains_in_a_look(self, given: dict[str, Any]) -> bool:
        return True

    def scoring_departures(self, task: str, settings: Settings) -> list[str]:
        return ["Look numbers do not give the WAPPO paper's pictures."]
