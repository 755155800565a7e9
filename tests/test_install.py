"""The wheel, and the manual's examples."""

import os
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from intercept import kernel_cache, paths
from intercept.analysis.verdicts import NO_VERDICT

PAGES = [paths.ROOT / "README.md", *sorted((paths.ROOT / "docs").glob("*.md"))]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr[-4000:]
    assert "leaked semaphore" not in result.stderr
    return result.stdout


def test_the_wheel_reproduces_from_nothing_in_an_awkward_folder(tmp_path):
    site, out = tmp_path / "mon install é", tmp_path / "résultats {à} voir"
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, paths.ROOT)
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        site,
        *tmp_path.glob("*.whl"),
    )
    before = {file: file.stat().st_mtime for file in site.rglob("*") if file.is_file()}
    (tmp_path / "matplotlibrc").write_text("text.usetex: True")
    awkward = {"PYTHONPATH": str(site), "PYTHONIOENCODING": "cp1252"}
    compiled = {"NUMBA_CACHE_DIR": str(kernel_cache._root())}  # to save compiling again
    there = {"cwd": tmp_path, "env": os.environ | awkward | compiled, "encoding": "cp1252"}
    assert str(site) in run(
        sys.executable, "-c", "from intercept import paths; print(paths.ROOT)", **there
    )

    options = "--profile", "smoke", "--steps", "100k", "--workers", "2", "--out", out
    printed = run(site / "bin" / "intercept", "reproduce", *options, **there)
    assert "Scorecard" in printed
    assert len(list(out.glob("runs/smoke/*/seed-*/policy.safetensors"))) == 12
    assert len(list(out.glob("notebooks/0*.ipynb"))) == 6
    assert "NOT A RESULT" in (out / "paper_tables" / "stick_table2.md").read_text("utf-8")
    claims = pd.read_csv(out / "paper_tables" / "claims.csv").set_index("id").verdict
    assert set(claims[claims.index.str.startswith("stick")]) == {NO_VERDICT}
    assert claims["fielder-a-learns"] == NO_VERDICT != claims["fielder-range-57"]
    assert {file: file.stat().st_mtime for file in before} == before


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python")], ids=lambda page: page.stem
)
def test_python_examples_run(page, tmp_path):
    """With a short default budget. Under --slow, the lesson's solutions check learning."""
    shorten = "import intercept; intercept.compare_stick.__kwdefaults__['steps'] = 50_000\n"
    (tmp_path / "data").symlink_to(paths.ROOT / "data")
    assert run(sys.executable, "-c", shorten + "\n".join(blocks(page, "python")), cwd=tmp_path)


def test_documented_commands_parse():
    import typer.main

    from intercept.cli import app

    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    found = [
        re.match(r"(?:\./run )?(?:intercept )?((reproduce|train|evaluate|study|watch|pack)\b.*)", x)
        for x in lines
    ]
    commands = [shlex.split(match[1], comments=True) for match in found if match]
    assert len(commands) > 10
    for name, *arguments in commands:
        typer.main.get_command(app).commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
