"""The networks, as an RLModule."""

from typing import Any

import torch
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import InferenceOnlyAPI
from ray.rllib.core.rl_module.torch import TorchRLModule

from shiftlab.agents.actions import Actions
from shiftlab.agents.build import build_critics, build_policy
from shiftlab.settings.resolve import validated


class PixelModule(TorchRLModule, InferenceOnlyAPI):
    """`forward_inference` and `forward_exploration` take uint8 observations, and give actions in the env's bounds."""

    def setup(self) -> None:
        settings = validated(self.model_config["settings"])
        self.actions = Actions.of(self.action_space)
        self.policy = build_policy(settings, self.actions)
        self.critics = build_critics(settings, self.policy, self.actions)

    def get_non_inference_attributes(self) -> list[str]:
        return ["critics"]

    def _forward(self, batch: dict[str, Any], generator: torch.Generator | None = None, **_: Any) -> dict[str, Any]:
        seen = batch[Columns.OBS]
        pictures, vectors = (seen["picture"], seen["vector"]) if isinstance(seen, dict) else (seen, None)
        return {Columns.ACTIONS: self.actions.to_env(self.policy(pictures, generator, vectors)["actions"])}

    def _forward_exploration(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        device = next(self.policy.parameters()).device
        return self._forward(batch, torch.Generator(device).manual_seed(int(torch.randint(2**62, ()))))
