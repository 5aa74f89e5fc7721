"""Users' own envs, augmentations and domains, named as `module:function`."""

import ast
import hashlib
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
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


def describe_code(name: str) -> str:
    """A fingerprint of the function and of whatever it uses in its own file. Comments and layout do not count."""
    load_plugin(name)
    module, _, function = name.partition(":")
    if not (file := sys.modules[module].__dict__.get("__file__") or "").endswith(".py"):
        return "own code"
    statements = ast.parse(Path(file).read_bytes()).body
    wanted, used = {function.partition(".")[0]}, set[int]()
    while new := {index for index, each in enumerate(statements) if _names_set(each) & wanted} - used:
        used |= new
        wanted |= {node.id for index in new for node in ast.walk(statements[index]) if isinstance(node, ast.Name)}
    code = "\n".join(ast.unparse(statements[index]) for index in sorted(used))
    return f"own code (sha256 {hashlib.sha256(code.encode()).hexdigest()[:12]})"


def _names_set(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    nodes = ast.walk(statement)
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def look_in(*folders: object) -> None:
    """Make plug-ins in these folders importable here and in every process started from here."""
    os.environ[_FOLDERS] = os.pathsep.join([*map(str, folders), os.environ.get(_FOLDERS, "")])
