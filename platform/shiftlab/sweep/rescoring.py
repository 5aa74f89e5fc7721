"""`eval`, `adapt` and `inspect`: more work with a folder's finished policies, one process per core."""

import multiprocessing
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from shiftlab.envs.domains import describe_domain
from shiftlab.errors import InputError
from shiftlab.evaluation.unlabelled import describe_target
from shiftlab.media.files import list_media
from shiftlab.plugins import look_in
from shiftlab.settings.consistency import refuse_trained_in
from shiftlab.settings.resolve import resolve_domain
from shiftlab.settings.schema import Settings, Target
from shiftlab.store.content import hashes_in, renamed_in
from shiftlab.store.lock import sole_driver
from shiftlab.store.records import Sweep, Trial, file_name
from shiftlab.sweep.capacity import usable_cores
from shiftlab.sweep.register import refuse_changed_data
from shiftlab.sweep.wanted import Wanted, check_wanted, wanted_scores

ADAPTATION_PICTURES = 2000


def finished_trials(sweep: Sweep) -> list[Trial]:
    """Each trial at every budget that it has finished and has a policy of, smallest first."""
    look_in(sweep.spec_folder, Path.cwd())
    if not (trials := [budget for trial in sweep.trials() for budget in trial.finished() if budget.has_policy()]):
        raise InputError(f"No trial in {sweep.folder} has finished, so there is no policy yet.")
    return trials


def _domains_of(trial: Trial, names: Sequence[str]) -> tuple[str, ...]:
    domains = tuple(resolve_domain(name, trial.settings.env, "--domain", Path.cwd()) for name in names)
    refuse_trained_in(trial.settings, domains)
    for domain in domains:
        describe_domain(trial.settings, domain)  # it refuses a path that does not exist
    refuse_changed_data(trial, trial.settings, domains)
    return domains


def planned_domains(trial: Trial) -> tuple[str, ...]:
    """An adapted policy is made for one look, and is scored only where the user asks."""
    return () if trial.adapted_to else trial.settings.scored_domains


def evaluate_sweep(sweep: Sweep, names: Sequence[str], episodes: int, say: Callable[[str], None]) -> int:
    """Returns how many policies got new scores."""
    with sole_driver(sweep.folder):
        trials = {budget.folder: budget.extended or budget for budget in finished_trials(sweep)}.values()
        asked = [(trial, (*planned_domains(trial), *_domains_of(trial, names))) for trial in trials]
        wanted = wanted_scores(asked, episodes, say)
        check_wanted(wanted)
        return score_trials(wanted)


def score_trials(wanted: Sequence[Wanted]) -> int:
    needed = [(each,) for each in wanted if each.can_be_added_to()]
    in_parallel(_score, needed)
    return len(needed)


def inspect_trials(sweep: Sweep, chosen: Sequence[tuple[Trial, Sequence[str]]]) -> None:
    """Each is a finished trial, and the domains in which it has scores."""
    look_in(sweep.spec_folder, Path.cwd())
    for trial, domains in chosen:
        refuse_changed_data(trial, trial.settings, domains)
    in_parallel(_inspect, chosen)


def adapt_sweep(sweep: Sweep, target: str, names: Sequence[str], say: Callable[[str], None]) -> int:
    """`target` is a domain, or a path to pictures. Returns how many policies were fitted."""
    with sole_driver(sweep.folder):
        trials = finished_trials(sweep)
        earlier = {trial.cell["adapted_to"]: trial.adapted_to for trial in trials if trial.adapted_to}
        by_trial = defaultdict(list)
        for budget in trials:
            if not budget.adapted_to:
                by_trial[budget.folder].append(budget)
        jobs, asked = [], []
        episodes = max(trial.missing_scores((), 0)[1] for trial in trials)
        for budgets in by_trial.values():
            parent = budgets[-1]
            look, settings, domains = _target_of(parent, target, names)
            adapted = _adapted_trial(sweep, parent, look, settings, earlier)
            saved = Trial.read(adapted.folder)
            fitted = {each.final_frames for each in saved.finished() if each.has_policy()} if saved else set()
            if unfitted := [budget for budget in budgets if budget.final_frames not in fitted]:
                jobs.append((unfitted, adapted, settings, episodes))
            asked += [(parent.extended or parent, domains), (adapted, domains)]  # the frozen one too, for comparison
        wanted = wanted_scores(asked, episodes, say)
        check_wanted(wanted)
        in_parallel(_adapt, jobs)
        score_trials(wanted)
        return sum(len(unfitted) for unfitted, *_ in jobs)


