"""Making a results folder of the experiment that a user's own Tuner has left."""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from shiftlab.errors import InputError
from shiftlab.evaluation.policy_files import settings_in
from shiftlab.evaluation.unlabelled import describe_training_data
from shiftlab.plugins import look_in
from shiftlab.settings.departures import shown
from shiftlab.settings.fields import Schedule
from shiftlab.settings.schema import Settings
from shiftlab.store.location import Location
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Cell, Progress, Sweep, Trial, file_name
from shiftlab.sweep.register import known_sweep

FOLDER = "shiftlab"


@dataclass(frozen=True)
class _Checkpoint:
    trial_folder: Location
    policy: bytes
    settings: Settings  # with the frames that it has reached
    updates: int

    @property
    def arm(self) -> str:
        return f"{self.settings.algorithm}+srm" if self.settings.srm else self.settings.algorithm


def import_experiment(experiment: Location, say: Callable[[str], None]) -> Location:
    """Each trial's last checkpoint becomes a finished trial in the subfolder `shiftlab`. Tune's files are only read."""
    look_in(Path.cwd())
    folders = [experiment / name for name in experiment.names() if "params.json" in (experiment / name).names()]
    found = {folder: _last_checkpoint(folder) for folder in folders}
    checkpoints = [each for each in found.values() if each]
    if not checkpoints:
        raise InputError(f"No trial in {experiment} has a checkpoint of a Shiftlab algorithm.")
    if missing := [folder.name for folder, checkpoint in found.items() if checkpoint is None]:
        say(f"Left out, as they have no checkpoint: {', '.join(missing)}")
    place, arms = experiment / FOLDER, list(dict.fromkeys(each.arm for each in checkpoints))
    with sole_driver(place):
        known = known_sweep(place)
        Sweep(place, known.id if known else uuid.uuid4().hex, experiment.name, arms, arms[0], str(Path.cwd())).save()
        for checkpoint in checkpoints:
            rivals = [other.settings for other in checkpoints if other.arm == checkpoint.arm]
            _save_trial(place, checkpoint, _cell(checkpoint.settings, rivals))
    return place


def _last_checkpoint(folder: Location) -> _Checkpoint | None:
    for name in reversed([name for name in folder.names() if name.startswith("checkpoint_")]):
        policy = (folder / name / "policy.safetensors").read()
        states = re.findall(r"state-(\d+)-(\d+)\.pt", " ".join((folder / name / "training").names()))
        if policy and states:
            agent_steps, updates = map(int, states[-1])
            settings = settings_in(policy)
            if agent_steps == settings.main_steps:  # a stage after training has played the rest
                agent_steps = settings.agent_steps
            frames = agent_steps * settings.observation.action_repeat
            return _Checkpoint(folder, policy, replace(settings, frames=frames), updates)
    return None


def _cell(settings: Settings, rivals: list[Settings]) -> Cell:
    """The settings in which an arm's trials differ."""

    def searched(each: Settings) -> dict[str, object]:
        values = {key: value for key, value in each.identity().items() if not key.startswith(("seed", "schedules."))}
        return values | {key: Schedule(points) for key, points in each.schedules.items()}

    seen = defaultdict(set)
    for rival in rivals:
        for key, value in searched(rival).items():
            seen[key].add(shown(value))
    differing = {key: value for key, value in searched(settings).items() if len(seen[key]) > 1}
    return {key: value if isinstance(value, int | float) else shown(value) for key, value in differing.items()}


def _save_trial(place: Location, checkpoint: _Checkpoint, cell: Cell) -> None:
    settings, source = checkpoint.settings, checkpoint.trial_folder
    home = place / "trials" / file_name(source.name, source.name)
    old = Trial.read(home)
    data = old.training_data if old else describe_training_data(settings)
    trial = Trial(home, checkpoint.arm, cell, asdict(settings), settings.final_frames, data)
    if old:  # the Tuner may have gone on since
        budgets = {budget.final_frames: budget.settings.frames for budget in old.finished()}
        trial = replace(trial, id=old.id, finished_budgets=budgets)
    trial.budget_policy.write(checkpoint.policy)
    results = [json.loads(line) for line in ((source / "result.json").read() or b"").split(b"\n")[:-1]]
    by_frames = {result["frames"]: result for result in results if result.get("frames", 0) > 0}
    counters = ("frames", "agent_steps", "updates")
    trial.save_diagnostics([{key: each[key] for key in counters} | each["diagnostics"] for each in by_frames.values()])
    seconds = results[-1]["time_total_s"] if results else 0.0
    trial.save_progress(Progress("done", settings.final_frames, checkpoint.updates, seconds))
    trial.save()
