"""Paired evaluation: a fixed list of episodes, played to their ends in batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from shiftlab.agents.hardware import torch_rng
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.evaluation.players import Play, adapting_play, frozen_play
from shiftlab.evaluation.policy import Policy
from shiftlab.seeding import evaluation_episode_seeds
from shiftlab.settings.schema import Settings
from shiftlab.settings.suite import load_suite

CLIP_STEPS = 125
FEATURE_SAMPLES = 100


@dataclass(frozen=True)
class Played:
    returns: list[float]
    opening: np.ndarray  # the first episode's first observations
    samples: tuple[np.ndarray, np.ndarray]  # observations and vectors from across the first batch of episodes
    first: np.ndarray  # the newest frame with which each episode of the first batch began
    clips: list[int]  # the number of the background clip that each episode showed, if any
    info: dict[str, list[float]]  # `success` and what `eval.info` names, per episode


def evaluation_envs(settings: Settings, episodes: int) -> PixelEnvs:
    return PixelEnvs(settings, "train", min(episodes, load_suite(settings.env).scoring_lanes), for_scoring=True)


def play(envs: PixelEnvs, act: Play, seeds: np.ndarray) -> Played:
    """Every seed's episode is played once and in full, so short episodes count no more than long ones."""
    lanes = np.arange(len(envs.observations))
    returns = np.zeros(len(seeds))
    infos: dict[int, dict[str, float]] = {}
    opening: list[np.ndarray] = []
    samples: list[tuple[np.ndarray, np.ndarray]] = []
    for start in range(0, len(seeds), len(lanes)):
        wave = seeds[start : start + len(lanes)]
        which = lanes[: len(wave)]
        # Procgen takes new seeds only when all of its lanes are reset.
        envs.reset(*((which, wave) if envs.replayable else (lanes, np.resize(wave, len(lanes)))))
        if start == 0:
            first = envs.observations[which, -3:]
        while which.size:
            observations, vectors = envs.observations[which], envs.vectors[which]
            if start == 0 and which[0] == 0 and len(opening) < CLIP_STEPS:
                opening.append(observations[0].copy())
            if start == 0 and len(samples) < 10 * FEATURE_SAMPLES:
                row = len(samples) % len(which)
                samples.append((observations[row].copy(), vectors[row]))
            rewards, terminated, truncated = envs.step(which, act(observations, vectors, wave[which]))
            returns[start + which] += rewards
            ended = terminated | truncated
            infos |= {start + lane: envs.engine.episode_info(lane) for lane in which[ended].tolist()}
            which = which[~ended]
    shown = [(envs.domain_of(0, seed), int(seed)) for seed in seeds]
    clips = [domain.clip(seed) for domain, seed in shown if domain.clip]
    # Some envs mention success only when it happens.
    names = dict.fromkeys(name for info in infos.values() for name in info)
    info = {name: [infos[episode].get(name, 0.0) for episode in range(len(seeds))] for name in names}
    pictures, sampled_vectors = zip(*samples[:: -(-len(samples) // FEATURE_SAMPLES)], strict=True)
    sampled = np.stack(pictures), np.stack(sampled_vectors)
    return Played(returns.tolist(), np.stack(opening), sampled, first, clips, info)


def first_frames(settings: Settings, episodes: int) -> np.ndarray | None:
    """`Played.first` in the training domain, where an episode's seed decides it."""
    with evaluation_envs(settings, episodes) as envs:
        if not envs.replayable:
            return None
        envs.reset(np.arange(len(envs.observations)), evaluation_episode_seeds(settings.seed, len(envs.observations)))
        return envs.observations[:, -3:]


def play_domains(
    policy: Policy, domains: Iterable[str], episodes: int, adapting: bool = True
) -> Iterator[tuple[str, Played]]:
    """The SAC family takes its mean action and the PPO family samples, as in their papers.

    A method that adapts in tests does so only if `adapting`. That is slow, so learning curves go without it.
    """
    settings = policy.viewing
    device = next(policy.pipeline.parameters()).device
    with evaluation_envs(settings, episodes) as envs:
        for domain in domains:
            envs.use(domain)
            generator = torch_rng(device, settings.seed, "evaluation actions") if settings.ppo else None
            seeds = evaluation_episode_seeds(settings.seed, episodes)
            adapts = adapting and settings.traits.adapts_in_tests
            yield domain, play(envs, (adapting_play if adapts else frozen_play)(policy, generator), seeds)
