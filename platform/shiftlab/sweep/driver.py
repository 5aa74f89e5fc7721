"""`shiftlab run`: check, register, train what is missing, score what is missing."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from shiftlab.errors import require_extra
from shiftlab.plugins import is_plugin, look_in
from shiftlab.settings.footprint import memory_bytes
from shiftlab.settings.schema import Settings
from shiftlab.store.folder import Place
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Progress, Sweep, Trial
from shiftlab.sweep import capacity
from shiftlab.sweep.doctor import idle_gpu_notices
from shiftlab.sweep.grid import Plan
from shiftlab.sweep.preflight import check_trials
from shiftlab.sweep.ray_session import cluster_ray, local_ray
from shiftlab.sweep.register import domains_to_score, match_trials, refuse_foreign
from shiftlab.sweep.rescoring import score_trials
from shiftlab.sweep.tensorboard import TensorBoardMirror
from shiftlab.sweep.wandb_mirror import wandb_mirror


class Display(Protocol):
    def say(self, message: str) -> None: ...

    def begin(self, trials: list[Trial]) -> None: ...

    def update(self, trial: Trial, progress: Progress) -> None: ...


def run_sweep(plan: Plan, place: Place, address: str | None, dashboard: bool, display: Display) -> list[Trial]:
    """Returns the plan's trials, whose records say how each ended."""
    look_in(plan.spec.folder, Path.cwd())
    refuse_foreign(place)
    cores = capacity.usable_cores()
    if not address:
        trials = [
            replace(t, settings=capacity.with_default_cpus(t.settings, cores, len(plan.trials))) for t in plan.trials
        ]
        plan = replace(plan, trials=trials)
    if any(trial.settings.wandb.project for trial in plan.trials):
        require_extra("wandb", "wandb")
    check_trials((trial.settings, trial.settings.scored_domains) for trial in plan.trials)

    with sole_driver(place):
        sweep, registered = match_trials(plan, place)
        scoring = domains_to_score(sweep, registered)
        unfinished = [trial for trial in registered if not _is_finished(trial)]
        beyond_plan = [(trial, names) for trial, names in scoring if names != trial.settings.scored_domains]
        check_trials((trial.settings, names) for trial, names in beyond_plan if trial.missing_scores(names, 0)[0])
        capacity.refuse_full_disk(place, unfinished)
        at_once = None if address else _local_slots(unfinished, cores)
        sweep.save()
        for trial in registered:
            trial.save()
        for trial in unfinished:
            if (progress := trial.progress()).state != "waiting":
                trial.save_progress(replace(progress, state="waiting", cause=""))
        if done := len(registered) - len(unfinished):
            display.say(f"{done} of them are done already.")
        if unfinished and not address:
            uses_gpu = any(trial.settings.resources.gpus for trial in unfinished)
            for notice in idle_gpu_notices(
                uses_gpu, any(trial.settings.env.startswith("dmc/") for trial in unfinished)
            ):
                display.say(notice)
        board = TensorBoardMirror(sweep)
        with wandb_mirror(sweep, registered, display.say):
            if unfinished:
                _train(sweep, unfinished, at_once, address, dashboard, display, board.update)
            score_trials([(trial, domains) for trial, domains in scoring if _is_finished(trial)])
        for trial in registered:
            board.update(trial, now=True)
    return registered


def _is_finished(trial: Trial) -> bool:
    return trial.progress().state == "done" and trial.policy_file.name in trial.place.names()


def _local_slots(trials: list[Trial], cores: int) -> int:
    """How many trials fit this machine's memory at once. Ray counts the cores and GPUs."""
    memory = capacity.usable_memory()
    for settings in {replace(trial.settings, seed=0) for trial in trials}:
        capacity.refuse_unfit(settings, [{"CPU": cores, "GPU": 1, "memory": memory}], "this machine")
    return int(min((memory // memory_bytes(trial.settings) for trial in trials), default=1))


def _train(
    sweep: Sweep,
    trials: list[Trial],
    at_once: int | None,
    address: str | None,
    dashboard: bool,
    display: Display,
    mirror: Callable[[Trial], None],
) -> None:
    def on_progress(trial: Trial, progress: Progress) -> None:
        display.update(trial, progress)
        mirror(trial)

    plugins = {name for trial in trials for name in _plugins(trial.settings)}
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
            cluster.refuse_unshared(sweep.place)
        display.say(f"TensorBoard: tensorboard --logdir {sweep.place / 'tensorboard'}")
        display.say(f"Ray's dashboard: {dashboard_hint}")
        display.begin(trials)
        # A dashboard would show a reused process under the name of its first trial.
        run_trials(sweep, trials, at_once, not (address or dashboard), on_progress)


def _plugins(settings: Settings) -> list[str]:
    domains = [*settings.train_domain, *settings.scored_domains, settings.target.domain or ""]
    return list(filter(is_plugin, [settings.env, settings.sac.strong if settings.sac else "", *domains]))
