"""The teacher's settings under `laptop` on dm_control. Its return caps the student's."""

from typing import Any


def refining(start: int, end: int) -> dict[str, Any]:
    """Noise, large steps and a short horizon find a behaviour soonest. Between these frames, all three give way."""

    def at(share: float) -> int:
        return round(start + share * (end - start))

    return {
        "sac.discount": {start: 0.95, at(0.35): 0.97},
        "sac.target_entropy": {start: -1.0, at(0.65): -3.0},
        "sac.learning_rate": {at(0.15): 2e-3, end: 2e-4},
        "sac.muon_rate": {at(0.15): 5e-3, end: 5e-4},
    }


_ANY_TASK = refining(250_000, 450_000)
_BY_TASK: dict[str, dict[str, Any]] = {
    "dmc/cartpole-swingup": {
        "frames": 320_000,
        "observation.render": "scored",  # unsmoothed edges draw the thin pole less exactly
        "sac.updates_per_step": 0.4,
        "sac.muon_every": 2,
        **refining(110_000, 240_000),
    },
    # With the preset's few updates a step, it stalls at half of the return.
    "dmc/ball_in_cup-catch": {
        "frames": 200_000,
        "num_envs": 1,
        "observation.render": "fast",
        "sac.updates_per_step": 1,
        "sac.muon_every": 1,
    },
}


def laptop_teacher(env: str) -> dict[str, Any]:
    return _BY_TASK.get(env, _ANY_TASK if env.startswith("dmc/") else {})
