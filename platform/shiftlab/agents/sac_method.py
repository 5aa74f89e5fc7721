"""The hooks of the SAC family. As they stand, they give plain SAC with whichever weak view is declared."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from shiftlab.agents.actions import Actions
from shiftlab.agents.encoders import Encoder, init_orthogonal, plain_encoder, to_float
from shiftlab.agents.method import Method
from shiftlab.agents.replay import Batch
from shiftlab.agents.sac_networks import Actor, SacPolicy
from shiftlab.agents.terms import Loss, Metrics
from shiftlab.augment import center_crop, random_crop, random_shift
from shiftlab.augment.srm import Mask, TensorMask, draw_mask
from shiftlab.augment.strong import strong_view
from shiftlab.plugins import with_options
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import STRONG_VIEWS, Sac

if TYPE_CHECKING:
    from shiftlab.agents.sac import SacAgent

AnyMask = Mask | TensorMask | None
Masks = tuple[AnyMask, AnyMask]  # of o and of o′


class Views(NamedTuple):
    batch: Batch  # float, after the weak augmentation
    strong: Tensor | None = None
    strong_labels: Tensor | slice = slice(None)  # for each strong view, the sample whose action and target it takes


class CriticStep(NamedTuple):
    """What the critic has computed when extra losses are added. Gradients flow through all but `targets`."""

    views: Views
    features: Tensor  # (N, F), of the weak views
    strong_features: Tensor | None  # (M, F)
    q: Tensor  # (2, N + M), weak views first
    targets: Tensor  # (N + M)
    generator: torch.Generator | None


class SacMethod(Method):
    family = "sac"
    agent: "SacAgent"

    @property
    def sac(self) -> Sac:
        assert self.settings.sac
        return self.settings.sac

    def build_encoder(self) -> Encoder:
        sac = self.sac
        layers = sac.motion_gain, sac.pooling, self.stem_layers, sac.last_activation
        encoder = plain_encoder(self.input_shape, sac.convolutions, nn.ReLU, sac.pixels, *layers)
        if sac.pixels in ("raw", "zero_mean"):
            init_orthogonal(encoder)
        return encoder

    @property
    def stem_layers(self) -> int:
        """How many of the convolutions are the encoder's stem."""
        return 1

    def build_actor(self, features: int, actions: Actions) -> Actor:
        return Actor(features, actions.size, self.sac)

    def build_policy(self, actions: Actions) -> SacPolicy:
        encoder = self.build_encoder()
        actor = self.build_actor(encoder.width + self.settings.traits.vector_size, actions)
        return SacPolicy(encoder, actor, self.settings.observation.size)

    def weak_view(self, observations: Tensor, generator: torch.Generator | None) -> Tensor:
        """uint8 in and out."""
        if self.weak == "crop":
            size = self.settings.observation.size
            return random_crop(observations, size, size, generator)
        return random_shift(observations, self.sac.padding, generator) if self.weak == "shift" else observations

    @property
    def strong_count(self) -> int:
        """A batch is in random order, so its first samples get the strong views."""
        return max(round(self.sac.strong_share * self.sac.batch_size), 1)

    def strong_view(self, images: Tensor, overlay: Tensor | None, generator: torch.Generator | None) -> Tensor:
        """Float in [0, 1], in and out. `overlay` holds uint8 pictures, where `sac.strong` needs any."""
        if self.sac.strong in STRONG_VIEWS:
            return strong_view(self.sac, images, overlay, generator)
        return with_options(self.sac.strong, self.settings.options)(images, generator)

    def mask_drawer(self, images: Tensor, update: int) -> Callable[[], AnyMask]:
        """Each call draws SRM's next mask for these images: None without SRM, or where its coin says no."""
        srm, like = self.settings.srm, center_crop(images, self.settings.observation.size)
        if srm is None:
            return lambda: None
        rng = numpy_rng(self.settings.seed, "srm", update)

        def draw() -> AnyMask:
            mask = draw_mask(srm, like, rng, lambda: self.agent.draw_pictures("target", len(images))[:, -3:])
            return TensorMask.of(mask, like) if self.settings.resources.compile else mask

        return draw

    def masked_strong_view(self, images: Tensor, generator: torch.Generator) -> Tensor:
        """For `after_update`: the strong view of float images, and then SRM. Each sample keeps its own labels."""
        strong = self.strong_view(images.float(), self.agent.pictures.overlay, generator)
        mask = self.mask_drawer(strong, self.agent.updates)()
        return (mask(strong) if mask else strong).to(self.agent.policy.encoder.dtype)

    def draw_masks(self, batch: Batch) -> Masks:
        """Drawn on the host, ahead of the part of the update that compiles."""
        draw, srm = self.mask_drawer(batch.observations, self.agent.updates), self.settings.srm
        mask = draw()
        return mask, draw() if srm and srm.successor == "independent" else mask

    def make_views(self, batch: Batch, masks: Masks, generator: torch.Generator | None) -> Views:
        """The weak view of o and o′, and then SRM on both."""
        encoder, (mask, next_mask) = self.agent.policy.encoder, masks

        def view(observations: Tensor, own_mask: AnyMask) -> Tensor:
            weak = self.weak_view(observations, generator)
            return own_mask(to_float(weak, encoder.dtype), overwrite=True) if own_mask else encoder.floats(weak)

        now, later = view(batch.observations, mask), view(batch.next_observations, next_mask)
        masked = batch._replace(observations=now, next_observations=later)
        return Views(masked if mask is None or mask.label_source is None else masked.labelled_by(mask.label_source))

    def extra_losses(self, step: CriticStep) -> dict[str, Loss]:
        """Terms to add to the critic's loss, by name. They train encoder, critic and `extra_parameters`."""
        return {}

    def actor_inputs(self, step: CriticStep) -> tuple[Tensor, Tensor | slice]:
        """The features that the actor acts on and, for each, the sample at whose weak view its action is scored."""
        return step.features, slice(None)

    def after_update(self, batch: Batch, views: Views, generator: torch.Generator) -> Metrics:
        """For losses with optimisers of their own. `batch` is uint8, as it came from the replay."""
        return {}
