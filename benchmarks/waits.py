"""What users wait for, through the interfaces that they call."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import gymnasium as gym
import pandas as pd
import psutil

import intercept
from benchmarks.peers import stepping
from benchmarks.timing import rate, spread, training
from intercept import paths
from intercept.runs.study import as_recipe
from intercept.stick.task import PAPER_CONDITIONS

FIRST_STEP = (
    "import gymnasium as gym, intercept; env = gym.make_vec('intercept/Stick-v0', 64); "
    "env.reset(); env.step(env.action_space.sample())"
)
FIRST_UPDATE = (
    "from benchmarks.timing import training; from intercept.runs.study import as_recipe; "
    "training(as_recipe('fast'))()"
)
OTHER_CONDITIONS = "speed=4", "delay=2", "speed=2-4,observation_noise=0.1,kick=0.05"


def _childrens_cpu_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _seconds(
    *command: object, cold: bool = False, clock: Callable[[], float] = _childrens_cpu_time
) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        began = clock()
        subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)
        return clock() - began


def _per_call(env: gym.Env, call: str) -> float:
    env.reset(seed=0)

    def work() -> float:
        if call == "render":
            env.render()
        elif env.step([0.0])[2]:
            env.reset()
        return 1

    work()
    return rate(work)


def _evaluating() -> float:
    """Seconds of CPU time for 10 conditions x 5 policies x 2,000 episodes."""
    runs = [paths.SHIPPED_RUNS / "fast" / "links-2f" / f"seed-{seed}" for seed in range(5)]
    intercept.evaluate(runs[0], episodes=1)  # loads the kernels
    began = time.process_time()
    for run, condition in product(runs, (*PAPER_CONDITIONS, *OTHER_CONDITIONS)):
        intercept.evaluate(run, condition, episodes=2000)
    return time.process_time() - began


def report(rounds: int) -> str:
    run = paths.SHIPPED_RUNS / "fast" / "links-2f" / "seed-0"
    evaluate = partial(_seconds, "intercept", "evaluate", run, "--simulator")
    python = partial(_seconds, sys.executable, "-c")
    fast = as_recipe("fast")
    untuned = training(fast.replace(hidden=(384, 192)), "sin_cos+relative_links")
    untuned()
    fielder = gym.make("intercept/Fielder-v0", render_mode="rgb_array")
    stick = gym.make("intercept/Stick-v0", render_mode="rgb_array")
    seconds: dict[str, Callable[[], float]] = {
        "`intercept --help`": partial(_seconds, "intercept", "--help"),
        "import to first step, cold cache": partial(python, FIRST_STEP, cold=True),
        "import to first step, warm cache": partial(python, FIRST_STEP),
        "import to first update, cold cache": partial(python, FIRST_UPDATE, cold=True),
        "import to first update, warm cache": partial(python, FIRST_UPDATE),
        "`intercept evaluate`, compiled": partial(evaluate, "compiled"),
        "`intercept evaluate`, PyBullet": partial(evaluate, "pybullet"),
        "`evaluate`: 10 conditions x 5 policies x 2,000 episodes": _evaluating,
    }
    rates = {
        **{f"vector environment of {n:,}": partial(rate, stepping(n)) for n in (1, 64, 65_536)},
        "`fast` at widths 384 and 192, on `sin_cos+relative_links`": partial(rate, untuned),
        "`Fielder-v0`": partial(_per_call, fielder, "step"),
        "rendering the stick task": partial(_per_call, stick, "render"),
        "rendering the fielder": partial(_per_call, fielder, "render"),
    }
    rows = [
        (name, spread((each() for _ in range(rounds)), ".2f") + " s")
        for name, each in seconds.items()
    ]
    rows += [
        (name, spread((each() for _ in range(rounds)), ",.0f") + " a second")
        for name, each in rates.items()
    ]
    return pd.DataFrame(rows, columns=["what", "measured"]).to_markdown(index=False)


def _study(folder: str, keys: str) -> Path:
    file = Path(folder, "grid.yml")
    file.write_text(f"{{observations: links, frames: 2, {keys}}}")
    return file


def report_workers(rounds: int) -> str:
    """Through the command line, start-up and evaluation included. It needs two idle cores."""
    ratios = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            study = _study(folder, "steps: 15M, seeds: 2")
            command = "intercept", "study", study, "--workers"
            one, two = (
                _seconds(*command, n, "--out", Path(folder, n), clock=time.perf_counter)
                for n in "12"
            )
        ratios.append(one / two)
    return f"Two `fast` runs on two workers against one: {spread(ratios, '.2f')}"


def _peak_megabytes(*command: object) -> float:
    """Of the command and its workers together, sampled five times a second."""
    peak = 0
    with psutil.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = driver, *driver.children(recursive=True)
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.2)
    if driver.returncode:
        raise subprocess.CalledProcessError(driver.returncode, driver.args)
    return peak / 1e6


def report_memory(rounds: int) -> str:
    """A narrow network, so that 100M steps take a minute. What could grow does not depend on it."""
    recipe, peaks = "{hidden: [16], epochs: 1, muon_rate: 0}", []
    for steps in "1M", "100M":
        with tempfile.TemporaryDirectory() as folder:
            study = _study(folder, f"steps: {steps}, seeds: 1, recipe: {recipe}")
            peak = _peak_megabytes("intercept", "study", study, "--out", folder)
        peaks.append(f"{peak:.0f} MB over {steps} steps")
    return f"Peak memory of a driver and its worker: {', '.join(peaks)}"
