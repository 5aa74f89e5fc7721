"""Settings, agents and batches for tests."""

import copy

import numpy as np
import torch

from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Pictures
from shiftlab.agents.build import build_agent, build_critics, build_policy
from shiftlab.agents.replay import Batch
from shiftlab.settings.resolve import resolve
from shiftlab.settings.typed_input import read_settings
from shiftlab.training import Trainer

TWO_ACTIONS = Actions(low=(-1.0, -1.0), high=(1.0, 1.0))
TINY_SAC = {"convolutions": [[8, 4, 4]], "projection": 16, "hidden": 32, "batch_size": 16}


def settings_of(**given):
    return resolve(read_settings(given))


def agent_of(settings, actions=TWO_ACTIONS, **pictures):
    policy = build_policy(settings, actions)
    return build_agent(settings, policy, build_critics(settings, policy, actions), actions, Pictures(**pictures))


def random_batch(settings, seed=0):
    generator, count = torch.Generator().manual_seed(seed), settings.sac.batch_size
    now, later = torch.randint(256, (2, count, *settings.observation_shape), generator=generator, dtype=torch.uint8)
    actions, rewards = 2 * torch.rand(count, 2, generator=generator) - 1, torch.rand(count, generator=generator)
    return Batch(now, actions, rewards, settings.sac.discount * (torch.arange(count) % 5 > 0), later)


def feed_of(observations):
    return lambda count, draw: observations[np.random.default_rng(draw).integers(len(observations), size=count)]


def train_and_resume(settings, stop):
    """Returns the policy of a whole run, and that of one which went on from its state at the first `stop(agent)`."""
    with Trainer(settings, overlay_count=50) as trainer:
        next(None for _ in trainer.steps() if stop(trainer.agent))
        replay, state, lanes = copy.deepcopy((trainer.agent.replay, trainer.agent.state(), trainer.collector.state()))
        whole = trainer.train()
    with Trainer(settings, overlay_count=50) as trainer:
        trainer.agent.replay = replay
        trainer.agent.restore(state)
        trainer.collector.restore(lanes)
        return whole, trainer.train()


def train(settings):
    """Returns the policy and the agent."""
    with Trainer(settings, overlay_count=50) as trainer:
        return trainer.train(), trainer.agent
