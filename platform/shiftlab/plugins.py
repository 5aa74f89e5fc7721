"""Users' own envs, augmentations and domains, named as `module:function`."""

import os
import pkgutil
import re
import sys
from collections.abc import Callable
from typing import Any

from shiftlab.errors import InputError

_FOLDERS = "SHIFTLAB_PLUGIN_PATH"


def is_plugin(name: str) -> bool:
    return re.fullmatch(r"[^\W\d][\w.]*:[^\W\d][\w.]*", name) is not None


def load_plugin(name: str) -> Callable[..., Any]:
    # Last on the path, so that a user's random.py shadows nothing.
    sys.path += [folder for folder in os.environ.get(_FOLDERS, "").split(os.pathsep) if folder not in ("", *sys.path)]
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(
            f"Cannot load {name!r}: {error}. Put the module beside the spec, in the working directory or on PYTHONPATH."
        ) from error
    if not callable(function):
        raise InputError(f"{name!r} is a {type(function).__name__}, not a function.")
    return function


def look_in(*folders: object) -> None:
    """Make plug-ins in these folders importable here and in every process started from here."""
    os.environ[_FOLDERS] = os.pathsep.join([*map(str, folders), os.environ.get(_FOLDERS, "")])
