import subprocess
from dataclasses import replace

import pytest

from shiftlab.store.code import describe_package, same_learning_code

LOSS = 'def loss(x):\n    """Squared."""\n    return x * x\n'


def commit(package):
    for arguments in (["init"], ["add", "."], ["-c", "user.name=A", "-c", "user.email=a@b", "commit", "-m", "Edit"]):
        subprocess.run(["git", *arguments], cwd=package.parents[1], check=True, capture_output=True)


def release(package, version):
    (package.parents[1] / "setup.cfg").write_text(f"[metadata]\nname = shiftlab\nversion = {version}")
    commit(package)


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "platform/shiftlab"
    for name in ("__init__.py", "agents/sac.py", "report/page.py"):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        (package / name).write_text(LOSS)
    release(package, "1.0")
    return package


@pytest.mark.parametrize(
    ("file", "edited", "same"),
    [
        ("agents/sac.py", LOSS.replace("x * x", "x"), False),
        ("agents/new.py", LOSS, False),
        ("agents/sac.py", LOSS.replace("Squared", "The square").replace(" * x", "*x  # fast"), True),
        ("report/page.py", LOSS.replace("x * x", "x"), True),
    ],
)
def test_only_an_edit_to_learning_code_counts_whether_committed_or_not(package, file, edited, same):
    before = describe_package(package)
    (package / file).write_text(edited)
    now = describe_package(package)
    assert (now.commit, now.changed, before.changed) == (before.commit, [file], []) and len(now.commit) == 40
    assert same_learning_code([before], [now]) == same
    commit(package)
    assert same_learning_code([before], [describe_package(package)]) == same


def test_a_new_release_alone_is_no_edit(package):
    before = describe_package(package)
    (package / "agents/sac.py").write_text(LOSS.replace("x * x", "x**2"))
    release(package, "1.1")
    now = describe_package(package)
    assert same_learning_code([before], [now])
    assert same_learning_code([replace(before, installed=True)], [replace(now, version="1.0", installed=True)])
    (package / "agents/sac.py").write_text(LOSS.replace("x * x", "x"))
    assert not same_learning_code([before], [describe_package(package)])
