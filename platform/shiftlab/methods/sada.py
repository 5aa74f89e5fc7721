"""SVEA whose actor also acts on the strong view, while the critic scores that action at the weak one."""

import torch
from torch import Tensor

from shiftlab.agents.sac_method import CriticStep
from shiftlab.methods.drqv2 import PUBLISHED_SETUP
from shiftlab.methods.svea import SVEA


class SADA(SVEA):
    source = "Almuzairee et al. (2024), https://arxiv.org/abs/2405.17416"
    departures = ("SADA's six views share each batch out evenly, where its own code draws one for each picture.",)
    presets = {
        "paper": PUBLISHED_SETUP | {"frames": 1_000_000, "sac.learning_rate": 5e-4, "sac.strong": "all"},
        # One picture for each view. With more, the small encoder gives up the fine detail that balancing needs.
        "laptop": SVEA.presets["laptop"] | {"sac.strong": "all", "sac.strong_share": 0.1},
    }

    def actor_inputs(self, step: CriticStep) -> tuple[Tensor, Tensor]:
        assert step.strong_features is not None
        samples = torch.arange(len(step.features), device=step.features.device)
        return torch.cat([step.features, step.strong_features]), torch.cat([samples, samples[step.views.strong_labels]])
