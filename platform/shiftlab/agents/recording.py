"""Episodes that a trained teacher plays, with noisy actions, in the pictures on which its student will be scored."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np
import torch

from shiftlab.agents.rollouts import Collector, StackedEnvs
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.seeding import derive_seed, numpy_rng
from shiftlab.settings.schema import Settings

NOISE_DEVIATIONS = (0.08, 1.0)  # each episode draws one, so that the student also sees how to recover
NOISE_MEMORY = 0.8  # the correlation of one step's noise with the next


class StageEnv(StackedEnvs, Protocol):
    def resized(self, size: int) -> np.ndarray: ...

    def masks(self) -> np.ndarray: ...


OpenEnv = Callable[[str], AbstractContextManager[StageEnv]]  # from a domain: `train` or `target`


class Recording:
    """The seed decides all of it, so a checkpoint holds none: a resumed stage plays the same steps again."""

    def __init__(self, teacher: SacPolicy, open_env: OpenEnv, settings: Settings, with_masks: bool = False) -> None:
        self.teacher, self.seed, self.length = teacher, derive_seed(settings.seed, "recording"), settings.stage_steps
        size = settings.as_scored().render_size
        self.frames = torch.empty(self.length, 3, size, size, dtype=torch.uint8)
        self.masks = torch.empty(self.length, size, size, dtype=torch.uint8) if with_masks else None
        self.stacks = torch.empty(self.length, settings.observation.frame_stack, dtype=torch.int64)  # of frame numbers
        self.vectors = torch.empty(self.length, settings.traits.vector_size)
        self.projections = torch.empty(self.length, teacher.actor.projection.linear.out_features)
        self.played = 0
        self._steps = self._play(open_env, settings.render_size)

    def play_to(self, count: int) -> None:
        while self.played < count:
            next(self._steps, None)
            self.played += 1

    def end_here(self) -> None:
        """Drop the steps that are not played yet."""
        self.length, self.frames = self.played, self.frames[: self.played]
        self.masks = None if self.masks is None else self.masks[: self.played]

    def _play(self, open_env: OpenEnv, teacher_size: int) -> Iterator[None]:
        rng = numpy_rng(self.seed, "action noise")
        with open_env("train") as env:
            collector = Collector(env, range(1), self.seed)
            deviation, noise, starts = 0.0, np.zeros((1, collector.actions.size)), True

            def act(observations: np.ndarray, vectors: np.ndarray, step: int) -> dict[str, np.ndarray]:
                action = self._keep(step, env, env.resized(teacher_size), starts)
                return {"actions": (action + deviation * noise).clip(-1, 1).astype(np.float32)}

            for step in range(self.length):
                if step:
                    yield
                if starts:
                    deviation = np.exp(rng.uniform(*np.log(NOISE_DEVIATIONS)))
                noise = NOISE_MEMORY * noise + np.sqrt(1 - NOISE_MEMORY**2) * rng.standard_normal(noise.shape)
                starts = bool(collector.collect(act, step, 1).ended.item())

    @torch.no_grad()
    def _keep(self, step: int, env: StageEnv, shrunk: np.ndarray, starts: bool) -> np.ndarray:
        """Returns the teacher's action."""
        self.frames[step], self.vectors[step] = torch.tensor(env.observations[0, -3:]), torch.tensor(env.vectors[0])
        self.stacks[step] = step
        if not starts:
            self.stacks[step, :-1] = self.stacks[step - 1, 1:]
        if self.masks is not None:
            self.masks[step] = torch.tensor(env.masks()[0])
        device = next(self.teacher.parameters()).device
        vectors = self.vectors[step : step + 1].to(device) if env.vectors.size else None
        projected = self.teacher.features(torch.tensor(shrunk, device=device), vectors)
        self.projections[step] = projected[0]
        return self.teacher.actor.mean_action(projected).cpu().numpy()
