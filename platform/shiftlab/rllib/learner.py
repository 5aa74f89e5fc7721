"""A Learner that runs Shiftlab's update steps, which step their own optimisers."""

from typing import Any

import ray
from ray.rllib.core.learner.torch.torch_learner import TorchLearner

from shiftlab.agents.build import build_agent
from shiftlab.evaluation.policy import Policy, initial_network
from shiftlab.evaluation.supplies import supplies_for
from shiftlab.evaluation.unlabelled import buffer_sides
from shiftlab.rllib.feed import BufferFeed


class PixelLearner(TorchLearner):
    def __init__(self, **kwargs: Any) -> None:
        self.feeds: dict[str, BufferFeed] = {}
        super().__init__(**kwargs)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        settings, module = self.config.settings(), self.module[module_id]
        self.feeds = {
            side: BufferFeed(settings, side, self._acquire if self.config.buffer_pool else None)
            for side in buffer_sides(settings)
        }
        pictures = supplies_for(settings, self.feeds, self.device)
        self.agent = build_agent(settings, module.policy, module.critics, module.actions, pictures)
        if settings.init_from:
            self.agent.start_from(initial_network(settings, module.actions))
        for name, optimizer in self.agent.torch_optimizers.items():
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            self.register_optimizer(module_id=module_id, optimizer_name=name, optimizer=optimizer, params=parameters)

    def _acquire(self, arguments: dict[str, Any]) -> Any:
        pool, user = self.config.buffer_pool
        return ray.get(ray.get_actor(pool).acquire.remote(user, arguments))

    def refresh_buffers(self) -> None:
        """Those that the current policy fills."""
        for feed in self.feeds.values():
            feed.follow(self.agent.agent_steps, lambda: Policy.of(self.agent).to_bytes())

    def compute_loss_for_module(self, **_: Any) -> Any:
        raise TypeError("Shiftlab's learners take experience through `agent.learn`, not `update`.")

    def shutdown(self) -> None:
        while self.feeds:
            self.feeds.popitem()[1].close()
