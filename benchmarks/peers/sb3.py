"""Stable-Baselines3's SAC and PPO."""

from typing import Any

import numpy as np
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from benchmarks.peers.common import VectorEnv, begin, convolutions, projection
from benchmarks.timing import pace
from shiftlab.settings.schema import Settings


class Extractor(BaseFeaturesExtractor):
    def __init__(self, space: Any, settings: Settings) -> None:
        super().__init__(space, settings.ppo.embedding if settings.ppo else settings.sac.projection)
        encoder, width = convolutions(settings)
        self.layers = nn.Sequential(encoder, projection(settings, width))

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)


class Envs(VecEnv):
    step_async = step_wait = set_attr = env_method = env_is_wrapped = close = None  # training calls none of these

    def __init__(self, settings: Settings) -> None:
        self.envs = VectorEnv(settings)
        super().__init__(settings.num_envs, self.envs.single_observation_space, self.envs.single_action_space)

    def get_attr(self, name: str, indices: Any = None) -> list:
        return [getattr(self.envs, name)] * self.num_envs

    def reset(self) -> np.ndarray:
        return self.envs.reset()[0]

    def step(self, actions: np.ndarray) -> tuple:
        observations, rewards, terminated, truncated, _ = self.envs.step(actions)
        return observations, rewards, terminated | truncated, [{} for _ in rewards]


def _pace(algorithm: type, settings: Settings, steps: int, hidden: list[int], **options: Any) -> float:
    network = {
        "features_extractor_class": Extractor,
        "features_extractor_kwargs": {"settings": settings},
        "share_features_extractor": True,
        "net_arch": hidden,
    }
    model = algorithm("CnnPolicy", Envs(settings), policy_kwargs=network, device="cpu", **options)
    return pace(lambda: -model.num_timesteps + model.learn(steps, reset_num_timesteps=False).num_timesteps)


def sac(given: dict[str, Any]) -> float:
    settings = begin(given)
    options = {"batch_size": settings.sac.batch_size, "buffer_size": 10_000, "learning_starts": settings.warmup_steps}
    return _pace(SAC, settings, 50, [settings.sac.hidden] * 2, **options)


def ppo(given: dict[str, Any]) -> float:
    settings = begin(given)
    rollout, ppo = settings.num_envs * settings.ppo.rollout_steps, settings.ppo
    options = {"n_steps": ppo.rollout_steps, "batch_size": rollout // ppo.minibatches, "n_epochs": ppo.epochs}
    return _pace(PPO, settings, rollout, [], **options)
