"""Users' own methods, envs, augmentations and domains, named as `module:name`."""

import inspect
import os
import pkgutil
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from shiftlab.errors import InputError

_FOLDERS = "SHIFTLAB_PLUGIN_PATH"


def is_plugin(name: str) -> bool:
    """`look:night`, `gb2:shift_easy` and `video:clip.mp4` are domains, and name no module."""
    return re.fullmatch(r"(?!look:|video:|gb2:)[^\W\d][\w.]*:[^\W\d][\w.]*(/[\w.-]+)?", name) is not None


def load_plugin(name: str) -> Callable[..., Any]:
    if "/" in name:  # module:Suite/task
        suite, _, task = name.partition("/")
        return partial(load_plugin(suite)().make, task)
    # Last on the path, so that a user's random.py shadows nothing.
    sys.path += [folder for folder in os.environ.get(_FOLDERS, "").split(os.pathsep) if folder not in ("", *sys.path)]
    try:
        function = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise InputError(
            f"Cannot load {name!r}: {error}. Put the module beside the spec, in the working directory or on PYTHONPATH."
        ) from error
    except Exception as error:
        raise InputError(f"Cannot load {name!r}: importing it failed with {describe_exception(error)}") from error
    if not callable(function):
        raise InputError(f"{name!r} is a {type(function).__name__}, not a function.")
    return function


def option_names(function: Callable[..., Any]) -> list[str]:
    """Its arguments with defaults, less those that Shiftlab itself passes."""
    parameters = inspect.signature(function).parameters.values()
    with_default = [each.name for each in parameters if each.default is not each.empty]
    return [name for name in with_default if name not in ("look", "images", "generator", "rng")]


def options_for(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those of a trial's options that this function takes."""
    return {key: options[key] for key in option_names(load_plugin(name)) if key in options} if options else {}


def with_options(name: str, options: dict[str, Any]) -> Callable[..., Any]:
    return partial(load_plugin(name), **options_for(name, options))


def is_installed(path: Path) -> bool:
    """Whether it is part of Python, of an installed library or of Shiftlab, and so not the user's own code."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return path.is_relative_to(sysconfig.get_path("stdlib")) or path.is_relative_to(Path(__file__).parent)


def place_in_own_code(error: BaseException) -> str | None:
    """The last line of the user's code that it passed through, if any."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.endswith(".py") and not is_installed(Path(frame.filename))]
    return f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else None


def describe_exception(error: BaseException) -> str:
    """Its type, its whole message, and its place in the user's code."""
    text, place = f"{type(error).__name__}: {error}", place_in_own_code(error)
    return "\n".join([f"{text} ({place})" if place else text, *getattr(error, "__notes__", [])])


def look_in(*folders: object) -> None:
    """Make plug-ins in these folders importable here and in every process started from here."""
    os.environ[_FOLDERS] = os.pathsep.join([*map(str, folders), os.environ.get(_FOLDERS, "")])
