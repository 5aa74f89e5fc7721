import shlex
import sys

import pytest

from shiftlab.errors import InputError, require_extra
from shiftlab.plugin_code import describe_code
from shiftlab.store.folder import Place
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
    sweep, (trial,) = match_trials(plan, place := Place.of(tmp_path / "out"))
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
