"""Settings, and training with no Ray."""

import numpy as np
import torch

from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Pictures
from shiftlab.agents.build import build_agent, build_critics, build_policy, exploring
from shiftlab.agents.replay import Batch
from shiftlab.agents.rollouts import Collector
from shiftlab.envs.pixel_envs import PixelEnvs
from shiftlab.evaluation.policy import Policy
from shiftlab.evaluation.unlabelled import gather_observations
from shiftlab.settings.resolve import resolve
from shiftlab.settings.typed_input import read_settings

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


def train(settings, **pictures):
    """The bare loop. Returns the policy and the agent."""
    sides = {"target": "target", "source": "train"} if settings.sees_target else {}
    feeds = {name: feed_of(gather_observations(settings, side)) for name, side in sides.items()}
    with PixelEnvs(settings, "train", settings.num_envs) as envs:
        collector = Collector(envs, range(settings.num_envs), settings.seed)
        agent = agent_of(settings, collector.actions, **feeds, **pictures)
        explore = exploring(agent.policy, settings.seed, meanwhile=agent.learn_ahead)
        while not (steps := agent.steps_wanted()) or agent.agent_steps < settings.agent_steps:
            act = collector.act_randomly if agent.acts_randomly else explore
            agent.learn(collector.collect(act, agent.agent_steps // settings.num_envs, steps) if steps else None)
    scored_settings, network = agent.to_score()
    return Policy.copy_of(scored_settings, collector.actions, network), agent
