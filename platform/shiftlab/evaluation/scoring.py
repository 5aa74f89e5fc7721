"""Scoring a finished trial's policy on whatever its records still lack."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from shiftlab.agents.actions import Actions
from shiftlab.envs.domains import describe_domain
from shiftlab.evaluation.episodes import evaluation_envs, play, play_domains
from shiftlab.evaluation.policy import Policy, load_policy
from shiftlab.seeding import evaluation_episode_seeds, numpy_rng
from shiftlab.store.records import RANDOM_POLICY, Scores, Trial, write_record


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


def record_scores(trial: Trial, policy: Policy, domains: list[str], episodes: int, frames: int, updates: int) -> None:
    if not domains:
        return
    for domain, played in play_domains(policy, domains, episodes):
        if frames == trial.final_frames:
            trial.media(domain, ".webp").write(animation(played.opening[:, -3:].transpose(0, 2, 3, 1)))
            np.save(features := io.BytesIO(), policy.features(played.samples).astype(np.float16))
            trial.media(domain, ".npy").write(features.getvalue())
        data = describe_domain(policy.settings, domain)
        trial.save_scores(Scores(domain, data, frames, updates, played.returns, list(played.clips)))


def record_random_policy(trial: Trial, episodes: int) -> None:
    """The floor for "share of return kept". It never looks, so one domain serves for all."""
    rng = numpy_rng(trial.seed, "random policy")
    with evaluation_envs(trial.settings, episodes) as envs:
        actions = Actions.of(envs.action_space)
        seeds = evaluation_episode_seeds(trial.seed, episodes)
        played = play(envs, lambda observations: actions.to_env(actions.uniform(len(observations), rng)), seeds)
    write_record(trial.place / RANDOM_POLICY, {"returns": played.returns})


def animation(frames: np.ndarray) -> bytes:
    first, *rest = map(Image.fromarray, frames)
    first.save(content := io.BytesIO(), "WEBP", save_all=True, append_images=rest, duration=60, lossless=True, method=0)
    return content.getvalue()
