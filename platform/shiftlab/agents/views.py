"""Which augmented views of a batch each member of the SAC family learns from."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from shiftlab.agents.encoders import Encoder, to_float
from shiftlab.agents.replay import Batch
from shiftlab.augment import center_crop, moving_overlay, random_conv, random_crop, random_overlay, random_shift
from shiftlab.augment.srm import Mask, TensorMask, draw_mask
from shiftlab.augment.strong import blend, random_cutouts
from shiftlab.plugins import load_plugin
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import OVERLAYS, WITH_STRONG_VIEW, Sac, Settings

Masks = tuple[Mask | TensorMask | None, Mask | TensorMask | None]  # of o and of o′


class Views(NamedTuple):
    batch: Batch  # float, after the weak augmentation
    strong: Tensor | None = None
    strong_labels: Tensor | slice = slice(None)  # whose action and target each strong view takes


def weak_view(settings: Settings, observations: Tensor, generator: torch.Generator | None) -> Tensor:
    assert settings.sac
    if settings.algorithm == "rad":
        observations = random_crop(observations, settings.observation.size, settings.observation.size, generator)
    elif settings.algorithm != "sac":
        observations = random_shift(observations, settings.sac.padding, generator)
    return observations


def strong_view(sac: Sac, images: Tensor, overlay: Tensor | None, generator: torch.Generator | None) -> Tensor:
    if sac.strong == "conv":
        return random_conv(images, generator, sac.conv_kernel)
    if sac.strong not in OVERLAYS:
        return load_plugin(sac.strong)(images, generator)
    assert overlay is not None
    if sac.overlay_crop:
        overlay = random_cutouts(overlay, len(images), images.shape[-1], generator)
    if sac.strong == "mixed":  # a batch is in random order
        first, second = images.tensor_split(2)
        return torch.cat([random_conv(first, generator, sac.conv_kernel), moving_overlay(second, overlay, generator)])
    if sac.strong == "moving_overlay":
        return moving_overlay(images, overlay, generator)
    return blend(images, overlay) if sac.overlay_crop else random_overlay(images, overlay, generator)


def masked_count(settings: Settings) -> int:
    """The samples at the front of a batch that SRM and the strong augmentation see."""
    assert settings.sac
    share = settings.sac.strong_share if settings.algorithm in WITH_STRONG_VIEW else 1
    return max(round(share * settings.sac.batch_size), 1)


def draw_masks(settings: Settings, images: Tensor, update: int, target_pictures: Callable[[], Tensor] | None) -> Masks:
    if (srm := settings.srm) is None:
        return None, None
    like, rng = center_crop(images, settings.observation.size), numpy_rng(settings.seed, "srm", update)

    def draw() -> Mask | TensorMask | None:
        mask = draw_mask(srm, like, rng, target_pictures)
        return TensorMask.of(mask, like) if settings.resources.compile else mask

    mask = draw()
    return mask, draw() if srm.successor == "independent" and settings.algorithm not in WITH_STRONG_VIEW else mask


def make_views(
    settings: Settings,
    batch: Batch,
    masks: Masks,
    overlay: Tensor | None,
    generator: torch.Generator | None,
    encoder: Encoder,
) -> Views:
    """SRM follows the strong augmentation where there is one, and otherwise the weak one, on o and o′."""
    assert settings.sac
    now, later = (weak_view(settings, each, generator) for each in (batch.observations, batch.next_observations))
    mask, next_mask = masks
    count = masked_count(settings)
    labels = slice(count) if mask is None or mask.label_source is None else mask.label_source

    if settings.algorithm in WITH_STRONG_VIEW:
        strong = strong_view(settings.sac, to_float(now[:count]), overlay, generator).to(encoder.dtype)
        batch = batch._replace(observations=encoder.floats(now), next_observations=encoder.floats(later))
        return Views(batch, mask(strong) if mask else strong, labels)

    return Views(
        Batch(
            mask(to_float(now, encoder.dtype)) if mask else encoder.floats(now),
            batch.actions[labels],
            batch.rewards[labels],
            batch.discounts[labels],
            next_mask(to_float(later, encoder.dtype)) if next_mask else encoder.floats(later),
        )
    )
