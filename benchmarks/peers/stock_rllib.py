"""RLlib's own PPO, with its learner and env runner in one process."""

from typing import Any

import gymnasium
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from benchmarks.peers.common import VectorEnv, begin, convolutions, projection
from benchmarks.timing import pace
from shiftlab.sweep.ray_session import local_ray


class Module(TorchRLModule, ValueFunctionAPI):
    def setup(self) -> None:
        settings = self.model_config["settings"]
        encoder, width = convolutions(settings)
        self.embed = nn.Sequential(encoder, projection(settings, width))
        self.logits, self.value = (nn.Linear(settings.ppo.embedding, size) for size in (self.action_space.n, 1))

    def _forward(self, batch: dict[str, Tensor], **_: Any) -> dict[str, Tensor]:
        return {"action_dist_inputs": self.logits(self.embed(batch["obs"] / 255))}

    def _forward_train(self, batch: dict[str, Tensor], **_: Any) -> dict[str, Tensor]:
        embeddings = self.embed(batch["obs"] / 255)
        return {"action_dist_inputs": self.logits(embeddings), "embeddings": embeddings}

    def compute_values(self, batch: dict[str, Tensor], embeddings: Tensor | None = None) -> Tensor:
        return self.value(self.embed(batch["obs"] / 255) if embeddings is None else embeddings).squeeze(-1)


def ppo(given: dict[str, Any]) -> float:
    settings = begin(given)
    rollout = settings.num_envs * settings.ppo.rollout_steps
    gymnasium.register("Pixels-v0", vector_entry_point=lambda **_: VectorEnv(settings))
    config = (
        PPOConfig()
        .environment("Pixels-v0", disable_env_checking=True)
        .env_runners(
            num_env_runners=0, num_envs_per_env_runner=settings.num_envs, gym_env_vectorize_mode="vector_entry_point"
        )
        .rl_module(rl_module_spec=RLModuleSpec(Module, model_config={"settings": settings}))
        .training(
            train_batch_size_per_learner=rollout,
            minibatch_size=rollout // settings.ppo.minibatches,
            num_epochs=settings.ppo.epochs,
            use_kl_loss=False,
        )
    )
    with local_ray():
        algorithm = config.build_algo()
        return pace(lambda: algorithm.train()["env_runners"]["num_env_steps_sampled"])
