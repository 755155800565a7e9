"""Learning for each step: our PPO beside RLlib's, and the steps that the `fast` recipe needs."""

import tempfile

import numpy as np

import intercept
from benchmarks.timing import spread
from intercept import paths
from intercept.agents.learner import ENGINES
from intercept.agents.recipe import Recipe
from intercept.analysis import stats
from intercept.analysis.style import colours, new_figure, plot_runs
from intercept.stick.task import Task

LINKS = {"observations": "links", "frames": 2, "conditions": "baseline"}
SEEDS, STEPS = 4, 130_000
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
    figure, axes = new_figure(size=(6, 3.4))
    study = {**LINKS, "task": EASY, "recipe": RECIPE, "steps": STEPS, "seeds": SEEDS}
    means = []
    for engine, colour in colours(ENGINES).items():
        with tempfile.TemporaryDirectory() as folder:
            results = intercept.run({**study, "engine": engine}, folder)
        success = results.curves.pivot_table("success", "seed", "steps")
        plot_runs(axes, success.columns / 1e3, success, colour, engine)
        means.append(results.runs.mean_success)
    axes.set(xlabel="Training steps (thousands)", ylabel="Success in training (%)")
    axes.legend(frameon=False)
    file = paths.output_root() / "engines.png"
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=110)
    gap = stats.interval(stats.difference(*means))
    return f"Mean success during training, ours less RLlib's: {gap}. See {file}"


def report_efficiency(rounds: int) -> str:
    """How few steps the `fast` recipe needs: the shipped grid, and a fresh cell on 5M steps."""
    runs = intercept.load("fast").runs
    runs = runs.assign(millions=runs.steps_to_85.fillna(np.inf) / 1e6)
    medians = runs.pivot_table("millions", "frames", "observation", "median")
    study = {**LINKS, "recipe": "fast", "steps": "5M", "evaluate_in": "pybullet"}
    with tempfile.TemporaryDirectory() as folder:
        success = intercept.run(study, folder).evaluations.success
    return (
        f"Median steps to 85% (millions):\n{medians.to_markdown(floatfmt='.1f')}\n"
        f"Links, 2 Frames after 5M steps: {spread(success, '.1f')}% in PyBullet"
    )
