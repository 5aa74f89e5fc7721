"""Which augmented views of a batch each member of the SAC family learns from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from shiftlab.agents.encoders import to_float
from shiftlab.agents.hardware import torch_rng
from shiftlab.agents.replay import Batch
from shiftlab.augment import random_conv, random_crop, random_overlay, random_shift
from shiftlab.augment.srm import draw_mask
from shiftlab.plugins import load_plugin
from shiftlab.seeding import numpy_rng
from shiftlab.settings.schema import WITH_STRONG_VIEW, Settings


class Views(NamedTuple):
    batch: Batch  # float, after the weak augmentation
    strong: Tensor | None = None
    strong_labels: Tensor | slice = slice(None)  # whose action and target each strong view takes


def weak_view(settings: Settings, observations: Tensor, generator: torch.Generator) -> Tensor:
    assert settings.sac
    if settings.algorithm == "rad":
        observations = random_crop(observations, settings.observation.size, settings.observation.size, generator)
    elif settings.algorithm != "sac":
        observations = random_shift(observations, settings.sac.padding, generator)
    return to_float(observations)


def strong_view(name: str, images: Tensor, overlay: Tensor | None, generator: torch.Generator) -> Tensor:
    if name == "conv":
        return random_conv(images, generator)
    if name == "overlay":
        assert overlay is not None
        return random_overlay(images, overlay, generator)
    return load_plugin(name)(images.clone(), generator)  # a user's function may work in place


def make_views(
    settings: Settings, batch: Batch, update: int, overlay: Tensor | None, target_pictures: Callable[[], Tensor] | None
) -> Views:
    """SRM follows the strong augmentation where there is one, and otherwise the weak one, on o and o′."""
    assert settings.sac
    device, seed, srm = batch.actions.device, settings.seed, settings.srm
    weak = torch_rng(device, seed, "weak", update)
    images = weak_view(settings, batch.observations, weak)
    next_images = weak_view(settings, batch.next_observations, weak)
    draw = partial(draw_mask, srm, images, numpy_rng(seed, "srm", update), target_pictures) if srm else lambda: None
    mask = draw()
    labels = slice(None) if mask is None or mask.label_source is None else mask.label_source

    if settings.algorithm in WITH_STRONG_VIEW:
        strong = strong_view(settings.sac.strong, images, overlay, torch_rng(device, seed, "strong", update))
        batch = batch._replace(observations=images, next_observations=next_images)
        return Views(batch, mask(strong) if mask else strong, labels)

    next_mask = draw() if srm and srm.successor == "independent" else mask
    return Views(
        Batch(
            mask(images) if mask else images,
            batch.actions[labels],
            batch.rewards[labels],
            batch.discounts[labels],
            next_mask(next_images) if next_mask else next_images,
        )
    )
