"""nbval on every notebook. Cells tagged nbval-ignore-output are live, and assert for themselves."""

import json
import subprocess

import nbformat
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup

import intercept
from intercept import paths
from intercept.parameters import Parameters
from intercept.reproduce import notebooks_for

WITHOUT_OUTPUTS = "00_start_here", "lesson"  # one has no code; test_lesson.py checks the other
NOTEBOOKS = sorted(
    path
    for path in paths.NOTEBOOKS.rglob("*.ipynb")
    if ".ipynb_" not in str(path) and path.stem not in WITHOUT_OUTPUTS
)
SOLUTIONS = paths.NOTEBOOKS / "exercises" / "solutions.ipynb"
SLOW = "solutions", "follow_up"  # they train many arms, and no table or figure comes from them
every_notebook = pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)


def nbval(notebook, folder, edit=lambda text: text):
    """On a copy with its stored outputs, its live checks shortened, and `folder` for its output."""
    copy = nbformat.reads(edit(notebook.read_text("utf-8")), 4)
    parameters = next(cell for cell in copy.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += f"\nquick = True\nout = {str(folder / 'out')!r}"
    nbformat.write(copy, folder / notebook.name)
    # In this process, since a new one would spend seconds on importing nbformat.
    return pytest.main(["--nbval", "--nbval-current-env", "-x", "-s", str(folder / notebook.name)])


def written(folder):
    return {
        f"{file.parent.name}/{file.name}"
        for file in [*folder.glob("figures/*"), *folder.glob("paper_tables/*")]
    }


@pytest.mark.parametrize(
    "notebook",
    [pytest.param(path, marks=[pytest.mark.slow] * (path.stem in SLOW)) for path in NOTEBOOKS],
    ids=lambda path: path.stem,
)
def test_nbval_and_the_committed_tables_follow_from_the_data(notebook, tmp_path):
    assert nbval(notebook, tmp_path) == pytest.ExitCode.OK
    out = tmp_path / "out"
    if notebook in notebooks_for(Parameters()):
        assert written(out)
        assert written(out) <= written(paths.ROOT)
        for table in out.glob("paper_tables/*"):
            committed = paths.ROOT / "paper_tables" / table.name
            assert table.read_text("utf-8") == committed.read_text("utf-8"), table.name
    if notebook.stem == "05_figures":
        assert written(out) == written(paths.ROOT)
        claims = pd.read_csv(out / "paper_tables" / "claims.csv")
        page = (out / "report.html").read_text("utf-8")
        assert claims.id.nunique() == len(claims) >= 25
        assert all(f'id="{evidence}"' in page for evidence in claims.evidence)
        links = BeautifulSoup(page, "html.parser").select("[src], [href]")
        assert all((link.get("src") or link["href"]).startswith(("data:", "#")) for link in links)


def test_nbval_on_the_lessons_parts_about_the_fielder(tmp_path):
    """Its other parts train arms, which takes minutes, so they need --slow."""

    def before_the_arm(text):
        lesson = nbformat.reads(text, 4)
        first_lines = [cell.source.partition("\n")[0] for cell in lesson.cells]
        del lesson.cells[first_lines.index("## 4. Write a feature for the arm") :]
        return nbformat.writes(lesson)

    assert nbval(SOLUTIONS, tmp_path, before_the_arm) == pytest.ExitCode.OK


def test_nbval_fails_on_a_changed_number(tmp_path, capsys):
    notebook = paths.NOTEBOOKS / "extras" / "robust_policy.ipynb"
    rates = intercept.load("robust").evaluations.groupby("condition").success.mean()
    number = f"{rates['speed-1-5']:.1f} ["
    assert number in notebook.read_text("utf-8")
    result = nbval(notebook, tmp_path, lambda text: text.replace(number, "1" + number[1:]))
    assert result == pytest.ExitCode.TESTS_FAILED
    assert "Cell outputs differ" in capsys.readouterr().out


@every_notebook
def test_notebooks_are_committed_executed_and_clean(notebook):
    cells = [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    assert all(cell.execution_count for cell in cells)  # nbval compares nothing in an unrun cell
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert str(paths.ROOT) + "/" not in json.dumps(outputs)
    parameters = papermill.inspect_notebook(notebook)
    assert parameters
    assert all(parameter["help"] for parameter in parameters.values())
    assert parameters.keys() <= Parameters.model_fields.keys()


def test_a_bad_parameter_stops_a_notebook_before_any_work(tmp_path):
    notebook = paths.NOTEBOOKS / "02_train_grid.ipynb"
    command = ["papermill", notebook, "out.ipynb", "-p", "retrian", "true"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Did you mean 'retrain'" in result.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["out.ipynb"]
