"""Stepping a batch of envs with a policy, into plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from shiftlab.agents.actions import Actions
from shiftlab.seeding import numpy_rng, training_episode_seed

# (observations, vectors, step) -> "actions", and whatever else the learner wants to know of that moment
Act = Callable[[np.ndarray, np.ndarray, int], dict[str, np.ndarray]]


class StackedEnvs(Protocol):
    """What a collector needs of `shiftlab.envs`."""

    action_space: Any
    replayable: bool
    observations: np.ndarray
    vectors: np.ndarray
    looks: np.ndarray

    def reset(self, which: np.ndarray, seeds: np.ndarray) -> None: ...

    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class Segment:
    """T steps of N envs ("lanes"). An episode that ends at step t is followed by a new one at t + 1."""

    observations: np.ndarray  # (T + 1, N, C, H, W)
    vectors: np.ndarray  # (T + 1, N, D), where D is 0 without `observation.vector`
    outputs: dict[str, np.ndarray]  # of the policy, and `looks`; each (T, N, ...)
    rewards: np.ndarray  # (T, N), as are the flags
    first: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray  # terminated, or cut off by a time limit
    final_observations: np.ndarray  # one per ending, in the order of `ended.nonzero()`
    final_vectors: np.ndarray  # likewise
    episode_returns: np.ndarray
    episode_lengths: np.ndarray  # in agent steps

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        by_step = np.argsort(np.concatenate([part.ended.nonzero()[0] for part in parts]), kind="stable")
        return cls(
            outputs={key: np.concatenate([part.outputs[key] for part in parts], axis=1) for key in parts[0].outputs},
            **{
                name: np.concatenate([getattr(part, name) for part in parts], axis=1)
                for name in ("observations", "vectors", "rewards", "first", "terminated", "ended")
            },
            **{
                name: np.concatenate([getattr(part, name) for part in parts])[by_step]
                for name in ("final_observations", "final_vectors", "episode_returns", "episode_lengths")
            },
        )

    @classmethod
    def one_after_another(cls, parts: Sequence[Self]) -> Self:
        joined = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in vars(parts[0]).keys() - {"outputs", "observations", "vectors"}
        }
        for name in ("observations", "vectors"):  # a part's last are the next one's first
            joined[name] = np.concatenate(
                [*(getattr(part, name)[:-1] for part in parts), getattr(parts[-1], name)[-1:]]
            )
        outputs = {key: np.concatenate([part.outputs[key] for part in parts]) for key in parts[0].outputs}
        return cls(outputs=outputs, **joined)


class Collector:
    """Keeps episodes going in its lanes. An env's state is its episode's seed and the actions taken since."""

    def __init__(self, envs: StackedEnvs, lanes: range, seed: int) -> None:
        self.envs, self.lanes, self.seed = envs, lanes, seed
        self.actions = Actions.of(envs.action_space)
        self._all = np.arange(len(lanes))
        self._seeds = np.full(len(lanes), -1)
        self._ages = np.zeros(len(lanes), np.int64)
        self._returns = np.zeros(len(lanes))
        self._history = np.zeros((len(lanes), 128, *envs.action_space.shape), envs.action_space.dtype)

    def act_randomly(self, observations: np.ndarray, vectors: np.ndarray, step: int) -> dict[str, np.ndarray]:
        rng = numpy_rng(self.seed, "random actions", self.lanes.start, step)
        return {"actions": self.actions.uniform(len(observations), rng)}

    def collect(self, act: Act, start: int, steps: int) -> Segment:
        """Steps `start` to `start + steps` of every lane."""
        self._begin(np.flatnonzero(self._seeds < 0), start)
        now, vectors_now = self.envs.observations, self.envs.vectors
        observations = np.empty((steps + 1, *now.shape), np.uint8)
        vectors = np.empty((steps + 1, *vectors_now.shape), np.float32)
        rewards = np.empty((steps, len(now)), np.float32)
        first, terminated, ended = np.empty((3, steps, len(now)), bool)
        outputs, endings = [], [self._ending(self._all[:0])]
        for t in range(steps):
            observations[t], vectors[t], first[t] = now, vectors_now, self._ages == 0
            outputs.append(act(observations[t], vectors[t], start + t) | {"looks": self.envs.looks.copy()})
            rewards[t], terminated[t], ended[t] = self._step(self._all, self.actions.to_env(outputs[t]["actions"]))
            over = np.flatnonzero(ended[t])
            if over.size:
                endings.append(self._ending(over))
                self._begin(over, start + t + 1)
        observations[steps], vectors[steps] = now, vectors_now
        stacked = {key: np.stack([output[key] for output in outputs]) for key in outputs[0]}
        per_ending = (np.concatenate(column) for column in zip(*endings, strict=True))
        return Segment(observations, vectors, stacked, rewards, first, terminated, ended, *per_ending)

    def _ending(self, which: np.ndarray) -> tuple[np.ndarray, ...]:
        return self.envs.observations[which], self.envs.vectors[which], self._returns[which], self._ages[which]

    def _begin(self, which: np.ndarray, step: int) -> None:
        if which.size:
            self._seeds[which] = [training_episode_seed(self.seed, self.lanes[lane], step) for lane in which]
            self._ages[which], self._returns[which] = 0, 0
            self.envs.reset(which, self._seeds[which])

    def _step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._ages.max() == self._history.shape[1]:
            self._history = np.concatenate([self._history, np.zeros_like(self._history)], axis=1)
        self._history[which, self._ages[which]] = actions
        rewards, terminated, truncated = self.envs.step(which, actions)
        self._ages[which] += 1
        self._returns[which] += rewards
        return rewards, terminated, terminated | truncated

    def state(self) -> dict[int, dict[str, Any]]:
        return {
            lane: {"seed": int(self._seeds[i]), "actions": self._history[i, : self._ages[i]].tolist()}
            for i, lane in enumerate(self.lanes)
        }

    def restore(self, state: dict[int, dict[str, Any]]) -> None:
        """Play each unfinished episode again. Where an engine cannot, a new episode begins."""
        self._seeds[:], self._ages[:], self._returns[:] = -1, 0, 0
        for i, lane in enumerate(self.lanes):
            if not self.envs.replayable or state[lane]["seed"] < 0:
                continue
            which = self._all[i : i + 1]
            self._seeds[i] = state[lane]["seed"]
            self.envs.reset(which, self._seeds[which])
            for action in state[lane]["actions"]:
                if self._step(which, np.array([action], self._history.dtype))[2][0]:
                    self._seeds[i] = -1
                    break
