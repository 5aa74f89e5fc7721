"""A policy as it plays a batch of test episodes: frozen, or learning afresh within each."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from shiftlab.agents.build import build_method
from shiftlab.agents.hardware import torch_rng
from shiftlab.evaluation.policy import Policy

Play = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # observations, vectors and episode seeds to actions


def frozen_play(policy: Policy, generator: torch.Generator | None) -> Play:
    return lambda observations, vectors, seeds: policy.act(observations, generator, vectors)


def adapting_play(policy: Policy, generator: torch.Generator | None) -> Play:
    """Each episode starts from its own copy of the trained policy, and never sees a reward."""
    running: dict[int, _AdaptingEpisode] = {}

    def act(observations: np.ndarray, vectors: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        nonlocal running
        running = {seed: running.get(seed) or _AdaptingEpisode(policy, seed) for seed in seeds.tolist()}
        rows = zip(seeds.tolist(), observations, vectors, strict=True)
        return np.stack([running[seed].act(picture, vector, generator) for seed, picture, vector in rows])

    return act


class _AdaptingEpisode:
    def __init__(self, policy: Policy, seed: int) -> None:
        self.pipeline, self.device = copy.deepcopy(policy.pipeline), next(policy.pipeline.parameters()).device
        generator = torch_rng(self.device, seed, "test episode")
        self.learn = build_method(policy.settings).start_test_episode(self.pipeline.network, generator)
        self.last: tuple[Tensor, Tensor] | None = None

    def act(self, picture: np.ndarray, vector: np.ndarray, generator: torch.Generator | None) -> np.ndarray:
        seen = self.pipeline.seen(torch.tensor(picture[None], device=self.device))
        if self.last:
            self.learn(*self.last, seen)
        vectors = torch.tensor(vector[None], device=self.device) if vector.size else None
        with torch.no_grad():
            action = self.pipeline.network(seen, generator, vectors)["actions"]
        self.last = seen, action
        return self.pipeline.actions.to_env(action)[0].cpu().numpy()
