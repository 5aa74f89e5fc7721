"""Finding a saved policy. This needs no torch."""

import json
import os

import safetensors.numpy

from shiftlab.errors import InputError
from shiftlab.settings.resolve import validated
from shiftlab.settings.schema import Settings
from shiftlab.store.location import Location
from shiftlab.store.records import Sweep, Trial


def policy_file(path: str | os.PathLike[str]) -> Location:
    """From a policy file, an RLlib checkpoint, a trial's folder, or a results folder with one trial."""
    place = Location.of(path)
    if "sweep.json" in place.names():
        if len(trials := Sweep.read(place).trials()) != 1:
            raise InputError(f"{place} holds {len(trials)} trials. Name one folder in {place / 'trials'}.")
        return trials[0].policy_file
    if "policy.safetensors" in place.names():
        return place / "policy.safetensors"
    if place.names() and not Trial.read(place):
        raise InputError(f"{place} is neither a policy file nor a trial's folder.")
    return trial.policy_file if (trial := Trial.read(place)) else place


def settings_in(policy: bytes) -> Settings:
    return validated(json.loads(safetensors.numpy.load(policy)["about"].tobytes())["settings"])


def read_policy(path: str | os.PathLike[str]) -> bytes:
    file = policy_file(path)
    content = file.read()
    if content is None:
        raise InputError(f"There is no policy at {file}. A trial saves one when it finishes.")
    return content
