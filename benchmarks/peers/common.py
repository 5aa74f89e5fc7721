"""The networks in stock layers, and the envs behind Gymnasium's vector interface."""

from typing import Any

import gymnasium
import numpy as np
import torch
from torch import nn

from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.settings.schema import Settings
from support.training import settings_of


def begin(given: dict[str, Any]) -> Settings:
    settings = settings_of(**given)
    torch.set_num_threads(settings.resources.cpus)
    return settings


def convolutions(settings: Settings) -> tuple[nn.Sequential, int]:
    """The encoder, and its output's width."""
    layers, channels = [], settings.observation_shape[0]
    for filters, kernel, stride in (settings.sac or settings.ppo).convolutions:
        layers += [nn.ReLU() if settings.sac else nn.LeakyReLU(), nn.Conv2d(channels, filters, kernel, stride)]
        channels = filters
    encoder = nn.Sequential(*layers[1:], nn.Flatten())
    return encoder, encoder(torch.zeros(1, *settings.observation_shape)).shape[1]


def projection(settings: Settings, width: int) -> nn.Sequential:
    if settings.ppo:
        return nn.Sequential(nn.LeakyReLU(), nn.Linear(width, settings.ppo.embedding), nn.LeakyReLU())
    return nn.Sequential(nn.Linear(width, settings.sac.projection), nn.LayerNorm(settings.sac.projection), nn.Tanh())


class VectorEnv(gymnasium.vector.VectorEnv):
    """An episode that ends starts again at once."""

    def __init__(self, settings: Settings) -> None:
        self.num_envs, self.rng = settings.num_envs, np.random.default_rng(0)
        self.envs, self.lanes = PixelEnvs(settings, "train", self.num_envs), np.arange(self.num_envs)
        self.single_observation_space = gymnasium.spaces.Box(0, 255, settings.observation_shape, np.uint8)
        self.single_action_space = self.envs.action_space
        self.observation_space = gymnasium.vector.utils.batch_space(self.single_observation_space, self.num_envs)
        self.action_space = gymnasium.vector.utils.batch_space(self.single_action_space, self.num_envs)
        self.metadata = {"autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP}

    def reset(self, **_: Any) -> tuple[np.ndarray, dict]:
        self.envs.reset(self.lanes, self.rng.integers(2**30, size=self.num_envs))
        return self.envs.observations.copy(), {}

    def step(self, actions: Any) -> tuple:
        rewards, terminated, truncated = self.envs.step(self.lanes, np.asarray(actions))
        if (ended := np.flatnonzero(terminated | truncated)).size:
            self.envs.reset(ended, self.rng.integers(2**30, size=ended.size))
        return self.envs.observations.copy(), rewards, terminated, truncated, {}

    def close_extras(self, **_: Any) -> None:
        self.envs.close()
