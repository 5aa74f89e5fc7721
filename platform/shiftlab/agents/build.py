"""From settings to a method, its networks and an agent of its family."""

from typing import cast

import torch
from torch import nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Agent, Pictures
from shiftlab.agents.hardware import seeded_init
from shiftlab.agents.method import Method
from shiftlab.agents.ppo import PpoAgent
from shiftlab.agents.ppo_method import PpoMethod
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.sac import SacAgent
from shiftlab.agents.sac_method import SacMethod
from shiftlab.agents.sac_networks import SacCritics, SacPolicy
from shiftlab.settings.consistency import refuse_discrete
from shiftlab.settings.declaration import find_method
from shiftlab.settings.schema import Settings

PolicyNetwork = SacPolicy | PpoPolicy


def build_method(settings: Settings) -> Method:
    return cast(type[Method], find_method(settings.algorithm))(settings)


def build_policy(settings: Settings, actions: Actions, scored: bool = False) -> PolicyNetwork:
    """The policy that learns or, if `scored`, the one that a finished trial saves."""
    if actions.choices:
        refuse_discrete(settings)
    method = build_method(settings)
    with seeded_init(settings.seed, "policy"):
        policy = method.build_scored_policy(actions) if scored else method.build_policy(actions)
    return policy.to(memory_format=torch.channels_last)


def build_critics(settings: Settings, policy: PolicyNetwork, actions: Actions) -> nn.Module:
    """All that only the learner needs."""
    method = build_method(settings)
    with seeded_init(settings.seed, "critics"):
        if not isinstance(method, SacMethod):
            return method.build_networks(policy, actions)
        critics = SacCritics(cast(SacPolicy, policy), actions.size, method.sac)
        critics.extra = method.build_networks(policy, actions)
        return critics


def build_agent(
    settings: Settings, policy: PolicyNetwork, critics: nn.Module, actions: Actions, pictures: Pictures
) -> Agent:
    method = build_method(settings)
    if isinstance(method, SacMethod):
        return SacAgent(method, cast(SacPolicy, policy), cast(SacCritics, critics), actions, pictures)
    return PpoAgent(cast(PpoMethod, method), cast(PpoPolicy, policy), critics, actions, pictures)
