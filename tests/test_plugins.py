import shlex
import sys

import pytest

from shiftlab.errors import InputError, require_extra
from shiftlab.plugins import describe_code
from shiftlab.store.folder import Place
from shiftlab.store.records import Progress
from shiftlab.sweep.grid import expand
from shiftlab.sweep.register import match_trials, refuse_changed_data
from shiftlab.sweep.spec import spec_from

CODE = """
GAIN = 2
def scaled(images):
    return images * GAIN
def brighter(images, generator):
    return scaled(images)
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (file := tmp_path / "mine.py").write_text(CODE)
    monkeypatch.syspath_prepend(tmp_path)
    yield file
    del sys.modules["mine"]


@pytest.mark.parametrize(
    "edited, same",
    [
        (CODE + "def other(): pass", True),
        ("\ufeff# A note\r\n" + CODE.replace(" * ", "*").replace("\n", "\r\n\r\n"), True),
        (CODE.replace("= 2", "= 3"), False),
        (CODE.replace("*", "+"), False),
    ],
)
def test_a_fingerprint_covers_what_the_function_uses_and_no_more(module, edited, same):
    before = describe_code("mine:brighter")
    module.write_bytes(edited.encode())
    assert (describe_code("mine:brighter") == before) == same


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
