"""PPO that pulls the features of unpaired source and target pictures together. It is the WAPPO paper's baseline."""

from typing import ClassVar

import torch
from torch import Tensor

from shiftlab.agents.ppo_method import PolicyStep, PpoMethod
from shiftlab.agents.terms import Loss
from shiftlab.settings.schema import TARGET_PICTURES, Alignment


def squared_distance(source: Tensor, target: Tensor) -> Tensor:
    """The mean squared difference between unpaired features."""
    return (source - target).square().mean()


class RDR(PpoMethod):
    source = "Roy and Konidaris (2021), https://arxiv.org/abs/2006.03465"
    needs = (TARGET_PICTURES,)
    sections = ("alignment",)
    ignores: ClassVar[tuple[str, ...]] = ("alignment.critic_", "alignment.estimator")

    @property
    def alignment(self) -> Alignment:
        assert self.settings.alignment
        return self.settings.alignment

    @property
    def aligns_now(self) -> bool:
        """The λ term is on in every n-th minibatch."""
        return (self.agent.updates + 1) % self.alignment.every == 0

    def pictures_of_both_looks(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """A source batch and a target batch. `images` are the minibatch's."""
        alignment, agent = self.alignment, self.agent
        count = alignment.batch_size or len(images)
        source = agent.draw_pictures("source", count) if alignment.source_batch == "random" else images[:count]
        return source, agent.draw_pictures("target", len(source))

    def features_of_both_looks(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Of a source batch and a target batch. They carry gradients only where the λ term is on."""
        encoder, (source_images, target_images) = self.agent.policy.encoder, self.pictures_of_both_looks(images)
        with torch.set_grad_enabled(self.aligns_now):
            target = encoder.early_features(target_images)
        with torch.set_grad_enabled(self.aligns_now and not self.alignment.detach_source):
            source = encoder.early_features(source_images)
        return source, target

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        if not self.aligns_now:
            return {}
        distance = squared_distance(*self.features_of_both_looks(step.images))
        return {"feature_distance": Loss(distance, self.alignment.weight)}
