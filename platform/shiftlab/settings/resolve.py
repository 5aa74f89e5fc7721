"""From a preset and the keys that a user gave to one trial's checked settings."""

import pkgutil
from dataclasses import MISSING, asdict, fields, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin
from shiftlab.settings.catalog import canonical_domain, domain_parts, joined
from shiftlab.settings.consistency import check_consistency, refuse_discrete
from shiftlab.settings.declaration import Declaration, canonical_method, find_method
from shiftlab.settings.effect import is_ignored
from shiftlab.settings.fields import Schedule, Traits
from shiftlab.settings.migration import migrated
from shiftlab.settings.options import function_options, given_option, method_options
from shiftlab.settings.plugin_names import plugins_of, training_plugins
from shiftlab.settings.presets import preset_values
from shiftlab.settings.schema import STRONG_VIEWS, Looks, Settings
from shiftlab.settings.suite import Suite, canonical_env, is_discrete, load_suite, suite_of, task_of
from shiftlab.settings.typed_input import SECTIONS, read_settings, spelled

SETTINGS = TypeAdapter(Settings)


def default_algorithm(env: str) -> str:
    return "ppo" if is_discrete(env) else Settings.algorithm


def resolve_env(given: dict[str, Any]) -> Settings:
    """For callers that only draw pictures. With no method named, none is imported, and so neither is torch."""
    if "algorithm" in given:
        return resolve(given)
    discrete = is_discrete(canonical_env(given.get("env", Settings.env)))
    return resolve(given, method=_AnyPpoMethod if discrete else Declaration)


class _AnyPpoMethod(Declaration):
    family = "ppo"


def resolve(given: dict[str, Any], folder: Path | None = None, method: type[Declaration] | None = None) -> Settings:
    """`given` comes from `read_settings`. Relative paths start at `folder`; keys that do not apply are left out."""
    env = canonical_env(given.get("env", Settings.env))
    algorithm = canonical_method(given.get("algorithm", default_algorithm(env)))
    method = method or find_method(algorithm)
    preset, suite = given.get("preset", Settings.preset), load_suite(env)
    values = preset_values(preset, method.family, suite, task_of(env), given) | _own_preset(method, env, preset)
    traits = replace(_traits(method, env), default_frames=values.get("frames", Settings.frames))
    values |= given
    options = {f"options.{name}": value for name, value in method_options(method, values).items()}
    values = {key: value for key, value in values.items() if not key.startswith("options.")} | options
    nested = _nested(values | {"env": env, "algorithm": algorithm}, _sections(suite, method, given), traits)
    settings = _with_canonical_names(validated(nested), folder or Path.cwd())
    settings = _with_function_options(_with_option_traits(settings, method, folder or Path.cwd()), given)
    for key, points in settings.schedules.items():
        for _, value in points:
            validated(asdict(settings.with_value(key, value)))
    if is_discrete(env):
        refuse_discrete(settings)
    check_consistency(settings, given)
    method.check(settings)
    if settings.resources.compile and not method.compiles:
        raise InputError(f"resources.compile: the update of {algorithm} does not compile.")
    settings = _with_traits(settings, return_range=suite.return_range(task_of(env), settings))
    if settings.observation.vector:  # only the simulator knows how long it is
        size = pkgutil.resolve_name("shiftlab.envs.pixel_envs:measure_vector")(settings)
        settings = _with_traits(settings, vector_size=size)
    return settings


def _with_traits(settings: Settings, **traits: Any) -> Settings:
    return replace(settings, traits=replace(settings.traits, **traits))


def _with_option_traits(settings: Settings, method: type[Declaration], folder: Path) -> Settings:
    options = method.Options(**settings.options)
    adapts, weights = method.adapts_in_tests(options), method.pretrained(options)
    settings = _with_traits(
        settings,
        stage_steps=method.steps_for_stage(options),
        scored_size=method.scored_size(options),
        later_options=method.later_options,
        plugin_options=method.plugin_options,
        adapts_in_tests=adapts,
        pretrained=absolute(weights, folder) if weights and Path(absolute(weights, folder)).is_dir() else weights,
        stage_after=method.has_stage_after or adapts,
    )
    if settings.traits.stage_steps and not settings.stage_steps:
        raise InputError(f"frames: {settings.frames} leaves no steps for the last stage of {settings.algorithm}.")
    return settings


def _own_preset(method: type[Declaration], env: str, preset: str) -> dict[str, Any]:
    if unknown := method.presets.keys() - {"laptop", "paper"}:
        raise InputError(f"{method.__name__}.presets: {unknown.pop()!r} is no preset. They are laptop and paper.")
    return read_settings(method.defaults(env, preset))


def _traits(method: type[Declaration], env: str) -> Traits:
    defaults = {f"options.{item.name}": item.default for item in fields(method.Options) if item.default is not MISSING}
    own = _own_preset(method, env, "paper")
    paper = defaults | own | {key: given_option(method, key, own) for key in own.keys() & defaults.keys()}
    as_saved = {key: str(value) if isinstance(value, Schedule) else value for key, value in paper.items()}
    return Traits(
        weak=method.weak,
        strong=method.strong,
        needs=method.needs,
        departures=method.departures,
        ignores=method.ignores,
        paper=as_saved,
        trains_as=vars(method).get("trains_as", ""),  # never inherited: a subclass may well train differently
    )


