"""From a spec's layers to its trials. The top yields to the arm, then to the grids, then to the command line."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError, nearest
from shiftlab.plugins import load_plugin, look_in, option_names
from shiftlab.settings.consistency import RadiiOrderError
from shiftlab.settings.effect import applies, has_effect
from shiftlab.settings.fields import Schedule
from shiftlab.settings.plugin_names import plugins_of
from shiftlab.settings.resolve import resolve
from shiftlab.settings.schema import Settings
from shiftlab.settings.typed_input import FIELDS
from shiftlab.store.records import Cell, Trial
from shiftlab.sweep.inherit import Recorded, has_srm, method_of
from shiftlab.sweep.search_spec import Range
from shiftlab.sweep.spec import Layer, Spec, Values

MAX_TRIALS = 20_000


@dataclass(frozen=True)
class PlannedTrial:
    arm: str
    cell: Cell
    settings: Settings
    given: Values = field(default_factory=dict, compare=False)  # what the spec says for this cell


@dataclass
class Plan:
    spec: Spec
    trials: list[PlannedTrial] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # cells with r1 ≥ r2, per arm
    kept: list[str] = field(default_factory=list)  # recorded settings that stand in for today's defaults

    @property
    def arms(self) -> list[str]:
        return list(dict.fromkeys(trial.arm for trial in self.trials))


def expand(spec: Spec, held: Sequence[Trial] = ()) -> Plan:
    """`held` are the trials in the results folder. Their records fill in what the spec leaves out."""
    look_in(spec.folder, Path.cwd())
    arms = spec.arms or {"": Layer()}
    size = sum(len(_seeds(spec, arm)) * math.prod(map(len, _axes(spec, arm).values())) for arm in arms.values())
    if size > MAX_TRIALS:
        raise InputError(f"The grid has {size:,} trials, and the limit is {MAX_TRIALS:,}. Split it.")
    plan, recorded = Plan(spec), Recorded(held)
    any_srm = any(has_srm(_without_typed_srm(spec, arm, cell)) for arm in arms.values() for cell in _cells(spec, arm))
    for name, arm in arms.items():
        try:
            trials = _expand_arm(plan, name, arm, recorded, any_srm)
            _refuse_idle_keys(arm, trials)
        except InputError as error:
            raise InputError(f"{error} (In the arm {name!r}.)" if len(arms) > 1 else str(error)) from None
        plan.trials += trials
    for layer in (spec.top, spec.command_line):
        _refuse_idle_keys(layer, plan.trials)
    plan.kept = list(recorded.kept)
    return plan


def _seeds(spec: Spec, arm: Layer) -> tuple[int, ...]:
    seeds = spec.command_line.seeds or arm.seeds or spec.top.seeds or (0,)
    if bad := [seed for seed in seeds if not 0 <= seed < FIELDS["seed"].metadata["lt"]]:
        raise InputError(f"seeds: {bad[0]} is not between 0 and 2³¹ − 1.")
    return seeds


def axes_of(spec: Spec, arm_name: str) -> dict[str, list[Values] | Range]:
    """An arm's choices or range on each axis."""
    arm = spec.arms.get(arm_name, Layer())
    found: dict[str, list[Values] | Range] = {}
    for layer in (spec.top, arm, spec.command_line):
        found |= {key: layer.ranges.get(key, choices) for key, choices in layer.grid.items()}
    return {key: found[key] for key in _axes(spec, arm)}


def with_choices(trial: PlannedTrial, choices: dict[str, Values], folder: Path) -> PlannedTrial:
    """The same trial in another cell."""
    given = trial.given | {key: value for choice in choices.values() for key, value in choice.items()}
    settings = replace(resolve(given, folder), seed=trial.settings.seed)
    cell = trial.cell | {key: _shown(key, choice, settings) for key, choice in choices.items()}
    return PlannedTrial(trial.arm, cell, settings, given)


def _axes(spec: Spec, arm: Layer) -> dict[str, list[Values]]:
    """Less those that the command line has fixed."""
    axes = spec.top.grid | arm.grid | spec.command_line.grid
    fixed = spec.command_line.values.keys()
    return {key: choices for key, choices in axes.items() if not all(choice.keys() <= fixed for choice in choices)}


def _cells(spec: Spec, arm: Layer) -> Iterator[dict[str, Values]]:
    """Each maps an axis to the choice made on it."""
    axes = _axes(spec, arm)
    return (dict(zip(axes, choices, strict=True)) for choices in itertools.product(*axes.values()))


