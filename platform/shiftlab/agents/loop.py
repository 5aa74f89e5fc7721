"""The one training loop. RLlib's algorithms, `shiftlab.train`, the tests and the benchmarks all run it."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import nn

from shiftlab.agents.base import Agent
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.rollouts import Act, Collector, Segment
from shiftlab.augment.layout import to_device

# (first step, steps, at random) -> that stretch of every env's experience
Collect = Callable[[int, int, bool], Segment]


def train_until(frames: int, agent: Agent, collect: Collect) -> Iterator[Segment | None]:
    """It yields after each short piece of work, with any new experience. A caller may stop there and go on later."""
    while not agent.has_reached(frames):
        steps, segment = agent.steps_wanted(), None
        if steps:
            segment = collect(agent.agent_steps // agent.settings.num_envs, steps, agent.acts_randomly)
        agent.learn(segment)
        yield segment


def collect_with(
    collector: Collector, policy: nn.Module, seed: int, meanwhile: Callable[[], None] | None = None
) -> Collect:
    explore = exploring(policy, seed, collector.lanes.start, meanwhile)

    def collect(start: int, steps: int, at_random: bool) -> Segment:
        return collector.collect(collector.act_randomly if at_random else explore, start, steps)

    return collect


def exploring(policy: nn.Module, seed: int, first_lane: int = 0, meanwhile: Callable[[], None] | None = None) -> Act:
    """A network as a collector's actor. `meanwhile` is called once the actions are on the host."""
    device = next(policy.parameters()).device
    # Acting must not use the statistics of its few pictures, nor move the running ones.
    modal = [layer for layer in policy.modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm | nn.Dropout)]

    def act(observations: np.ndarray, vectors: np.ndarray, step: int) -> dict[str, np.ndarray]:
        generator = torch_rng(device, seed, "exploration", first_lane, step)
        learning = [layer for layer in modal if layer.training]
        for layer in learning:
            layer.eval()
        with torch.no_grad():
            outputs = policy(
                to_device(observations, device), generator, to_device(vectors, device) if vectors.size else None
            )
        for layer in learning:
            layer.train()
        on_host = {name: output.cpu().numpy() for name, output in outputs.items()}
        if meanwhile:
            meanwhile()
        return on_host

    return act
