"""Text, tables and macros for pdfLaTeX. The tables need booktabs, and span a paper's columns."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

LINE = 100  # characters across a page, at \scriptsize
PAGE = 48  # lines in one float; longtable cannot be used in two columns
_SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "–": "--", "—": "---", "’": "'"},
    **{"±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$"},
    **{"°": r"$^\circ$", "²": "$^2$", "∞": r"$\infty$", "→": r"$\to$", "·": r"$\cdot$"},
}
_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")


def _character(char: str) -> str:
    name = unicodedata.name(char, "")
    if char in _SYMBOLS or " " <= char <= "~" or char in "àáâäçèéêëìíîïñòóôöùúûüßÄÖÜÉ":
        return _SYMBOLS.get(char, char)
    if greek := re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", name):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    return f"(U+{ord(char):04X})"  # pdfLaTeX would stop at it


def escape(text: object) -> str:
    return "".join(map(_character, " ".join(str(text).split())))


def _ragged(text: str) -> str:
    return rf"\raggedright{{}}{escape(text)}\arraybackslash"


def _widths(cells: pd.DataFrame) -> np.ndarray:
    """In characters. Each column gets its longest word, and longer texts share the rest."""
    columns = [[name, *cells[name]] for name in cells]
    words = np.array([max(map(len, " ".join(texts).split()), default=0) + 2 for texts in columns])
    beyond = np.maximum([max(map(len, texts[1:]), default=0) + 2 for texts in columns] - words, 0)
    widths = words + (beyond + 0.1) / (beyond + 0.1).sum() * max(LINE - words.sum(), 0)
    return widths * LINE / widths.sum()


def table(name: str, title: str, cells: pd.DataFrame, source: str) -> str:
    """`cells` is text. A table too long for a page goes on in further floats."""
    widths = _widths(cells)
    lines = np.ceil(cells.map(len).to_numpy(float) / (0.9 * widths)).max(axis=1, initial=1)
    layout = "".join(
        rf"p{{\dimexpr{np.floor(1000 * width / LINE) / 1000}\linewidth-2\tabcolsep}}"
        for width in widths
    )
    floats: list[str] = []
    for _, part in cells.map(_ragged).rename(columns=_ragged).groupby(lines.cumsum() // PAGE):
        body = part.style.hide(axis="index").to_latex(column_format=layout, hrules=True)
        caption = rf"\caption{{{escape(title)}}}\label{{tab:{name}}}"
        floats.append(
            "\\begin{table*}[tp]\n\\def\\arraybackslash{\\let\\\\\\tabularnewline}\n"
            f"{'(continued)' if floats else caption}\\par\n"
            f"\\scriptsize\\setlength{{\\tabcolsep}}{{3pt}}\n{body}"
            f"\\par\\smallskip\\raggedright {escape(source)}\n\\end{{table*}}\n"
        )
    return "".join(floats)


def macro_name(words: str) -> str:
    """LaTeX allows only letters: "stick 1.5 α" is StickOnePointFiveAlpha."""
    words = re.sub(r"(?<=\d)\.(?=\d)", " point ", words)
    words = re.sub(r"[^\0-~]", lambda c: f" {unicodedata.name(c[0], '?').split()[-1]} ", words)
    parts = re.findall(r"[A-Za-z]+|[0-9]", words)
    return "".join(_DIGITS[int(part)] if part.isdigit() else part.title() for part in parts)


def macros(values: Mapping[str, object]) -> str:
    """A macro for each key. Keys that would share a name get letters of their own after it."""
    uses, lines = Counter(map(macro_name, values)), []
    for words, value in values.items():
        name = macro_name(words)
        if uses[name] > 1:
            name += "".join(chr(65 + b % 26) for b in hashlib.sha256(words.encode()).digest()[:6])
        lines.append(f"\\newcommand{{\\{name}}}{{{escape(value)}}}  % {escape(words)}\n")
    return "".join(lines)
