"""From a domain's name to what it does to an episode, and to a statement of the data behind it."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from shiftlab.plugins import is_plugin
from shiftlab.seeding import numpy_rng
from shiftlab.settings.catalog import aspect, domain_parts, find_shift, joined
from shiftlab.settings.consistency import bases_of, inherited_parts, named_domains
from shiftlab.settings.schema import Settings
from shiftlab.shifts import Domain, Shift
from shiftlab.shifts.own import OwnShift


def open_domains(settings: Settings, name: str) -> list[list[Domain]]:
    """For each domain that the name stands for, that domain on each of the looks that it applies to."""
    if name == "train":
        return [[_open_domain(settings, base, "plain", inherit=True) for base in named_domains(settings, name)]]
    return [
        [_open_domain(settings, base, domain) for base in bases_of(settings, domain)]
        for domain in named_domains(settings, name)
    ]


def background_files(settings: Settings, name: str) -> list[Path]:
    """The clips and photos that a domain shows, if any."""
    return [clip for part in domain_parts(name) for clip in _shift(settings, part).clips()]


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
    return " and ".join(filter(None, (_shift(settings, part).describe() for part in domain_parts(domain))))


def _open_domain(settings: Settings, base: str, name: str, inherit: bool = False) -> Domain:
    """Each domain draws from streams of its own, so validation tells nothing of a test. What it takes over from a
    training domain draws as it does there, so that episode k differs from `train` by the shift alone."""
    inherited = domain_parts(base) if inherit else inherited_parts(base, name)
    streams = {part: f"{part} in {base}" for part in inherited}
    streams |= {part: f"{part} in {name}" for part in domain_parts(name)}
    domain = Domain(name)
    for part in domain_parts(joined(streams)):
        stream = re.sub("video:.*?(?= in |$)", "video", streams[part])  # draws stay as they are when a folder moves
        domain = _shift(settings, part).apply(domain, partial(_episode_rng, stream))
    return domain


def _episode_rng(stream: str, seed: int) -> np.random.Generator:
    return numpy_rng(seed, stream)


def _shift(settings: Settings, part: str) -> Shift:
    kind, _, given = part.partition(":")
    return OwnShift(settings, part) if is_plugin(part) else find_shift(kind)(settings, given)
