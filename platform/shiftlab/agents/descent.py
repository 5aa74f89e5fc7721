"""An optimiser's step as a function of a loss. torch's own `step` would end a compiled graph."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

MUON_MIN_SIDE = 16  # narrower matrices, such as output layers, stay with Adam


class Descent:
    """Adam. With a `muon_rate`, weight matrices take Muon's step instead (Jordan et al., 2024).

    `optimizer` holds the state, for checkpoints and RLlib.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float, muon_rate: float = 0, beta1: float = 0.9) -> None:
        self.parameters, self.rate, self.muon_rate, self.beta1 = list(parameters), rate, muon_rate, beta1
        wide = [p.ndim > 1 and min(_as_matrices(p).shape[-2:]) >= MUON_MIN_SIDE for p in self.parameters]
        self.by_muon = [index for index, is_wide in enumerate(wide) if is_wide and muon_rate]
        self.by_adam = [index for index in range(len(wide)) if index not in self.by_muon]
        self.optimizer = torch.optim.Adam(self.parameters, rate, betas=(beta1, 0.999), fused=True)
        for parameter in self.parameters:
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[parameter] = {"step": parameter.new_zeros(()), **moments}
        self.optimizer.register_load_state_dict_post_hook(self._bind)
        self._bind(self.optimizer)

    def _bind(self, optimizer: torch.optim.Optimizer) -> None:
        self.steps, self.means, self.squares = (
            [optimizer.state[parameter][name] for parameter in self.parameters]
            for name in ("step", "exp_avg", "exp_avg_sq")
        )

    def descend(self, loss: Tensor, muon_steps: int = 1) -> None:
        """Orthogonalising is costly. With `muon_steps` 0 the matrices only gather momentum, and with n they move n
        times as far."""
        gradients = torch.autograd.grad(loss, self.parameters)
        compiling = torch.compiler.is_compiling()  # the compiler does its own fusing
        with torch.no_grad():
            for index in self.by_muon:
                mean, parameter = self.means[index].lerp_(gradients[index], 1 - self.beta1), self.parameters[index]
                if not muon_steps:
                    continue
                direction = orthogonalized(_as_matrices(mean))
                size = 0.2 * math.sqrt(max(direction.shape[-2:]))  # that of Adam's steps (Liu et al., 2025)
                parameter.sub_(direction.reshape(parameter.shape), alpha=self.muon_rate * size * muon_steps)
            adam(
                [self.parameters[index] for index in self.by_adam],
                [_laid_out_like(gradients[index], self.parameters[index]) for index in self.by_adam],
                [self.means[index] for index in self.by_adam],
                [self.squares[index] for index in self.by_adam],
                [],
                [self.steps[index] for index in self.by_adam],
                fused=not compiling,
                foreach=compiling,
                capturable=compiling,
                lr=self.rate,
                beta1=self.beta1,
                beta2=0.999,
                weight_decay=0.0,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )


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
