"""Whether two trials learnt the same thing, and so are seeds of one method."""

import re
from typing import Any

from shiftlab.store.code import same_learning_code
from shiftlab.store.content import paths_in
from shiftlab.store.records import Trial


def identity_differences(one: Trial, other: Trial) -> dict[str, tuple[Any, Any]]:
    """In anything but the seed."""
    ours, theirs = one.identity(), other.identity()
    keys = [key for key in ours | theirs if key != "seed" and ours.get(key) != theirs.get(key)]
    for trial, values in ((one, ours), (other, theirs)):
        values |= {f"{name} data": description for name, description in trial.training_data.items()}
    differences = {key: (ours.get(key), theirs.get(key)) for key in keys}
    if not same_learning_code(one.code, other.code):
        differences["Shiftlab's learning code"] = (str(one.code[-1]), str(other.code[-1]))
    return differences


def recorded_files(trial: Trial) -> dict[str, str]:
    """The path of each of the user's files and folders that it learnt from or was scored on, with its hash."""
    settings, data, scores = trial.settings, trial.training_data, trial.every_score()
    described = {
        settings.data.overlay: data.get("overlay", ""),
        settings.target.pictures or "": data.get("target", ""),
        trial.adapted_to or "": data.get("adaptation", ""),
    }
    statements = {*data.values(), *(f"{each.domain}, {each.data}" for each in scores)}
    for domain in {*settings.train_domain, settings.target.domain or "", *(each.domain for each in scores)}:
        for statement in statements:
            if f"{domain}, " in statement:
                described |= dict.fromkeys(paths_in(domain), statement.partition(f"{domain}, ")[2])
    hashes = {path: re.search(r"own files? \((sha256 \w+)", text) for path, text in described.items() if path}
    return {path: match[1] for path, match in hashes.items() if match and path.startswith("/")}
