"""Any env in Gymnasium's registry, by its id: gym/Hopper-v5, or gym/package:Id-v0 to import a package first."""

from functools import cache
from typing import Any

from shiftlab.errors import InputError
from shiftlab.suites.manipulation import DrawnByMujoco


class Gym(DrawnByMujoco):
    """Those not built on MuJoCo give their own pictures, and have only the shifts that work on finished frames."""

    engine = "shiftlab.envs.gym_by_id:GymEngine"

    def make(self, task: str) -> Any:
        import gymnasium

        try:
            return gymnasium.make(task, render_mode="rgb_array", disable_env_checker=True)
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(
                f"env: Gymnasium cannot make {task!r}. {error}\nIf another package registers it, write gym/PACKAGE:ID."
            ) from error

    def has_discrete_actions(self, task: str) -> bool:
        return _has_discrete_actions(task)

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        values = super().defaults(task, preset, family, given)
        return values if preset == "paper" else values | {"frames": 160_000}


@cache
def _has_discrete_actions(task: str) -> bool:
    with Gym().make(task) as env:
        return hasattr(env.action_space, "n")
