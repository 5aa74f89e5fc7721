"""SVEA whose actor also acts on the strong view, while the critic scores that action at the weak one."""

import torch
from torch import Tensor

from shiftlab.agents.sac_method import CriticStep
from shiftlab.methods.svea import SVEA


class SADA(SVEA):
    source = "Almuzairee et al. (2024), https://arxiv.org/abs/2405.17416"
    departures = ("SADA here has SVEA's augmentations and settings, not its paper's rotations and large shifts.",)

    def actor_inputs(self, step: CriticStep) -> tuple[Tensor, Tensor]:
        assert step.strong_features is not None
        samples = torch.arange(len(step.features), device=step.features.device)
        return torch.cat([step.features, step.strong_features]), torch.cat([samples, samples[step.views.strong_labels]])