def _sections(suite: Suite, method: type[Declaration], given: dict[str, Any]) -> list[str]:
    """Those that this trial has."""
    present = {
        "srm": given.get("srm", any(key.startswith("srm.") for key in given)),
        "sac": method.family == "sac",
        "ppo": method.family == "ppo",
        "student": "student" in method.sections,
        "alignment": "alignment" in method.sections,
        "procgen": "procgen" in suite.own_settings,
        "looks": suite.trains_in_a_look(given),
    }
    return [name for name in (*SECTIONS, "options") if present.get(name, True)]


def _nested(values: dict[str, Any], sections: list[str], traits: Traits) -> dict[str, Any]:
    nested: dict[str, Any] = {name: {} for name in sections} | {"schedules": {}, "traits": asdict(traits)}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        if not dot and key != "srm":
            nested[key] = value
        elif dot and section in nested and not is_ignored(key, traits):
            if isinstance(value, Schedule):
                nested["schedules"][key] = value.points
                value = value.at(0)
            nested[section][name] = value
    if "ppo" in nested:
        nested["warmup_steps"] = 0
    if "looks" in nested:
        nested.setdefault("train_domain", (f"look:{nested['looks'].get('source', Looks.source)}",))
        nested["target"].setdefault("domain", f"look:{nested['looks'].get('target', Looks.target)}")
    if nested["target"].get("domain"):
        nested["eval"].setdefault("domains", ("target",))
    return nested


def _with_function_options(settings: Settings, given: dict[str, Any]) -> Settings:
    if not any(key.startswith("options.") for key in given):
        return settings
    options, learning = dict(settings.options), set(settings.options)
    for name in plugins_of(settings):
        if name != settings.algorithm:
            taken = function_options(name, given)
            options |= taken
            if name in training_plugins(settings).values():
                learning |= taken.keys()
    traits = replace(settings.traits, test_options=tuple(sorted(options.keys() - learning)))
    return replace(settings, options=options, traits=traits)


def validated(nested: dict[str, Any]) -> Settings:
    """From plain values, as `asdict` gives them and records hold them. It imports no plug-in."""
    try:
        settings = SETTINGS.validate_python(migrated(nested))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][:2])
        raise InputError(f"{key}: {first['input']!r} is not allowed. {first['msg']}.") from None
    if "traits" not in nested:  # format 1
        known = suite_of(settings.env).return_range(task_of(settings.env), settings)
        settings = _with_traits(settings, return_range=known)
    traits = replace(settings.traits, paper=_with_tuples(settings.traits.paper))
    return replace(settings, options=_with_tuples(settings.options), traits=traits)


def _with_tuples(value: Any) -> Any:
    """JSON has turned them into lists."""
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list | tuple) else value


def absolute(path: str, folder: Path) -> str:
    return str((folder / Path(path).expanduser()).resolve())


def _location(path: str, folder: Path) -> str:
    return path if "://" in path else absolute(path, folder)


def resolve_domain(name: str, env: str, key: str, folder: Path) -> str:
    parts = domain_parts(canonical_domain(name, env, load_suite(env), key))
    return joined(f"video:{absolute(part[6:], folder)}" if part.startswith("video:") else part for part in parts)


def _with_canonical_names(settings: Settings, folder: Path) -> Settings:
    def domains(key: str, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(resolve_domain(name, settings.env, key, folder) for name in names))

    def domain(key: str, name: str | None) -> str | None:
        return None if name is None else domains(key, (name,))[0]

    sac, data, target, evaluation = settings.sac, settings.data, settings.target, settings.eval
    if sac and not is_plugin(sac.strong):
        if (strong := spelled(sac.strong)) not in STRONG_VIEWS:
            raise InputError(f"sac.strong: {sac.strong!r} is unknown. {nearest(strong, STRONG_VIEWS)}")
        sac = replace(sac, strong=strong)
    built_in = data.overlay.lower() in ("procedural", "official")
    trained_in = ("plain" if name == "train" else name for name in domains("train_domain", settings.train_domain))
    return replace(
        settings,
        sac=sac,
        init_from=settings.init_from and _location(settings.init_from, folder),
        train_domain=tuple(trained_in),
        data=replace(
            data,
            overlay=data.overlay.lower() if built_in else absolute(data.overlay, folder),
            davis="official" if data.davis.lower() == "official" else absolute(data.davis, folder),
        ),
        target=replace(
            target,
            domain=domain("target.domain", target.domain),
            pictures=target.pictures and absolute(target.pictures, folder),
        ),
        eval=replace(
            evaluation,
            domains=domains("eval.domains", evaluation.domains),
            validation=domain("eval.validation", evaluation.validation),
        ),
    )
