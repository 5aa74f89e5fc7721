"""A fingerprint of a plug-in's code, so that an edited plug-in never passes for the old one.

It is worked out from the files alone, so it does not depend on which of them have been imported so far.
"""

import ast
import hashlib
import importlib.util
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from shiftlab.errors import InputError
from shiftlab.plugins import is_installed, load_plugin

WHOLE = "*"  # as a name: the whole module
Reference = tuple[str, str]  # a module, and a name in it
Statement = tuple[str, ast.stmt]  # with its module


def describe_code(name: str) -> str:
    """Covers the function and whatever it uses in the user's own files. Comments and layout do not count."""
    name = name.partition("/")[0]  # a suite's tasks share its code
    load_plugin(name)
    module, _, function = name.partition(":")
    sources = _Sources(module.partition(".")[0])
    if not sources.file(module):
        return "own code"
    imported = list(sources.behind(module, function.partition(".")[0]))
    code = [ast.unparse(statement) for _, statement in imported]
    # Only what is missing is added, so that code which is reached by imports alone keeps its recorded fingerprint.
    further = (ast.unparse(statement) for _, statement in sources.reached_by_name(module, imported))
    code += [text for text in dict.fromkeys(further) if text not in code]
    digest = hashlib.sha256("\n".join(code).encode()).hexdigest()
    return f"own code (sha256 {digest[:12]})"


class _Sources:
    """The plug-in's own package, and every module that is not installed."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.seen: set[Reference] = set()

    def file(self, module: str) -> Path | None:
        top, *inner = module.split(".")
        try:
            spec = importlib.util.find_spec(top)  # which imports nothing, for a name with no dot
        except ValueError:
            return None
        if spec is None:
            return None
        candidates = [] if inner else [Path(spec.origin or "")]
        for location in spec.submodule_search_locations or ():
            if inner:
                candidates += [Path(location, *inner, "__init__.py"), Path(location, *inner).with_suffix(".py")]
        file = next((each for each in candidates if each.suffix == ".py" and each.is_file()), None)
        return file if file and (top == self.package or not is_installed(file)) else None

    def statements(self, module: str) -> list[ast.stmt]:
        file = self.file(module)
        try:
            return _parse(file.read_bytes()) if file else []
        except SyntaxError as error:
            raise InputError(f"Cannot read {file}, which a plug-in imports: {error}") from error

    def behind(self, module: str, name: str) -> Iterator[Statement]:
        """What makes `name` what it is, unless that has been given already."""
        if (module, name) not in self.seen:
            self.seen.add((module, name))
            yield from self._with_imports(module, _statements_behind(self.statements(module), {name}))

    def _with_imports(self, module: str, statements: list[ast.stmt]) -> Iterator[Statement]:
        for statement in statements:
            yield module, statement
            for reference in self._imports(module, statement):
                yield from self.behind(*reference)

    def _imports(self, module: str, statement: ast.stmt) -> Iterator[Reference]:
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                yield from ((alias.name, WHOLE) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = self._absolute("." * node.level + (node.module or ""), module)
                for alias in node.names:
                    yield origin, alias.name
                    yield f"{origin}.{alias.name}", WHOLE

    def _absolute(self, name: str, module: str) -> str:
        file = self.file(module)
        package = module if file and file.name == "__init__.py" else module.rpartition(".")[0]
        with suppress(ImportError):  # a file that also runs as a script may try a relative import first
            return importlib.util.resolve_name(name, package)
        return ""

    def reached_by_name(self, module: str, known: list[Statement]) -> list[Statement]:
        """Code that no import leads to: envs registered with Gymnasium, and modules that are named in strings."""
        found, registry_read = list(known), False
        for origin, statement in found:  # it grows on the way
            for reference in _named_in_strings(origin, statement):
                found += self.behind(*reference)
            if not registry_read and _calls(statement, "make", "make_vec"):
                registry_read = True
                found += self._registrations(module)
        return found[len(known) :]

    def _registrations(self, module: str) -> Iterator[Statement]:
        for loaded in self._loaded_with(module):
            statements = self.statements(loaded)
            registering = [statement for statement in statements if _registers_env(statement)]
            if registering:
                yield from self._with_imports(loaded, _statements_behind(statements, set(), registering))

    def _loaded_with(self, module: str) -> list[str]:
        """An env may be registered by any module that is imported, even if none of its names is used."""
        modules = [module]
        for current in modules:  # it grows on the way
            named = [current.rpartition(".")[0]]
            for statement in self.statements(current):
                references = [*self._imports(current, statement), *_named_in_strings(current, statement)]
                named += [name for name, _ in references]
            modules += [name for name in dict.fromkeys(named) if name and name not in modules]
        return modules


def _calls(statement: ast.stmt, *functions: str) -> list[ast.Call]:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "attr", getattr(call.func, "id", "")) in functions]


def _registers_env(statement: ast.stmt) -> bool:
    """Gymnasium's `register` takes an id and an entry point, where `atexit`'s and most others take one argument."""
    calls = [] if _is_script_part(statement) else _calls(statement, "register")
    return any(call.keywords or len(call.args) > 1 for call in calls)


def _is_script_part(node: ast.AST) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name("__name__"))):
            return True
    return False


def _named_in_strings(module: str, statement: ast.stmt) -> Iterator[Reference]:
    """From "world:Homing", f"world:{name}", f"{__name__}:Homing" and import_module("world")."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            match = re.fullmatch(r"(\w+(?:\.\w+)*)?:(\w*)[\w./-]*", node.value)
            if match and (match[1] or match[2]):
                yield match[1] or module, match[2] or WHOLE
    for call in _calls(statement, "import_module", "__import__"):
        if call.args and isinstance(call.args[0], ast.Constant):
            yield str(call.args[0].value), WHOLE


@lru_cache
def _parse(source: bytes) -> list[ast.stmt]:
    return [single for statement in ast.parse(source).body for single in _split_imports(statement)]


def _statements_behind(statements: list[ast.stmt], names: set[str], given: Sequence[ast.stmt] = ()) -> list[ast.stmt]:
    """Those that the `names` and the `given` statements depend on, and the given ones, in their order."""
    if WHOLE in names:
        return statements
    changed = {statement: _names_changed(statement) for statement in statements}
    used: set[ast.stmt] = set()
    wanted, new = names | {"*"}, set(given)  # `from x import *` may change any name
    while True:
        used |= new
        wanted |= {node.id for statement in new for node in ast.walk(statement) if isinstance(node, ast.Name)}
        new = {statement for statement in statements if changed[statement] & wanted} - used
        if not new:
            return [statement for statement in statements if statement in used]


def _split_imports(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _names_changed(node: ast.AST) -> set[str]:
    """Those that it binds, or may alter in place, as `gains["red"] = 2` and `gains.update(red=2)` do."""
    if _is_script_part(node):
        return set()
    match node:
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
