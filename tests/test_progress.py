"""Progress from a notebook that papermill runs."""

import os
import subprocess
import sys

import nbformat

CELL = """
from intercept.progress import announce, progress_bar
announce("é →")
with progress_bar("Training", 100, "steps") as bar:
    bar.update(41)
"""


def test_a_kernel_writes_in_the_terminals_encoding(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    nbformat.write(notebook, tmp_path / "in.ipynb")
    options = ["-k", "python3", "-l", "python", "--no-progress-bar", "in.ipynb", "out.ipynb"]
    shown = subprocess.run(
        [sys.executable, "-m", "papermill", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    ).stderr
    assert "é \\u2192".encode("cp1252") in shown
    assert b"41%|####" in shown
