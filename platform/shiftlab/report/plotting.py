"""What all figures share: colours that colour-blind readers can tell apart, panels, and vector output."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, less its yellow. Dashes carry on where the colours run out.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
DASHES = ["-", "--", ":"]
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in an arm's name is a dollar sign
    "pdf.fonttype": 42,
    "svg.hashsalt": "shiftlab",
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLORS[index % len(COLORS)], "linestyle": DASHES[index // len(COLORS) % len(DASHES)]}


def wrapped(text: str, width: int = 38) -> str:
    return textwrap.fill(text if len(text) <= 2 * width else f"{text[: width - 5]}…{text[-width + 5 :]}", width)


def panels(count: int, across: int, width: float, height: float, extra: float = 0.0) -> tuple[Figure, list[Axes]]:
    """`extra` is height for a legend, in inches."""
    across = min(across, count)
    down = -(-count // across)
    figure = Figure(figsize=(max(width * across, 5), height * down + extra), layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


def share_scale(axes: list[Axes], axis: str) -> None:
    """Returns in different domains go on one scale, or a gap would not show."""
    ends = [end for panel in axes for end in getattr(panel, f"get_{axis}lim")()]
    for panel in axes:
        panel.set(**{f"{axis}lim": (min(ends), max(ends))})


def legend_height(entries: int) -> float:
    return 0.1 + 0.22 * -(-entries // 2)


def add_legend(figure: Figure, lines: dict[str, Any]) -> None:
    columns = max(min(len(lines), int(figure.get_figwidth() / (0.6 + 0.075 * max(map(len, lines), default=0)))), 2)
    figure.legend(lines.values(), [label[:70] for label in lines], loc="outside lower center", ncols=columns)


def rendered(figure: Figure, kind: str) -> bytes:
    figure.savefig(content := io.BytesIO(), format=kind, dpi=150)
    figure.set_layout_engine("none")  # laid out once, for every format
    return content.getvalue()
