"""Writes figures and tables as they are made, and at the end one self-contained page of them."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from intercept.inputs import abbreviate
from intercept.report import scorecard, stats
from intercept.report.film import gif
from intercept.report.output import Table, latex_text, save_figure
from intercept.report.verdicts import RULE
from intercept.runs.results import Results

INLINE_ROWS = 100  # a longer table is folded away in the page, and written only as CSV


def provenance_table(studies: Sequence[Results]) -> Table:
    rows = []
    for results in studies:
        for entry in results.entries:
            facts = entry.run.record["provenance"]
            versions = ", ".join(f"{name} {number}" for name, number in facts["versions"].items())
            rows.append(
                {
                    "profile": results.name,
                    "steps": abbreviate(entry.run.spec.steps),
                    "machine": f"{facts['cpu']}, {facts['system']}, {facts['precision']}",
                    "versions": versions,
                    "core minutes": facts["cpu_seconds"] / 60,
                }
            )
    groups = pd.DataFrame(rows).groupby(["profile", "steps", "machine", "versions"], sort=False)
    table = (
        groups["core minutes"].agg(runs="size", **{"core minutes": "sum"}).round(1).reset_index()
    )
    return Table("provenance", "What made the runs", table, " ".join(r.source for r in studies))


def _macro_name(*parts: object) -> str:
    """LaTeX allows only letters."""
    digits = "Zero One Two Three Four Five Six Seven Eight Nine".split()  # noqa: SIM905
    words = re.findall(r"[A-Za-z]+|\d", " ".join(map(str, parts)))
    return "".join(digits[int(word)] if word.isdigit() else word.title() for word in words)


def macros(studies: Sequence[Results], claims: Table) -> str:
    values = {}
    for results in studies:
        for cell in results.cells:
            name = _macro_name("stick", results.name, *cell)
            values[f"{name}Success"] = f"{stats.mean(results.rate(*cell)).value:.1f}"
    for row in claims.text.itertuples():
        name = _macro_name("claim", row.id)
        values |= {name: row.reproduced, f"{name}Low": row.low, f"{name}High": row.high}
        values[f"{name}Verdict"] = row.verdict
    lines = [rf"\newcommand{{\{name}}}{{{latex_text(value)}}}" for name, value in values.items()]
    return "\n".join([f"% {claims.source}", *lines, ""])


class Report:
    def __init__(self, out: Path) -> None:
        self.out = out
        self._sections: dict[str, dict[str, dict]] = {}
        self._section = ""

    def section(self, title: str) -> None:
        self._section = title

    def _add(self, name: str, **item: object) -> None:
        self._sections.setdefault(self._section, {}).setdefault(name, {}).update(item)

    def table(self, table: Table) -> Table:
        long = len(table.rows) > INLINE_ROWS
        self._add(table.name, table=table.write(self.out, only_csv=long), long=long)
        return table

    def _picture(self, file: str, caption: str) -> None:
        name, kind = file.split(".")
        content = base64.b64encode((self.out / "figures" / file).read_bytes()).decode()
        self._add(name, image=f"data:image/{kind};base64,{content}", caption=caption)

    def figure(self, name: str, figure: Figure, caption: str) -> Figure:
        save_figure(figure, name, self.out)
        self._picture(f"{name}.png", caption)
        return figure

    def pair(self, table: Table, figure: Figure) -> Table:
        """A table, and a figure of the same results under the same name."""
        self.figure(table.name, figure, table.title)
        return self.table(table)

    def film(
        self, name: str, frames: Sequence[np.ndarray], milliseconds: int, caption: str
    ) -> None:
        film = gif(frames, milliseconds)
        (self.out / "figures").mkdir(parents=True, exist_ok=True)
        (self.out / "figures" / f"{name}.gif").write_bytes(film)
        self._picture(f"{name}.gif", caption)

    def finish(self, studies: Sequence[Results], claims: Table) -> None:
        """Writes the claims, the LaTeX macros and report.html."""
        claims.write(self.out)
        text = macros(studies, claims)
        (self.out / "paper_tables" / "macros.tex").write_text(text, encoding="utf-8")
        self.section("Provenance")
        self.table(provenance_table(studies))
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("intercept.report", "."), autoescape=True, trim_blocks=True
        )
        page = environment.get_template("report.html.jinja").render(
            smoke=studies[0].smoke,
            profile=studies[0].name,
            rule=RULE.replace("*", "").replace("`", ""),
            tally=scorecard.tally(claims.rows),
            headlines=scorecard.headlines(claims.text),
            every_claim=scorecard.in_full(claims.text),
            claims=claims,
            sections=self._sections,
        )
        (self.out / "report.html").write_text(page, encoding="utf-8")