def _given(spec: Spec, arm: Layer, choices: dict[str, Values], typed: Values) -> Values:
    given = dict(spec.top.values)
    if any(key.startswith("srm.") for key in arm.values) and "srm" not in arm.values:
        given.pop("srm", None)  # an arm's own SRM settings beat `srm: false` at the top
    for values in (arm.values, *choices.values(), typed):
        given |= values
    return given


def _without_typed_srm(spec: Spec, arm: Layer, choices: dict[str, Values]) -> Values:
    """What a cell is given, less the `srm.*` keys that only the command line has."""
    in_spec = (spec.top.grid | arm.grid).keys()
    kept = {key: choice for key, choice in choices.items() if key in in_spec or not key.startswith("srm.")}
    typed = {key: value for key, value in spec.command_line.values.items() if not key.startswith("srm.")}
    # An axis that the command line has fixed still says that this arm has SRM.
    fixed = {key: value for key, value in spec.command_line.values.items() if key in in_spec}
    return _given(spec, arm, kept, typed | fixed)


def _expand_arm(plan: Plan, name: str, arm: Layer, recorded: Recorded, any_srm: bool) -> list[PlannedTrial]:
    spec, trials, seen = plan.spec, [], set()
    axes, seeds = _axes(spec, arm), _seeds(spec, arm)
    for choices in _cells(spec, arm):
        given = _without_typed_srm(spec, arm, choices)
        if has_srm(given) or not any_srm:  # or `srm.probability=0.3` would turn a baseline into its rival
            given = _given(spec, arm, choices, spec.command_line.values)
        arm_name = name or _default_arm_name(spec, given, axes)
        try:
            settings = recorded.resolve(arm_name, given, spec.folder)
        except RadiiOrderError:
            if not any(key.startswith("srm") for key in axes):
                raise
            plan.dropped[name] += 1
            continue
        cell = {
            key: _shown(key, choice, settings)
            for key, choice in choices.items()
            if any(has_effect(inner, settings) for inner in choice)
        }
        if (label := str(cell)) not in seen:  # an axis that this arm ignores adds no cells to it
            seen.add(label)
            for seed in seeds:
                trials.append(PlannedTrial(arm_name, cell, replace(settings, seed=seed), given))
    if not trials:
        raise InputError("srm.r1 is at least srm.r2 in every cell of the grid.")
    return trials


def _default_arm_name(spec: Spec, given: Values, axes: dict[str, Any]) -> str:
    if axes.keys() & {"algorithm", "srm"}:
        return spec.name
    _, algorithm = method_of(given)
    return f"{algorithm}+srm" if has_srm(given) else algorithm


def _shown(key: str, choice: Values, settings: Settings) -> Any:
    """A grid value as one cell of a table."""
    if key == "env":
        return settings.env
    if key == "algorithm":
        return settings.algorithm
    if list(choice) != [key]:
        return ",".join(
            f"{inner.rpartition('.')[2]}:{_shown(inner, {inner: v}, settings)}" for inner, v in choice.items()
        )
    if key in settings.schedules:
        return str(Schedule(settings.schedules[key]))
    value = settings.options.get(key.removeprefix("options.")) if key.startswith("options.") else choice[key]
    return ",".join(map(str, value)) if isinstance(value, tuple) else "none" if value is None else value


def _refuse_idle_keys(layer: Layer, trials: list[PlannedTrial]) -> None:
    """A setting may be meant for some arms only, but one that reaches no trial is a mistake."""
    given = layer.values | {key: value for axis in layer.grid.values() for one in axis for key, value in one.items()}
    for key, value in given.items():
        if not any(applies(key, trial.settings) for trial in trials):
            first = trials[0].settings
            if key.startswith("options."):
                known = dict.fromkeys(f"options.{name}" for trial in trials for name in _option_names(trial.settings))
                hint = nearest(key, known) if known else "None of them takes any."
                raise InputError(f"{key}: no method or plug-in here takes this option. {hint}")
            reason = "`srm: false`" if key.startswith("srm.") else f"{first.algorithm} in {first.env}"
            raise InputError(f"{key}: {value!r} has no effect with {reason}.")
    for axis, choices in layer.grid.items():
        keys = {key for choice in choices for key in choice}
        if len(choices) > 1 and not any(has_effect(key, trial.settings) for key in keys for trial in trials):
            raise InputError(
                f"grid.{axis}: has no effect beside the other settings, so its cells would all be the same."
            )


def _option_names(settings: Settings) -> list[str]:
    functions = [load_plugin(name) for name in plugins_of(settings) if name != settings.algorithm]
    return [*settings.options, *(name for function in functions for name in option_names(function))]
