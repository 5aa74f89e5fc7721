"""An EnvRunner that returns arrays instead of episode objects."""

from typing import Any

import numpy as np
import torch
from ray.rllib.core import COMPONENT_RL_MODULE, DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from shiftlab.agents.loop import collect_with
from shiftlab.agents.rollouts import Collector, Segment
from shiftlab.envs.gymnasium_env import observation_space
from shiftlab.envs.pixel_envs import PixelEnvs


class PixelRunner(EnvRunner, Checkpointable):
    """Remote runners split the trial's envs between them. The local one holds them all if there are no others."""

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.settings = settings = config.settings()
        self.module: Any = None  # the algorithm gives a local runner the learner's own
        self.envs: PixelEnvs | None = None
        if self.worker_index or not self.num_workers:
            share = np.array_split(np.arange(settings.num_envs), self.num_workers or 1)[(self.worker_index or 1) - 1]
            self.envs = PixelEnvs(settings, "train", len(share))
            self.collector = Collector(self.envs, range(share[0], share[-1] + 1), settings.seed)
        if self.worker_index:
            torch.set_num_threads(1)
            self.module = config.get_rl_module_spec(spaces=self.get_spaces(), inference_only=True).build()

    def get_spaces(self) -> dict[str, Any]:
        assert self.envs
        spaces = observation_space(self.settings), self.envs.action_space
        return {INPUT_ENV_SPACES: spaces, DEFAULT_MODULE_ID: spaces}

    def sample(
        self, *, start: int = 0, steps: int = 1, random_actions: bool = False, meanwhile: Any = None, **_: Any
    ) -> Segment:
        collect = collect_with(self.collector, self.module.policy, self.settings.seed, meanwhile)
        return collect(start, steps, random_actions)

    def assert_healthy(self) -> None:
        assert self.envs

    def get_state(self, components: Any = None, *, not_components: Any = None, **kwargs: Any) -> dict[str, Any]:
        return {}  # weights are the learner's to save, and env state goes into a side file

    def set_state(self, state: dict[str, Any]) -> None:
        if self.worker_index and COMPONENT_RL_MODULE in state:
            self.module.set_state(state[COMPONENT_RL_MODULE][DEFAULT_MODULE_ID])

    def get_ctor_args_and_kwargs(self) -> tuple[tuple, dict[str, Any]]:
        return (), {"config": self.config, "worker_index": 0, "num_workers": 0}

    def stop(self) -> None:
        if self.envs:
            self.envs.close()
