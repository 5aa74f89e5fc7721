"""Adam as a function of a loss. torch's own `step` ends a compiled graph, and is slow to call on small networks."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """`optimizer` holds the state, for checkpoints and RLlib."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, beta1: float = 0.9) -> None:
        self.parameters, self.rate, self.beta1 = list(parameters), rate, beta1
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

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters)
        compiling = torch.compiler.is_compiling()  # the compiler does its own fusing
        with torch.no_grad():
            adam(
                self.parameters,
                # The fused kernel walks memory, so each gradient must be laid out as its parameter is.
                [_laid_out_like(*pair) for pair in zip(gradients, self.parameters, strict=True)],
                self.means,
                self.squares,
                [],
                self.steps,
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


def _laid_out_like(gradient: Tensor, parameter: Tensor) -> Tensor:
    return gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
