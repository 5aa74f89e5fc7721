import html
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest

from support.browser import chromium
from support.command import shiftlab
from support.records import Folder

AWKWARD = ["=1+1", "<script>document.title='ran'</script>", r"[50% $a_b$ & \input{x} #~^", "λ=10 é 日本/../x"]
PROBE = """<script>onload = () => document.body.dataset.seen = JSON.stringify({
  title: document.title, text: document.body.innerText, overflow: document.documentElement.scrollWidth > innerWidth,
  widths: [...document.images].map(image => image.naturalWidth), dots: document.querySelectorAll("circle title").length,
  fetched: performance.getEntriesByType("resource").length})</script>"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, rng = Folder(path := tmp_path_factory.mktemp("results")), np.random.default_rng(0)
    for env in ("dmc/cartpole-swingup", "dmc/walker-walk"):
        for arm in AWKWARD:
            folder.add(arm, {"train": rng.normal(800, 30, 5), "color_hard": rng.normal(300, 30, 5)}, env=env)
        for r1, r2 in ((0.1, 0.3), (0.1, 0.5), (0.2, 0.3)):
            train = rng.normal(1000 * r1 + 700, 30, 5)
            returns = {"train": train, "color_hard": rng.normal(2000 * r1 + 300, 30, 5)}
            folder.add("srm", returns, {"srm.r1": r1, "srm.r2": r2}, env=env, curve=2)
    shiftlab("report", path)
    return path / "report"


def test_the_page_opens_alone_and_leads_with_the_finding(report, tmp_path):
    (tmp_path / "index.html").write_text(re.sub("<meta http-equiv.*", "", (report / "index.html").read_text()) + PROBE)
    dom = chromium((tmp_path / "index.html").as_uri(), "--dump-dom", "--window-size=1200,900")
    seen = json.loads(html.unescape(re.search('data-seen="([^"]*)"', dom)[1]))
    assert "made-up" in seen["title"] and all(arm in seen["text"] for arm in AWKWARD)
    finding = seen["text"].split("\n")[1]
    assert "srm r1=0.2 r2=0.3 (best of 3 cells, chosen on training" in finding and "Supported as better" in finding
    assert len(seen["widths"]) > 10 and all(seen["widths"]) and not seen["fetched"] and not seen["overflow"]
    assert seen["dots"] == 2 * 7 * 5 and "Mask radii" in seen["text"] and "Test IQM" in seen["text"]


def test_the_latex_compiles_and_holds_the_csvs_numbers(report, tmp_path):
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", report / "standalone.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    for row in pd.read_csv(report / "summary.csv").query("domain != 'train'").itertuples():
        assert rf"{row.gap_mean:.0f} $\pm$ {row.gap_high - row.gap_mean:.0f}" in (report / "tables.tex").read_text()


def test_names_stay_text_in_spreadsheets_and_file_names(report):
    assert set(pd.read_csv(report / "episodes.csv").arm) == {"'=1+1", *AWKWARD[1:], "srm"}
    assert all(re.fullmatch(r"[\w.+=-]+", path.name, re.ASCII) for path in report.parent.rglob("*"))
    assert {path.suffix for path in (report / "figures").iterdir()} == {".pdf", ".svg"}
