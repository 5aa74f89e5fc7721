"""The PPO family's equations, as pure functions."""

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, kl_divergence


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
