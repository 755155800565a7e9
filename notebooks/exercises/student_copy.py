"""Writes lesson.ipynb, the student's copy of solutions.ipynb. Run it after editing the solutions.

It drops the outputs and the cells tagged `solution`. In code, the lines from `# SOLUTION` to
`# END` give way to the text after "students get:".
"""

import re
from pathlib import Path

import nbformat

HERE = Path(__file__).parent
SOLUTION = re.compile(r"# SOLUTION; students get: ([^\n]*)\n.*?# END", re.DOTALL)


def student_copy(solutions: nbformat.NotebookNode) -> nbformat.NotebookNode:
    cells = [cell for cell in solutions.cells if "solution" not in cell.metadata.get("tags", [])]
    lesson = nbformat.from_dict({**solutions, "cells": cells})
    for cell in lesson.cells:
        if cell.cell_type == "code":
            cell.source = SOLUTION.sub(r"\1  # replace this line", cell.source)
            cell.outputs, cell.execution_count = [], None
    return lesson


if __name__ == "__main__":
    nbformat.write(student_copy(nbformat.read(HERE / "solutions.ipynb", 4)), HERE / "lesson.ipynb")
