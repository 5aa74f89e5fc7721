"""`shiftlab run`: check, register, train what is missing, score what is missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from shiftlab.errors import require_extra
from shiftlab.mirrors.tensorboard import TensorBoardMirror
from shiftlab.mirrors.wandb import wandb_mirror
from shiftlab.plugins import look_in
from shiftlab.settings.footprint import memory_bytes
from shiftlab.settings.plugin_names import plugins_of
from shiftlab.settings.suite import suite_of
from shiftlab.store.failures import release_room, reserve_room
from shiftlab.store.location import Location
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Progress, Sweep, Trial
from shiftlab.sweep import capacity
from shiftlab.sweep.grid import Plan
from shiftlab.sweep.preflight import check_trials
from shiftlab.sweep.ray_session import cluster_ray, local_ray
from shiftlab.sweep.register import held_trials, match_trials, method_key, needs_training, refuse_foreign
from shiftlab.sweep.rescoring import score_trials
from shiftlab.sweep.sharing import find_donors
from shiftlab.sweep.wanted import Wanted, check_wanted, wanted_scores


class Display(Protocol):
    def say(self, message: str) -> None: ...

    def before_training_here(self, uses_gpu: bool, renders: bool) -> None: ...

    def begin(self, trials: list[Trial]) -> None: ...

    def update(self, trial: Trial, progress: Progress) -> None: ...


@dataclass(frozen=True)
class Work:
    """What a run will write, train and score, once every check has passed."""

    sweep: Sweep
    planned: list[Trial]
    amended: list[Trial]  # the folder's other trials, if their files have moved or an edit was vouched for
    unfinished: list[Trial]
    wanted: list[Wanted]
    at_once: int | None
    donors: dict[str, Trial]  # by folder, the trial that has done, or will do, its main training for it


def check_plan(plan: Plan, place: Location) -> None:
    """The checks that do not depend on the folder's records."""
    look_in(plan.spec.folder, Path.cwd())
    refuse_foreign(place)
    if any(trial.settings.wandb.project for trial in plan.trials):
        require_extra("wandb", "wandb")
    check_trials((trial.settings, trial.settings.scored_domains) for trial in plan.trials)


def find_work(plan: Plan, place: Location, on_cluster: bool, harmless_edit: bool, say: Callable[[str], None]) -> Work:
    """The other checks. Nothing is written."""
    cores = capacity.usable_cores()
    if not on_cluster:
        trials = [
            replace(t, settings=capacity.with_default_cpus(t.settings, cores, len(plan.trials))) for t in plan.trials
        ]
        plan = replace(plan, trials=trials)
    held = held_trials(plan, place, harmless_edit)
    sweep, planned = match_trials(plan, place, held)
    places, methods = {trial.folder for trial in planned}, {method_key(trial) for trial in planned}
    others = [old for old in held if old.folder not in places]
    # Other seeds of the plan's methods are scored too, so that no row lacks seeds, and so are adapted policies.
    scored = [(trial, trial.settings.scored_domains) for trial in planned]
    scored += [(old, ()) for old in others if _parent_key(old) in methods]
    wanted = wanted_scores(scored, 0, say)
    check_wanted(wanted, places)
    unfinished = [trial for trial in planned if needs_training(trial)]
    capacity.refuse_full_disk(place, unfinished)
    at_once = None if on_cluster else _local_slots(unfinished, cores)
    amended = [old for old in others if old != Trial.read(old.folder)]
    return Work(sweep, planned, amended, unfinished, wanted, at_once, find_donors(unfinished, held))


def _parent_key(trial: Trial) -> str:
    if not trial.adapted_to:
        return method_key(trial)
    cell = {key: value for key, value in trial.cell.items() if key != "adapted_to"}
    return method_key(replace(trial, arm=trial.arm.removesuffix("+adapt"), cell=cell))


