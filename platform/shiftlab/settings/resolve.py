"""From a preset and the keys that a user gave to one trial's checked settings."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import is_plugin
from shiftlab.settings.catalog import canonical_domain, canonical_env, domain_parts, env_kind, joined
from shiftlab.settings.consistency import check_consistency
from shiftlab.settings.presets import preset_values
from shiftlab.settings.schema import ON_POLICY, OVERLAYS, WITH_STRONG_VIEW, Looks, Settings
from shiftlab.settings.typed_input import SECTIONS, spelled

SETTINGS = TypeAdapter(Settings)


def default_algorithm(env: str) -> str:
    return "ppo" if env_kind(env) in ("procgen", "visual-cartpole") else Settings.algorithm


def resolve(given: dict[str, Any], folder: Path | None = None) -> Settings:
    """`given` comes from `read_settings`. Relative paths start at `folder`; keys that do not apply are left out."""
    env = canonical_env(given.get("env", Settings.env))
    kind = env_kind(env)
    algorithm = given.get("algorithm", default_algorithm(env))
    values = preset_values(given.get("preset", Settings.preset), env, algorithm, given) | given
    present = {
        "srm": values.pop("srm", any(key.startswith("srm.") for key in given)),
        "sac": algorithm not in ON_POLICY,
        "student": algorithm == "secant",
        "ppo": algorithm in ON_POLICY,
        "alignment": algorithm in ("rdr", "wappo"),
        "procgen": kind == "procgen",
        "looks": kind != "dmc"
        and given.get("procgen.protocol") != "levels"
        and (kind != "own" or any(key.startswith("looks.") for key in given)),
    }
    nested: dict[str, Any] = {name: {} for name in SECTIONS if present.get(name, True)}
    for key, value in (values | {"env": env, "algorithm": algorithm}).items():
        section, dot, name = key.partition(".")
        if not dot:
            nested[key] = value
        elif section in nested and not _unused(key, algorithm):
            nested[section][name] = value
    if present["ppo"]:
        nested["warmup_steps"] = 0
    if present["looks"]:
        nested.setdefault("train_domain", (f"look:{nested['looks'].get('source', Looks.source)}",))
        nested["target"].setdefault("domain", f"look:{nested['looks'].get('target', Looks.target)}")
    elif present["procgen"]:
        nested["target"].setdefault("domain", "all_levels")
    if nested["target"].get("domain"):
        nested["eval"].setdefault("domains", ("target",))
    settings = _with_canonical_names(validated(nested), folder or Path.cwd())
    check_consistency(settings, given)
    return settings


def _unused(key: str, algorithm: str) -> bool:
    """Keys of a section in use that this algorithm never reads. Left at their defaults, they split no identity."""
    if key.startswith("alignment.critic_") or key == "alignment.estimator":
        return algorithm != "wappo"
    return key.startswith(("sac.strong", "sac.conv_kernel", "sac.overlay_crop")) and algorithm not in WITH_STRONG_VIEW


def applies(key: str, settings: Settings) -> bool:
    """Whether a key that a user gave has any effect on this trial."""
    section = key.partition(".")[0]
    return key == "srm" or (getattr(settings, section) is not None and not _unused(key, settings.algorithm))


def validated(nested: dict[str, Any]) -> Settings:
    try:
        return SETTINGS.validate_python(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][:2])
        raise InputError(f"{key}: {first['input']!r} is not allowed. {first['msg']}.") from None


def absolute(path: str, folder: Path) -> str:
    return str((folder / Path(path).expanduser()).resolve())


def resolve_domain(name: str, env: str, key: str, folder: Path) -> str:
    parts = domain_parts(canonical_domain(name, env, key))
    return joined(f"video:{absolute(part[6:], folder)}" if part.startswith("video:") else part for part in parts)


def _with_canonical_names(settings: Settings, folder: Path) -> Settings:
    def domains(key: str, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(resolve_domain(name, settings.env, key, folder) for name in names))

    def domain(key: str, name: str | None) -> str | None:
        return None if name is None else domains(key, (name,))[0]

    sac, data, target, evaluation = settings.sac, settings.data, settings.target, settings.eval
    if sac and not is_plugin(sac.strong):
        if (strong := spelled(sac.strong)) not in (known := ("conv", *OVERLAYS)):
            raise InputError(f"sac.strong: {sac.strong!r} is unknown. {nearest(strong, known)}")
        sac = replace(sac, strong=strong)
    built_in = data.overlay.lower() in ("procedural", "official")
    trained_in = ("plain" if name == "train" else name for name in domains("train_domain", settings.train_domain))
    return replace(
        settings,
        sac=sac,
        train_domain=tuple(trained_in),
        data=replace(data, overlay=data.overlay.lower() if built_in else absolute(data.overlay, folder)),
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
