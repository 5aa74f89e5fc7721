"""Which Shiftlab trained a trial, so that an edited copy never passes for the one that made the other seeds."""

import ast
import configparser
import hashlib
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# These decide nothing that is learnt. What `settings` decides is in each trial's record.
_NOT_LEARNING = ("cli", "report", "settings", "store", "sweep", "errors.py", "plugin_code.py", "plugins.py")


@dataclass(frozen=True)
class Code:
    version: str
    learning: str  # a hash of the learning code, less its comments, docstrings and layout
    installed: bool = False  # as a package, and not run from a source tree
    commit: str | None = None
    changed: list[str] = field(default_factory=list)  # files that differ from the commit

    def __str__(self) -> str:
        commit = f", commit {self.commit[:10]}" if self.commit else ""
        changes = f", with changes to {', '.join(self.changed)}" if self.changed else ""
        return f"{self.version}{commit}{changes} (sha256 {self.learning})"

    @property
    def edited(self) -> list[str]:
        return [file for file in self.changed if _decides_learning(file)]


def _decides_learning(file: str) -> bool:
    return file.endswith(".py") and file.partition("/")[0] not in _NOT_LEARNING


def same_learning_code(one: Sequence[Code], other: Sequence[Code]) -> bool:
    """Each lists all that a trial was trained with or vouched for, oldest first. Format 1 lists none."""
    if not one or not other or {code.learning for code in one} & {code.learning for code in other}:
        return True
    ours, theirs = one[-1], other[-1]
    if ours.edited or theirs.edited:
        return False
    another_release = ours.version != theirs.version or (ours.installed and theirs.installed)
    same_commit = ours.commit is not None and ours.commit == theirs.commit  # read by another Python
    return another_release or same_commit


@cache
def running_code() -> Code:
    return describe_package(PACKAGE)


def describe_package(package: Path) -> Code:
    files = [file for file in package.rglob("*.py") if _decides_learning(file.relative_to(package).as_posix())]
    learning = _fingerprint(sorted(file for file in files if not file.name.startswith(".")))
    if package.parent.name in ("site-packages", "dist-packages"):
        return Code(metadata.version("shiftlab"), learning, installed=True)
    # An editable install states the version that it was installed at, whatever has been pulled since.
    setup = configparser.ConfigParser()
    setup.read(package.parents[1] / "setup.cfg", encoding="utf-8")
    is_checkout = setup.get("metadata", "name", fallback=None) == "shiftlab"
    version = setup["metadata"]["version"] if is_checkout else metadata.version("shiftlab")
    if not _git(package, "ls-files", "__init__.py"):
        return Code(version, learning)
    changed = _git(package, "diff", "--name-only", "--relative", "HEAD")
    changed += _git(package, "ls-files", "--others", "--exclude-standard")
    return Code(version, learning, commit="".join(_git(package, "rev-parse", "HEAD")), changed=sorted(changed))


def _git(folder: Path, *arguments: str) -> list[str]:
    """Its lines of output: none where there is no git or no repository."""
    if not shutil.which("git"):
        return []
    done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, text=True)
    return done.stdout.splitlines() if done.returncode == 0 else []


def _fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        tree = ast.parse(file.read_bytes(), file)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
                del node.body[0]
        digest.update(ast.unparse(tree).encode())
    return digest.hexdigest()[:12]
