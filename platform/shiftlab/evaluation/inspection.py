"""Inspecting a finished trial's policy in each domain that it was scored on."""

import io
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from shiftlab.agents.encoders import to_float
from shiftlab.agents.hardware import torch_rng
from shiftlab.augment import center_crop
from shiftlab.envs.engine import NoMasksError
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.evaluation import probes
from shiftlab.evaluation.episodes import evaluation_envs, play
from shiftlab.evaluation.players import adapting_play, frozen_play
from shiftlab.evaluation.policy import Policy, load_policy
from shiftlab.seeding import evaluation_episode_seeds
from shiftlab.store.inspections import Inspection, save_inspection
from shiftlab.store.records import Trial

CLIP_STEPS, CLIP_SIDE = 250, 252
STATE_STEPS, STATES, SHOWN_STATES = 60, 20, 4
SAMPLED_EPISODES = 9
_ONLY = np.zeros(1, np.int64)


@dataclass
class Episode:
    seed: int
    actions: list[np.ndarray]
    frames: list[np.ndarray]  # as they were drawn, beside what the policy saw of them
    total: float = 0.0


@dataclass(frozen=True)
class States:
    observations: np.ndarray
    vectors: np.ndarray
    bodies: np.ndarray | None  # where any frame of each stack shows the body, from 0 to 1


def inspect_trial(trial: Trial, domains: Sequence[str]) -> None:
    """`domains` begins with `train`."""
    policy = load_policy(trial.budget_policy.uri, [trial.settings.algorithm])
    policy.settings, translator = trial.settings, policy.pipeline.translator
    with evaluation_envs(policy.viewing, 4) as envs, evaluation_envs(policy.viewing, 1) as single:
        for domain in domains:
            policy.pipeline.translator = None if domain == "train" else translator  # as when it was scored
            envs.use(domain)
            single.use(domain)
            played = _play_again(trial, policy, envs, domain)
            ranked = sorted(played, key=lambda episode: episode.total)
            episodes = [ranked[-1], _median(trial, domain, ranked), ranked[0]]
            if domain == "train":
                path = played[0]  # the first episode, which has the same looks for every arm
                states = in_training = _states_along(path, single)
            else:
                states = _states_along(path, single)
            found = _probe(policy, states, in_training, [each.total for each in episodes])
            save_inspection(trial, domain, found, [_clip(each.frames) for each in episodes])


def _play_again(trial: Trial, policy: Policy, envs: PixelEnvs, domain: str) -> list[Episode]:
    """The first, best, median and worst of the recorded episodes. A policy that samples plays a few anew."""
    settings, scores = trial.settings, trial.scores(trial.final_frames, domain)
    assert scores
    seeds, generator = evaluation_episode_seeds(settings.seed, len(scores.returns)), None
    if settings.ppo:
        seeds, generator = seeds[:SAMPLED_EPISODES], torch_rng(torch.device("cpu"), settings.seed, "inspection")
    else:
        seeds = np.unique(seeds[[0, *np.argsort(scores.returns)[[-1, len(seeds) // 2, 0]]]])
    player = (adapting_play if settings.traits.adapts_in_tests else frozen_play)(policy, generator)
    episodes = {seed: Episode(seed, [], []) for seed in seeds.tolist()}
    lanes = {seed: index % len(envs.observations) for index, seed in enumerate(episodes)}

    def act(observations: np.ndarray, vectors: np.ndarray, running: np.ndarray) -> np.ndarray:
        actions = player(observations, vectors, running)
        for seed, observation, action in zip(running.tolist(), observations, actions, strict=True):
            if len(episodes[seed].actions) < CLIP_STEPS:
                episodes[seed].actions.append(action)
                episodes[seed].frames.append(
                    _side_by_side(envs.drawn[lanes[seed]], observation[-3:].transpose(1, 2, 0))
                )
        return actions

    for episode, total in zip(episodes.values(), play(envs, act, seeds).returns, strict=True):
        episode.total = total
    return list(episodes.values())


def _median(trial: Trial, domain: str, played: list[Episode]) -> Episode:
    """The one whose return is nearest to the median of those recorded."""
    scores = trial.scores(trial.final_frames, domain)
    assert scores
    middle = sorted(scores.returns)[len(scores.returns) // 2]
    return min(played, key=lambda episode: abs(episode.total - middle))


def _side_by_side(drawn: np.ndarray, seen: np.ndarray) -> np.ndarray:
    side = (CLIP_SIDE, CLIP_SIDE)
    large = Image.fromarray(np.ascontiguousarray(drawn[..., :3])).resize(side, Image.Resampling.BICUBIC)
    return np.hstack([np.asarray(large), np.asarray(Image.fromarray(seen).resize(side, Image.Resampling.NEAREST))])


def _clip(frames: list[np.ndarray]) -> bytes:
    first, *rest = map(Image.fromarray, frames)
    first.save(content := io.BytesIO(), "WEBP", save_all=True, append_images=rest, duration=60, quality=60, method=0)
    return content.getvalue()


def _states_along(path: Episode, env: PixelEnvs) -> States:
    """The same seed and actions give the same states in every domain."""
    env.reset(_ONLY, np.array([path.seed]))
    steps: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    for action in path.actions[:STATE_STEPS]:
        steps["observations"].append(env.observations[0].copy())
        steps["vectors"].append(env.vectors[0].copy())
        with suppress(NoMasksError):
            steps["masks"].append(env.masks()[0] / 255)
        if np.logical_or(*env.step(_ONLY, action[None])[1:]).item():
            break
    chosen = np.unique(np.linspace(0, len(steps["observations"]) - 1, STATES).round().astype(int))
    stack, masks = env.settings.observation.frame_stack, steps["masks"]
    bodies = np.array([np.max(masks[max(step + 1 - stack, 0) : step + 1], 0) for step in chosen]) if masks else None
    return States(np.array(steps["observations"])[chosen], np.array(steps["vectors"])[chosen], bodies)


def _probe(policy: Policy, states: States, in_training: States, returns: list[float]) -> Inspection:
    size, network = policy.viewing.observation.size, policy.pipeline.network
    vectors = torch.tensor(states.vectors) if states.vectors.size else None
    with torch.no_grad():
        images = to_float(center_crop(policy.pipeline.seen(torch.tensor(states.observations)), size))

    def respond(images: torch.Tensor) -> torch.Tensor:
        return network.respond(images, vectors)

    maps, on_body = probes.saliency(respond, images), [np.nan, np.nan]
    if states.bodies is not None and maps.sum() > 0:
        bodies = center_crop(torch.tensor(states.bodies)[:, None], size)[:, 0]
        on_body = [((maps * bodies).sum() / maps.sum()).item(), bodies.mean().item()]
    ours, theirs = (
        center_crop(torch.tensor(each.observations[:, -3:]), size).numpy() for each in (states, in_training)
    )
    shown = np.linspace(0, len(images) - 1, SHOWN_STATES).round().astype(int)
    return Inspection(
        pictures=ours[shown].transpose(0, 2, 3, 1),
        saliency=maps.numpy()[shown],
        on_body=np.array(on_body),
        rings=np.array(list(probes.rings_of(size))),
        sensitivity=probes.frequency_sensitivity(respond, images),
        shift_energy=probes.energy_by_ring(ours.astype(float) - theirs),
        returns=np.array(returns),
    )
