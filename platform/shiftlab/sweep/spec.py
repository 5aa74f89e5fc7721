"""Reading a spec file and command-line overrides into layers of typed settings."""

import re
import unicodedata
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from shiftlab.errors import InputError, nearest
from shiftlab.settings.catalog import domain_parts
from shiftlab.settings.typed_input import FIELDS, SECTIONS, read_settings, read_value, spelled
from shiftlab.sweep.report_spec import take_report
from shiftlab.sweep.search_spec import Range, Search, read_range, take_search

MAX_SPEC_BYTES = 256 * 1024
MAX_DEPTH = 12
MAX_VALUES = 50_000  # with aliases written out

Values = dict[str, Any]


@dataclass
class Layer:
    """One place where settings stand: the top, an arm or the command line."""

    values: Values = field(default_factory=dict)
    grid: dict[str, list[Values]] = field(default_factory=dict)
    seeds: tuple[int, ...] | None = None
    ranges: dict[str, Range] = field(default_factory=dict)  # of a search; `grid` holds their two ends


@dataclass
class Spec:
    name: str
    folder: Path  # relative paths and plug-ins start here
    top: Layer
    arms: dict[str, Layer]
    command_line: Layer
    baseline: str | None
    search: Search | None = None
    report: Values = field(default_factory=dict)


def shipped_specs() -> dict[str, Path]:
    folder = Path(str(resources.files("shiftlab") / "specs"))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_spec(name: str, overrides: list[str]) -> Spec:
    """`name` is a file, or the name of a shipped spec."""
    path = Path(name).expanduser()
    if not path.is_file() and not path.is_fifo():
        shipped = shipped_specs()
        if (stem := name.removeprefix("tune_specs/").removesuffix(".yaml")) not in shipped:
            raise InputError(f"{name} is no file and no shipped spec. {nearest(stem, shipped)}")
        path = shipped[stem]
    with path.open("rb") as stream:
        if len(content := stream.read(MAX_SPEC_BYTES + 1)) > MAX_SPEC_BYTES:
            raise InputError(f"{path} is larger than a spec may be, {MAX_SPEC_BYTES // 1024} KiB.")
    if space := re.search(rb"(^ *|:)\xc2\xa0", content, re.MULTILINE):  # YAML would take it for part of a key
        line = content.count(b"\n", 0, space.end()) + 1
        raise InputError(f"{path}, line {line} has a no-break space, as text copied from a web page may. Retype it.")
    if not (document := _by_spelling(_parse(content, str(path)), str(path))):
        raise InputError(f"{path} is empty. A spec holds at least `env: dmc/cartpole-swingup`.")
    return spec_from(document, path, overrides)


def spec_from(document: dict[str, Any], path: Path, overrides: list[str]) -> Spec:
    typed = dict(map(_override, overrides))
    typed |= {key: _choices(value) for key, value in typed.items() if key.startswith("grid.")}
    typed = {key: _typed_paths(key, value) for key, value in typed.items()}

    search, report = take_search(document, typed), take_report(document, typed)
    title, baseline, arms = (document.pop(key, None) for key in ("name", "baseline", "arms"))
    title, baseline = typed.pop("name", title), typed.pop("baseline", baseline)
    arms = dict.fromkeys(arms) if isinstance(arms, list) and all(isinstance(arm, str) for arm in arms) else arms or {}
    if not isinstance(arms, dict):
        raise InputError(f"arms: {arms!r} should map each arm's name to its settings.")
    layers = {_name("arms", arm): _layer(given, f"arms.{arm}") for arm, given in arms.items()}
    if len(layers) < len(arms):
        raise InputError(f"arms: two of {list(arms)} have the same name.")
    if baseline is not None and (baseline := _name("baseline", baseline)) not in layers:
        raise InputError(f"baseline: {baseline!r} is no arm. {nearest(baseline, layers) if layers else ''}")
    for arm in (*report.get("labels", ()), *report.get("arms", ())) if layers else ():
        if arm.removesuffix("+adapt") not in layers:
            raise InputError(f"report: {arm!r} is no arm. {nearest(arm, layers)}")
    baseline = baseline or next(iter(layers), None)
    for arm in (chosen := read_value("arms", tuple[str, ...], typed.pop("arms", None))):
        if arm not in layers:
            raise InputError(f"arms: {arm!r} is no arm of this spec. {nearest(arm, layers) if layers else ''}")
    layers = {arm: layer for arm, layer in layers.items() if arm in chosen or not chosen}
    title = _name("name", path.stem if title is None else title)
    top, command_line = _layer(document, str(path)), _layer(typed, "overrides")
    ranged = [key for layer in (top, *layers.values(), command_line) for key in layer.ranges]
    if ranged and not (search and search.draws):
        raise InputError(f"grid.{ranged[0]}: a range needs `search: {{method: random}}` or `optuna` to draw from it.")
    return Spec(title, path.resolve().parent, top, layers, command_line, baseline, search, report)


