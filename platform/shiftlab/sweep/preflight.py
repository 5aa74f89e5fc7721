"""Checks that need a simulator or a user's files. They run before Ray starts, so a mistake costs seconds."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from shiftlab.agents.actions import Actions
from shiftlab.envs.domains import background_files, open_domains
from shiftlab.envs.own_process import EnvCrash
from shiftlab.envs.own_rehearsal import rehearse
from shiftlab.envs.pixel_envs import stage_env
from shiftlab.errors import InputError
from shiftlab.evaluation.paired_frames import paired_frames
from shiftlab.evaluation.unlabelled import overlay_files
from shiftlab.media import files as media
from shiftlab.media.clips import clip_files
from shiftlab.media.official import is_official
from shiftlab.plugins import describe_exception, is_plugin, options_for, place_in_own_code, with_options
from shiftlab.settings.consistency import named_domains, refuse_discrete
from shiftlab.settings.plugin_names import plugins_of
from shiftlab.settings.schema import SIMULATOR_MASKS, Settings
from shiftlab.shifts import Domain


def check_trials(trials: Iterable[tuple[Settings, Sequence[str]]]) -> None:
    """Each is a trial's settings, and the domains that it will be scored on. Trials that agree are checked once."""
    checked, whole_files = set(), set[Path]()
    for settings, domains in trials:
        if (key := _pictures_key(settings, domains)) not in checked:
            checked.add(key)
            _check_pictures(settings, domains, whole_files)
        if SIMULATOR_MASKS in settings.traits.needs and settings.env not in checked:
            checked.add(settings.env)
            _check_masks(settings)
        has_own_networks = is_plugin(settings.algorithm) or settings.init_from
        if has_own_networks and (key := json.dumps(asdict(settings) | {"seed": None})) not in checked:
            from shiftlab.training import rehearse_method  # it imports torch

            checked.add(key)
            rehearse_method(settings)


def _check_masks(settings: Settings) -> None:
    only = np.zeros(1, np.int64)
    with stage_env(settings) as env:
        env.reset(only, only)
        env.masks()


def _pictures_key(settings: Settings, domains: Sequence[str]) -> str:
    """Equal for trials that are shown the same pictures, however they learn from them."""
    relevant = asdict(settings)
    relevant |= dict.fromkeys(("seed", "frames", "srm", "ppo", "alignment", "eval", "algorithm", "traits"))
    relevant["sac"] = settings.sac and (settings.sac.strong, settings.render_size, settings.uses_overlay)
    functions = sorted(set(plugins_of(settings)) - {settings.algorithm})
    relevant["options"] = [options_for(name, settings.options) for name in functions]
    return json.dumps([relevant, domains, settings.eval.validation, settings.sees_target])


def _check_pictures(settings: Settings, domains: Sequence[str], whole_files: set[Path]) -> None:
    shifts = [domain for domain in domains if domain != "train"]
    seen = ["target"] if settings.sees_target and not settings.target.pictures else []
    shown = list(dict.fromkeys(["train", *shifts, *seen]))
    _check_files(settings, shifts, shown, whole_files)
    try:
        _check_domains(settings, shifts, shown)
    except EnvCrash as error:
        raise InputError(str(error)) from error
    except Exception as error:
        if isinstance(error, InputError) or not place_in_own_code(error):
            raise
        raise InputError(f"A domain of your own failed with {describe_exception(error)}") from error
    if settings.sac and is_plugin(settings.sac.strong):
        _check_augmentation(settings.sac.strong, settings)


def _check_domains(settings: Settings, shifts: list[str], shown: list[str]) -> None:
    def opened(names: Iterable[str]) -> list[Domain]:
        return [domain for name in names for on_each_look in open_domains(settings, name) for domain in on_each_look]

    if is_plugin(settings.env):
        rehearse(settings, opened(["train"]), opened(shown))
    frames, space = paired_frames(settings, shown, episodes=2, steps=2)
    if Actions.of(space).choices:
        refuse_discrete(settings)
    for domain in shifts:
        if np.array_equal(frames[domain], frames["train"]):
            raise InputError(
                f"The domain {domain!r} changes no pixel of {settings.env}, so its gap would mean nothing."
            )


def _check_files(settings: Settings, shifts: list[str], shown: list[str], whole_files: set[Path]) -> None:
    """`whole_files` are those that an earlier trial has checked, and this one's are added."""

    def backgrounds(names: Iterable[str]) -> list[Path]:
        clips = [
            clip for name in names for one in named_domains(settings, name) for clip in background_files(settings, one)
        ]
        return [file for clip in dict.fromkeys(clips) for file in clip_files(clip)]

    if settings.sees_target and settings.target.pictures:
        files = media.list_media(Path(settings.target.pictures))
        pictures = media.sample_pictures(files, settings.render_size, settings.target.size)
        media.refuse_featureless(pictures, f"target.pictures: {settings.target.pictures}")
    overlays = overlay_files(settings)
    for file in backgrounds(shown) + overlays:
        if file in whole_files:
            continue
        whole_files.add(file)
        if is_official(file):
            media.refuse_cut_short(file)  # `shiftlab data` has checked all of it, which takes a minute
        else:
            media.refuse_damaged(file)
    validation = settings.eval.validation
    chosen_on = {media.content_hash(file): file for file in backgrounds([validation] if validation else [])}
    for file in backgrounds(name for name in shifts if name != validation):
        if twin := chosen_on.get(media.content_hash(file)):
            raise InputError(f"{file} is a test background and, as {twin}, a validation one. Keep them apart.")
    tests = {media.content_hash(file): file for file in backgrounds(shifts)}
    if tests:
        for file in backgrounds(["train"]) + overlays:
            if twin := tests.get(media.content_hash(file)):
                raise InputError(f"{file} is a training picture and, as {twin}, a test background. Keep them apart.")


def _check_augmentation(name: str, settings: Settings) -> None:
    import torch

    generator, size = torch.Generator().manual_seed(0), settings.observation.size
    images = torch.rand(8, settings.observation_shape[0], size, size, generator=generator).round()
    augment = with_options(name, settings.options)
    try:
        result = augment(images.clone(), generator)
    except Exception as error:
        raise InputError(f"sac.strong: {name!r} failed with {describe_exception(error)}") from error
    if not isinstance(result, torch.Tensor) or (result.shape, result.dtype) != (images.shape, images.dtype):
        found = f"{getattr(result, 'dtype', type(result).__name__)} {tuple(getattr(result, 'shape', ()))}"
        raise InputError(f"sac.strong: {name!r} returned {found}, but must return torch.float32 {tuple(images.shape)}.")
    if not -1 <= result.min() <= result.max() <= 2:
        raise InputError(
            f"sac.strong: {name!r} returned values from {result.min():.3g} to {result.max():.3g}, but pixels lie in "
            "the range 0 to 1."
        )
