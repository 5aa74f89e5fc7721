"""Each page's commands and Python, in order, as a reader would run them, but with little training.

Each start of Ray costs half a minute, so they run without it. sweep/test_run.py has plug-ins under Ray.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from support.command import in_process
from support.manual import ROOT, blocks_of

SHORT = ["warmup_steps=40", "sac.updates_per_step=0.1", "eval.episodes=1", "eval.curve_episodes=0"]
ON_A_TOY = [*SHORT, "frames=120", "seeds=0"]
# Few pictures and one renderer, since those cost the most.
ON_DM_CONTROL = [*SHORT, "frames=2400", "observation.action_repeat=50", "num_envs=1"]
SLOW_PAGES = ["domains", "plugins", "guides/new-augmentation", "guides/extend-a-sweep", "guides/new-suite"]
SLOW_PAGES += ["specs", "guides/own-env"]
PAGES = ["guides/new-method", *(pytest.param(page, marks=pytest.mark.slow) for page in SLOW_PAGES)]
TESTED_WITH_STAND_INS = r"shiftlab data [-\w]|Tuner"  # in tests/envs and tests/rllib


@pytest.fixture(scope="module", autouse=True)
def short_fitting_and_floors():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shiftlab.agents.translator.STEPS", 20)
        for module in ("store.records", "evaluation.scoring"):
            patch.setattr(f"shiftlab.{module}.RANDOM_EPISODES", 2)
        yield


@pytest.fixture(scope="module")
def quickstart(tmp_path_factory):
    in_process("run", "quickstart", *ON_DM_CONTROL, "--out", out := tmp_path_factory.mktemp("quickstart"))
    return out


def run_line(line, command):
    program, *arguments = shlex.split(line, comments=True)
    if program == "shiftlab":
        short = ON_A_TOY if "examples/" in line else ON_DM_CONTROL
        command(*arguments, *(short if arguments[0] == "run" else []))
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run([program, *arguments], check=True, stdin=subprocess.DEVNULL, env=os.environ | {"PATH": path})


@pytest.mark.parametrize("page", PAGES)
def test_a_page_can_be_followed(page, quickstart, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(quickstart, tmp_path / "results/quickstart")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SHIFTLAB_PLUGIN_PATH")
    blocks = blocks_of(ROOT / f"docs/{page}.md")
    steps = [(kind, step) for kind, text in blocks for step in (text.splitlines() if kind == "sh" else [text])]
    steps = [each for each in steps if each[0] != "yaml" and not re.search(TESTED_WITH_STAND_INS, each[1])]
    assert steps
    reads_report = any("/report/" in step for _, step in steps)
    command = partial(in_process, whole_report=reads_report)
    for kind, step in steps:
        if kind == "sh":
            run_line(step, command)
            assert all(Path(out).exists() for out in re.findall(r"--out (\S+)", step))
        else:
            exec(step, {"path": next(quickstart.glob("trials/*"))})
