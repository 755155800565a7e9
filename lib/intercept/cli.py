"""The `intercept` command. Each subcommand imports what it needs, so that --help is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Reproduces two papers on which features let an agent learn to intercept a projectile.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _option(metavar: str, text: str) -> Any:
    """Values arrive as text, and are checked by the same models as YAML and notebook values."""
    return typer.Option(metavar=metavar, help=text)


Simulator = Annotated[str, _option("NAME", "compiled or pybullet.")]
Engine = Annotated[str, _option("NAME", "Whose PPO: native or rllib.")]
WorkerCount = Annotated[str, _option("N", "Jobs at a time; 0 is one for each core.")]
Ray = Annotated[str, _option("HOST:PORT", "Send the jobs to this Ray cluster.")]
Retrain = Annotated[bool, typer.Option("--retrain", help="Train anew instead of reusing runs.")]
Yes = Annotated[bool, typer.Option("--yes", help="Start a costly study without asking.")]
Budget = Annotated[str | None, _option("N", "Training steps a run, such as 30M or 1e6.")]


@app.command()
def reproduce(
    profile: Annotated[
        str | None, _option("NAME", "scaled (default), fast, smoke or paper.")
    ] = None,
    study: Annotated[
        Path | None, _option("FILE.yml", "Your own grid, in place of a profile.")
    ] = None,
    retrain: Retrain = False,
    simulator: Simulator = "compiled",
    engine: Engine = "native",
    steps: Budget = None,
    seeds: Annotated[str | None, _option("N", "How many seeds, or a list such as [5,6].")] = None,
    out: Annotated[Path | None, _option("DIR", "Where the output goes.")] = None,
    workers: WorkerCount = "0",
    ray: Ray = "",
    yes: Yes = False,
) -> None:
    """Run the five notebooks in order, and regenerate every figure and table."""
    given = dict(locals())
    from intercept.runs.options import Options

    options = Options(**given)
    options.check_cluster()
    from intercept.reproduce import reproduce

    typer.echo(reproduce(options, _confirm))


def _confirm(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(f"{question}\nStart?")


@app.command()
def train(
    out: Annotated[Path, _option("RUN_DIR", "The run's folder.")],
    observation: Annotated[
        str, _option("TYPE", "joints, links, both, or such as joints+tip.")
    ] = "links",
    frames: Annotated[str, _option("N", "1 or 2.")] = "2",
    recipe: Annotated[str, _option("NAME", "fast, short, scaled or paper (Table I).")] = "fast",
    steps: Budget = None,
    seed: Annotated[str, _option("N", "The run's seed.")] = "0",
    engine: Engine = "native",
    simulator: Simulator = "compiled",
    retrain: Retrain = False,
    ray: Ray = "",
    yes: Yes = False,
) -> None:
    """Train one policy for the stick task. The same command resumes after an interruption."""
    from intercept.inputs import choose
    from intercept.runs import training
    from intercept.runs.cost import estimate_cost, require_consent
    from intercept.runs.options import Options
    from intercept.runs.results import outcome_rates
    from intercept.runs.spec import RunSpec
    from intercept.runs.store import Run, check_folder
    from intercept.runs.study import RECIPES, shipped_study

    options = Options(steps=steps, engine=engine, out=out, ray=ray)
    study, folder = shipped_study(choose("recipe", recipe, RECIPES)), options.folder
    spec = RunSpec.observing(
        observation,
        frames=frames,
        seed=seed,
        steps=options.steps or study.steps,
        recipe=study.recipe.for_engine(options.engine),
        engine=engine,
        simulator=simulator,
    )
    check_folder(folder, spec)
    if study.ask_first and not (yes or steps) and (retrain or not training.is_finished(folder)):
        require_consent(estimate_cost([spec], options), _confirm)
    trained = training.train({folder: spec}, options, retrain=folder if retrain else None)
    curve = Run(folder).curve
    typer.echo(
        f"{'Trained' if trained else 'Reused'} {out}: {spec.cell}, {spec.recipe.optimiser}, "
        f"{curve[-1, 0]:,} steps, "
        f"{outcome_rates(curve)[-1, 0]:.1f}% success at the end of training."
    )


@app.command()
def evaluate(
    run_dir: Path,
    simulator: Simulator = "compiled",
    condition: Annotated[str, _option("NAME", "baseline, speed-1-5, and so on.")] = "baseline",
    steps: Annotated[str, _option("N", "Play whole episodes for at least this long.")] = "100000",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Evaluate a stored policy afresh. It changes no file."""
    from intercept.runs import jobs
    from intercept.runs.spec import Trial
    from intercept.runs.store import Run
    from intercept.stick.task import OUTCOMES

    trial, run = Trial(simulator=simulator, condition=condition, steps=steps), Run(run_dir)
    counts = jobs.evaluate(run.policy(), run.spec, (), trial)
    outcomes = dict(zip(OUTCOMES, counts.outcomes, strict=True))
    facts: dict[str, Any] = {
        "run": str(run_dir),
        "simulator": trial.simulator,
        "condition": trial.condition,
    }
    facts |= {"steps": counts.steps, "episodes": counts.episodes}
    if as_json:
        rate = counts.success / 100
        typer.echo(json.dumps({**facts, "success_rate": rate, "outcomes": outcomes}))
        return
    typer.echo(
        "{run}: {condition}, {simulator}, {episodes:,} episodes, {steps:,} steps".format(**facts)
    )
    for name, count in outcomes.items():
        typer.echo(f"  {name:<22}{count:>8,}{100 * count / counts.episodes:>7.1f}%")


@app.command()
def study(
    name: Annotated[str, typer.Argument(help="A study's name or file; an unknown one lists them.")],
    out: Annotated[Path, _option("RUNS_DIR", "Holds a folder for each study.")],
    retrain: Retrain = False,
    workers: WorkerCount = "0",
    ray: Ray = "",
    yes: Yes = False,
) -> None:
    """Make one study's results from nothing, with no notebooks. This is what fills data/runs."""
    from intercept.runs.catalogue import make
    from intercept.runs.options import Options

    make(name, Options(out=out, retrain=retrain, workers=workers, ray=ray, yes=yes), _confirm)


def main() -> None:
    try:
        app()
    except (ValueError, OSError) as error:
        from intercept.inputs import InputError

        if not isinstance(error, InputError | OSError):
            raise
        sys.exit(f"Error: {error}")
