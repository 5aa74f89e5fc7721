"""Shiftlab's other interfaces and the plain oracle, as contestants."""

from typing import Any

import torch

from benchmarks.timing import pace
from shiftlab.agents.hardware import dedicate_process
from shiftlab.training import Trainer
from support.oracle import Oracle
from support.training import agent_of, random_batch, settings_of


def bare(given: dict[str, Any]) -> float:
    """Collecting and learning, with no Ray, Tune or records."""
    settings = settings_of(**given)
    dedicate_process(settings.resources.cpus)
    trainer = Trainer(settings)
    steps = trainer.steps()

    def work() -> int:
        segment = next(steps)
        return segment.rewards.size if segment else 0

    return pace(work)


def rllib_class(given: dict[str, Any]) -> float:
    from shiftlab.rllib.config import PixelConfig
    from shiftlab.sweep.ray_session import local_ray

    with local_ray():
        algorithm = PixelConfig.of(settings_of(**given)).build_algo()
        return pace(lambda: -algorithm.agent.agent_steps + algorithm.train()["agent_steps"])


def oracle(given: dict[str, Any]) -> float:
    """The update alone, in stock PyTorch."""
    settings = settings_of(**given)
    torch.set_num_threads(settings.resources.cpus)
    plain, batch = Oracle(agent_of(settings)), random_batch(settings)
    return pace(lambda: len([plain.update(batch) for _ in range(settings.sac.actor_every)]))
