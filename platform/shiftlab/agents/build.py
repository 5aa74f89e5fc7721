"""From settings to networks and an agent of the right family."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.base import Agent, Pictures
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.ppo import PpoAgent
from shiftlab.agents.ppo_networks import DomainCritic, PpoPolicy
from shiftlab.agents.rollouts import Act
from shiftlab.agents.sac import SacAgent
from shiftlab.agents.sac_networks import SacCritics, SacPolicy
from shiftlab.agents.secant import SecantAgent
from shiftlab.augment.layout import to_device
from shiftlab.seeding import derive_seed
from shiftlab.settings.consistency import refuse_discrete
from shiftlab.settings.schema import Settings

PolicyNetwork = SacPolicy | PpoPolicy


@contextmanager
def seeded_init(seed: int, stream: str) -> Iterator[None]:
    """Layers initialise from torch's global generator, so borrow it and hand it back unchanged."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, stream))
        yield


def build_policy(settings: Settings, actions: Actions) -> PolicyNetwork:
    shape = (settings.observation_shape[0], settings.observation.size, settings.observation.size)
    if actions.choices:
        refuse_discrete(settings)
    policy: PolicyNetwork
    with seeded_init(settings.seed, "policy"):
        if settings.ppo:
            policy = PpoPolicy(shape, actions, settings.ppo)
        else:
            assert settings.sac
            policy = SacPolicy(shape, actions.size, settings.sac)
    policy.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return policy


def build_student(settings: Settings, actions: Actions) -> SacPolicy:
    assert settings.sac and settings.student
    sac = replace(settings.sac, convolutions=settings.student.convolutions, pooling=settings.student.pooling)
    student = build_policy(replace(settings, sac=sac), actions)
    assert isinstance(student, SacPolicy)
    return student


def build_critics(settings: Settings, policy: PolicyNetwork, actions: Actions) -> nn.Module:
    with seeded_init(settings.seed, "critics"):
        if settings.sac and isinstance(policy, SacPolicy):
            return SacCritics(policy, actions.size, settings.sac)
        if settings.algorithm == "wappo" and settings.alignment and settings.alignment.estimator == "critic":
            return DomainCritic(policy.encoder.stem_width, settings.alignment)
    return nn.Module()


def build_agent(
    settings: Settings, policy: PolicyNetwork, critics: nn.Module, actions: Actions, pictures: Pictures
) -> Agent:
    if isinstance(policy, PpoPolicy):
        return PpoAgent(settings, policy, critics, pictures)
    assert isinstance(critics, SacCritics)
    if settings.student:
        return SecantAgent(settings, policy, critics, actions.size, pictures, lambda: build_student(settings, actions))
    return SacAgent(settings, policy, critics, actions.size, pictures)


def exploring(policy: nn.Module, seed: int, first_lane: int = 0, meanwhile: Callable[[], None] | None = None) -> Act:
    """A network as a collector's actor. `meanwhile` is called once the actions are on the host."""
    device = next(policy.parameters()).device

    def act(observations: np.ndarray, step: int) -> dict[str, np.ndarray]:
        generator = torch_rng(device, seed, "exploration", first_lane, step)
        with torch.no_grad():
            outputs = policy(to_device(observations, device), generator)
        on_host = {name: output.cpu().numpy() for name, output in outputs.items()}
        if meanwhile:
            meanwhile()
        return on_host

    return act
