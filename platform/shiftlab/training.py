"""Training in this process, with no Ray, no records and no checkpoints."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch

from shiftlab.agents.base import Feed
from shiftlab.agents.build import build_agent, build_critics, build_policy
from shiftlab.agents.loop import collect_with, train_until
from shiftlab.agents.rollouts import Collector, Segment
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.errors import InputError, nearest
from shiftlab.evaluation.policy import Policy, initial_network
from shiftlab.evaluation.supplies import supplies_for
from shiftlab.evaluation.unlabelled import OVERLAY_PICTURES, buffer_sides, gather_observations
from shiftlab.plugins import describe_exception
from shiftlab.seeding import numpy_rng
from shiftlab.settings.effect import applies
from shiftlab.settings.resolve import resolve
from shiftlab.settings.schema import Resources, Settings
from shiftlab.settings.typed_input import read_settings


class Trainer:
    def __init__(self, settings: Settings, overlay_count: int = OVERLAY_PICTURES) -> None:
        if settings.sees_target and settings.target.policy == "current":
            raise InputError("target.policy: 'current' refills its buffer in a Ray actor. Use `shiftlab run` for it.")
        self.settings, device = settings, torch.device("cuda" if settings.resources.gpus else "cpu")
        feeds = {side: local_feed(settings, side) for side in buffer_sides(settings)}
        pictures = supplies_for(settings, feeds, device, overlay_count)
        self.envs = PixelEnvs(settings, "train", settings.num_envs)
        self.collector = collector = Collector(self.envs, range(settings.num_envs), settings.seed)
        policy = build_policy(settings, collector.actions)
        critics = build_critics(settings, policy, collector.actions)
        self.agent = build_agent(settings, policy.to(device), critics.to(device), collector.actions, pictures)
        if settings.init_from:
            self.agent.start_from(initial_network(settings, collector.actions))
        self._collect = collect_with(collector, policy, settings.seed, self.agent.learn_ahead)

    def steps(self, frames: int | None = None) -> Iterator[Segment | None]:
        """Trains up to `frames`, or the whole budget, and yields after each short piece of work."""
        return train_until(frames or self.settings.final_frames, self.agent, self._collect)

    def train(self, frames: int | None = None) -> Policy:
        for _ in self.steps(frames):
            pass
        if not all(parameter.isfinite().all() for parameter in self.agent.scored_policy.parameters()):
            raise FloatingPointError(f"Training diverged by update {self.agent.updates}.")
        return Policy.of(self.agent)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.envs.close()


def local_feed(settings: Settings, side: str) -> Feed:
    observations = gather_observations(settings, side)

    def feed(count: int, draw: int) -> np.ndarray:
        return observations[numpy_rng(settings.seed, f"{side} buffer", draw).integers(len(observations), size=count)]

    return feed


def rehearse_method(settings: Settings) -> None:
    """A few small updates and a saved policy, so that a mistake in a user's method shows before a sweep starts."""
    small = replace(
        settings,
        frames=4 * settings.num_envs * settings.observation.action_repeat,
        warmup_steps=min(settings.warmup_steps, 2 * settings.num_envs),
        sac=settings.sac and replace(settings.sac, batch_size=8, updates_per_step=1 / settings.num_envs),
        ppo=settings.ppo and replace(settings.ppo, rollout_steps=4, minibatches=1, epochs=2),
        target=replace(settings.target, size=8, policy="random"),
        resources=Resources(),
    )
    try:
        with Trainer(small, overlay_count=8) as trainer:
            for _ in itertools.islice(trainer.steps(), 8):
                pass
            policy = Policy.from_bytes(Policy.of(trainer.agent).to_bytes(), plugins=[settings.algorithm])
            policy.act(trainer.envs.observations, None, trainer.envs.vectors)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"algorithm: {settings.algorithm!r} failed with {describe_exception(error)}") from error


def train(env: str, **settings: Any) -> Policy:
    """Train one agent and return its policy. `settings` are a spec's, such as `algorithm="svea", srm=True`."""
    given = read_settings({"env": env, **settings})
    resolved = resolve(given)
    if unknown := [key for key in given if not applies(key, resolved)]:
        options = [f"options.{name}" for name in resolved.options]
        hint = nearest(unknown[0], options) if options and unknown[0].startswith("options.") else ""
        raise InputError(f"{unknown[0]}: {resolved.algorithm} on {resolved.env} has no such setting. {hint}".strip())
    with Trainer(resolved) as trainer:
        return trainer.train()
