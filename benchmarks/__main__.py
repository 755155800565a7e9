"""Runs ours and the peers in turn, on one core each, and prints ratios with their spread."""

import os
from typing import Annotated

import typer

# Read when NumPy and torch are imported.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Parts: peers, recipes, waits, workers, memory, curves, efficiency. Each takes minutes."""
    from benchmarks import curves, peers, waits
    from intercept.inputs import choose

    known = {
        "peers": peers.report,
        "recipes": peers.report_recipes,
        "waits": waits.report,
        "workers": waits.report_workers,
        "memory": waits.report_memory,
        "curves": curves.report,
        "efficiency": curves.report_efficiency,
    }
    for part in [choose("part", part, known) for part in parts or known]:
        print(known[part](rounds), end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
