"""Runs ours and the peers in turn, on one core each, and prints ratios with their spread."""

import os
from typing import Annotated

import typer

from intercept.inputs import choose
from intercept.runs.workers import ONE_THREAD

os.environ.update(ONE_THREAD)  # before torch is imported


def main(
    parts: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Parts: peers (3 minutes), waits (3), workers (10), memory (2), curves (3), efficiency (2)."""
    from benchmarks import curves, peers, waits

    known = {
        "peers": peers.report,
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
