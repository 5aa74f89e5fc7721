"""Trials whose main training is the same, as SECANT's teacher is DrQ, compute it once."""

import json
from collections.abc import Sequence

from shiftlab.settings.effect import STRONG_VIEW_KEYS, applies
from shiftlab.settings.schema import Settings
from shiftlab.store.code import same_learning_code
from shiftlab.store.content import hashes_in
from shiftlab.store.records import Trial
from shiftlab.sweep.inherit import has_started


def main_training_key(settings: Settings) -> str:
    """Equal where two trials reach the same state before any stage after training."""
    identity = {
        key: value for key, value in settings.identity().items() if applies(key, settings) and value is not None
    }
    for name in settings.traits.later_options:
        identity.pop(f"options.{name}", None)
    if settings.traits.trains_as and not settings.sees_target:
        of_stage = ("student.", "srm.", "schedules.srm.", "data.overlay", *STRONG_VIEW_KEYS)
        identity = {key: value for key, value in identity.items() if not key.startswith(of_stage)}
        identity["algorithm"] = settings.traits.trains_as
    hardware = (settings.precision, settings.resources.compile, settings.resources.runners)
    return json.dumps([identity, settings.main_steps, settings.init_from, hardware], sort_keys=True)


def _key(trial: Trial) -> str:
    stage_only = ("overlay", "sac.strong") if trial.settings.traits.trains_as else ()
    data = {name: hashes_in(text) for name, text in trial.training_data.items() if name not in stage_only}
    return json.dumps([main_training_key(trial.settings), data], sort_keys=True)


def find_donors(unfinished: Sequence[Trial], held: Sequence[Trial]) -> dict[str, Trial]:
    """By its folder, the trial from whose last checkpoint each of these can start. Donors come from `held`, if they
    have finished, and otherwise from `unfinished`, and must then train first."""
    waiting = {trial.folder for trial in unfinished}
    finished = [
        trial
        for trial in held
        if trial.folder not in waiting and not trial.adapted_to and trial.code and trial.progress().state == "done"
    ]
    givers = {_key(trial): trial for trial in finished if (trial.folder / "checkpoint").names()}
    donors = {}
    for trial in sorted(unfinished, key=lambda trial: (not has_started(trial), trial.settings.traits.stage_after)):
        donor = givers.setdefault(_key(trial), trial)
        if donor is not trial and not has_started(trial) and same_learning_code(donor.code, trial.code):
            donors[trial.folder.uri] = donor
    return donors
