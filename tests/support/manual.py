"""The README and the pages under docs/."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}


def blocks_of(page):
    """(language, text) pairs, in order."""
    return re.findall(r"```(\w+)\n(.*?)```", PAGES[page], re.DOTALL)


def blocks(language):
    return [text for page in PAGES for kind, text in blocks_of(page) if kind == language]
