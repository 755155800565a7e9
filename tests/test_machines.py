"""Other people's machines: caches, limits, links and settings that differ from ours."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from intercept import paths

FLY = "from intercept.fielder.flight import fly; print(round(fly(60, vacuum=True).landing))"


def python(code, **environment):
    env = {k: v for k, v in (os.environ | environment).items() if v is not None}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout.strip()


@pytest.fixture
def install(tmp_path):
    """A copy of the package in which no cache folder can be made, even by root."""
    package = tmp_path / "lib" / "intercept"
    shutil.copytree(paths.ROOT / "lib/intercept", package, ignore=lambda *_: ["__pycache__"])
    (package / "__pycache__").touch()
    return package


def test_kernels_follow_an_edit_in_another_file_and_survive_a_damaged_cache(install, tmp_path):
    flight, home = install / "fielder" / "flight.py", tmp_path / "home"
    flight.write_text(
        flight.read_text("utf-8").replace("GRAVITY = 9.81", "from intercept.g import GRAVITY"),
        "utf-8",
    )
    there = {"PYTHONPATH": str(install.parent), "HOME": str(home)}
    there |= {"NUMBA_CACHE_DIR": None, "XDG_CACHE_HOME": None}
    for gravity, landing in ("9.81", "79"), ("19.62", "40"):
        (install / "g.py").write_text(f"GRAVITY = {gravity}")
        assert python(FLY, **there) == landing
    indexes = list(home.rglob("*.nbi"))
    assert indexes
    for index in indexes:
        index.write_bytes(b"")
    assert python(FLY, **there) == "40"
    assert any(index.stat().st_size for index in indexes)


def test_a_read_only_install_runs_without_a_home(install):
    there = {"PYTHONPATH": str(install.parent), "HOME": os.devnull}
    assert python(FLY, **there, NUMBA_CACHE_DIR=None, XDG_CACHE_HOME=None) == "79"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit")
@pytest.mark.parametrize("hard", [48, 200])
def test_many_workers_run_under_a_low_limit_on_open_files(hard):
    code = (
        f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (48, {hard}));"
        "from intercept.runs.workers import Workers;"
        "print(len(Workers(workers=6).map('', dict.fromkeys(range(6), int))))"
    )
    assert python(code) == "6"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """./run with a stand-in for the installer, which notes in `log` each time that it is called."""
    clone, installer = tmp_path / "clone", tmp_path / "micromamba"
    clone.mkdir()
    for name in "run", "environment.yml", "requirements.txt", ".python-version":
        shutil.copy(paths.ROOT / name, clone)
    installer.write_text(
        "#!/bin/sh\necho built >> log; mkdir -p .env/bin; sleep 0.5\n"
        "printf '#!/bin/sh\\n' > .env/bin/python; chmod +x .env/bin/python\n"
    )
    installer.chmod(0o755)
    monkeypatch.setenv("INTERCEPT_INSTALLER", str(installer))
    return clone


def test_run_keeps_one_environment_by_any_path_and_its_own_libraries_first(clone, tmp_path):
    (tmp_path / "linked").symlink_to(clone)
    (tmp_path / "run").symlink_to(clone / "run")
    env = os.environ | {"PYTHONPATH": "/ros"}
    for script in tmp_path / "linked" / "run", clone / "run", tmp_path / "run":
        path = subprocess.check_output([script, "printenv", "PYTHONPATH"], env=env, text=True)
        assert path.endswith("site-packages:/ros\n")
    assert (clone / "log").read_text() == "built\n"


def test_runs_that_start_together_share_one_build(clone):
    runs = [subprocess.Popen([clone / "run", "python"]) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert (clone / "log").read_text() == "built\n"


def test_a_failed_build_does_not_hold_up_the_next(clone):
    failing = os.environ | {"INTERCEPT_INSTALLER": "false"}
    assert subprocess.run([clone / "run", "python"], env=failing).returncode != 0
    subprocess.run([clone / "run", "python"], check=True, timeout=60)
    assert (clone / "log").read_text() == "built\n"


def test_every_route_asks_for_the_python_that_the_tests_run_on():
    version = (paths.ROOT / ".python-version").read_text().strip()
    assert version == sysconfig.get_python_version()
    assert f"- python={version}\n" in (paths.ROOT / "environment.yml").read_text()
    assert f'requires-python = ">={version}"' in (paths.ROOT / "pyproject.toml").read_text()
