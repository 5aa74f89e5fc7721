"""RAD, with a loss that tells a second crop of a picture from the crops of all others in its batch."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import with_vectors
from shiftlab.agents.method import AnyOptimizer
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Views
from shiftlab.agents.sac_networks import SacPolicy
from shiftlab.agents.terms import Metrics
from shiftlab.methods.rad import RAD
from shiftlab.settings.fields import setting


def contrastive_loss(queries: Tensor, keys: Tensor, bilinear: Tensor) -> Tensor:
    """The cross-entropy of the logits qᵢᵀ·W·kⱼ over j, where j = i is right."""
    return F.cross_entropy(queries @ bilinear @ keys.T, torch.arange(len(queries), device=queries.device))


class CURL(RAD):
    source = "Srinivas et al. (2020), https://arxiv.org/abs/2004.04136"
    presets = {"laptop": {"options.every": 4}}

    @dataclass(frozen=True)
    class Options:
        rate: float = setting(1e-3, "Adam, for the contrastive loss.", scheduled=True, gt=0, le=1)
        every: int = setting(1, "Updates between its steps.", ge=1)

    def build_networks(self, policy: SacPolicy, actions: Actions) -> nn.Module:
        return nn.ParameterDict({"bilinear": torch.rand(self.sac.projection, self.sac.projection)})

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        trained = nn.ModuleList([self.agent.policy.encoder, self.agent.critics.critic.projection, self.networks])
        return {"curl": Optimizer(trained.parameters(), self.options.rate)}

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        if self.agent.updates % self.options.every:
            return {}
        encoder, critics = self.agent.policy.encoder, self.agent.critics
        with torch.no_grad():
            positives = encoder.floats(self.weak_view(batch.observations, generator))
            features = (critics.target_encoder or encoder)(positives)
            keys = critics.target_critic.projection(with_vectors(features, batch.vectors))
        queries = critics.critic.projection(with_vectors(encoder(views.batch.observations), batch.vectors))
        loss = contrastive_loss(queries, keys, self.networks["bilinear"])
        self.optimizers["curl"].minimize(loss)
        return {"contrastive_loss": loss}
