"""`shiftlab eval` and `shiftlab adapt`: more scores for a folder's finished trials, one process per core."""

import multiprocessing
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError
from shiftlab.evaluation.unlabelled import describe_target
from shiftlab.media.files import list_media
from shiftlab.plugins import look_in
from shiftlab.settings.consistency import refuse_trained_in
from shiftlab.settings.resolve import resolve_domain
from shiftlab.settings.schema import Settings, Target
from shiftlab.store.records import Sweep, Trial, file_name
from shiftlab.sweep.capacity import usable_cores
from shiftlab.sweep.preflight import check_trials
from shiftlab.sweep.register import refuse_changed_data

ADAPTATION_PICTURES = 2000


def finished_trials(sweep: Sweep) -> list[Trial]:
    look_in(sweep.spec_folder, Path.cwd())
    if not (trials := [trial for trial in sweep.trials() if trial.progress().state == "done"]):
        raise InputError(f"No trial in {sweep.place} has finished, so there is no policy yet.")
    return trials


def _domains_of(trial: Trial, names: Sequence[str]) -> tuple[str, ...]:
    domains = tuple(resolve_domain(name, trial.settings.env, "--domain", Path.cwd()) for name in names)
    refuse_trained_in(trial.settings, domains)
    refuse_changed_data(trial, trial.settings, domains)
    return domains


def evaluate_sweep(sweep: Sweep, names: Sequence[str], episodes: int) -> int:
    """Returns how many trials got new scores."""
    jobs = [(trial, _domains_of(trial, names)) for trial in finished_trials(sweep)]
    check_trials((trial.settings, domains) for trial, domains in jobs if trial.missing_scores(domains, episodes)[0])
    return score_trials(jobs, episodes)


def score_trials(jobs: Sequence[tuple[Trial, Sequence[str]]], episodes: int = 0) -> int:
    needed = [(trial, domains, episodes) for trial, domains in jobs if trial.missing_scores(domains, episodes)[0]]
    _in_parallel(_score, needed)
    return len(needed)


def adapt_sweep(sweep: Sweep, target: str, names: Sequence[str]) -> int:
    """`target` is a domain, or a path to pictures. Returns how many policies were fitted."""
    jobs, scored, trials = [], [], finished_trials(sweep)
    earlier = {trial.cell["adapted_to"]: trial.adapted_to for trial in trials if trial.adapted_to}
    for parent in trials:
        if parent.adapted_to:
            continue
        pictures = Path(target).expanduser()
        if pictures.exists() or ("/" in target and not target.startswith("video:")):
            list_media(pictures)
            look, domains = str(pictures.resolve()), _domains_of(parent, names or parent.settings.scored_domains)
            seen = Target(pictures=look, size=ADAPTATION_PICTURES)
        else:
            look, *_ = domains = _domains_of(parent, [target, *names])
            seen = Target(parent.settings.target.domain if look == "target" else look, size=ADAPTATION_PICTURES)
        settings = replace(parent.settings, target=seen)
        data = parent.training_data | {"adaptation": describe_target(settings)}
        # Tables show a folder by its name alone, unless another has taken that name.
        name = Path(look).name if earlier.get(Path(look).name, look) == look else look
        adapted = replace(parent, arm=f"{parent.arm}+adapt", cell=parent.cell | {"adapted_to": name}, adapted_to=look)
        home = sweep.place / "trials" / file_name(adapted.label, f"{parent.place.name} {look}")
        if (old := Trial.read(home)) and old.training_data != data:
            raise InputError(f"{old.label!r} was fitted to other pictures than {look} now holds. Copy them elsewhere.")
        adapted = replace(adapted, place=home, training_data=data, id=old.id if old else uuid.uuid4().hex[:16])
        scored.append((parent, domains))
        if adapted.progress().state == "done":
            scored.append((adapted, domains))
        else:
            jobs.append((parent, adapted, settings, domains))
    check_trials((trial.settings, domains) for trial, domains in scored)
    _in_parallel(_adapt, jobs)
    score_trials(scored)  # the frozen policies too, for comparison
    return len(jobs)


def _score(trial: Trial, domains: Sequence[str], episodes: int) -> None:
    from shiftlab.evaluation.scoring import complete_scores

    complete_scores(trial, domains, episodes)


def _adapt(parent: Trial, adapted: Trial, settings: Settings, domains: Sequence[str]) -> None:
    from shiftlab.evaluation.adaptation import adapt_policy
    from shiftlab.evaluation.scoring import complete_scores

    adapt_policy(parent, adapted, settings)
    progress, episodes = parent.progress(), parent.missing_scores((), 0)[1]
    complete_scores(adapted, domains, episodes, updates=progress.updates)
    adapted.save_progress(progress)
    adapted.save()


def _single_threaded(work: Callable[..., None], arguments: tuple) -> None:
    from shiftlab.agents.hardware import dedicate_process

    dedicate_process(1)
    work(*arguments)


def _in_parallel(work: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> None:
    if len(jobs) == 1:
        _single_threaded(work, jobs[0])
    elif jobs:
        # Spawned, since a GL context does not survive a fork.
        with ProcessPoolExecutor(min(len(jobs), usable_cores()), multiprocessing.get_context("spawn")) as pool:
            list(pool.map(_single_threaded, [work] * len(jobs), jobs))
