"""Bringing a folder's records up to date with files that have moved and with edits that the user vouches for."""

import os
from dataclasses import replace
from pathlib import Path

from shiftlab.envs.domains import describe_domain
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.media.files import describe_files, list_media
from shiftlab.settings.schema import Settings
from shiftlab.store.code import running_code
from shiftlab.store.content import hashes_in, paths_in
from shiftlab.store.identity import recorded_files
from shiftlab.store.records import Sweep, Trial
from shiftlab.sweep.grid import Plan


def _own_paths(settings: Settings) -> set[str]:
    domains = [*settings.train_domain, *settings.scored_domains, settings.target.domain or ""]
    paths = [settings.data.overlay, settings.target.pictures or "", *(p for name in domains for p in paths_in(name))]
    return {path for path in paths if path.startswith("/")}


def follow_moved_files(plan: Plan, sweep: Sweep, trials: list[Trial]) -> list[Trial]:
    """A recorded path gives way to one with the same content: one in the plan, or one that moved with the spec."""
    planned = {path for trial in plan.trials for path in _own_paths(trial.settings)}
    recorded = {path: content for trial in trials for path, content in recorded_files(trial).items()}
    moved = {}
    for old in recorded.keys() - planned:
        with_spec = os.path.normpath(plan.spec.folder / os.path.relpath(old, sweep.spec_folder))
        for new in [with_spec, *sorted(planned)]:
            if new != old and Path(new).exists() and recorded[old] in describe_files(list_media(Path(new))):
                moved[old] = new
                break
    return [trial.with_renamed(moved) for trial in trials] if moved else trials


def vouched_for(trial: Trial) -> Trial:
    """Takes today's plug-ins and today's Shiftlab for the ones that it recorded. Changed files are still refused."""
    now = describe_training_data(trial.settings)
    pairs = {(data, now.get(name, "")) for name, data in trial.training_data.items()}
    for domain, data in {(scores.domain, scores.data) for scores in trial.all_scores()}:
        if "own code" in data:
            pairs.add((data, describe_domain(trial.settings, domain)))
    edits = {}
    for before, after in pairs:
        for old, new in zip(hashes_in(before), hashes_in(after), strict=False):
            if f"own code ({old})" in before:
                edits[old] = new
    return with_running_code(trial.with_renamed(edits))


def with_running_code(trial: Trial) -> Trial:
    return trial if trial.code[-1:] == [running_code()] else replace(trial, code=[*trial.code, running_code()])
