"""How a trial differs from the published experiments: in its settings, its method and its test."""

from dataclasses import asdict
from typing import Any

from shiftlab.settings.effect import has_effect
from shiftlab.settings.fields import Schedule
from shiftlab.settings.presets import preset_values
from shiftlab.settings.schema import Settings, flatten
from shiftlab.settings.suite import suite_of, task_of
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
)


def departures(settings: Settings) -> dict[str, tuple[Any, Any]]:
    """Dotted key to (this trial's value, the paper's)."""
    ours = flatten(asdict(settings))
    paper = _paper_values(settings, ours)
    compared = (*_COMPARED, "target.policy", "target.size") if settings.sees_target else _COMPARED
    pairs = {
        key: (value, paper.get(key, FIELDS[key].default)) for key, value in ours.items() if key.startswith(compared)
    }
    pairs |= {key: (ours[key], value) for key, value in paper.items() if key.startswith("options.")}
    pairs |= {key: (Schedule(points), pairs[key][1]) for key, points in settings.schedules.items() if key in pairs}
    return {key: pair for key, pair in pairs.items() if shown(pair[0]) != shown(pair[1]) and has_effect(key, settings)}


def _paper_values(settings: Settings, given: dict[str, Any]) -> dict[str, Any]:
    suite, task = suite_of(settings.env), task_of(settings.env)
    return preset_values("paper", "ppo" if settings.ppo else "sac", suite, task, given) | settings.traits.paper


def method_departures(settings: Settings) -> list[str]:
    """What no setting shows, as sentences."""
    found = list(settings.traits.departures)
    if settings.ppo and settings.srm:
        found.append("SRM in the PPO family is Shiftlab's own design, which no paper has.")
    if settings.sac:
        found.append("The actor reuses the critic's features, where the benchmark's code encodes again.")
        found.append("The tanh correction of log π is exact, where the benchmark's code adds 1e-6.")
    if settings.uses_overlay and settings.data.overlay == "official":
        found.append("Overlay pictures come from Places365's validation split, not its training split.")
    elif settings.uses_overlay:
        found.append("Overlay pictures are not from Places365.")
    found += suite_of(settings.env).method_departures()
    if settings.precision == "bf16":
        found.append("The encoder trains in bf16, not fp32.")
    elif settings.precision == "auto":
        found.append("The encoder trains in bf16, not fp32, on hardware that has it.")
    return found


def scoring_departures(settings: Settings) -> list[str]:
    """How the test differs from the benchmark's, as sentences. Each score's record says what data stood behind it."""
    return suite_of(settings.env).scoring_departures(task_of(settings.env), settings)


def shown(value: Any) -> str:
    """As a spec would have it."""
    if isinstance(value, tuple | list):
        if len(value) > 3 and len(set(map(str, value[1:]))) == 1:
            return f"[{shown(value[0])}, {len(value) - 1} × {shown(value[1])}]"
        return f"[{', '.join(map(shown, value))}]"
    return str(value).lower() if isinstance(value, bool | None) else str(value)
