"""Writes docs/settings.md and the specs' JSON Schema from the typed settings. A test keeps them current."""

import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from shiftlab.settings.declaration import METHODS, find_method
from shiftlab.settings.departures import shown
from shiftlab.settings.presets import preset_values
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import suite_of, task_of
from shiftlab.settings.typed_input import FIELDS, SECTIONS

ROOT = Path(__file__).parents[1]
COLUMNS = {"dmc/cartpole-swingup": "svea", "visual-cartpole": "wappo"}
HEAD = """# Settings

Every key that a [spec](specs.md) takes. `scripts/write_reference.py` writes this page from the types.

The SAC family's values are those for `dmc/cartpole-swingup`, and the PPO family's those for `visual-cartpole`. Where
a key has two, the SAC family's comes first. A blank under `laptop` means the same as `paper`. `shiftlab plan` shows
the values for any other task.

| key | `paper` | `laptop` | meaning |
|---|---|---|---|
"""


def choices(key: str) -> tuple[str, ...]:
    if key == "algorithm":
        return tuple(METHODS)
    hint: Any = FIELDS[key].type
    hint = get_args(hint)[0] if get_origin(hint) is tuple else hint
    return get_args(hint) if get_origin(hint) is Literal else ()


def defaults(key: str, preset: str) -> str:
    section = key.partition(".")[0]
    families = list(COLUMNS.items())[section in ("ppo", "alignment") : 1 if section in ("sac", "student") else 2]
    values = []
    for env, algorithm in families:
        method = find_method("secant" if section == "student" else algorithm)
        filled = preset_values(preset, method.family, suite_of(env), task_of(env), {}) | method.presets.get(preset, {})
        values.append(filled.get(key, FIELDS[key].default))
    return " / ".join(dict.fromkeys(map(shown, values)))


def reference() -> str:
    rows = []
    for key, field in FIELDS.items():
        paper, laptop = defaults(key, "paper"), defaults(key, "laptop")
        meaning = field.metadata["description"] + f" Choices: {', '.join(choices(key))}." * bool(choices(key))
        if field.metadata["scheduled"]:
            meaning += " It can follow a [schedule](specs.md#schedules)."
        rows.append(f"| `{key}` | {paper} | {laptop * (laptop != paper)} | {meaning} |\n")
    return HEAD + "".join(rows)


def schema() -> str:
    """For completion in editors. It leaves values open, as a spec may write 100k or one value for a list."""
    keys: dict[str, Any] = {name: {"properties": {}} for name in SECTIONS}
    for key, field in FIELDS.items():
        keys[key] = {"description": field.metadata["description"], "examples": choices(key)}
        if "." in key:
            keys[key.partition(".")[0]]["properties"][key.partition(".")[2]] = keys[key]
    keys |= {
        "options": {},
        "search": {},
        "report": {},
        "name": {},
        "baseline": {},
        "seeds": {},
        "grid": {"$ref": "#"},
        "arms": {"additionalProperties": {"$ref": "#"}},
    }
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"Shiftlab {Settings.__name__.lower()}"}
    return json.dumps(about | {"properties": keys, "additionalProperties": False}, ensure_ascii=False) + "\n"


FILES = {"docs/settings.md": reference, "tune_specs/schema.json": schema}

if __name__ == "__main__":
    for name, content in FILES.items():
        (ROOT / name).write_text(content(), encoding="utf-8")
