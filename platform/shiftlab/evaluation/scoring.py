"""Scoring a finished trial's policy on whatever its records still lack."""

import io
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from PIL import Image

from shiftlab.envs.domains import describe_domain
from shiftlab.evaluation.episodes import first_frames, play_domains
from shiftlab.evaluation.policy import Policy, load_policy
from shiftlab.evaluation.random_floor import random_returns
from shiftlab.store.records import RANDOM_EPISODES, Scores, Trial


def complete_scores(
    trial: Trial, domains: Iterable[str], episodes: int = 0, policy: Policy | None = None, updates: int | None = None
) -> None:
    missing, episodes = trial.missing_scores(domains, episodes)
    if trial.lacks_random_floor(episodes):
        trial.save_random_returns(random_returns(trial.settings, max(episodes, RANDOM_EPISODES)))
    if not missing:
        return
    policy = policy or load_policy(trial.budget_policy.uri, [trial.settings.algorithm])
    policy.settings = trial.settings  # it may since have been given another target or other data
    updates = trial.progress().updates if updates is None else updates
    if trial.adapted_to and "train" in missing:
        # In the look that it was trained in, an adapted policy runs without its translator.
        unadapted = Policy.copy_of(trial.settings, policy.pipeline.actions, policy.pipeline.network, policy.final)
        record_scores(trial, unadapted, [missing.pop(missing.index("train"))], episodes, trial.final_frames, updates)
    record_scores(trial, policy, missing, episodes, trial.final_frames, updates)


def record_scores(trial: Trial, policy: Policy, domains: list[str], episodes: int, frames: int, updates: int) -> None:
    if not domains:
        return
    is_final = frames == trial.final_frames
    unshifted = first_frames(policy.viewing, episodes) if is_final and "train" not in domains[:1] else None
    for domain, played in play_domains(policy, domains, episodes, adapting=is_final):
        if domain == "train" and not policy.settings.procgen:
            unshifted = played.first
        changed = None if unshifted is None or domain == "train" else float(np.mean(played.first != unshifted))
        if is_final:
            trial.media(domain, ".webp").write(animation(with_masks(policy, played.opening)))
            np.save(features := io.BytesIO(), policy.features(*played.samples).astype(np.float16))
            trial.media(domain, ".npy").write(features.getvalue())
        data = describe_domain(policy.settings, domain)
        scores = Scores(domain, data, frames, updates, played.returns, played.clips, info=played.info, changed=changed)
        trial.save_scores(replace(scores, stage="final" if is_final else "curve"))


def with_masks(policy: Policy, observations: np.ndarray) -> np.ndarray:
    """The newest frames as (N, H, W, 3). If the policy masks them, each has its mask below it."""
    frames, masks = observations[:, -3:].transpose(0, 2, 3, 1), policy.masks(observations)
    return frames if masks is None else np.concatenate([frames, masks[..., None].repeat(3, axis=3)], axis=1)


def animation(frames: np.ndarray) -> bytes:
    first, *rest = map(Image.fromarray, frames)
    first.save(content := io.BytesIO(), "WEBP", save_all=True, append_images=rest, duration=60, lossless=True, method=0)
    return content.getvalue()
