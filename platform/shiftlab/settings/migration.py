"""Settings as format 1 saved them, before a method described itself."""

from typing import Any

from shiftlab.settings.schema import TARGET_PICTURES

_STRONG = {"weak": "shift", "strong": True}
_FORMAT_1_TRAITS: dict[str, dict[str, Any]] = {
    "rad": {"weak": "crop"},
    "drq": {"weak": "shift"},
    "svea": _STRONG,
    "sada": _STRONG,
    "secant": {
        **_STRONG,
        "stage_after": True,
        "paper": {"sac.strong": "moving_overlay"},
        "departures": ["SECANT's loss, data and sizes here are Shiftlab's own design, not its paper's."],
    },
    "rdr": {"needs": [TARGET_PICTURES]},
    "wappo": {"needs": [TARGET_PICTURES]},
}


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    if "traits" in saved:
        return saved
    traits = _FORMAT_1_TRAITS.get(saved["algorithm"], {})
    if saved["preset"] == "laptop" and saved["sac"]:  # the other budgets are still the same
        traits = traits | {"default_frames": 160_000}
    return saved | {"traits": traits}
