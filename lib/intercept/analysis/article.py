"""Exports notebooks' prose and outputs, without their code, as one page that needs no network."""

import logging
from collections.abc import Mapping
from html import escape
from pathlib import Path

import jinja2
import nbformat
import pandas as pd
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter
from nbformat import NotebookNode

LEFT_OUT = "not-in-report"


def tagged(notebook: NotebookNode, tag: str) -> NotebookNode:
    cells = [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]
    return nbformat.v4.new_notebook(cells=cells)


def _with_captions(outputs: list[NotebookNode]) -> list[NotebookNode]:
    """A picture and its caption become one figure, which no page break parts."""
    rest, merged = (output for output in outputs if "data" in output), []
    for output in rest:
        kind = next((kind for kind in output.data if kind.startswith("image/")), None)
        if kind and (name := output.metadata.get("exhibit")):
            caption = next(rest).data
            figure = (
                f'<figure id="{escape(name)}"><img alt="{escape(caption["text/plain"])}" '
                f'src="data:{kind};base64,{output.data[kind]}">'
                f"<figcaption>{caption['text/html']}</figcaption></figure>"
            )
            output = nbformat.v4.new_output("display_data", {"text/html": figure})
        merged.append(output)
    return merged


def _section(name: str, notebook: NotebookNode, exporter: HTMLExporter) -> BeautifulSoup:
    cells = [
        cell.copy() for cell in notebook.cells if LEFT_OUT not in cell.metadata.get("tags", [])
    ]
    for cell in cells:
        if cell.cell_type == "code":
            cell.outputs = _with_captions(cell.outputs)
    body, _ = exporter.from_notebook_node(nbformat.v4.new_notebook(cells=cells))
    section = BeautifulSoup(f'<section id="{name}">{body}</section>', "html.parser")
    for wrapper in section.select("div.cell[id], h1, h2, h3, h4, h5"):
        del wrapper["id"]  # several notebooks have the same headings and cell ids
    if name[:7] != "report-":  # a notebook's title is a section's heading
        for heading in section.select("h1, h2, h3, h4, h5"):
            heading.name = f"h{int(heading.name[1]) + 1}"
    return section


def page(parts: Mapping[str, NotebookNode], trace: pd.DataFrame) -> str:
    """`trace` has the seeds and commands that a click on a table's cell shows."""
    exporter = HTMLExporter(
        template_name="basic",
        exclude_input=True,
        exclude_output_prompt=True,
        exclude_input_prompt=True,
        exclude_anchor_links=True,
        log=logging.Logger("exporter", logging.ERROR),  # it warns of each picture without a caption
    )
    body = BeautifulSoup("", "html.parser")
    body.extend([_section(name, notebook, exporter) for name, notebook in parts.items()])
    places = set()
    for element in body.select("[id]"):
        place = element.attrs.pop("id")
        if place not in places:  # of a figure and a table of one name, links lead to the first
            element["id"] = place
            places.add(place)
    for link in body.select("a[href]"):
        file, _, anchor = str(link["href"]).partition("#")
        if (place := Path(file).stem or anchor) in places:
            link["href"] = f"#{place}"
        else:  # the page travels alone, so a link to another file would be dead
            link.replace_with(*link.contents, f" ({file.lstrip('./')})" if "/" in file else "")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    return templates.get_template("article.html").render(
        title=body.select("h1")[0].get_text(),
        body=body,
        trace=trace.astype(object).where(trace.notna(), None).to_dict("split", index=False),
    )
