"""Scoring a finished trial's policy on whatever its records still lack."""

from collections.abc import Iterable

from shiftlab.evaluation.episodes import record_random_policy, record_scores
from shiftlab.evaluation.policy import Policy, load_policy
from shiftlab.store.records import Trial


def complete_scores(
    trial: Trial, domains: Iterable[str], episodes: int = 0, policy: Policy | None = None, updates: int | None = None
) -> None:
    missing, episodes = trial.missing_scores(domains, episodes)
    policy = policy or load_policy(trial.policy_file.uri)
    policy.settings = trial.settings  # it may since have been given another target or other data
    updates = trial.progress().updates if updates is None else updates
    if len(trial.random_returns()) < episodes:
        record_random_policy(trial, episodes)
    if trial.adapted_to and "train" in missing:
        # In the look that it was trained in, an adapted policy runs without its translator.
        unadapted = Policy.copy_of(trial.settings, policy.pipeline.actions, policy.pipeline.network)
        record_scores(trial, unadapted, [missing.pop(missing.index("train"))], episodes, trial.final_frames, updates)
    record_scores(trial, policy, missing, episodes, trial.final_frames, updates)
