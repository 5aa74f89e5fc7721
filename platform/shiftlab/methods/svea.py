"""DrQ whose critic also learns from a strongly augmented view of o. Its targets and its actor never see one."""

from typing import Any, ClassVar

import torch

from shiftlab.agents.encoders import to_float
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_method import Masks, Views
from shiftlab.methods.drq import DrQ


class SVEA(DrQ):
    source = "Hansen et al. (2021), https://arxiv.org/abs/2107.00644"
    strong = True
    # With a strong view for every sample, the laptop's small encoder learns the task far more slowly.
    # Shrinking a picture to 32 pixels leaves a thin limb a third of its contrast, so the overlay is fainter too.
    presets: ClassVar[dict[str, dict[str, Any]]] = {"laptop": {"sac.strong_share": 0.25, "sac.overlay_opacity": 0.25}}

    def draw_masks(self, batch: Batch) -> Masks:
        draw = self.mask_drawer(batch.observations[: self.strong_count], self.agent.updates)
        return draw(), None

    def make_views(self, batch: Batch, masks: Masks, generator: torch.Generator | None) -> Views:
        """SRM follows the strong augmentation, and leaves the weak views alone."""
        encoder, (mask, _) = self.agent.policy.encoder, masks
        now, later = self.weak_view(batch.observations, generator), self.weak_view(batch.next_observations, generator)
        strong = self.strong_view(to_float(now[: self.strong_count]), self.agent.pictures.overlay, generator)
        strong = strong.to(encoder.dtype)
        weak = batch._replace(observations=encoder.floats(now), next_observations=encoder.floats(later))
        labels = slice(self.strong_count) if mask is None or mask.label_source is None else mask.label_source
        return Views(weak, mask(strong) if mask else strong, labels)
