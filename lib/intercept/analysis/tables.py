"""A table as text, HTML, Markdown and CSV. Whatever a cell holds stays text in each."""

import json
import re
from dataclasses import dataclass
from html import escape

import pandas as pd


def flat(rows: pd.DataFrame) -> pd.DataFrame:
    """A named index becomes columns, and a heading of several levels becomes one."""
    rows = rows.reset_index(drop=not any(rows.index.names))
    parts = (name if isinstance(name, tuple) else (name,) for name in rows.columns)
    return rows.set_axis([", ".join(str(p) for p in part if p != "") for part in parts], axis=1)


def csv(rows: pd.DataFrame) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""

    def inert(cell: object) -> object:
        formula = isinstance(cell, str) and re.match(r"\s*([=+@]|-(?![\d\s.,%±\[\]-]*$))", cell)
        return f"'{cell}" if formula else cell

    safe = flat(rows).map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def markdown_text(text: object) -> str:
    """A user's text, for Markdown."""
    special = r"([\\|*`\[$~]|(?<!\w)_|_(?!\w))"
    return escape(re.sub(special, r"\\\1", " ".join(str(text).split())), quote=False)


def _shown(cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:z.4g}" if abs(cell) < 1e4 else f"{cell:,.0f}"
    return str(cell)


@dataclass(frozen=True)
class Table:
    """`source` names the profile, simulator, budget and seeds.

    `behind` has the rows and some columns of `rows`. A cell of it is "#name", a link to another
    table or figure, or a dict that picks from stick_trace.csv the seeds behind that cell.
    """

    name: str
    title: str
    rows: pd.DataFrame
    source: str
    behind: pd.DataFrame | None = None

    @property
    def text(self) -> pd.DataFrame:
        return flat(self.rows).astype(object).map(_shown)

    def __repr__(self) -> str:
        return f"{self.title}\n{self.text.to_string(index=False)}\n{self.source}"

    def markdown(self) -> str:
        cells = self.text.map(markdown_text).rename(columns=markdown_text)
        body = cells.to_markdown(index=False, disable_numparse=True)
        return f"**{markdown_text(self.title)}**\n\n{body}\n\n{markdown_text(self.source)}\n"

    def _repr_html_(self) -> str:
        cells = self.text.map(escape)
        if self.behind is not None:
            for place, target in flat(self.behind).stack().items():
                if isinstance(target, dict):
                    seeds = escape(json.dumps(target, default=int))
                    cells.at[place] = f'<span data-seeds="{seeds}">{cells.at[place]}</span>'
                elif isinstance(target, str) and target.startswith("#"):
                    cells.at[place] = f'<a href="{escape(target)}">{cells.at[place]}</a>'
        head = "".join(f"<th>{escape(name)}</th>" for name in cells)
        body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in cells.to_numpy())
        return (
            f'<div class="exhibit tex2jax_ignore mathjax_ignore" id="{escape(self.name)}">'
            f"<p><b>{escape(self.title)}</b></p>\n"
            f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>\n"
            f"<p><small>{escape(self.source)}</small></p></div>"
        )