def run_sweep(
    plan: Plan, place: Location, address: str | None, dashboard: bool, display: Display, harmless_edit: bool = False
) -> set[str]:
    """Returns the states in which the plan's trials ended."""
    check_plan(plan, place)
    with sole_driver(place):
        work = find_work(plan, place, bool(address), harmless_edit, display.say)
        _register(work)
        _announce(work, bool(address), display)
        board, failed = TensorBoardMirror(work.sweep), set()

        def on_progress(trial: Trial, progress: Progress) -> None:
            if progress.state == "failed":
                failed.add(trial.folder)  # its own record may not say so, if nothing can be written
            display.update(trial, progress)
            board.update(trial)

        with wandb_mirror(work.sweep, work.planned, display.say):
            if work.unfinished:
                _train(work, address, dashboard, display, on_progress)
            states: set[str] = {"failed" if t.folder in failed else t.progress().state for t in work.planned}
            if states <= {"done", "failed"}:  # otherwise the user has asked it to stop
                score_trials(work.wanted)
        for trial in work.unfinished:
            release_room(trial)
        for trial in work.planned:
            board.update(trial, now=True)
    return states


def _register(work: Work) -> None:
    work.sweep.save()
    for trial in (*work.planned, *work.amended):
        trial.save()
    for trial in work.unfinished:
        reserve_room(trial)
        if (progress := trial.progress()).state != "waiting":
            trial.save_progress(replace(progress, state="waiting", cause=""))


def _announce(work: Work, on_cluster: bool, display: Display) -> None:
    say = display.say
    if done := len(work.planned) - len(work.unfinished):
        say(f"{done} of them are done already.")
    if outdated := sum(each.trial.has_only_earlier_scores() for each in work.wanted):
        say(f"Saved policies to score afresh, as the way of scoring has changed: {outdated}. Their old scores stay.")
    if work.unfinished and not on_cluster:
        uses_gpu = any(trial.settings.resources.gpus for trial in work.unfinished)
        renders = any(suite_of(trial.settings.env).renders_with_opengl for trial in work.unfinished)
        display.before_training_here(uses_gpu, renders)


def _local_slots(trials: list[Trial], cores: int) -> int:
    """How many trials fit this machine's memory at once. Ray counts the cores and GPUs."""
    memory = capacity.usable_memory()
    gpus = capacity.usable_gpus() if any(trial.settings.resources.gpus for trial in trials) else 0
    for settings in {replace(trial.settings, seed=0) for trial in trials}:
        capacity.refuse_unfit(settings, [{"CPU": cores, "GPU": gpus, "memory": memory}], "this machine")
    return int(min((memory // memory_bytes(trial.settings) for trial in trials), default=1))


def _train(
    work: Work,
    address: str | None,
    dashboard: bool,
    display: Display,
    on_progress: Callable[[Trial, Progress], None],
) -> None:
    sweep, trials = work.sweep, work.unfinished
    plugins = {name for trial in trials for name in plugins_of(trial.settings)}
    session = cluster_ray(address, plugins) if address else local_ray(capacity.usable_cores(), dashboard)
    with session as dashboard_hint:
        # Ray is imported once its settings are in place.
        from shiftlab.sweep import cluster
        from shiftlab.sweep.tuning import run_trials

        for settings in {replace(trial.settings, seed=0) for trial in trials}:
            if address:
                cluster.wait_for_room(settings, display.say)
            elif settings.resources.gpus:
                capacity.refuse_unfit(settings, cluster.live_resources(), "this machine")
        if address:
            cluster.refuse_unshared(sweep.folder)
        display.say(f"TensorBoard: tensorboard --logdir {sweep.folder / 'tensorboard'}")
        display.say(f"Ray's dashboard: {dashboard_hint}")
        display.begin(trials)
        # A dashboard would show a reused process under the name of its first trial.
        reuse = not (address or dashboard)
        for wave in _donors_first(work):
            run_trials(sweep, wave, work.donors, work.at_once, reuse, on_progress)
            if {trial.progress().state for trial in wave} - {"done", "failed"}:  # the user has asked it to stop
                return


def _donors_first(work: Work) -> list[list[Trial]]:
    """One wave or, where trials wait for others that have yet to train, two."""
    training = {trial.folder for trial in work.unfinished}
    waiting = {place for place, donor in work.donors.items() if donor.folder in training}
    first = [trial for trial in work.unfinished if trial.folder.uri not in waiting]
    second = [trial for trial in work.unfinished if trial.folder.uri in waiting]
    return [first, second] if second else [first]
