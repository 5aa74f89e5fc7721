"""The names of domains: how they are spelled and joined, and which shift each part stands for."""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin
from shiftlab.settings.suite import Suite

DEFAULT_STRENGTH = 0.5
MAX_LOOKS = 100_000

# In the order in which they apply.
SHIFTS = {
    "plain": "looks:Plain",
    "look": "looks:Look",
    "all_levels": "looks:AllLevels",
    "color_easy": "colors:ColorEasy",
    "color_hard": "colors:ColorHard",
    "color": "colors:AnyColor",
    "distracting_color": "distracting:DistractingColor",
    "distracting_camera": "distracting:DistractingCamera",
    "distracting": "distracting:Distracting",
    "distracting_static": "distracting:StaticDistracting",
    "gb2": "gb2:Gb2",
    "video": "backgrounds:OwnVideo",
    "video_easy": "backgrounds:VideoEasy",
    "video_hard": "backgrounds:VideoHard",
    "synthetic_easy": "backgrounds:SyntheticEasy",
    "synthetic_hard": "backgrounds:SyntheticHard",
    "camera_roll": "camera:CameraRoll",
    "camera_aim": "camera:CameraAim",
    "lighting": "lighting:Lighting",
    "contrast": "corruptions:Contrast",
    "blur": "corruptions:Blur",
    "pixelate": "corruptions:Pixelate",
    "noise": "corruptions:Noise",
}
_ALIASES = ("train", "target")


@cache
def find_shift(kind: str) -> Any:
    return pkgutil.resolve_name(f"shiftlab.shifts.{SHIFTS[kind]}")


def domain_parts(name: str) -> list[str]:
    """The looks and shifts that `+` joins. Within a path, a `+` that no shift follows is part of the path."""
    parts: list[str] = []
    for piece in re.split(r"\+(?![^+]*/)(?=\s*\D)|\+(?=\s*video\s*:)", name):
        in_path = parts and parts[-1].lower().lstrip().startswith("video:")
        if in_path and _kind(piece) not in SHIFTS and not is_plugin(piece.strip()):
            parts[-1] += f"+{piece}"
        else:
            parts.append(piece)
    return [part.strip() for part in parts]


def _kind(part: str) -> str:
    return part.partition(":")[0].strip().lower().replace("-", "_")


def aspect(part: str) -> str:
    """What a part changes. A domain changes each aspect once."""
    if part in _ALIASES:
        return "look"
    if is_plugin(part):
        return part
    shift = find_shift(_kind(part))
    return shift.choices.get(part.partition(":")[2], shift.aspect)


def joined(parts: Iterable[str]) -> str:
    """In the order in which they apply, whatever order they came in. Users' own come last."""

    def place(part: str) -> tuple[int, str]:
        return (list(SHIFTS).index(_kind(part)) if _kind(part) in SHIFTS and not is_plugin(part) else len(SHIFTS)), part

    return "+".join(sorted(parts, key=place))


def canonical_domain(name: str, env: str, suite: Suite, key: str) -> str:
    """One spelling per domain, so that none is scored twice. `key` says where the name stood."""
    parts = [_canonical_part(part, env, suite, key) for part in domain_parts(name)]
    if len(parts) > 1 and set(_ALIASES).intersection(parts):
        raise InputError(f"{key}: {name!r} joins `train` or `target` to a shift. A shift alone applies to `train`.")
    if len(set(map(aspect, parts))) < len(parts):
        raise InputError(f"{key}: {name!r} changes the same thing twice. Keep one of the two.")
    return joined(parts)


def _canonical_part(name: str, env: str, suite: Suite, key: str) -> str:
    offered = {kind: find_shift(kind).argument for kind in SHIFTS if kind in suite.shifts or find_shift(kind).on_frames}
    kind, argument = _kind(name), name.partition(":")[2].strip()
    takes = offered.get(kind)
    if ":" not in name and (kind in _ALIASES or takes == "none"):
        return kind
    if takes == "strength":
        return f"{kind}:{_strength(name, key):g}"
    if takes == "path" and argument:
        return f"{kind}:{argument}"
    if takes == "choice":
        if (choice := _kind(argument)) not in (choices := find_shift(kind).choices):
            raise InputError(f"{key}: {name!r} is no set of {kind}. {nearest(choice, choices)}")
        return f"{kind}:{choice}"
    if takes == "look":
        return f"{kind}:{argument if suite.named_looks and argument.isidentifier() else _look_numbers(name, key)}"
    if is_plugin(name):
        return name
    shown = [
        kind + {"path": ":PATH", "look": ":N", "choice": ":NAME"}.get(takes, "") for kind, takes in offered.items()
    ]
    raise InputError(f"{key}: {name!r} is no domain of {env}. {nearest(name.lower(), [*_ALIASES, *shown])}")


def _strength(name: str, key: str) -> float:
    _, colon, argument = (part.strip() for part in name.partition(":"))
    if not colon:
        return DEFAULT_STRENGTH
    if not re.fullmatch(r"\d*\.?\d+([eE]-?\d+)?", argument) or not 0 < float(argument) <= 1:
        raise InputError(f"{key}: {name!r} needs a strength above 0 and at most 1, as in '{_kind(name)}:0.5'.")
    return float(argument)


def _look_numbers(name: str, key: str) -> str:
    argument = name.partition(":")[2].strip()
    ends = [int(end) for end in argument.split("-")] if re.fullmatch(r"\d{1,9}(-\d{1,9})?", argument) else []
    if not ends or not 0 <= ends[-1] - ends[0] < MAX_LOOKS:
        raise InputError(f"{key}: {name!r} needs a number, or a range of at most {MAX_LOOKS:,} as in 'look:1-20'.")
    return "-".join(map(str, dict.fromkeys(ends)))


def expand_looks(name: str) -> list[str]:
    if match := re.fullmatch(r"look:(\d+)-(\d+)(.*)", name):
        return [f"look:{number}{match[3]}" for number in range(int(match[1]), int(match[2]) + 1)]
    return [name]
