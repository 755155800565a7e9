import os

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# pytest fills the cores, so a pool has one worker unless its test asks for more.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

import signal
from concurrent.futures import Future

import pytest
from hypothesis import settings

from intercept import paths
from intercept.agents.recipe import Recipe
from intercept.runs import jobs
from intercept.runs.spec import RunSpec
from intercept.runs.store import Run
from intercept.runs.workers import Workers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow checks")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if "slow" in item.keywords and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="needs --slow"))


@pytest.fixture(autouse=True)
def _scratch_output(tmp_path, monkeypatch):
    monkeypatch.setenv("INTERCEPT_OUT", str(tmp_path / "default-out"))


@pytest.fixture
def tiny():
    """A run of six iterations that takes milliseconds."""
    recipe = Recipe(hidden=(16, 16), environments=16, horizon=16, epochs=2, minibatch=100)
    return RunSpec(observation="links", frames=2, seed=0, steps=1500, recipe=recipe)


@pytest.fixture(scope="session")
def trained():
    return Run(paths.SHIPPED_RUNS / "fast" / "links-2f" / "seed-0")


class InProcess:
    """Runs one iteration a job, and is interrupted when its allowance of jobs is spent."""

    size, allowance, done = 1, float("inf"), 0

    def submit(self, slot, job):
        if self.done >= self.allowance:
            raise KeyboardInterrupt
        self.done += 1
        future = Future()
        future.set_result(job())
        return future

    def close(self):
        pass


@pytest.fixture
def pool(monkeypatch):
    pool = InProcess()
    monkeypatch.setattr(Workers, "_pool", lambda self: pool)
    monkeypatch.setattr(jobs, "SECONDS_A_CHECKPOINT", 0)
    return pool
