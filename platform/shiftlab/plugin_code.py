"""A fingerprint of a plug-in's code, so that an edited plug-in never passes for the old one."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path

from shiftlab.plugins import load_plugin


def describe_code(name: str) -> str:
    """Covers the function and whatever it uses in the files of its folder. Comments and layout do not count."""
    load_plugin(name)
    module, _, function = name.partition(":")
    if not (file := _source_file(module)):
        return "own code"
    code = "\n".join(_code_behind(module, function.partition(".")[0], file.parent, set()))
    return f"own code (sha256 {hashlib.sha256(code.encode()).hexdigest()[:12]})"


def _source_file(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return Path(file) if file.endswith(".py") else None


def _code_behind(module: str, name: str, folder: Path, seen: set[tuple[str, str]]) -> Iterator[str]:
    """The name `*` stands for the whole module."""
    if (module, name) in seen or not (file := _source_file(module)) or file.parent != folder:
        return
    seen.add((module, name))
    for statement in _statements_behind(file.read_bytes(), name):
        yield ast.unparse(statement)
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _code_behind(alias.name, "*", folder, seen)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
                for alias in node.names:
                    yield from _code_behind(origin, alias.name, folder, seen)
                    yield from _code_behind(f"{origin}.{alias.name}", "*", folder, seen)


@lru_cache
def _statements_behind(source: bytes, name: str) -> list[ast.stmt]:
    statements = [single for statement in ast.parse(source).body for single in _split_imports(statement)]
    wanted, used = {name, "*"}, set(range(len(statements)) if name == "*" else ())
    while new := {index for index, each in enumerate(statements) if _names_changed(each) & wanted} - used:
        used |= new
        wanted |= {node.id for index in new for node in ast.walk(statements[index]) if isinstance(node, ast.Name)}
    return [statements[index] for index in sorted(used)]


def _split_imports(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _names_changed(node: ast.AST) -> set[str]:
    """Those that it binds, or may alter in place, as `gains["red"] = 2` and `gains.update(red=2)` do."""
    match node:
        case ast.If(test=ast.Compare(left=ast.Name("__name__"))):
            return set()
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(name, ast.Store()):
            return {name}
        case ast.alias(name=name, asname=bound):
            return {bound or name.partition(".")[0]}
        case (
            ast.Attribute(value=owner, ctx=ast.Store())
            | ast.Subscript(value=owner, ctx=ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(value=owner)))
        ):
            return {each.id for each in ast.walk(owner) if isinstance(each, ast.Name)}
    return {name for child in ast.iter_child_nodes(node) for name in _names_changed(child)}
