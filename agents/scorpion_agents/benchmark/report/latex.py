"""A report's tables for a paper, in booktabs. The file compiles alone, and also works with `\\input`."""

import collections
import re
import unicodedata
from collections.abc import Sequence

from scorpion_agents.tables import Table

_START = r"""% Made by scorpion report. In your own paper, load booktabs, and graphicx to fit wide tables.
\ifdefined\section\def\scorpionend{}\else
\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}
\def\scorpionend{\end{document}}\begin{document}\fi
\def\scorpionfit#1{\sbox0{#1}\ifdefined\resizebox\ifdim\wd0>\linewidth
\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0}"""
_MAX_ROWS = 36  # A float cannot break across pages, so a longer table is split.
_TEXT_COMMANDS = {
    **{"\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde", "`": "textasciigrave"},
    **{"<": "textless", ">": "textgreater", "|": "textbar", '"': r"textquotesingle\textquotesingle"},
    **{"ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L"},
    **{"\u0131": "i", "\u2013": "textendash", "—": "textemdash", "\u2019": "textquoteright", "…": "dots"},
}
_MATH_COMMANDS = {
    **{"±": "pm", "\u00d7": "times", "·": "cdot", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq"},
    **{"µ": "mu", "→": "rightarrow", "∞": "infty", "†": "dagger"},
    **dict(zip("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(), strict=True)),  # noqa: SIM905
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def to_latex(tables: Sequence[Table], notes: Sequence[str], label: str) -> str:
    """Return a LaTeX float for each table, followed by the notes."""
    floats, uses = [], collections.Counter[str]()
    for table in tables:
        for start in range(0, len(table.cells), _MAX_ROWS):
            uses[table.name] += 1
            number = f"-{uses[table.name]}" if uses[table.name] > 1 else ""
            name = re.sub(r"[^A-Za-z0-9]+", "-", f"{label}-{table.name}{number}")
            caption = f"{table.title} (continued)." if start else f"{table.title}. {table.note}"
            floats.append(_float(table._replace(cells=table.cells[start : start + _MAX_ROWS]), caption, name))
    sentences = " ".join(note.removesuffix(".") + "." for note in notes)
    remarks = [rf"{{\small\sloppy {_escaped(sentences)}\par}}"] if notes else []
    return "\n\n".join([_START, *floats, *remarks, r"\scorpionend"]) + "\n"


def _float(table: Table, caption: str, label: str) -> str:
    columns = "l" * table.text_columns + "r" * (len(table.headings) - table.text_columns)
    heading, *rows = (_row(cells, table.text_columns) for cells in [table.headings, *table.cells])
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{_escaped(caption)}}}\label{{tab:{label}}}\smallskip",
            rf"\scorpionfit{{\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    )


def _row(cells: Sequence[str], text_columns: int) -> str:
    """Return a row of a table, with its ranges, minus signs and powers of ten properly typeset."""
    numbers = [re.sub(r"(?<=[0-9])-(?=[0-9])|^-$", "--", _escaped(cell)) for cell in cells[text_columns:]]
    numbers = [re.sub(r"(?<!\S)-(?=[0-9])", "$-$", cell) for cell in numbers]
    numbers = [re.sub(r"([0-9.]+)e-0?([0-9]+)$", r"$\1\\times10^{-\2}$", cell) for cell in numbers]
    return " & ".join([*map(_escaped, cells[:text_columns]), *numbers]) + r" \\"


def _escaped(text: str) -> str:
    characters = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(_character, characters)).replace("--", "-{}-{}")


def _character(character: str) -> str:
    """Return a character in commands that plain pdfLaTeX has or, if there is none, as its code point."""
    if character in "&%$#_{}":
        return "\\" + character
    if character in _TEXT_COMMANDS:
        return rf"\{_TEXT_COMMANDS[character]}{{}}"
    if character in _MATH_COMMANDS:
        return rf"$\{_MATH_COMMANDS[character]}$"
    if character in "[*":  # At the start of a row, these would be read as options of the preceding `\\`.
        return f"{{{character}}}"
    if " " <= character <= "~":
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)([A-Z]+)", unicodedata.name(character, ""))
    if greek and "\u03b1" <= character <= "\u03c9":
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return f"(U+{ord(character):04X})"
