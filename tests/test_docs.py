import re
import runpy
import shlex

import pytest
import typer.main

from shiftlab.cli.main import app
from shiftlab.settings.typed_input import FIELDS
from shiftlab.sweep.grid import expand
from shiftlab.sweep.spec import read_spec
from support.manual import PAGES, ROOT, blocks


def test_the_generated_files_are_current():
    for name, content in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["FILES"].items():
        assert (ROOT / name).read_text() == content(), "Run scripts/write_reference.py"


def test_links_lead_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!https:)([^)]+)", text)]
    assert links
    for page, link in links:
        file, _, anchor = link.partition("#")
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall("^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], link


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


def test_the_table_of_flags_names_real_settings():
    rows = re.findall(r"^\| `--.*?\|(.*)", PAGES[ROOT / "docs/guides/from-dmcontrol-gb.md"], re.MULTILINE)
    assert set(re.findall(r"`([a-z][\w.]+)`", "".join(rows))) - FIELDS.keys() == {"seeds"}
