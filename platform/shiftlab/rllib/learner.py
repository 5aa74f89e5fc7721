"""A Learner that runs Shiftlab's update steps, which step their own optimisers."""

from typing import Any

import ray
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner

from shiftlab.agents.base import Pictures
from shiftlab.agents.build import build_agent
from shiftlab.agents.rollouts import Segment
from shiftlab.evaluation.policy import Policy
from shiftlab.evaluation.unlabelled import overlay_pictures
from shiftlab.rllib.feed import BufferFeed


class PixelLearner(TorchLearner):
    def __init__(self, **kwargs: Any) -> None:
        self.feeds: dict[str, BufferFeed] = {}
        super().__init__(**kwargs)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        settings, module = self.config.settings(), self.module[module_id]
        sides = ["target"] if settings.sees_target else []
        if settings.alignment and settings.alignment.source_batch == "random":
            sides.append("train")
        self.feeds = {
            side: BufferFeed(settings, side, self._acquire if self.config.buffer_pool else None) for side in sides
        }
        overlay = torch.from_numpy(overlay_pictures(settings)).to(self.device) if settings.uses_overlay else None
        pictures = Pictures(overlay, self.feeds.get("target"), self.feeds.get("train"))
        self.agent = build_agent(settings, module.policy, module.critics, module.actions, pictures)
        for name, optimizer in self.agent.optimizers.items():
            parameters = optimizer.param_groups[0]["params"]
            self.register_optimizer(module_id=module_id, optimizer_name=name, optimizer=optimizer, params=parameters)

    def _acquire(self, arguments: dict[str, Any]) -> Any:
        pool, user = self.config.buffer_pool
        return ray.get(ray.get_actor(pool).acquire.remote(user, arguments))

    def learn(self, segment: Segment | None) -> None:
        self.agent.learn(segment)
        for feed in self.feeds.values():
            feed.follow(self.agent.agent_steps, lambda: self.policy().to_bytes())

    def policy(self) -> Policy:
        """A frozen copy."""
        settings, network = self.agent.to_score()
        return Policy.copy_of(settings, self.module[DEFAULT_MODULE_ID].actions, network)

    def compute_loss_for_module(self, **_: Any) -> Any:
        raise TypeError("Shiftlab's learners take experience through `learn`, not `update`.")

    def shutdown(self) -> None:
        while self.feeds:
            self.feeds.popitem()[1].close()
