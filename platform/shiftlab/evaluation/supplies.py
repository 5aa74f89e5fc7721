"""Gathering all that an agent is given besides its own experience."""

from collections.abc import Mapping
from functools import partial

import torch

from shiftlab.agents.base import Feed, Pictures
from shiftlab.envs.pixel_envs import stage_env
from shiftlab.evaluation.unlabelled import OVERLAY_PICTURES, overlay_pictures
from shiftlab.media.pretrained import load_weights
from shiftlab.settings.schema import Settings


def supplies_for(
    settings: Settings, feeds: Mapping[str, Feed], device: torch.device, overlay_count: int = OVERLAY_PICTURES
) -> Pictures:
    overlay = torch.from_numpy(overlay_pictures(settings, overlay_count)).to(device) if settings.uses_overlay else None
    weights = load_weights(settings.traits.pretrained) if settings.traits.pretrained else None
    return Pictures(overlay, feeds.get("target"), feeds.get("train"), partial(stage_env, settings), weights)