def _parse(content: bytes | str, origin: str) -> Any:
    try:
        _check_size(YAML(typ="safe", pure=True).parse(content), origin)
        return YAML(typ="safe", pure=True).load(content)
    except (YAMLError, ValueError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        mark = getattr(error, "problem_mark", None)
        where = f"{origin}, line {mark.line + 1}" if mark else origin
        raise InputError(f"{where} is not valid YAML: {getattr(error, 'problem', None) or error}") from None


def _check_size(stream: Any, origin: str) -> None:
    """Before anything is built, since a few nested aliases can stand for billions of values."""
    total, sizes, opened = 0, {}, []
    for event in stream:
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        total += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if len(opened) > MAX_DEPTH or total > MAX_VALUES:
            raise InputError(f"{origin} nests deeper than {MAX_DEPTH} levels or holds more than {MAX_VALUES:,} values.")


def _override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{text!r} should be KEY=VALUE, as in frames=20k or 'seeds=[0, 1]'.")
    return spelled(key), _parse(value, f"The override {key}")


def _typed_paths(key: str, value: Any) -> Any:
    """A path on the command line starts at the working directory, not at the spec."""
    if isinstance(value, list):
        return [_typed_paths(key, item) for item in value]
    if not isinstance(value, str):
        return value
    if "video:" in value and not key.startswith("options."):
        parts = domain_parts(value)
        return "+".join(f"video:{_from_here(part[6:])}" if part.startswith("video:") else part for part in parts)
    names_a_path = key.endswith(("target.pictures", "data.overlay", "data.davis", "init_from")) and "://" not in value
    return _from_here(value) if names_a_path and spelled(value) not in ("procedural", "official", "none") else value


def _from_here(path: str) -> str:
    return str(Path(path).expanduser().resolve())


def _name(key: str, value: Any) -> str:
    name = read_value(key, str, value)
    if not 0 < len(name) <= 200 or any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"{key}: {value!r} should be a name of 1 to 200 printable characters.")
    return name


def _by_spelling(given: Any, where: str) -> dict[str, Any]:
    if not isinstance(given, dict | None):
        raise InputError(f"{where} should hold `key: value` pairs, but holds {str(given)[:80]!r}.")
    if len(found := {spelled(key): value for key, value in (given or {}).items()}) < len(given or {}):
        raise InputError(f"{where} gives one of {list(given or {})} twice.")
    return found


def _layer(given: Any, where: str) -> Layer:
    given = _by_spelling(given, where)
    if "seeds" in given and "seed" in given:
        raise InputError(f"{where} gives both seed and seeds.")
    seeds = None
    if key := next((key for key in ("seeds", "seed") if key in given), None):
        seeds = read_value(key, tuple[int, ...], given.pop(key))
        if not seeds or len(set(seeds)) < len(seeds):
            raise InputError(f"{key}: {list(seeds)} should list at least one seed, and none twice.")
    grid = _by_spelling(given.pop("grid", None), "grid")
    grid |= {key.removeprefix("grid."): given.pop(key) for key in list(given) if key.startswith("grid.")}
    ranges: dict[str, Range] = {}
    return Layer(_read_values(given), _axes(grid, ranges), seeds, ranges)


def _read_values(given: dict[str, Any]) -> Values:
    values = read_settings(given)
    project = values.get("wandb.project") or ""
    if len(project) > 128 or set(project) & set("/\\#?%:"):
        raise InputError(
            f"wandb.project: W&B refuses {project!r}. A name has at most 128 characters, and none of / \\ # ? % :. "
            "A team goes in wandb.entity."
        )
    return values


def _choices(given: Any) -> Any:
    """In a grid, commas part cells, even where one value may be a list or a number with thousands."""
    return [choice.strip() for choice in given.split(",")] if isinstance(given, str) else given


def _axes(grid: dict[str, Any], ranges: dict[str, Range]) -> dict[str, list[Values]]:
    """Any ranges among them are also put into `ranges`."""
    axes: dict[str, list[Values]] = {}
    for key, given in grid.items():
        choices = _choices(given)
        if key in (*SECTIONS, "options") and isinstance(choices, dict):
            axes |= _axes({f"{key}.{inner}": value for inner, value in _by_spelling(choices, key).items()}, ranges)
            continue
        if span := read_range(key, choices):
            ranges[key], choices = span, [span.low, span.high]
        if key in ("seed", "seeds"):
            raise InputError(f"grid.{key}: seeds are no grid axis. Write `seeds: {choices}` beside the grid.")
        if choices in ([], None) and key in FIELDS:
            raise InputError(f"grid.{key}: has no values.")
        axes[key] = [_read_values({key: choice}) for choice in (choices if isinstance(choices, list) else [choices])]
        if len(set(map(str, axes[key]))) < len(axes[key]):
            raise InputError(f"grid.{key}: {choices} holds a value twice.")
    return axes
