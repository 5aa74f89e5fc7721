"""How a trial's settings differ from the paper preset's."""

from dataclasses import asdict
from typing import Any

from shiftlab.settings.presets import preset_values
from shiftlab.settings.schema import Settings, flatten
from shiftlab.settings.typed_input import FIELDS

_COMPARED = (
    "frames",
    "warmup_steps",
    "num_envs",
    "policy_averaging",
    "observation.",
    "sac.",
    "student.",
    "ppo.",
    "alignment.",
    "srm.",
    "eval.episodes",
)


def departures(settings: Settings) -> dict[str, tuple[Any, Any]]:
    """Dotted key to (this trial's value, the paper's)."""
    ours = flatten(asdict(settings))
    paper = preset_values("paper", settings.env, settings.algorithm, ours)
    compared = (*_COMPARED, "target.policy", "target.size") if settings.sees_target else _COMPARED
    pairs = {
        key: (value, paper.get(key, FIELDS[key].default)) for key, value in ours.items() if key.startswith(compared)
    }
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def shown(value: Any) -> str:
    """As a spec would have it."""
    if isinstance(value, tuple | list):
        if len(value) > 3 and len(set(map(str, value[1:]))) == 1:
            return f"[{shown(value[0])}, {len(value) - 1} × {shown(value[1])}]"
        return f"[{', '.join(map(shown, value))}]"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
