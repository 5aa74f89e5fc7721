"""Matching a plan with what a results folder already holds, so that nothing is mixed, lost or trained twice."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from shiftlab.envs.domains import describe_domain
from shiftlab.errors import InputError
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.plugin_code import describe_code
from shiftlab.settings.departures import shown
from shiftlab.settings.schema import Settings
from shiftlab.store.code import running_code, same_learning_code
from shiftlab.store.content import hashes_in
from shiftlab.store.identity import identity_differences
from shiftlab.store.location import PARTIAL, Location
from shiftlab.store.lock import is_lock_file
from shiftlab.store.names import file_name, folder_name, readable
from shiftlab.store.records import Sweep, Trial
from shiftlab.store.searches import SEARCH_FOLDER
from shiftlab.sweep.amend import follow_moved_files, vouched_for, with_running_code
from shiftlab.sweep.grid import Plan
from shiftlab.sweep.inherit import has_started

_HARMLESS = (".DS_Store", "lost+found")
_VOUCH = "If the edit changes no result, say so once with `shiftlab run --harmless-edit`."


def known_sweep(place: Location) -> Sweep | None:
    return Sweep.read(place) if "sweep.json" in place.names() else None


def default_folder(name: str) -> Location:
    """results/NAME, and never the folder of a sweep whose name only looks alike."""
    plain = Location.of(f"results/{readable(name) or 'sweep'}")
    own = Location.of(f"results/{folder_name(name)}")
    if name == plain.name:
        return plain
    if known := known_sweep(plain):
        return plain if known.name == name else own
    return plain if name.isascii() and readable(name) and not known_sweep(own) else own


def refuse_foreign(place: Location) -> None:
    names = [name for name in place.names() if not (name in _HARMLESS or is_lock_file(name) or name.endswith(PARTIAL))]
    if known_sweep(place / SEARCH_FOLDER):
        names.remove(SEARCH_FOLDER)
    if place.is_local and Path(place.uri).is_file():
        raise InputError(f"{place} is a file. --out names a folder.")
    if names and "sweep.json" not in names:
        raise InputError(f"{place} holds files that are not Shiftlab's, such as {names[0]}. Choose an empty folder.")


def held_trials(plan: Plan, place: Location, harmless_edit: bool = False) -> list[Trial]:
    """The folder's trials, under the paths that their files have now."""
    if not (known := known_sweep(place)):
        return []
    trials = follow_moved_files(plan, known, known.trials())
    if not harmless_edit:
        return trials
    return [vouched_for(trial) if trial.arm.removesuffix("+adapt") in plan.arms else trial for trial in trials]


def match_trials(plan: Plan, place: Location, held: list[Trial] | None = None) -> tuple[Sweep, list[Trial]]:
    """The sweep and the plan's trials as they will be saved. Nothing is written yet."""
    held = [old for old in (held_trials(plan, place) if held is None else held) if not old.adapted_to]
    by_identity = {_identity_key(old): old for old in held}
    started = defaultdict(list)
    for old in filter(has_started, held):
        started[method_key(old)].append(old)

    trials, data = [], {}
    for planned in plan.trials:
        if (unseeded := replace(planned.settings, seed=0)) not in data:
            data[unseeded] = describe_training_data(unseeded)
        settings = planned.settings
        trial = Trial(place, planned.arm, planned.cell, asdict(settings), settings.final_frames, data[unseeded])
        siblings = started[method_key(trial)]
        if siblings:
            _refuse_changed(siblings[0], trial)
        # A wider or narrower grid can rename a cell. It is still the same trial.
        if same := by_identity.get(_identity_key(trial)):
            trial = _going_on_from(same, trial)
        else:
            trial = replace(
                trial, folder=place / "trials" / file_name(trial.label, f"{method_key(trial)} {trial.seed}")
            )
        if needs_training(trial):
            _refuse_edited([*siblings, trial])
            trial = with_running_code(trial)
        trials.append(trial)

    known = known_sweep(place)
    arms = list(dict.fromkeys([*(known.arms if known else []), *plan.arms]))
    baseline = plan.spec.baseline or (known.baseline if known else arms[0])
    sweep_id, spec = known.id if known else uuid.uuid4().hex, plan.spec
    return Sweep(place, sweep_id, spec.name, arms, baseline, str(spec.folder), spec.report), trials


def needs_training(trial: Trial) -> bool:
    return not trial.extended and not (trial.progress().state == "done" and trial.has_policy())


def method_key(trial: Trial) -> str:
    return json.dumps([trial.arm, trial.cell], sort_keys=True)


def _identity_key(trial: Trial) -> str:
    """Cells that differ only in what is no part of identity, such as `frames`, are still told apart."""
    identity = trial.identity()
    aside = {key: value for key, value in trial.cell.items() if key in ("frames", "precision") or key not in identity}
    return json.dumps([trial.arm, identity, aside], sort_keys=True)


def _going_on_from(old: Trial, new: Trial) -> Trial:
    """`new` in `old`'s folder, with every budget that `old` has finished."""
    refuse_changed_data(old, new.settings, new.settings.scored_domains)
    budgets = {budget.final_frames: budget.settings.frames for budget in old.finished()}
    code = old.code if has_started(old) else []
    new = replace(new, folder=old.folder, id=old.id, finished_budgets=budgets, code=code, renamed=old.renamed)
    if (trained := max([old.progress().frames, *budgets])) <= new.final_frames:
        return new
    if new.final_frames not in budgets:
        finished = f" It has results at {', '.join(f'{frames:,}' for frames in budgets)}." if budgets else ""
        raise InputError(
            f"frames: {new.settings.frames:,} is below the {trained:,} that {old.label!r} has already trained."
            + finished
        )
    larger = new.raw_settings | {"frames": old.settings.frames}
    return replace(new, extended=replace(new, raw_settings=larger, final_frames=old.final_frames))


def _folder_of(trial: Trial) -> str:
    return trial.folder.uri.rpartition("/trials/")[0]


def _refuse_changed(old: Trial, new: Trial) -> None:
    if changed := identity_differences(old, new):
        key, (before, now) = next(iter(changed.items()))
        raise InputError(
            f"{_folder_of(old)} holds {old.label!r} trained with {key}: {shown(before)}, but the spec now gives "
            f"{shown(now)}. Rename the arm, or choose another --out.{_advice(str(before))}"
        )


def _refuse_edited(trials: list[Trial]) -> None:
    for old in trials:
        if not same_learning_code(old.code, [running_code()]):
            raise InputError(
                f"{_folder_of(old)} holds {old.label!r} trained with Shiftlab {old.code[-1]}, but the learning code "
                f"has been edited since: this is {running_code()}. Rename the arm, or choose another --out. {_VOUCH}"
            )


def _advice(description: str) -> str:
    return f" {_VOUCH}" if "own code" in description else ""


def refuse_changed_data(trial: Trial, settings: Settings, domains: Iterable[str]) -> None:
    for key, name in (("env", settings.env), ("algorithm", settings.algorithm)):
        before = trial.training_data.get(key)
        if before and hashes_in(now := describe_code(name)) != hashes_in(before):
            raise InputError(
                f"{trial.label!r} was trained with {name} as [{before}], which is now [{now}]. Restore it. {_VOUCH}"
            )
    recorded = {scores.domain: scores.data for scores in trial.all_scores()}
    for domain in domains:
        if domain in recorded and (now := describe_domain(settings, domain)) != recorded[domain]:
            raise InputError(
                f"{trial.label!r} was scored on {domain} with [{recorded[domain]}], but that is now [{now}]. Restore "
                f"it, or choose another results folder.{_advice(now)}"
            )
