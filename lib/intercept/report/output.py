"""Writes figures as PNG and PDF, and tables as CSV, Markdown and LaTeX."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

LATEX_LINE = 90  # characters in an article's line, at \scriptsize
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "°": r"$^\circ$",
    "²": r"$^2$",
    "φ": r"$\phi$",
    "δ": r"$\delta$",
    "σ": r"$\sigma$",
}


def latex_text(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def _markdown_text(text: object) -> str:
    return re.sub(r"([\\|<*`\[$])", r"\\\1", " ".join(str(text).split()))


def _spreadsheet_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    formula = isinstance(cell, str) and re.match(r"\s*([=+@]|-(?![\d\s.,%±\[\]-]*$))", cell)
    return f"'{cell}" if formula else cell


def _shown(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.4g}" if isinstance(cell, float) and abs(cell) < 1e4 else str(cell)


def _column(share: float) -> str:
    return rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep}}"


def _note(cells: dict[str, str]) -> str:
    (_, heading), *rest = cells.items()
    details = "; ".join(f"{name}: {text}" for name, text in rest if text)
    return rf"\textbf{{{latex_text(heading)}}}\newline{{\tiny {latex_text(details)}}}"


def _widths(text: pd.DataFrame) -> np.ndarray:
    """Shares of the line. Each column gets its longest word, and longer texts share the rest."""
    words = np.array([max(map(len, " ".join([name, *text[name]]).split())) + 2 for name in text])
    beyond = np.maximum([max(map(len, text[name]), default=0) for name in text] - words, 0) + 0.1
    widths = words + beyond / beyond.sum() * max(LATEX_LINE - words.sum(), 0)
    return np.floor(1000 * widths / widths.sum()) / 1000


@dataclass(frozen=True)
class Table:
    """Flat columns, no index. `source` names the profile, simulator, budget and seeds."""

    name: str
    title: str
    rows: pd.DataFrame
    source: str
    notes: tuple[str, ...] = ()  # columns that LaTeX, short of room, puts in a line above each row

    @property
    def text(self) -> pd.DataFrame:
        return self.rows.astype(object).map(_shown)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.text.to_string(index=False)}\n{self.source}"

    def _repr_markdown_(self) -> str:
        cells = self.text.map(_markdown_text).rename(columns=_markdown_text)
        body = cells.to_markdown(index=False, disable_numparse=True)
        return f"**{_markdown_text(self.title)}**\n\n{body}\n\n{_markdown_text(self.source)}\n"

    def latex(self) -> str:
        """Needs booktabs and longtable."""
        text = self.text.drop(columns=list(self.notes))
        text.columns = text.columns.str.replace("_", " ")
        cells = text.map(latex_text).rename(columns=latex_text)
        if self.notes:
            span = rf"\addlinespace\multicolumn{{{cells.shape[1]}}}{{{_column(0.99)}}}"
            notes = [_note(row) for row in self.text[list(self.notes)].to_dict("records")]
            cells.iloc[:, 0] = [rf"{span}{{{note}}}\\* " for note in notes] + cells.iloc[:, 0]
        body = cells.style.hide(axis="index").to_latex(
            environment="longtable",
            column_format="".join(map(_column, _widths(text))),
            caption=latex_text(self.title),
            label=f"tab:{self.name}",
            hrules=True,
        )
        source = rf"\noindent {latex_text(self.source)}\par"
        return f"{{\\scriptsize\\setlength{{\\tabcolsep}}{{2pt}}\n{body}{source}}}\n"

    def write(self, out: Path, only_csv: bool = False) -> "Table":
        folder = out / "paper_tables"
        folder.mkdir(parents=True, exist_ok=True)
        rows = self.rows.assign(source=self.source).map(_spreadsheet_text)
        rows.to_csv(folder / f"{self.name}.csv", index=False, float_format="%.6g")
        if not only_csv:
            (folder / f"{self.name}.md").write_text(self._repr_markdown_(), encoding="utf-8")
            (folder / f"{self.name}.tex").write_text(self.latex(), encoding="utf-8")
        return self


def save_figure(figure: Figure, name: str, out: Path) -> Figure:
    folder = out / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=130, metadata={"Software": None})
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})  # same data, same bytes
    return figure
