"""From a domain's name to what it does to an episode, and to a statement of the data behind it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from shiftlab.envs import filters, scenes
from shiftlab.envs.backgrounds import synthetic_backgrounds
from shiftlab.envs.clips import list_clips
from shiftlab.envs.engine import Domain, Filter
from shiftlab.envs.media import fingerprint, list_media
from shiftlab.envs.official import DATA_SETS, official_colors
from shiftlab.envs.playlist import Playlist
from shiftlab.errors import InputError
from shiftlab.plugin_code import describe_code
from shiftlab.plugins import is_plugin, options_for, with_options
from shiftlab.seeding import numpy_rng
from shiftlab.settings.catalog import CORRUPTIONS, SCENE_SHIFTS, aspect, domain_parts, joined
from shiftlab.settings.consistency import bases_of, inherited_parts, named_domains
from shiftlab.settings.schema import Settings

_COLOR_SPREAD = {"color_easy": 0.1, "color_hard": 0.2}


def open_domains(settings: Settings, name: str) -> list[list[Domain]]:
    """For each domain that the name stands for, that domain on each of the looks that it applies to."""
    if name == "train":
        return [[_open_domain(settings, base, "plain", inherit=True) for base in named_domains(settings, name)]]
    return [
        [_open_domain(settings, base, domain) for base in bases_of(settings, domain)]
        for domain in named_domains(settings, name)
    ]


def background_files(name: str) -> list[Path]:
    """The clips and photos that a domain shows, if any."""
    for part in domain_parts(name):
        if part in ("video_easy", "video_hard"):
            return DATA_SETS[part].files()
        if part.startswith("video:"):
            return list_clips(Path(part.removeprefix("video:")))
    return []


def describe_domain(settings: Settings, name: str) -> str:
    """What a name stood for, and the data used. Scores are pooled only where this is the same."""
    if name == "train":
        return "; ".join(_named_with_data(settings, each) for each in settings.train_domain)
    domain = str(settings.target.domain) if name == "target" else name
    notes = [_named_with_data(settings, domain) if name == "target" else _data_behind(settings, domain)]
    if "look" not in map(aspect, domain_parts(domain)):
        bases = dict.fromkeys(joined(inherited_parts(base, domain)) for base in settings.train_domain)
        if set(bases) != {"plain"} and set(bases) != {""}:
            notes.append("applied to " + "; ".join(_named_with_data(settings, base or "plain") for base in bases))
    return ", ".join(filter(None, notes))


def _named_with_data(settings: Settings, domain: str) -> str:
    data = _data_behind(settings, domain)
    return f"{domain}, {data}" if data else domain


def _data_behind(settings: Settings, domain: str) -> str:
    return " and ".join(filter(None, (_describe_part(settings, part) for part in domain_parts(domain))))


def _describe_part(settings: Settings, part: str) -> str:
    if part in _COLOR_SPREAD and settings.data.colors == "fitted":
        return "fitted distribution, not the official table"
    if part in DATA_SETS:
        return DATA_SETS[part].describe()
    if part.startswith("video:"):
        return describe_files(list_media(Path(part.removeprefix("video:"))))
    if not is_plugin(part):
        return ""
    options = [f"{name}={value}" for name, value in options_for(part, settings.options).items()]
    return " with ".join([describe_code(part), *options])


def describe_files(files: list[Path]) -> str:
    return f"{len(files)} own file{'s' * (len(files) > 1)} (sha256 {fingerprint(files)})"


def _open_domain(settings: Settings, base: str, name: str, inherit: bool = False) -> Domain:
    """Each domain draws from streams of its own, so validation tells nothing of a test. What it takes over from a
    training domain draws as it does there, so that episode k differs from `train` by the shift alone."""
    inherited = domain_parts(base) if inherit else inherited_parts(base, name)
    streams = {part: f"{part} in {base}" for part in inherited}
    streams |= {part: f"{part} in {name}" for part in domain_parts(name)}
    domain = Domain(name)
    for part in domain_parts(joined(streams)):
        domain = _shifted(domain, settings, part, partial(_episode_rng, re.sub("video:[^ ]*", "video", streams[part])))
    return domain


def _episode_rng(stream: str, seed: int) -> np.random.Generator:
    return numpy_rng(seed, stream)


def _with_scene(domain: Domain, scene: Callable[[int], scenes.Scene]) -> Domain:
    return replace(domain, scene=lambda seed: scenes.combined(domain.scene(seed), scene(seed)))


def _shifted(domain: Domain, settings: Settings, name: str, rng: Callable[[int], np.random.Generator]) -> Domain:
    kind, _, argument = name.partition(":")
    if kind == "look" and not argument.isdigit():
        return replace(domain, look=argument)
    if kind == "look":  # in dm_control, one fixed draw of color_hard
        colors = scenes.fitted_colors(_COLOR_SPREAD["color_hard"], numpy_rng(int(argument), "look"))
        return _with_scene(replace(domain, look=int(argument)), lambda seed: colors)
    if kind in SCENE_SHIFTS:
        return _with_scene(domain, lambda seed: getattr(scenes, kind)(float(argument), rng(seed)))
    if kind in CORRUPTIONS:
        return replace(
            domain, filters=(*domain.filters, lambda seed: getattr(filters, kind)(float(argument), rng(seed)))
        )
    if name in _COLOR_SPREAD and settings.data.colors == "official":
        table = official_colors(name)
        return _with_scene(domain, lambda seed: table[rng(seed).integers(len(table))])
    if name in _COLOR_SPREAD:
        return _with_scene(domain, lambda seed: scenes.fitted_colors(_COLOR_SPREAD[name], rng(seed)))

    screen = scenes.SKY_SCREEN if kind.endswith("_easy") else scenes.SKY_AND_FLOOR_SCREEN
    if name in ("synthetic_easy", "synthetic_hard"):
        screened = _with_scene(domain, lambda seed: screen)
        return replace(screened, backgrounds=lambda seed, size: synthetic_backgrounds(size, rng(seed)))
    if clips := background_files(name):
        playlist = Playlist(clips, settings, from_the_start=name in DATA_SETS)
        return replace(_with_scene(domain, lambda seed: screen), backgrounds=playlist.frames, clip=playlist.clip)
    if is_plugin(name):
        start = with_options(name, settings.options)
        return replace(domain, filters=(*domain.filters, lambda seed: _checked(name, start(rng(seed)))))
    return replace(domain, all_levels=True) if name == "all_levels" else domain


def _checked(name: str, apply: Filter) -> Filter:
    if not callable(apply):
        raise InputError(f"The domain {name!r} must take a generator and return a function from frame to frame.")

    def checked(frame: np.ndarray) -> np.ndarray:
        changed = apply(frame.copy())
        if not isinstance(changed, np.ndarray) or (changed.dtype, changed.shape) != (frame.dtype, frame.shape):
            found = f"{getattr(changed, 'dtype', type(changed).__name__)} {getattr(changed, 'shape', '')}"
            raise InputError(f"The domain {name!r} returned {found}, but must return uint8 {frame.shape}.")
        return changed

    return checked
