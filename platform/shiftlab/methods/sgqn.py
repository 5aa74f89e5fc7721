"""DrQ whose critic must need only the pixels that it attends to, and whose encoder must find those in a strong view."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import with_vectors
from shiftlab.agents.method import AnyOptimizer
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import CriticStep, Masks, Views
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.methods.drq import DrQ
from shiftlab.settings.fields import setting


class Guided(TorchFunctionMode):
    """Guided backpropagation: each ReLU that runs in this context will pass back only positive gradients."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function in (F.relu, Tensor.relu):
            result.register_hook(lambda gradient: gradient.clamp(min=0))
        return result


def salient_pixels(value: Callable[[Tensor], Tensor], images: Tensor, quantile: float) -> Tensor:
    """True, in all three colours, where the guided gradient of `value` reaches that quantile of its frame."""
    images = images.detach().requires_grad_()
    with Guided():
        total = value(images).sum()
    (gradient,) = torch.autograd.grad(total, images)
    strength = gradient.float().abs().unflatten(1, (-1, 3)).amax(2)
    least = strength.flatten(2).quantile(quantile, dim=2)
    return (strength >= least[..., None, None]).repeat_interleave(3, dim=1)


class SGQN(DrQ):
    source = "Bertoin et al. (2022), https://arxiv.org/abs/2209.09203"
    strong, compiles = True, False
    presets = {
        "paper": {"sac.strong": "overlay"},
        "laptop": {
            "sac.strong": "overlay",
            "sac.strong_share": 0.25,
            "options.width": 16,
            "options.weight": 0.1,
            "options.weight_decay": 0,
        },
    }

    @dataclass(frozen=True)
    class Options:
        quantile: float = setting(0.95, "Share of pixels that are not salient; 0.98 on cartpole and cup.", gt=0, lt=1)
        weight: float = setting(0.5, "Of the critic's consistency loss.", scheduled=True, ge=0)
        weight_decay: float = setting(1e-5, "Of the encoder and the critic.", ge=0)
        width: int = setting(128, "Filters in the decoder's widest layer.", ge=4, le=1024)
        rate: float = setting(3e-4, "Adam, for the decoder's loss.", scheduled=True, gt=0, le=1)
        every: int = setting(2, "Updates between its steps.", ge=1)

    @classmethod
    def defaults(cls, env: str, preset: str) -> dict[str, Any]:
        small_body = preset == "paper" and env.startswith(("dmc/cartpole", "dmc/ball_in_cup"))
        return cls.presets[preset] | ({"options.quantile": 0.98} if small_body else {})

    def build_networks(self, policy: SacPolicy, actions: Actions) -> nn.Module:
        (channels, size, _), width = self.input_shape, self.options.width
        return nn.Sequential(
            nn.Linear(self.sac.projection + actions.size, width // 4 * (size // 4) ** 2),
            nn.Unflatten(1, (width // 4, size // 4, size // 4)),
            *(nn.ReLU(), nn.Conv2d(width // 4, width, 3, padding=1), nn.Upsample(scale_factor=2)),
            *(nn.ReLU(), nn.Conv2d(width, width // 2, 3, padding=1), nn.Upsample(size)),
            *(nn.ReLU(), nn.Conv2d(width // 2, channels, 3, padding=1)),
        )

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        trained = nn.ModuleList([self.agent.policy.encoder, self.agent.critics.critic.projection, self.networks])
        return {"decoder": Optimizer(trained.parameters(), self.options.rate)}

    def draw_masks(self, batch: Batch) -> Masks:
        return None, None  # SRM masks the strong view

    def _first_samples(self, views: Views) -> Batch:
        rows = slice(self.strong_count)
        return views.batch.labelled_by(rows)._replace(observations=views.batch.observations[rows])

    def _q(self, images: Tensor, batch: Batch) -> Tensor:
        return self.agent.critics.critic(with_vectors(self.agent.policy.encoder(images), batch.vectors), batch.actions)

    def _salient(self, batch: Batch) -> Tensor:
        salient = salient_pixels(lambda images: self._q(images, batch)[0], batch.observations, self.options.quantile)
        # An encoder that is fed the changes between frames would take masks that differ for violent motion.
        return salient.any(1, keepdim=True).expand_as(salient) if self.sac.motion_gain else salient

    def extra_losses(self, step: CriticStep) -> dict[str, Loss]:
        batch = self._first_samples(step.views)
        images = batch.observations
        share = torch.rand((), generator=step.generator, device=images.device)
        masked = torch.where(self._salient(batch), images, images.min() + share * (images.max() - images.min()))
        difference = (step.q[:, : len(images)] - self._q(masked, batch)).square().mean(1).sum()
        terms = {"consistency_loss": Loss(difference, self.options.weight)}
        if self.options.weight_decay:  # its gradient is what Adam's own decay would add
            squares = torch.stack([each.square().sum() for each in self.optimizers["critic"].parameters]).sum()
            terms["squared_weights"] = Loss(squares, self.options.weight_decay / 2)
        return terms

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        if self.agent.updates % self.options.every:
            return {}
        batch = self._first_samples(views)
        features = self.agent.policy.encoder(self.masked_strong_view(batch.observations, generator))
        projected = self.agent.critics.critic.projection(with_vectors(features, batch.vectors))
        logits = self.networks(torch.cat([projected, batch.actions], dim=1))
        loss = F.binary_cross_entropy_with_logits(logits, self._salient(batch).float())
        self.optimizers["decoder"].minimize(loss)
        return {"saliency_loss": loss}
