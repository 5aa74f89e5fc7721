"""The learner's end of a target buffer."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import ray

from shiftlab.rllib.target_buffer import TargetBuffer, buffer_arguments
from shiftlab.seeding import derive_seed
from shiftlab.settings.footprint import batch_size
from shiftlab.settings.schema import Settings

_FETCH_BYTES = 8 * 2**20  # many batches per call, so that the calls cost next to nothing
_FETCHES_AHEAD = 2


class BufferFeed:
    """Draw n always gives the same observations, whether its buffer is shared, restarted or resumed."""

    def __init__(self, settings: Settings, side: str, acquire: Callable[[dict[str, Any]], Any] | None) -> None:
        self.settings, self.side = settings, side
        self.follows_policy = side == "target" and settings.target.policy == "current"
        self.private = acquire is None or self.follows_policy
        arguments = buffer_arguments(settings, side)
        self.actor = TargetBuffer.remote(**arguments) if self.private else acquire(arguments)  # type: ignore[attr-defined, misc]
        self.batch = _largest_batch(settings)
        self.batches_per_fetch = max(_FETCH_BYTES // (self.batch * int(np.prod(settings.observation_shape))), 1)
        self.generation = 0
        self.policies: list[bytes | None] = [None, None]  # behind this generation and the next
        self.seconds_waited = 0.0
        self._ahead: dict[int, Any] = {}
        self._fetched: tuple[int, np.ndarray] | None = None
        self.actor.prepare.remote()

    def __call__(self, count: int, draw: int) -> np.ndarray:
        fetch, batch = divmod(draw, self.batches_per_fetch)
        if self._fetched is None or self._fetched[0] != fetch:
            started = time.perf_counter()
            wanted = range(fetch, fetch + 1 + _FETCHES_AHEAD)
            self._ahead = {index: self._ahead.get(index) or self._request(index) for index in wanted}
            self._fetched = fetch, ray.get(self._ahead[fetch])
            self.seconds_waited += time.perf_counter() - started
        return self._fetched[1][batch * self.batch :][:count]

    def _request(self, fetch: int) -> Any:
        seed = derive_seed(self.settings.seed, f"{self.side} buffer", fetch)
        generation = 0 if self.policies[0] is None else self.generation
        return self.actor.sample.remote(self.batch * self.batches_per_fetch, seed, generation, self.policies[0])

    def follow(self, agent_steps: int, save_policy: Callable[[], bytes]) -> None:
        """Every `target.size` agent steps, move to the buffer that was being filled and start on another."""
        rollout = self.settings.num_envs * (self.settings.ppo.rollout_steps if self.settings.ppo else 1)
        if self.follows_policy and agent_steps // max(self.settings.target.size, rollout) > self.generation:
            self.restore({"generation": self.generation + 1, "policies": [self.policies[1], save_policy()]})

    def state(self) -> dict[str, Any]:
        return {"generation": self.generation, "policies": self.policies}

    def restore(self, state: dict[str, Any]) -> None:
        self.generation, self.policies, self._ahead, self._fetched = state["generation"], state["policies"], {}, None
        if self.policies[1] is not None:
            self.actor.prepare.remote(self.generation + 1, self.policies[1])

    def close(self) -> None:
        if self.private:
            ray.kill(self.actor)


def _largest_batch(settings: Settings) -> int:
    minibatch = batch_size(settings)
    if settings.sac:
        return minibatch
    aligned = (settings.alignment.batch_size or minibatch) if settings.alignment else 0
    return max(aligned, minibatch if settings.srm and settings.srm.swap_from == "target" else 0)
