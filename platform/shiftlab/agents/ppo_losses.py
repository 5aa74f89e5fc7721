"""The PPO family's equations, as pure functions."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence

SINKHORN_BLUR, SINKHORN_STEPS = 0.02, 30


def generalized_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    next_values: np.ndarray,
    ended: np.ndarray,
    discount: float,
    gae_lambda: float,
) -> np.ndarray:
    """Aₜ = δₜ + γλ·Aₜ₊₁ within an episode, with δₜ = rₜ + γ·V(oₜ₊₁) − V(oₜ) (Schulman et al., 2016).

    All are (T, N). `next_values` is 0 after termination, and the last picture's value after a time limit.
    """
    advantages = rewards + discount * next_values - values
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += discount * gae_lambda * ~ended[t] * advantages[t + 1]
    return advantages


def policy_loss(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """−E[min(ρ·A, clip(ρ, 1 − ε, 1 + ε)·A)] (Schulman et al., 2017)."""
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()


def value_loss(values: Tensor, old_values: Tensor, returns: Tensor, clip: float) -> Tensor:
    """½·E[max((V − R)², (V_old + clip(V − V_old, −ε, ε) − R)²)]."""
    clipped = old_values + (values - old_values).clamp(-clip, clip)
    return 0.5 * torch.maximum((values - returns).square(), (clipped - returns).square()).mean()


def consistency_loss(clean: Distribution, clean_values: Tensor, masked: Distribution, masked_values: Tensor) -> Tensor:
    """KL(π(o) ‖ π(SRM(o))) + (V(SRM(o)) − V(o))², as DrAC ties augmented to clean outputs (Raileanu et al., 2021)."""
    return (kl_divergence(clean, masked) + (masked_values - clean_values).square()).mean()


def critic_distance(critic: Callable[[Tensor], Tensor], source: Tensor, target: Tensor) -> Tensor:
    """WAPPO's W = mean f(h(source)) − mean f(h(target)). The critic ascends it, and the agent descends it."""
    scores = critic(torch.cat([source, target])).float()
    return scores[: len(source)].mean() - scores[len(source) :].mean()


def matched_distance(source: Tensor, target: Tensor) -> Tensor:
    """The mean distance from each target sample to the source sample that optimal transport sends it to.

    Sinkhorn's iteration finds the transport (Cuturi, 2013), for a squared cost. As with f, no gradient runs through it.
    """
    with torch.no_grad():
        cost = torch.cdist(target - target.mean(0), source - source.mean(0)).square()
        log_plan = -cost / (SINKHORN_BLUR * cost.mean() + 1e-12)
        for _ in range(SINKHORN_STEPS):
            log_plan = log_plan.log_softmax(1).log_softmax(0)
    return (target - source[log_plan.argmax(1)]).abs().mean()


def squared_distance(source: Tensor, target: Tensor) -> Tensor:
    """RDR's mean squared difference between unpaired features."""
    return (source - target).square().mean()
