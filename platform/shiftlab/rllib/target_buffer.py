"""Ray actors that hold unordered observations of a domain, and nothing else of it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np
import ray

from shiftlab.evaluation.unlabelled import gather_observations
from shiftlab.plugins import options_for
from shiftlab.settings.plugin_names import plugins_of
from shiftlab.settings.resolve import resolve_env
from shiftlab.settings.schema import Settings
from shiftlab.settings.typed_input import read_settings

# No CPU of their own, or they would wait for ever for room in a full placement group.
_RESTARTING = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": -1}


@ray.remote(**_RESTARTING)
class TargetBuffer:
    """`TargetBuffer.remote(env="visual-cartpole", target={"domain": "look:3"})` takes a spec's settings.

    Its content follows from those and from each call's arguments, so a restarted actor gives the same answers.
    """

    def __init__(self, side: str = "target", plugins: Sequence[str] = (), **settings: Any) -> None:
        self.side, self.plugins = side, plugins
        self.settings = resolve_env(read_settings({"eval.domains": [], **settings}))
        self.filler = ThreadPoolExecutor(1)
        self.generations: dict[int, Future[np.ndarray]] = {}

    def __repr__(self) -> str:
        return f"TargetBuffer({self.settings.env}, {self.side})"

    def prepare(self, generation: int = 0, policy: bytes | None = None) -> None:
        """Start to fill a generation in the background, from a saved policy or else a random one."""
        if generation not in self.generations:
            self.generations = {old: kept for old, kept in self.generations.items() if abs(old - generation) < 3}
            self.generations[generation] = self.filler.submit(self._fill, generation, policy)

    def _fill(self, generation: int, policy: bytes | None) -> np.ndarray:
        if policy is None:
            return gather_observations(self.settings, self.side)
        from shiftlab.agents.loop import exploring
        from shiftlab.evaluation.policy import Policy

        network = Policy.from_bytes(policy, plugins=self.plugins).pipeline.network
        return gather_observations(self.settings, self.side, exploring(network, generation), generation)

    def sample(self, count: int, seed: int = 0, generation: int = 0, policy: bytes | None = None) -> np.ndarray:
        """uint8 (count, C, H, W), drawn with replacement."""
        self.prepare(generation, policy)
        observations = self.generations[generation].result()
        return observations[np.random.default_rng(seed).integers(len(observations), size=count)]


def buffer_arguments(settings: Settings, side: str) -> dict[str, Any]:
    """Only what decides a buffer's content, so that trials which agree on it can share one."""
    arguments: dict[str, Any] = {
        "side": side,
        "env": settings.env,
        "observation": asdict(settings.observation) | {"size": settings.render_size},
        "target": asdict(settings.target) if side == "target" else {"size": settings.target.size},
        "data": {"colors": settings.data.colors},
        "train_domain": settings.train_domain,  # a target's shifts apply to it
    }
    if side == "target" and settings.target.policy == "current":
        arguments["plugins"] = [settings.algorithm]
    for name in plugins_of(settings):
        if name != settings.algorithm:
            arguments |= {f"options.{key}": value for key, value in options_for(name, settings.options).items()}
    if settings.procgen:
        arguments["procgen"] = asdict(settings.procgen)
    if settings.looks:
        arguments["looks"] = {"source": settings.looks.source}
    return arguments


@ray.remote(num_cpus=0)
class BufferPool:
    """Owns a sweep's shared buffers. Each ends with its last trial, and all end with the pool's driver."""

    def __init__(self) -> None:
        self.buffers: dict[str, Any] = {}
        self.users: defaultdict[str, set[str]] = defaultdict(set)

    def acquire(self, user: str, arguments: dict[str, Any]) -> Any:
        if (key := json.dumps(arguments, sort_keys=True)) not in self.buffers:
            self.buffers[key] = TargetBuffer.remote(**arguments)  # type: ignore[attr-defined]
        self.users[key].add(user)
        return self.buffers[key]

    def release(self, user: str) -> None:
        for key in list(self.buffers):
            self.users[key].discard(user)
            if not self.users[key]:
                ray.kill(self.buffers.pop(key))
