"""Reading keys and values as people type them: any letter case, `100k`, `1e5`, one value for a list."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from shiftlab.errors import InputError, nearest
from shiftlab.settings.fields import Schedule
from shiftlab.settings.schema import Settings


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


SECTIONS: dict[str, Any] = {
    name: option
    for name, hint in get_type_hints(Settings).items()
    for option in _options(hint)
    if is_dataclass(option) and name != "traits"
}
# Every dotted key, with its dataclass field.
FIELDS = {item.name: item for item in fields(Settings) if "description" in item.metadata} | {
    f"{name}.{item.name}": item for name, section in SECTIONS.items() for item in fields(section)
}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?) ?([km%]?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, ]\d{3})+")
_SCALES: dict[str, int | Decimal] = {"": 1, "k": 1000, "m": 10**6, "%": Decimal("0.01")}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def spelled(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


def read_settings(given: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Typed values by dotted key, from nested or dotted input. A bare `srm` key holds whether SRM is on."""
    flat: dict[str, Any] = {}
    for typed_key, value in given.items():
        key = prefix + spelled(typed_key)
        if key == "srm" and not isinstance(value, dict):
            if value is None:
                raise InputError("srm: has no value. Write `srm: true` for the default SRM, or `srm: false` for none.")
            found = {key: read_value(key, bool, value)}
        elif key in SECTIONS:
            if not isinstance(value, dict | NoneType):
                example = fields(SECTIONS[key])[0].name
                raise InputError(f"{key}: {value!r} should hold settings, as in `{key}: {{{example}: ...}}`.")
            found = read_settings(value or {}, f"{key}.") or ({key: True} if key == "srm" else {})
        elif key in FIELDS:
            found = {key: read_setting(key, FIELDS[key].type, FIELDS[key].metadata, value)}
        elif key == "options":
            if not isinstance(value, dict | NoneType):
                raise InputError(f"options: {value!r} should hold settings, as in `options: {{weight: 0.1}}`.")
            found = read_settings(value or {}, "options.")
        elif key.startswith("options."):
            found = {key: value}  # only its plug-in knows its type
        else:
            raise InputError(f"{key}: no such setting (given {value!r}). {_nearest_key(key)}")
        if twice := found.keys() & flat.keys():
            raise InputError(f"{twice.pop()}: is given twice in one place.")
        flat |= found
    return flat


def _nearest_key(key: str) -> str:
    if elsewhere := [known for known in FIELDS if known.rpartition(".")[2] == key.rpartition(".")[2]]:
        return f"Did you mean {' or '.join(map(repr, elsewhere))}?"
    return nearest(key, [*FIELDS, *SECTIONS, "options", "search", "name", "arms", "grid", "seeds", "baseline"])


def read_setting(key: str, hint: Any, metadata: Mapping[str, Any], value: Any) -> Any:
    """A schedule is written {FRAMES: VALUE, ...} or, as in RLlib, [[FRAMES, VALUE], ...]."""
    if isinstance(value, Schedule):
        return value
    pairs = list(value.items()) if isinstance(value, dict) else value
    is_schedule = isinstance(pairs, list | tuple) and pairs and all(isinstance(pair, list | tuple) for pair in pairs)
    if hint is not float or not is_schedule:
        return read_value(key, hint, value)
    if not metadata.get("scheduled"):
        raise InputError(f"{key}: {value!r} should be one number. This setting cannot follow a schedule.")
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{key}: {value!r} should pair frames with values, as in {{0: 1e-3, 100k: 1e-4}}.")
    points = tuple((read_value(key, int, frames), read_value(key, float, point)) for frames, point in pairs)
    if points[0][0] < 0 or any(earlier[0] >= later[0] for earlier, later in pairwise(points)):
        raise InputError(f"{key}: the frames in {value!r} should rise, from 0 or more.")
    return Schedule(points)


def read_value(key: str, hint: Any, value: Any) -> Any:
    options = _options(hint)
    if NoneType in options and (value is None or spelled(value) == "none"):
        return None
    if get_origin(hint) is tuple and isinstance(value, str) and "," in value and "video:" not in value:
        value = value.split(",")
    many = isinstance(value, list | tuple)
    hint = next((option for option in options if (get_origin(option) is tuple) == many), options[0])
    if get_origin(hint) is tuple:
        items, kinds = (value if many else [] if value is None else [value]), get_args(hint)
        if kinds[-1] is not ... and len(items) != len(kinds):
            raise InputError(f"{key}: {value!r} should be a list of {len(kinds)} numbers.")
        return tuple(read_value(key, kinds[0], item) for item in items)
    if many:
        raise InputError(f"{key}: {value!r} should be one value. To try several, put the key in a `grid`.")
    if get_origin(hint) is Literal:
        if spelled(value) not in get_args(hint):
            raise InputError(f"{key}: {value!r} is not a choice. {nearest(spelled(value), get_args(hint))}")
        return spelled(value)
    if hint is bool:
        if spelled(value) not in _TRUTH:
            raise InputError(f"{key}: {value!r} should be true or false.")
        return _TRUTH[spelled(value)]
    if hint is str:
        if isinstance(value, dict) and len(value) == 1:  # YAML reads `look: 3` in a list as a mapping
            return "{}:{}".format(*next(iter(value.items())))
        if isinstance(value, dict | NoneType):
            raise InputError(f"{key}: {value!r} should be text.")
        return str(value).strip()
    return _read_number(key, hint, value)


def _read_number(key: str, hint: type, value: Any) -> float:
    text = str(value).strip().lower().replace("_", "")
    if hint is int and _THOUSANDS.fullmatch(text):
        text = re.sub("[, ]", "", text)
    if len(text) > 40 or not (match := _NUMBER.fullmatch(text)):
        raise InputError(f"{key}: {value!r} should be a number, such as 0.5, 1e-3 or 100k.")
    number = Decimal(match[1]) * _SCALES[match[2]]
    if hint is int and number != number.to_integral_value():
        raise InputError(f"{key}: {value!r} should be a whole number.")
    return hint(number)
