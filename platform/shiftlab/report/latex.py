"""The tables as LaTeX floats. They need only booktabs and graphicx."""

from collections.abc import Sequence

from shiftlab.report.cells import Table

ROWS_PER_FLOAT, COLUMNS_PER_BAND = 40, 8
_AT_MOST_A_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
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
    "≥": r"$\geq$",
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
        for start in range(0, len(table.cells), ROWS_PER_FLOAT):
            caption = f"{table.title}{', continued' * bool(start)}."
            lines += [r"\begin{table}[htbp]", r"\centering\small", f"\\caption{{{escape(caption)}}}\\smallskip"]
            for columns in _bands(table):
                lines += _tabular(table, range(len(table.cells))[start : start + ROWS_PER_FLOAT], columns)
            lines += [
                rf"\parbox{{\linewidth}}{{\footnotesize {escape(' '.join(table.notes)[:2500])}}}",
                r"\end{table}",
                r"\clearpage"
                if len(tables) > 10 or len(table.cells) > ROWS_PER_FLOAT
                else "",  # LaTeX holds few floats
            ]
    return "\n".join(lines) + "\n"


def _bands(table: Table) -> list[list[int]]:
    """A table with many columns is set in parts of equal width, one under another."""
    keys, rest = list(range(table.keys)), list(range(table.keys, len(table.header)))
    width = -(-len(rest) // -(-len(rest) // COLUMNS_PER_BAND))
    return [keys + rest[start : start + width] for start in range(0, len(rest), width)]


def _tabular(table: Table, rows: range, columns: list[int]) -> list[str]:
    def cell(row: int, column: int) -> str:
        text = escape(table.cells[row][column][:200])
        return rf"\textbf{{\boldmath {text}}}" if (row, column) in table.bold else text

    body = []
    for row in rows:
        body += [r"\midrule"] * (row == rows[0] or table.cells[row][0] == "Mean")
        body.append(" & ".join(cell(row, column) for column in columns) + r" \\")
    return [
        _AT_MOST_A_LINE + "{%",
        f"\\begin{{tabular}}{{{''.join('r' if column in table.numeric else 'l' for column in columns)}}}",
        r"\toprule",
        " & ".join(escape(table.header[column][:200]) for column in columns) + r" \\",
        *body,
        r"\bottomrule",
        r"\end{tabular}}\par\smallskip",
    ]


def latex_figure(file: str, caption: str) -> str:
    """LaTeX looks for `file` from the main document's folder, and in its \\graphicspath."""
    lines = [r"% \usepackage{graphicx}", r"\begin{figure}[htbp]", r"\centering"]
    lines.append(rf"{_AT_MOST_A_LINE}{{\includegraphics{{{file}}}}}")
    return "\n".join([*lines, rf"\caption{{{escape(caption)}}}", r"\end{figure}", ""])


def latex_document(tables: Sequence[Table]) -> str:
    preamble = [r"\documentclass{article}", r"\usepackage{booktabs,graphicx,geometry}", r"\begin{document}"]
    return "\n".join([*preamble, latex_tables(tables), r"\end{document}", ""])