def _target_of(parent: Trial, target: str, names: Sequence[str]) -> tuple[str, Settings, tuple[str, ...]]:
    """The look's name, settings that have it as their target, and the domains to score."""
    pictures = Path(target).expanduser()
    if pictures.exists() or ("/" in target and not target.startswith("video:")):
        list_media(pictures)
        look, domains = str(pictures.resolve()), _domains_of(parent, names or parent.settings.scored_domains)
        seen = Target(pictures=look, size=ADAPTATION_PICTURES)
    else:
        look, *_ = domains = _domains_of(parent, [target, *names])
        seen = Target(parent.settings.target.domain if look == "target" else look, size=ADAPTATION_PICTURES)
    return look, replace(parent.settings, target=seen), domains


def _adapted_trial(sweep: Sweep, parent: Trial, look: str, settings: Settings, earlier: dict[Any, str]) -> Trial:
    data = parent.training_data | {"adaptation": describe_target(settings)}
    # Tables show a folder by its name alone, unless another has taken that name.
    name = Path(look).name if earlier.get(Path(look).name, look) == look else look
    cell = parent.cell | {"adapted_to": name}
    adapted = replace(parent, arm=f"{parent.arm}+adapt", cell=cell, adapted_to=look, extended=None)
    # A folder is named after the path that the pictures had at first.
    first_paths = [renamed_in(look, {new: old}) for old, new in parent.renamed.items()]
    homes = [
        sweep.folder / "trials" / file_name(adapted.label, f"{parent.folder.name} {p}") for p in [look, *first_paths]
    ]
    if not (old := next(filter(None, map(Trial.read, homes)), None)):
        return replace(adapted, folder=homes[0], training_data=data, id=uuid.uuid4().hex[:16])
    if hashes_in(old.training_data["adaptation"]) != hashes_in(data["adaptation"]):
        raise InputError(f"{old.label!r} was fitted to other pictures than {look} now holds. Copy them elsewhere.")
    return replace(adapted, folder=old.folder, training_data=data, id=old.id)


def _score(wanted: Wanted) -> None:
    from shiftlab.evaluation.scoring import complete_scores

    complete_scores(wanted.trial, wanted.domains, wanted.episodes)


def _inspect(trial: Trial, domains: Sequence[str]) -> None:
    from shiftlab.evaluation.inspection import inspect_trial

    inspect_trial(trial, domains)


def _adapt(parents: list[Trial], adapted: Trial, settings: Settings, episodes: int) -> None:
    """`parents` are one trial at each budget that has no adapted policy yet."""
    from shiftlab.evaluation.adaptation import adapt_policy
    from shiftlab.evaluation.scoring import complete_scores

    for parent in parents:
        at_budget = replace(adapted, final_frames=parent.final_frames)
        adapt_policy(parent, at_budget, settings)
        complete_scores(at_budget, (), episodes, updates=parent.progress().updates)
    if parents[-1].final_frames == adapted.final_frames:
        adapted.save_progress(parents[-1].progress())
    adapted.save()


def _single_threaded(work: Callable[..., None], arguments: tuple) -> None:
    from shiftlab.agents.hardware import dedicate_process

    dedicate_process(1)
    work(*arguments)


def in_parallel(work: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> None:
    if len(jobs) == 1:
        _single_threaded(work, jobs[0])
    elif jobs:
        # Spawned, since a GL context does not survive a fork.
        with ProcessPoolExecutor(min(len(jobs), usable_cores()), multiprocessing.get_context("spawn")) as pool:
            list(pool.map(_single_threaded, [work] * len(jobs), jobs))
