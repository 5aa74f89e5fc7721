"""Matching a plan with what a results folder already holds, so that nothing is mixed, lost or trained twice."""

import json
import uuid
from dataclasses import asdict, replace
from pathlib import Path

from shiftlab.envs.domains import describe_domain
from shiftlab.errors import InputError
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.plugin_code import describe_code
from shiftlab.settings.departures import shown
from shiftlab.settings.schema import Settings
from shiftlab.store.folder import PARTIAL, Place
from shiftlab.store.lock import LOCK_FILES
from shiftlab.store.records import Sweep, Trial, file_name, identity_differences
from shiftlab.sweep.grid import Plan

_HARMLESS = (*LOCK_FILES, ".DS_Store", "lost+found")


def refuse_foreign(place: Place) -> None:
    names = [name for name in place.names() if name not in _HARMLESS and not name.endswith(PARTIAL)]
    if place.is_local and Path(place.uri).is_file():
        raise InputError(f"{place} is a file. --out names a folder.")
    if names and "sweep.json" not in names:
        raise InputError(f"{place} holds files that are not Shiftlab's, such as {names[0]}. Choose an empty folder.")


def match_trials(plan: Plan, place: Place) -> tuple[Sweep, list[Trial]]:
    """The sweep and the plan's trials as they will be saved. Nothing is written yet."""
    known = Sweep.read(place) if "sweep.json" in place.names() else None
    old_trials = [trial for trial in known.trials() if not trial.adapted_to] if known else []
    by_method: dict[str, list[Trial]] = {}
    by_identity: dict[str, Trial] = {}
    for old in old_trials:
        by_method.setdefault(_method_key(old), []).append(old)
        by_identity[_identity_key(old)] = old

    trials, data = [], {}
    for planned in plan.trials:
        if (unseeded := replace(planned.settings, seed=0)) not in data:
            data[unseeded] = describe_training_data(unseeded)
        settings = planned.settings
        trial = Trial(place, planned.arm, planned.cell, asdict(settings), settings.final_frames, data[unseeded])
        home = place / "trials" / file_name(trial.label, f"{_method_key(trial)} {trial.seed}")
        for sibling in by_method.get(_method_key(trial), []):
            if sibling.progress().frames or sibling.all_scores():
                _refuse_changed(sibling, trial)
                break
        # A wider or narrower grid can rename a cell. It is still the same trial.
        if same := by_identity.get(_identity_key(trial)):
            _refuse_going_back(same, settings)
        trials.append(replace(trial, place=same.place, id=same.id) if same else replace(trial, place=home))

    arms = list(dict.fromkeys([*(known.arms if known else []), *plan.arms]))
    baseline = plan.spec.baseline or (known.baseline if known else arms[0])
    sweep = Sweep(place, known.id if known else uuid.uuid4().hex, plan.spec.name, arms, baseline, str(plan.spec.folder))
    return sweep, trials


def domains_to_score(sweep: Sweep, planned: list[Trial]) -> list[tuple[Trial, tuple[str, ...]]]:
    """All seeds of a method get the plan's domains, and any that one of them has, so that no row lacks seeds."""
    domains = {_method_key(trial): dict.fromkeys(trial.settings.scored_domains) for trial in planned}
    places = {trial.place for trial in planned}
    trials = planned + [old for old in sweep.trials() if old.place not in places and _method_key(old) in domains]
    for trial in trials:
        scored = [scores.domain for scores in trial.all_scores() if scores.frames == trial.final_frames]
        domains[_method_key(trial)] |= dict.fromkeys(scored)
    return [(trial, tuple(domains[_method_key(trial)])) for trial in trials]


def _method_key(trial: Trial) -> str:
    return json.dumps([trial.arm, trial.cell], sort_keys=True)


def _identity_key(trial: Trial) -> str:
    """Cells that differ only in what is no part of identity, such as `frames`, are still told apart."""
    identity = trial.identity()
    aside = {key: value for key, value in trial.cell.items() if key in ("frames", "precision") or key not in identity}
    return json.dumps([trial.arm, identity, aside], sort_keys=True)


def _refuse_changed(old: Trial, new: Trial) -> None:
    if changed := identity_differences(old, new):
        key, (before, now) = next(iter(changed.items()))
        raise InputError(
            f"{old.place.uri.rpartition('/trials/')[0]} holds {old.label!r} trained with {key}: {shown(before)}, but "
            f"the spec now gives {shown(now)}. Rename the arm, or choose another --out."
        )


def _refuse_going_back(old: Trial, settings: Settings) -> None:
    if (frames := old.progress().frames) > settings.final_frames:
        raise InputError(f"frames: {settings.frames:,} is below the {frames:,} that {old.label!r} has already trained.")
    refuse_changed_data(old, settings, settings.scored_domains)


def refuse_changed_data(trial: Trial, settings: Settings, domains: tuple[str, ...]) -> None:
    if (before := trial.training_data.get("env")) and (now := describe_code(settings.env)) != before:
        raise InputError(
            f"{trial.label!r} was trained in {settings.env} as [{before}], which is now [{now}]. Restore it."
        )
    recorded = {scores.domain: scores.data for scores in trial.all_scores()}
    for domain in domains:
        if domain in recorded and (now := describe_domain(settings, domain)) != recorded[domain]:
            raise InputError(
                f"{trial.label!r} was scored on {domain} with [{recorded[domain]}], but that is now [{now}]. Restore "
                "it, or choose another results folder."
            )
