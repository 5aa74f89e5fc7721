"""An optimiser whose step is a function of a loss. torch's own `step` would end a compiled graph."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

MUON_MIN_SIDE = 16  # narrower matrices, such as output layers, stay with Adam


class Optimizer:
    """Adam. With a `muon_rate`, weight matrices take Muon's step instead (Jordan et al., 2024).

    Frozen parameters are left out, and so are those that a loss does not depend on. `adam` is a torch optimiser that
    holds the state and the rate, for checkpoints and RLlib.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float, muon_rate: float = 0, beta1: float = 0.9) -> None:
        self.parameters = [parameter for parameter in dict.fromkeys(parameters) if parameter.requires_grad]
        self.muon_rate, self.beta1 = muon_rate, beta1
        self.is_matrix = [p.ndim > 1 and min(_as_matrices(p).shape[-2:]) >= MUON_MIN_SIDE for p in self.parameters]
        self.adam = torch.optim.Adam(self.parameters, rate, betas=(beta1, 0.999), fused=True)
        for parameter in self.parameters:
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.adam.state[parameter] = {"step": parameter.new_zeros(()), **moments}
        self.adam.register_load_state_dict_post_hook(self._bind)
        self._bind(self.adam)

    def _bind(self, optimizer: torch.optim.Optimizer) -> None:
        self.group = optimizer.param_groups[0]
        self.steps, self.means, self.squares = (
            [optimizer.state[parameter][name] for parameter in self.parameters]
            for name in ("step", "exp_avg", "exp_avg_sq")
        )

    def set_rates(self, rate: float, muon_rate: float = 0) -> None:
        self.group["lr"], self.muon_rate = rate, muon_rate

    def minimize(self, loss: Tensor, muon_steps: int = 1) -> None:
        """One step. Orthogonalising is costly, so with `muon_steps` 0 the matrices only gather momentum, and with n
        they move n times as far."""
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        by_adam = []
        with torch.no_grad():
            for index, gradient in enumerate(gradients):
                if gradient is None:
                    continue
                if self.muon_rate and self.is_matrix[index]:
                    self._muon_step(index, gradient, muon_steps)
                else:
                    by_adam.append(index)
            self._adam_step(by_adam, gradients)

    def _muon_step(self, index: int, gradient: Tensor, steps: int) -> None:
        mean, parameter = self.means[index].lerp_(gradient, 1 - self.beta1), self.parameters[index]
        if steps:
            direction = orthogonalized(_as_matrices(mean))
            size = 0.2 * math.sqrt(max(direction.shape[-2:]))  # that of Adam's steps (Liu et al., 2025)
            parameter.sub_(direction.reshape(parameter.shape), alpha=self.muon_rate * size * steps)

    def _adam_step(self, indices: list[int], gradients: tuple[Tensor, ...]) -> None:
        compiling = torch.compiler.is_compiling()  # the compiler does its own fusing
        adam(
            [self.parameters[index] for index in indices],
            [_laid_out_like(gradients[index], self.parameters[index]) for index in indices],
            [self.means[index] for index in indices],
            [self.squares[index] for index in indices],
            [],
            [self.steps[index] for index in indices],
            fused=not compiling,
            foreach=compiling,
            capturable=compiling,
            lr=self.group["lr"],
            beta1=self.beta1,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def copy_rates(source: Optimizer | torch.optim.Optimizer, target: Any) -> None:
    """Between two optimisers that were built alike."""
    if isinstance(source, Optimizer):
        target.set_rates(source.group["lr"], source.muon_rate)
    else:
        for source_group, target_group in zip(source.param_groups, target.param_groups, strict=True):
            target_group["lr"] = source_group["lr"]


def orthogonalized(matrices: Tensor) -> Tensor:
    """Four Newton–Schulz steps, which bring singular values near 1. torch's Muon takes them in bf16 on any CPU."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


def _as_matrices(weight: Tensor) -> Tensor:
    """A stack: of the twin heads' layers, or of one linear layer or convolution."""
    return weight if weight.ndim == 3 else weight.flatten(1)[None]


def _laid_out_like(gradient: Tensor, parameter: Tensor) -> Tensor:
    """Adam's fused kernel walks both in memory order."""
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
