import shlex
import sys

import pytest

from shiftlab.errors import InputError, require_extra
from shiftlab.plugin_code import describe_code
from shiftlab.plugins import load_plugin
from shiftlab.store.location import Location
from shiftlab.store.records import Progress
from shiftlab.sweep.grid import expand
from shiftlab.sweep.register import match_trials, refuse_changed_data
from shiftlab.sweep.spec import spec_from

CODE = """
from math import sqrt
from theirs import shifted
GAIN = 2
POWERS = {}
def scaled(images):
    return shifted(images * sqrt(GAIN), **POWERS)
def brighter(images, generator):
    return scaled(images)
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "theirs.py").write_text("def shifted(images): return images + 1\ndef unused(): return 2")
    monkeypatch.syspath_prepend(tmp_path)
    yield file
    del sys.modules["mine"], sys.modules["theirs"]


@pytest.mark.parametrize(
    "edited, same",
    [
        (CODE + "def other(): pass", True),
        ("\ufeff# A note\r\n" + CODE.replace(" * ", "*").replace("\n", "\r\n\r\n"), True),
        (CODE.replace("= 2", "= 3"), False),
        (CODE.replace("*", "+"), False),
        (CODE.replace("import sqrt", "import sqrt, exp"), True),
        (CODE.replace("import sqrt", "import exp as sqrt"), False),
        (CODE + "POWERS['red'] = 3", False),
        (CODE + "POWERS.update(red=3)", False),
        (CODE + "if __name__ == '__main__': GAIN = 5", True),
    ],
)
def test_a_fingerprint_covers_what_the_function_uses_and_no_more(module, edited, same):
    before = describe_code("mine:brighter")
    module.write_bytes(edited.encode())
    assert (describe_code("mine:brighter") == before) == same


@pytest.mark.parametrize("name", ["mine:brighter", "mine:shifted"])
@pytest.mark.parametrize("number, same", [("1", False), ("2", True)])
def test_a_fingerprint_follows_imports_from_the_same_folder(module, name, number, same):
    before, helper = describe_code(name), module.with_name("theirs.py")
    helper.write_text(helper.read_text().replace(number, "7"))
    assert (describe_code(name) == before) == same


@pytest.mark.parametrize("key", ["sac.strong", "env", "train_domain"])
def test_results_of_changed_code_are_not_mixed_with_the_old(module, tmp_path, key):
    plan = expand(spec_from({"algorithm": "svea", key: "mine:brighter"}, tmp_path / "spec.yaml", []))
    sweep, (trial,) = match_trials(plan, place := Location.of(tmp_path / "out"))
    sweep.save()
    trial.save()
    trial.save_progress(Progress("running", frames=8))
    assert match_trials(plan, place)[1][0].id == trial.id
    module.write_text(CODE.replace("= 2", "= 3"))
    with pytest.raises(InputError, match="own code"):
        match_trials(plan, place)
    if key == "env":
        with pytest.raises(InputError, match="Restore it"):
            refuse_changed_data(trial, trial.settings, ("noise:0.5",))


def test_a_missing_extra_gives_the_command_that_installs_it():
    with pytest.raises(InputError) as caught:
        require_extra("absent", "wandb")
    python, *words = shlex.split(str(caught.value).partition("Run: ")[2])
    assert python == sys.executable
    assert [word.partition(">")[0] for word in words] == ["-m", "pip", "install", "wandb", "wandb-workspaces"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)

    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] in ("entry", "world", "worlds")]:
        del sys.modules[name]


WORLD = "class Homing:\n    reward = 1\nclass Unused:\n    reward = 2\n"
MAKE = "import gymnasium\ndef make(): return gymnasium.make('Edited-v0')\n"
REGISTER = "from gymnasium import register\nregister('Edited-v0', entry_point={})\n"
IN_PACKAGE = REGISTER.format("'worlds.deep.world:Homing'")


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
@pytest.mark.parametrize(
    "files",
    [
        {"entry.py": MAKE + "gymnasium.register('Edited-v0', entry_point='world:Homing')", "world.py": WORLD},
        {"entry.py": MAKE + WORLD + REGISTER.format("Homing")},
        {"entry.py": MAKE + WORLD + REGISTER.format("f'{__name__}:Homing'")},
        {"entry.py": "import worlds\n" + MAKE, "worlds/__init__.py": IN_PACKAGE, "worlds/deep/world.py": WORLD},
        {"entry.py": MAKE.replace("Ed", "worlds:Ed"), "worlds/__init__.py": IN_PACKAGE, "worlds/deep/world.py": WORLD},
        {
            "entry.py": "from worlds import Homing\ndef make(): return Homing()",
            "worlds/__init__.py": "from .deep.world import Homing",
            "worlds/deep/world.py": WORLD,
        },
        {"entry.py": "def make():\n    from world import Homing\n    return Homing()", "world.py": WORLD},
    ],
)
def test_a_fingerprint_follows_registrations_and_packages(project, files):
    def describe(old, new):
        project({name: text.replace(old, new) for name, text in files.items()})
        return describe_code("entry:make")

    assert describe("", "") == describe("reward = 2", "reward = 3") != describe("reward = 1", "reward = 3")


def test_a_late_import_does_not_change_the_fingerprint(project):
    project({"entry.py": "def make():\n    from world import Homing\n    return Homing()", "world.py": WORLD})
    before = describe_code("entry:make")
    load_plugin("entry:make")()
    assert describe_code("entry:make") == before


def test_fingerprints_in_old_results_folders_still_match(module):
    assert describe_code("mine:brighter") == "own code (sha256 218b27332f44)"
    assert describe_code("own_env:make") == "own code (sha256 26a4f51093fc)"


def test_an_error_while_importing_is_bad_input_with_its_place(project):
    project({"entry.py": "\nGAIN = 1 / 0"})
    with pytest.raises(InputError, match=r"ZeroDivisionError: division by zero \(entry.py, line 2\)"):
        load_plugin("entry:make")
