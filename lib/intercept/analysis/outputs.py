"""Shows a notebook's tables and figures, and writes them to an output folder."""

import base64
import hashlib
import io
import json
from html import escape
from itertools import count
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from IPython.display import display

from intercept.analysis import latex, style, tables
from intercept.inputs import InputError
from intercept.progress import announce

LEDGERS = ".written"  # for each notebook, the hashes of the files that it wrote, and what it showed
KEPT = "kept"  # where a file of the user's goes when it is in the way


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _ledger(file: Path) -> dict[str, str]:
    return json.loads(file.read_text("utf-8")) if file.exists() else {}


def _keep(folder: Path, name: str) -> None:
    places = (folder / KEPT / str(number) / name for number in count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(parents=True, exist_ok=True)
    (folder / name).rename(place)
    announce(f"{folder / name} is not as we wrote it, so it is kept as {place}")


def clear(folder: Path, notebook: str = "*") -> None:
    """Removes what a notebook (or every one) wrote. A file that was edited since is kept."""
    for ledger in (folder / LEDGERS).glob(f"{notebook}.json"):
        for name, written in _ledger(ledger).items():
            if (folder / name).exists() and _hash(folder / name) != written:
                _keep(folder, name)
            (folder / name).unlink(missing_ok=True)
        ledger.unlink()


class Outputs:
    """One run of one notebook. Each `source` names the profile, simulator, budget and seeds."""

    def __init__(self, folder: Path, notebook: str) -> None:
        self.folder = Path(folder)
        self.shown: dict[str, list[dict[str, Any]]] = {}  # as a notebook file holds outputs
        self._ledger = self.folder / LEDGERS / f"{notebook}.json"
        clear(self.folder, notebook)
        matplotlib.style.use(style.STYLE)

    def write(self, name: str, content: str | bytes) -> None:
        """Any file, by its path below the folder."""
        file, written = self.folder / name, _ledger(self._ledger)
        content = content.encode() if isinstance(content, str) else content
        digest = hashlib.sha256(content).hexdigest()
        try:
            if file.exists() and _hash(file) not in (digest, written.get(name)):
                _keep(self.folder, name)
            for parent in file.parent, self._ledger.parent:
                parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            draft = self._ledger.with_suffix(".draft")
            draft.write_text(json.dumps(written | {name: digest}, indent=1), "utf-8")
            draft.replace(self._ledger)
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from None

    def show(self, name: str, *bundles: dict[str, str]) -> None:
        """Displays each bundle of media types, under a name by which the report finds it."""
        metadata = {"exhibit": name}
        self.shown[f"{name} {min(bundles[0])}"] = [  # a table and a figure may share a name
            {"output_type": "display_data", "data": data, "metadata": metadata} for data in bundles
        ]
        self.write(f"{LEDGERS}/{self._ledger.stem}.shown", json.dumps(self.shown))
        for data in bundles:
            display(data, raw=True, metadata=metadata)

    def prose(self, name: str, markdown: str) -> None:
        self.show(name, {"text/plain": markdown, "text/markdown": markdown})

    def measures(self, name: str, rows: pd.DataFrame, source: str) -> None:
        """A long table, not shown: CSV, with the source beside it as text."""
        self.write(f"paper_tables/{name}.csv", tables.csv(rows))
        self.write(f"paper_tables/{name}.txt", f"{source}\n")

    def table(
        self,
        name: str,
        title: str,
        rows: pd.DataFrame,
        source: str,
        printed: pd.DataFrame | None = None,
        behind: pd.DataFrame | None = None,
    ) -> None:
        """`rows` go to CSV. `printed`, their form for print, goes to Markdown, LaTeX and screen."""
        table = tables.Table(name, title, rows if printed is None else printed, source, behind)
        self.write(f"paper_tables/{name}.csv", tables.csv(tables.flat(rows).assign(source=source)))
        self.write(f"paper_tables/{name}.md", table.markdown())
        self.write(f"paper_tables/{name}.tex", latex.table(name, title, table.text, source))
        self.show(name, {"text/plain": repr(table), "text/html": table._repr_html_()})

    def _picture(self, name: str, kind: str, content: bytes, caption: str, source: str) -> None:
        picture = {f"image/{kind}": base64.b64encode(content).decode(), "text/plain": name}
        words = (
            f'<p class="tex2jax_ignore mathjax_ignore">{escape(caption)} '
            f"<small>{escape(source)}</small></p>"
        )
        self.write(f"figures/{name}.txt", f"{caption}\n{source}\n")
        self.show(name, picture, {"text/plain": f"{caption} {source}", "text/html": words})

    def figure(self, name: str, figure: style.Plot, caption: str, source: str) -> None:
        """PNG and PDF, with the caption beside them as text. The same data give the same bytes."""
        pdf = io.BytesIO()
        figure.savefig(pdf, format="pdf", dpi=150, metadata={"CreationDate": None})
        self.write(f"figures/{name}.pdf", pdf.getvalue())
        self.write(f"figures/{name}.png", figure.png(dpi=150, colours=256))
        self._picture(name, "png", figure._repr_png_(), caption, source)

    def film(self, name: str, gif: bytes, caption: str) -> None:
        self.write(f"figures/{name}.gif", gif)
        self._picture(name, "gif", gif, caption, "")
