"""The sentences that say what made a study's runs."""

from collections.abc import Iterable, Sequence

from intercept.inputs import abbreviate
from intercept.runs.jobs import code_digest
from intercept.runs.spec import Evaluation, RunSpec
from intercept.runs.store import Run

SMOKE = "SMOKE RUN, NOT A RESULT. "
SIMULATOR_TITLES = {"compiled": "the compiled simulator", "pybullet": "PyBullet"}


def describe_seeds(seeds: Iterable[int]) -> str:
    seeds = sorted(set(seeds))
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"seeds {seeds[0]}-{seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def _each(values: Iterable[str], word: str = "or") -> str:
    return f" {word} ".join(dict.fromkeys(values))


def _seeds_of_grid(specs: Sequence[RunSpec], variants: Sequence[str]) -> str:
    made = {((v, spec.cell), spec.seed) for v, spec in zip(variants, specs, strict=True)}
    cells, seeds = map(set, zip(*made, strict=True))
    partial = {seed for seed in seeds for cell in cells if (cell, seed) not in made}
    remark = f" ({describe_seeds(partial)} in some cells only)" if partial else ""
    return describe_seeds(seeds) + remark


def stick(
    name: str, specs: Sequence[RunSpec], variants: Sequence[str], evaluations: Sequence[Evaluation]
) -> str:
    """`variants` has the variant of each of `specs`."""
    budgets = (
        f"{abbreviate(s.steps)} steps a run" + (f" or until {s.stop_at:g}%" if s.stop_at else "")
        for s in specs
    )
    text = (
        f"{name}: {_each(budgets)}, {_seeds_of_grid(specs, variants)}, "
        f"{_each(spec.engine for spec in specs)} PPO with "
        f"{_each(spec.recipe.optimiser for spec in specs)}, "
        f"trained in {_each(sorted(SIMULATOR_TITLES[spec.simulator] for spec in specs), 'and')}"
    )
    if evaluations:
        simulators = sorted(SIMULATOR_TITLES[each.simulator] for each in evaluations)
        text += (
            f", evaluated in {_each(simulators, 'and')} for at least "
            f"{abbreviate(min(each.steps for each in evaluations))} steps a condition"
        )
    return f"{text}."


def trained_elsewhere(variant: str) -> str:
    return f" {variant}: trained elsewhere."


def other_code(name: str, runs: Sequence[Run]) -> str:
    """Empty if this code made every run, or if one version made them all and they are shipped."""
    made_by = [run.record["provenance"].get("code", ["unknown"]) for run in runs]
    other = [r for r, code in zip(runs, made_by, strict=True) if code != [code_digest(r.spec)]]
    if all(run.is_shipped for run in runs):
        versions = len({digest for code in made_by for digest in code})
        return f"{versions} versions of the code made these shipped runs." * (versions > 1)
    return bool(other) * (
        f"Other code than that installed now made {len(other)} of the {len(runs)} runs of {name}; "
        "retrain makes them anew."
    )
