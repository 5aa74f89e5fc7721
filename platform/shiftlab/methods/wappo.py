"""PPO that shrinks the Wasserstein distance W between the features of source and target pictures."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.method import AnyOptimizer
from shiftlab.agents.ppo_method import PolicyStep
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.silhouettes import SourcePool
from shiftlab.agents.terms import Loss
from shiftlab.methods.rdr import RDR
from shiftlab.settings.footprint import batch_size, pool_pictures
from shiftlab.settings.schema import Alignment

SINKHORN_BLUR, SINKHORN_STEPS = 0.02, 30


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


class DomainCritic(nn.Sequential):
    """f, kept Lipschitz by a bound on every parameter."""

    def __init__(self, features: int, alignment: Alignment) -> None:
        layers: list[nn.Module] = []
        for _ in range(alignment.critic_layers):
            layers += [nn.Linear(features, alignment.critic_hidden), nn.LeakyReLU(0.2, inplace=True)]
            features = alignment.critic_hidden
        super().__init__(*layers, nn.Linear(features, 1))
        self.bound = alignment.critic_clip
        self.clip()

    @torch.no_grad()
    def clip(self) -> None:
        for parameter in self.parameters():
            parameter.clamp_(-self.bound, self.bound)


class WAPPO(RDR):
    ignores = ()

    @property
    def has_critic(self) -> bool:
        return self.alignment.estimator == "critic"

    def build_networks(self, policy: PpoPolicy, actions: Actions) -> nn.Module:
        return DomainCritic(policy.encoder.stem_width, self.alignment) if self.has_critic else nn.Module()

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        if not self.has_critic:
            return {}
        return {"critic": torch.optim.RMSprop(self.networks.parameters(), self.alignment.critic_rate, foreach=True)}

    @cached_property
    def source_pool(self) -> SourcePool:
        """The source buffer's first draws, which a resumed trial gets again."""
        count = self.alignment.batch_size or batch_size(self.settings)
        draws = range(-(-pool_pictures(self.settings) // count))
        return SourcePool(torch.cat([self.agent.pictures_at("source", count, draw) for draw in draws]))

    def pictures_of_both_looks(self, images: Tensor) -> tuple[Tensor, Tensor]:
        if self.alignment.estimator != "silhouettes":
            return super().pictures_of_both_looks(images)
        pool = self.source_pool if self.alignment.source_batch == "random" else SourcePool(images)
        target = self.agent.draw_pictures("target", self.alignment.batch_size or len(images))
        return pool.partners(target), target

    def distance(self, source: Tensor, target: Tensor) -> Tensor:
        if self.alignment.estimator == "silhouettes":  # the batches come in pairs
            return (target - source).abs().mean()
        return critic_distance(self.networks, source, target) if self.has_critic else matched_distance(source, target)

    def step_critic(self, source: Tensor, target: Tensor) -> None:
        optimizer = self.optimizers["critic"]
        optimizer.zero_grad()
        (-self.distance(source, target)).backward()
        optimizer.step()
        self.networks.clip()

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        """The critic steps on every minibatch."""
        if not self.aligns_now and not self.has_critic:
            return {}
        source, target = self.features_of_both_looks(step.images)
        if self.has_critic:
            self.step_critic(source.detach(), target.detach())
        return {"wasserstein": Loss(self.distance(source, target), self.alignment.weight)} if self.aligns_now else {}
