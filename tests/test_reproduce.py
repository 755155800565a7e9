"""What `reproduce` does around the notebooks, with small ones in place of the real."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from intercept import InputError, paths, reproduce
from intercept.notebook import read_parameters
from intercept.parameters import Parameters

WRITE = "import pathlib; _ = pathlib.Path(out, 'summary.txt').write_text(profile)"


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """In a checkout with braces in its path, and saved with the kernel of a user's own."""
    file = tmp_path / "a{b}" / "notebooks" / "05_figures.ipynb"
    file.parent.mkdir(parents=True)
    cells = [new_code_cell("profile = None\nout = None", metadata={"tags": ["parameters"]})]
    kernel = {"name": "conda-env-mine-py", "display_name": "mine", "language": "python"}
    content = new_notebook(cells=[*cells, new_code_cell(WRITE)], metadata={"kernelspec": kernel})
    nbformat.write(content, file)
    monkeypatch.setattr(paths, "NOTEBOOKS", file.parent)
    monkeypatch.setattr(reproduce, "notebooks_for", lambda parameters: [file])
    return file


def test_an_edited_notebook_is_never_lost(notebook, tmp_path):
    out = tmp_path / "results"
    parameters = Parameters(profile="smoke", out=out)
    assert reproduce.reproduce(parameters).startswith("smoke")
    executed = out / "notebooks" / notebook.name
    executed.write_text(edited := executed.read_text() + "\n")
    for _ in range(2):
        reproduce.reproduce(parameters)
    assert [file.read_text() for file in out.glob("kept/**/*.ipynb")] == [edited]
    assert executed.read_text() != edited


def test_the_kernels_own_log_stays_off_the_terminal(notebook, tmp_path, capfd):
    content = nbformat.read(notebook, 4)
    content.cells.append(new_code_cell("get_ipython().kernel.log.error('caught in kernel')"))
    nbformat.write(content, notebook)
    reproduce.reproduce(Parameters(profile="smoke", out=tmp_path / "results"))
    assert "caught in kernel" not in "".join(capfd.readouterr())


def test_another_clone_is_no_output_folder(notebook, tmp_path):
    (tmp_path / "clone" / "lib" / "intercept").mkdir(parents=True)
    with pytest.raises(InputError, match="own notebooks"):
        reproduce.reproduce(Parameters(out=tmp_path / "clone"))


def test_a_notebook_without_its_tag_is_refused(notebook, tmp_path):
    notebook.write_text(notebook.read_text().replace('"parameters"', '"other"'))
    with pytest.raises(InputError, match="lost its `parameters` tag"):
        reproduce.reproduce(Parameters(profile="smoke", out=tmp_path / "results"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (['# Parameters\nprofile = "smoke"', "profile = None"], "lost its `parameters` tag"),
        (["profile = None", "# Parameters\nsteps = 5"], "unknown parameter 'steps'"),
    ],
)
def test_a_parameter_that_papermill_could_not_place_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_parameters({"In": ["", *cells]})
