"""PPO on several looks, with features that predict their own successors and do not tell the looks apart."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.distributions import Categorical

from shiftlab.agents.actions import Actions
from shiftlab.agents.method import AnyOptimizer
from shiftlab.agents.optimizer import Optimizer
from shiftlab.agents.ppo_method import PolicyStep
from shiftlab.agents.ppo_networks import PpoPolicy
from shiftlab.agents.sac_networks import two_hidden_layers
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.methods.ppo import PPO
from shiftlab.settings.consistency import named_domains, require_several_looks
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import Settings


class MISA(PPO):
    source = "After Zhang et al. (2020), https://arxiv.org/abs/2003.06016"
    departures = ("MISA here runs on PPO from pixels, with no decoder and no private model for each look.",)
    presets = {"laptop": {"options.hidden": 64}}

    @dataclass(frozen=True)
    class Options:
        model_weight: float = setting(1.0, "Of the error in the next features.", scheduled=True, ge=0)
        confusion_weight: float = setting(0.1, "Of the entropy of the classifier of looks.", scheduled=True, ge=0)
        hidden: int = setting(512, "Width of the model's and the classifier's hidden layers.", ge=2, le=8192)
        rate: float = setting(1e-3, "Adam, for the classifier.", scheduled=True, gt=0, le=1)

    @classmethod
    def check(cls, settings: Settings) -> None:
        require_several_looks(settings)

    def build_networks(self, policy: PpoPolicy, actions: Actions) -> nn.Module:
        width, hidden = self.ppo.embedding, self.options.hidden
        classifier = two_hidden_layers(width, hidden, len(named_domains(self.settings, "train")))
        return nn.ModuleDict(
            {"model": two_hidden_layers(width + actions.size, hidden, width), "classifier": classifier}
        )

    def extra_parameters(self) -> list[Tensor]:
        return list(self.networks["model"].parameters())

    def build_optimizers(self) -> dict[str, AnyOptimizer]:
        return {"classifier": Optimizer(self.networks["classifier"].parameters(), self.options.rate)}

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        images, vectors, goes_on = self.agent.successors(step.rows)
        with torch.no_grad():
            wanted = self.agent.policy.embed(images, vectors)
        choices = self.agent.actions.choices
        actions = F.one_hot(step.actions, choices) if choices else step.actions
        errors = (self.networks["model"](torch.cat([step.features, actions], dim=1)) - wanted).square().mean(1)
        entropy = Categorical(logits=self.networks["classifier"](step.features), validate_args=False).entropy()
        return {
            "model_loss": Loss((errors * goes_on).mean(), self.options.model_weight),
            "look_entropy": Loss(entropy.mean(), -self.options.confusion_weight),
        }

    def after_update(self, step: PolicyStep) -> Metrics:
        loss = F.cross_entropy(self.networks["classifier"](step.features.detach()), step.looks)
        self.optimizers["classifier"].minimize(loss)
        return {"classifier_loss": loss}
