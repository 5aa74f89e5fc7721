"""Checks that need a simulator or a user's files. They run before Ray starts, so a mistake costs seconds."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from shiftlab.agents.actions import Actions
from shiftlab.envs.domains import background_files
from shiftlab.envs.media import content_hash, list_media, read_frames, sample_pictures
from shiftlab.errors import InputError
from shiftlab.evaluation.paired_frames import paired_frames
from shiftlab.evaluation.unlabelled import overlay_files
from shiftlab.plugins import is_plugin, load_plugin
from shiftlab.settings.consistency import concrete_domains, refuse_discrete
from shiftlab.settings.schema import Settings


def check_trials(trials: Iterable[tuple[Settings, Sequence[str]]]) -> None:
    """Each is a trial's settings, and the domains that it will be scored on. Trials that agree are checked once."""
    checked = set()
    for settings, domains in trials:
        relevant = asdict(settings)
        relevant |= dict.fromkeys(("seed", "frames", "srm", "ppo", "alignment", "eval", "algorithm"))
        relevant["sac"] = settings.sac and (settings.sac.strong, settings.render_size)
        if (key := json.dumps([relevant, domains, settings.sees_target])) not in checked:
            checked.add(key)
            _check_files(settings, domains)
            _check_domains(settings, domains)
            if settings.sac and is_plugin(settings.sac.strong):
                _check_augmentation(settings.sac.strong, settings)


def _check_domains(settings: Settings, domains: Sequence[str]) -> None:
    shifts = [domain for domain in domains if domain != "train"]
    seen = ["target"] if settings.sees_target and not settings.target.pictures else []
    frames, space = paired_frames(settings, list(dict.fromkeys(["train", *shifts, *seen])), episodes=2, steps=2)
    if Actions.of(space).choices:
        refuse_discrete(settings)
    for domain in shifts:
        if np.array_equal(frames[domain], frames["train"]):
            raise InputError(
                f"The domain {domain!r} changes no pixel of {settings.env}, so its gap would mean nothing."
            )


def _check_files(settings: Settings, domains: Sequence[str]) -> None:
    def backgrounds(names: Iterable[str]) -> list[Path]:
        return [file for name in names for one in concrete_domains(settings, name) for file in background_files(one)]

    if settings.sees_target and settings.target.pictures:
        sample_pictures(list_media(Path(settings.target.pictures)), settings.render_size, settings.target.size)
    trained_on, tested_on = backgrounds(["train"]), backgrounds(name for name in domains if name != "train")
    for file in [*(trained_on + tested_on)[:1000], *overlay_files(settings)[:100]]:
        next(read_frames(file, settings.render_size))
    if tested_on:
        tests = {content_hash(file): file for file in tested_on}
        for file in trained_on + overlay_files(settings):
            if twin := tests.get(content_hash(file)):
                raise InputError(f"{file} is a training picture and, as {twin}, a test background. Keep them apart.")


def _check_augmentation(name: str, settings: Settings) -> None:
    import torch

    generator, size = torch.Generator().manual_seed(0), settings.observation.size
    images = torch.rand(8, settings.observation_shape[0], size, size, generator=generator).round()
    result = load_plugin(name)(images.clone(), generator)
    if not isinstance(result, torch.Tensor) or (result.shape, result.dtype) != (images.shape, images.dtype):
        found = f"{getattr(result, 'dtype', type(result).__name__)} {tuple(getattr(result, 'shape', ()))}"
        raise InputError(f"sac.strong: {name!r} returned {found}, but must return torch.float32 {tuple(images.shape)}.")
    if not -1 <= result.min() <= result.max() <= 2:
        raise InputError(
            f"sac.strong: {name!r} returned values from {result.min():.3g} to {result.max():.3g}, but pixels lie in "
            "the range 0 to 1."
        )
