"""Learning for each step: our PPO beside RLlib's, and the steps that the `fast` recipe needs."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import spread
from intercept import paths
from intercept.agents.recipe import Recipe
from intercept.inputs import abbreviate
from intercept.report import stats
from intercept.report.stats import interval
from intercept.report.stick_tables import cell_title, millions
from intercept.report.style import BLUE, VERMILION, new_figure, plot_runs
from intercept.runs import checks
from intercept.runs.options import Options
from intercept.runs.plan import Plan, shipped_results
from intercept.runs.results import describe_seeds
from intercept.runs.spec import ENGINES, RunSpec
from intercept.runs.study import shipped_study
from intercept.runs.workers import Workers
from intercept.stick.task import Task

SEEDS, STEPS = range(4), 130_000
# Easy enough for RLlib to learn in a minute.
EASY = Task(duck_scale=5, stick_length=1.5, stick_radius=0.1, free_joints=2)
RECIPE = Recipe(  # separate networks and the KL penalty, as in Table I
    hidden=(64, 64),
    normalise_inputs=True,
    environments=64,
    horizon=128,
    epochs=6,
    minibatch=512,
    gae_lambda=0.95,
    learning_rate=3e-3,
)


def report(rounds: int) -> str:
    spec = RunSpec(observation="links", frames=2, seed=0, steps=STEPS, recipe=RECIPE, task=EASY)
    specs = {f"{e} {seed}": spec.replace(engine=e, seed=seed) for seed in SEEDS for e in ENGINES}
    finished = checks.train_briefly(specs, Workers())
    source = (
        f"Links, 2 Frames on an easy task (two joints, large duck and stick), compiled simulator, "
        f"{abbreviate(STEPS)} steps, {describe_seeds(SEEDS)}. Shaded: 95% interval of the mean."
    )
    figure, axes = new_figure(source)
    means = []
    for engine, colour in zip(ENGINES, (BLUE, VERMILION), strict=True):
        curves = np.array([finished[f"{engine} {seed}"].arrays["curve"] for seed in SEEDS])
        success = 100 * curves[:, :, 1] / curves[:, :, 1:].sum(axis=2)
        plot_runs(axes, curves[0, :, 0] / 1e3, success, colour, engine)
        means.append(success.mean(axis=1))
    axes.set(xlabel="Training steps (thousands)", ylabel="Success in each batch (%)")
    axes.legend(frameon=False)
    file = paths.output_root() / "engines.png"
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=110)
    gap = interval(stats.difference(*means))
    return f"Mean success during training, ours less RLlib's: {gap}. See {file}"


def report_efficiency(rounds: int) -> str:
    """How few steps the `fast` recipe needs: the shipped grid, and a fresh cell on 5M steps."""
    shipped = shipped_results("fast")
    medians = {
        cell_title(*cell): np.median(
            np.nan_to_num(shipped.learning("steps_to_85", *cell), nan=np.inf)
        )
        for cell in shipped.cells
    }
    study = shipped_study("fast").replace(
        steps="5M", observations="links", frames=2, conditions="baseline"
    )
    with tempfile.TemporaryDirectory() as folder:
        success = Plan(study, Options(), Path(folder), "pybullet").complete().rate("links", 2)
    lines = [f"{cell}: median {millions(steps)} steps to 85%" for cell, steps in medians.items()]
    return "\n".join(
        [*lines, f"Links, 2 Frames after 5M steps: {spread(success, '.1f')}% in PyBullet"]
    )
