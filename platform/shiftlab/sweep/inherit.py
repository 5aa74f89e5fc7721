"""A folder's trials keep the settings that they recorded, whatever today's presets say, unless given others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError
from shiftlab.settings.declaration import canonical_method
from shiftlab.settings.departures import shown
from shiftlab.settings.effect import applies
from shiftlab.settings.fields import Schedule
from shiftlab.settings.resolve import default_algorithm, resolve
from shiftlab.settings.schema import Settings, flatten
from shiftlab.settings.suite import canonical_env
from shiftlab.settings.typed_input import FIELDS
from shiftlab.store.records import Trial
from shiftlab.sweep.spec import Values

_OF_THE_MACHINE = ("resources", "checkpoint", "wandb")
# Keys that follow from another key. Once that one is given a new value, they must follow it.
_FOLLOWERS = {"looks.source": ("train_domain",), "looks.target": ("target.domain",)}


class _Method:
    """The recorded seeds of one arm and cell."""

    def __init__(self, trials: list[Trial]) -> None:
        self.trials, self.cell = trials, trials[0].cell
        self.settings = trials[0].settings
        self.values = flatten(asdict(self.settings))
        self.values |= {key: Schedule(points) for key, points in self.settings.schedules.items()}

    def agreement(self, given: Values) -> int:
        return sum(self.values.get(key) == value for key, value in given.items())


class Recorded:
    def __init__(self, trials: Sequence[Trial] = ()) -> None:
        seeds = defaultdict(list)
        for trial in trials:
            if not trial.adapted_to and has_started(trial):
                seeds[trial.arm, trial.method].append(trial)
        self.arms: defaultdict[str, list[_Method]] = defaultdict(list)
        for (arm, _), same in seeds.items():
            self.arms[arm].append(_Method(same))
        self.kept: dict[str, None] = {}  # as KEY=VALUE, each recorded value that is not today's default

    def resolve(self, arm: str, given: Values, folder: Path) -> Settings:
        """One cell's settings."""
        methods = [method for method in self.arms[arm] if _same_kind(method.settings, given)]
        if not methods:
            return resolve(given, folder)
        method = max(methods, key=lambda each: each.agreement(given))
        # A budget that was given once, as for a short trial run, is not kept. The preset's of that time is.
        frames = method.settings.traits.default_frames
        settings = resolve(_inherited(method, given) | ({"frames": frames} if frames else {}) | given, folder)
        if frames:
            settings = replace(settings, traits=replace(settings.traits, default_frames=frames))
        self._note(settings, given, folder)
        return settings

    def _note(self, settings: Settings, given: Values, folder: Path) -> None:
        today: dict[str, Any] = {}
        with suppress(InputError):  # today's defaults may not even go with this spec
            today = flatten(asdict(resolve(given, folder)))
        for key, value in flatten(asdict(settings)).items():
            if key in FIELDS and key not in given and value != today.get(key, FIELDS[key].default):
                self.kept[f"{key}={shown(value)}"] = None


def has_started(trial: Trial) -> bool:
    return bool(trial.progress().frames or trial.finished_budgets or trial.every_score())


def has_srm(given: Values) -> bool:
    return given.get("srm", any(key.startswith("srm.") for key in given))


def method_of(given: Values) -> tuple[str, str]:
    """The env and the algorithm."""
    env = canonical_env(given.get("env", Settings.env))
    return env, canonical_method(given.get("algorithm", default_algorithm(env)))


def _same_kind(settings: Settings, given: Values) -> bool:
    """These choose the defaults, so a record with others has none to hand on."""
    kind = (*method_of(given), given.get("preset", Settings.preset), has_srm(given))
    return kind == (settings.env, settings.algorithm, settings.preset, settings.srm is not None)


def _inherited(method: _Method, given: Values) -> Values:
    left_out = {"seed", "frames", *_OF_THE_MACHINE}
    for key, value in method.cell.items():  # what a grid chose is no default
        whole_section = "." not in key and key not in FIELDS and isinstance(value, str)
        left_out |= {f"{key}.{part.partition(':')[0]}" for part in str(value).split(",")} if whole_section else {key}
    left_out.discard("srm")
    for key, followers in _FOLLOWERS.items():
        if key in given and given[key] != method.values.get(key):
            left_out.update(followers)
    if given.get("srm.width", method.values.get("srm.width")) is not None:
        left_out.add("srm.width" if "srm.r2" in given else "srm.r2")  # only one of them may be given
    if not method.settings.eval.domains:
        left_out.add("eval.domains")  # a target that is named now becomes the test domain
    return {
        key: value
        for key, value in method.values.items()
        if (key in FIELDS or key.startswith("options."))
        and not {key, key.partition(".")[0]} & left_out
        and applies(key, method.settings)
    }
