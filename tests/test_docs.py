import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer.main

from shiftlab.agents.actions import Actions
from shiftlab.cli.main import app
from shiftlab.evaluation.policy import Policy
from shiftlab.sweep.grid import expand
from shiftlab.sweep.spec import read_spec
from support.training import settings_of

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language):
    return [block for text in PAGES.values() for block in re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)]


def test_the_generated_files_are_current():
    for name, content in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["FILES"].items():
        assert (ROOT / name).read_text() == content(), "Run scripts/write_reference.py"


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\(([^)#]+)", text)]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("line", re.findall("^shiftlab .*", "".join(blocks("sh")), re.MULTILINE))
def test_commands_parse_and_their_specs_plan(line, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, name, *arguments = shlex.split(line, comments=True)
    given = typer.main.get_command(app).commands[name].make_context(name, arguments).params
    assert "spec" not in given or expand(read_spec(given["spec"], list(given["overrides"] or []))).trials


def test_specs_plan(tmp_path):
    for block in blocks("yaml"):
        (tmp_path / "spec.yaml").write_text(block)
        assert expand(read_spec(str(tmp_path / "spec.yaml"), [])).trials


@pytest.mark.parametrize("block", [block for block in blocks("python") if "Tuner" not in block])  # tests/rllib has that
def test_python_runs(block, tmp_path):
    (tmp_path / "policy").write_bytes(Policy(settings_of(), Actions(low=(-1.0,), high=(1.0,))).to_bytes())
    exec(block, {"path": tmp_path / "policy"})
