"""Users' methods, for tests."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

from shiftlab.methods import PPO, SIMULATOR_MASKS, SVEA, DrQ, Loss, Optimizer, Stage, setting


class Everything(SVEA):
    """BatchNorm and a frozen layer in its encoder, a head under the main loss, another with its own, and a stage."""

    @dataclass(frozen=True)
    class Options:
        rate: float = setting(0.01, "Of the inverse model.", scheduled=True)

    def build_encoder(self):
        encoder = super().build_encoder()
        encoder.insert_after_stem(nn.Sequential(nn.Conv2d(8, 8, 1).requires_grad_(False), nn.BatchNorm2d(8)))
        return encoder

    def build_networks(self, policy, actions):
        width = policy.encoder.width
        return nn.ModuleDict({"reward": nn.Linear(width, 1), "inverse": nn.Linear(width, actions.size)})

    def extra_parameters(self):
        return list(self.networks["reward"].parameters())

    def build_optimizers(self):
        trained = [*self.agent.policy.encoder.parameters(), *self.networks.parameters()]
        return {"inverse": Optimizer(trained, self.options.rate)}

    def extra_losses(self, step):
        return {"reward_loss": Loss(F.mse_loss(self.networks["reward"](step.features)[:, 0], step.views.batch.rewards))}

    def after_update(self, batch, views, generator):
        noisy = views.batch.observations + 0.1 * torch.randn(views.batch.observations.shape, generator=generator)
        loss = F.mse_loss(self.networks["inverse"](self.agent.policy.encoder(noisy)), batch.actions)
        self.optimizers["inverse"].minimize(loss)
        return {"inverse_loss": loss}

    def stage_before(self):
        return Warming(self.networks["reward"])


class Warming(Stage):
    budget = 12

    def __init__(self, head):
        self.head, self.optimizer = head, Optimizer(head.parameters(), 0.1)

    def parts(self):
        return {"optimizer": self.optimizer.adam}

    def update(self):
        loss = self.head.weight.square().sum()
        self.optimizer.minimize(loss)
        return {"warm_loss": loss}


class TwoRates(PPO):
    """Its own torch optimiser has two groups, and one of them follows an option."""

    @dataclass(frozen=True)
    class Options:
        rate: float = setting(0.01, "Of the head's weights.", scheduled=True)

    def build_networks(self, policy, actions):
        return nn.Linear(policy.encoder.width, 1)

    def build_optimizers(self):
        groups = [{"params": [self.networks.weight], "lr": self.options.rate / 2}, {"params": [self.networks.bias]}]
        return {"head": torch.optim.SGD(groups, lr=0.5)}

    def after_update(self, step):
        return {"plain_number": 2.0}


class Misspelt(DrQ):
    def after_updates(self, batch, views, generator):
        return {}


class Undecorated(DrQ):
    class Options:
        weight: float = 1.0


class Mistaken(DrQ):
    def extra_losses(self, step):
        return {"loss": Loss(step.strong_features.mean())}


class NeedsMasks(PPO):
    needs = (SIMULATOR_MASKS,)
