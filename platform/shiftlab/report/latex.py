"""The tables as LaTeX floats. They need only booktabs and graphicx."""

from collections.abc import Sequence

from shiftlab.report.tables import Table

ROWS_PER_FLOAT = 40
_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after a line break, a bracket or a star would be read as an option
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
}
_LATIN_LETTERS = set("ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ")
_GREEK = dict(
    zip("αβγδελμπστ", ["alpha", "beta", "gamma", "delta", "epsilon", "lambda", "mu", "pi", "sigma", "tau"], strict=True)
)


def escape(text: str) -> str:
    """What pdfLaTeX has no glyph for is written as its code point."""
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    plain = " " <= character <= "~" or character in _LATIN_LETTERS
    return _SPECIAL.get(character, character if plain else f"(U+{ord(character):04X})")


def latex_tables(tables: Sequence[Table]) -> str:
    lines = [r"% \usepackage{booktabs,graphicx}"]
    for table in tables:
        alignment = "".join("r" if column in table.numeric else "l" for column in range(len(table.header)))
        for start in range(0, len(table.cells), ROWS_PER_FLOAT):
            caption = f"{table.title}{', continued' * bool(start)}."
            lines += [
                r"\begin{table}[htbp]",
                r"\centering\small",
                f"\\caption{{{escape(caption)}}}\\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                f"\\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                _row(table.header),
                r"\midrule",
                *map(_row, table.cells[start : start + ROWS_PER_FLOAT]),
                r"\bottomrule",
                r"\end{tabular}}",
                rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {escape(' '.join(table.notes)[:2500])}}}",
                r"\end{table}",
                r"\clearpage"
                if len(tables) > 10 or len(table.cells) > ROWS_PER_FLOAT
                else "",  # LaTeX holds few floats
            ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return " & ".join(escape(cell[:200]) for cell in cells) + r" \\"


def latex_document(tables: Sequence[Table]) -> str:
    preamble = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx,geometry}", r"\begin{document}"]
    return "\n".join([*preamble, latex_tables(tables), r"\end{document}", ""])
