"""From a domain's name to what it does to an episode, and to a statement of the data behind it."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shiftlab.envs import filters, scenes
from shiftlab.envs.backgrounds import synthetic_backgrounds
from shiftlab.envs.engine import Domain, Filter
from shiftlab.envs.media import fingerprint, list_media, read_clip
from shiftlab.envs.official import DATA_SETS, official_colors
from shiftlab.errors import InputError
from shiftlab.plugin_code import describe_code
from shiftlab.plugins import is_plugin, load_plugin
from shiftlab.seeding import numpy_rng
from shiftlab.settings.catalog import CORRUPTIONS, DMC_EPISODE_FRAMES, SCENE_SHIFTS
from shiftlab.settings.consistency import concrete_domains
from shiftlab.settings.schema import Settings

_COLOR_SPREAD = {"color_easy": 0.1, "color_hard": 0.2}


def open_domains(settings: Settings, name: str) -> list[Domain]:
    return [_open_domain(settings, concrete) for concrete in concrete_domains(settings, name)]


def background_files(name: str) -> list[Path]:
    """The clips and photos that a domain shows, if any."""
    if name in ("video_easy", "video_hard"):
        return DATA_SETS[name].files()
    return list_media(Path(name.removeprefix("video:"))) if name.startswith("video:") else []


def describe_domain(settings: Settings, name: str) -> str:
    """What a name stood for, and the data used. Scores are pooled only where this is the same."""
    if name in ("train", "target"):
        names = settings.train_domain if name == "train" else (str(settings.target.domain),)
        return "; ".join(f"{each}, {data}" if (data := describe_domain(settings, each)) else each for each in names)
    if name in _COLOR_SPREAD and settings.data.colors == "fitted":
        return "fitted distribution, not the official table"
    if name in DATA_SETS:
        return DATA_SETS[name].describe()
    if is_plugin(name) and not name.startswith("video:"):
        return describe_code(name)
    return describe_files(files) if (files := background_files(name)) else ""


def describe_files(files: list[Path]) -> str:
    return f"{len(files)} own file{'s' * (len(files) > 1)} (sha256 {fingerprint(files)})"


def _open_domain(settings: Settings, name: str) -> Domain:
    kind, _, argument = name.partition(":")
    size = settings.render_size

    def rng(seed: int) -> np.random.Generator:
        # By kind and not by name: episode k then gets the same draw at every strength.
        return numpy_rng(seed, kind.removesuffix("_easy").removesuffix("_hard"))

    if kind == "look":  # in dm_control, one fixed draw of color_hard
        look = int(argument)
        return Domain(name, look, scene=lambda seed: scenes.fitted_colors(_COLOR_SPREAD["color_hard"], rng(look)))
    if kind in SCENE_SHIFTS:
        return Domain(name, scene=lambda seed: getattr(scenes, kind)(float(argument), rng(seed)))
    if kind in CORRUPTIONS:
        return Domain(name, filter=lambda seed: getattr(filters, kind)(float(argument), rng(seed)))
    if name in _COLOR_SPREAD and settings.data.colors == "official":
        table = official_colors(name)
        return Domain(name, scene=lambda seed: table[rng(seed).integers(len(table))])
    if name in _COLOR_SPREAD:
        return Domain(name, scene=lambda seed: scenes.fitted_colors(_COLOR_SPREAD[name], rng(seed)))

    screen = scenes.SKY_SCREEN if kind.endswith("_easy") else scenes.SKY_AND_FLOOR_SCREEN
    if name in ("synthetic_easy", "synthetic_hard"):
        return Domain(name, scene=lambda seed: screen, backgrounds=lambda seed: synthetic_backgrounds(size, rng(seed)))
    if clips := background_files(name):
        length = DMC_EPISODE_FRAMES // settings.observation.action_repeat + 2

        def video(seed: int) -> Iterator[np.ndarray]:
            # Evaluation seeds are consecutive, so each episode shows the next clip.
            return itertools.cycle(read_clip(clips[seed % len(clips)], size, length))

        return Domain(name, scene=lambda seed: screen, backgrounds=video)
    if is_plugin(name):
        start = load_plugin(name)
        return Domain(name, filter=lambda seed: _checked(name, start(rng(seed))))
    return Domain(name, all_levels=name == "all_levels")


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
