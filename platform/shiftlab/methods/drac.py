"""PPO whose policy and value must not change under an augmentation. PPO's own loss sees only clean pictures."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.distributions import kl_divergence

from shiftlab.agents.ppo_method import PolicyStep
from shiftlab.agents.terms import Loss
from shiftlab.augment.drac import AUGMENTATIONS
from shiftlab.errors import InputError, nearest
from shiftlab.methods.ppo import PPO
from shiftlab.plugins import is_plugin, with_options
from shiftlab.settings.fields import setting
from shiftlab.settings.schema import Settings


class DrAC(PPO):
    source = "Raileanu et al. (2021), https://arxiv.org/abs/2006.12862"
    departures = ("DrAC's policy term is the exact KL divergence, which its own code estimates from one action.",)
    presets = {"paper": {"ppo.optimizer": "adam"}}
    plugin_options = ("augmentation",)

    @dataclass(frozen=True)
    class Options:
        augmentation: str = setting("crop", f"{', '.join(AUGMENTATIONS)} or module:function.")
        weight: float = setting(0.1, "Of both terms.", scheduled=True, ge=0)

    @classmethod
    def check(cls, settings: Settings) -> None:
        name = settings.options["augmentation"]
        if name not in AUGMENTATIONS and not is_plugin(name):
            raise InputError(f"options.augmentation: {name!r} is unknown. {nearest(name, AUGMENTATIONS)}")

    def extra_losses(self, step: PolicyStep) -> dict[str, Loss]:
        policy, name = self.agent.policy, self.options.augmentation
        augment = AUGMENTATIONS.get(name) or with_options(name, self.settings.options)
        images = augment(step.images.float().clone(), self.agent.rng("augmentation")).to(policy.encoder.dtype)
        distribution, values = policy.policy_and_value(images, step.vectors)
        with torch.no_grad():
            clean, clean_values = policy.heads(step.features)
        return {
            "policy_consistency": Loss(kl_divergence(clean, distribution).mean(), self.options.weight),
            "value_consistency": Loss(0.5 * F.mse_loss(values, clean_values), self.options.weight),
        }
