"""OpenAI's Procgen games (Cobbe et al., 2020), in one look with endless layouts or on 200 stock levels."""

from typing import Any

from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import Suite

# The returns that normalise to 0 and 1, easy then hard (Cobbe et al., 2020).
RETURN_RANGES = {
    "bigfish": ((1, 40), (0, 40)),
    "bossfight": ((0.5, 13), (0.5, 13)),
    "caveflyer": ((3.5, 12), (2, 13.4)),
    "chaser": ((0.5, 13), (0.5, 14.2)),
    "climber": ((2, 12.6), (1, 12.6)),
    "coinrun": ((5, 10), (5, 10)),
    "dodgeball": ((1.5, 19), (1.5, 19)),
    "fruitbot": ((-1.5, 32.4), (-0.5, 27.2)),
    "heist": ((3.5, 10), (2, 10)),
    "jumper": ((3, 10), (1, 10)),
    "leaper": ((3, 10), (1.5, 10)),
    "maze": ((5, 10), (4, 10)),
    "miner": ((1.5, 13), (1.5, 20)),
    "ninja": ((3.5, 10), (2, 10)),
    "plunder": ((4.5, 30), (3, 30)),
    "starpilot": ((2.5, 64), (1.5, 35)),
}
_LAPTOP = {"frames": 1_000_000, "observation.size": 64, "num_envs": 64, "eval.episodes": 100}


class Procgen(Suite):
    tasks = tuple(RETURN_RANGES)
    discrete = True
    shifts = ("plain", "look", "all_levels")
    named_looks = False
    own_settings = ("procgen",)

    engine = "shiftlab.envs.procgen:ProcgenEngine"
    requires = ("envpool", "procgen")
    scoring_lanes, gathering_lanes = 64, 32

    def defaults(self, task: str, preset: str, family: str, given: dict[str, Any]) -> dict[str, Any]:
        values: dict[str, Any] = {"frames": 200_000_000 if given.get("procgen.difficulty") == "hard" else 25_000_000}
        if not self.trains_in_a_look(given):
            values |= {"ppo.optimizer": "adam", "target.domain": "all_levels"}
        return values | _LAPTOP if preset == "laptop" else values

    def return_range(self, task: str, settings: Settings) -> tuple[float, float]:
        easy, hard = RETURN_RANGES[task]
        return hard if settings.procgen and settings.procgen.difficulty == "hard" else easy

    def trains_in_a_look(self, given: dict[str, Any]) -> bool:
        return given.get("procgen.protocol") != "levels"

    def benchmark_domains(self, settings: Settings) -> tuple[str, ...] | None:
        return None if settings.looks else ("all_levels",)

    def scoring_departures(self, task: str, settings: Settings) -> list[str]:
        if settings.looks:
            return ["Look numbers do not give the WAPPO paper's pictures."]
        return [] if settings.train_domain == ("plain",) else ["The training domain is not the plain one."]
