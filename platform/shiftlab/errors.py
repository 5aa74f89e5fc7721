"""The error that means "the input is wrong", which the command line prints without a traceback."""

import difflib
import importlib.util
import shlex
import sys
from collections.abc import Iterable


class InputError(ValueError):
    """A spec, file or argument that Shiftlab refuses. The message names the cause and the fix."""


def nearest(given: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid choice closest to `given`."""
    choices = list(valid)
    best = difflib.get_close_matches(str(given), choices, n=1, cutoff=0)[0]
    listing = f" Valid: {', '.join(choices)}." if 1 < len(choices) <= 20 else ""
    return f"Did you mean {best!r}?{listing}"


def install_command(extra: str) -> str:
    """It names the extra's packages, and so works however Shiftlab was installed."""
    from importlib import metadata

    from packaging.requirements import Requirement

    pip, listed = [sys.executable, "-m", "pip", "install"], map(Requirement, metadata.requires("shiftlab") or [])
    wanted = [f"{one.name}{one.specifier}" for one in listed if one.marker and one.marker.evaluate({"extra": extra})]
    commands = [[*pip, *wanted]]
    if extra == "dmc":  # setup.cfg says why
        commands.append([*pip, "--no-deps", "dm_control>=1.0.54"])
    return " && ".join(map(shlex.join, commands))


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{module} is not installed. Run: {install_command(extra)}")
