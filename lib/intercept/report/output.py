"""Writes figures as PNG and PDF, and tables as CSV, Markdown and LaTeX."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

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


@dataclass(frozen=True)
class Table:
    """Flat columns, no index. `source` names the profile, simulator, budget and seeds."""

    name: str
    title: str
    rows: pd.DataFrame
    source: str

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
        """Needs booktabs and longtable. Columns share the line by the length of their text."""
        lengths = [
            max(
                min(max(map(len, cells), default=0), 45),
                *map(len, f"{name} {' '.join(cells)}".split()),
            )
            + 2
            for name, cells in self.text.items()
        ]
        columns = "".join(
            rf"p{{\dimexpr{length / sum(lengths):.3f}\linewidth-2\tabcolsep}}" for length in lengths
        )
        cells = self.text.map(latex_text).rename(columns=latex_text)
        body = cells.style.hide(axis="index").to_latex(
            environment="longtable",
            column_format=columns,
            caption=latex_text(f"{self.title}. {self.source}"),
            label=f"tab:{self.name}",
            hrules=True,
        )
        return f"{{\\scriptsize\\setlength{{\\tabcolsep}}{{2pt}}\n{body}}}\n"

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
