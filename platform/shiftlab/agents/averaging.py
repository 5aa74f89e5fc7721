"""Networks that slowly follow another: target networks, and the running mean of a policy."""

import torch
from torch import nn


class Follower:
    """Polyak averaging, θ′ ← θ′ + rate · (θ − θ′). Running statistics, such as BatchNorm's, are averaged too."""

    def __init__(self, slow: nn.Module, fast: nn.Module) -> None:
        # Listed once, because walking the modules takes longer than the arithmetic.
        self.slow, self.fast = _learned_tensors(slow), _learned_tensors(fast)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        torch._foreach_lerp_(self.slow, self.fast, rate)


def _learned_tensors(module: nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in module.state_dict(keep_vars=True).values() if tensor.is_floating_point()]


def averaging_rate(span: int, updates: int) -> float:
    """Averaging evens out the noise of a constant learning rate. It spans at most a tenth of the updates so far."""
    return 1 / max(min(span, updates / 10), 1)
