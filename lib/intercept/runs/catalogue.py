"""Every set of shipped results, by the name under which `intercept study` remakes it."""

from collections.abc import Callable
from pathlib import Path

from intercept import paths
from intercept.inputs import choose
from intercept.progress import announce
from intercept.runs.fielder import cue_study, paper, tuning
from intercept.runs.frames import Frames
from intercept.runs.options import Options
from intercept.runs.plan import Plan
from intercept.runs.study import read_study, shipped_study
from intercept.runs.workers import Workers

FIELDER_STUDIES: dict[str, tuple[Callable[[Workers], Frames], str]] = {
    "fielder-tuning": (tuning.tune, tuning.FILE),
    "fielder": (paper.run_paper, paper.FILE),
    "fielder-cues": (cue_study.run_cue_study, cue_study.FILE),
}


def make(name: str, options: Options, confirm: Callable[[str], bool]) -> None:
    """Puts the study's results under `options.folder`, laid out as data/runs is."""
    if Path(name).suffix in (".yml", ".yaml"):
        study = read_study(Path(name))
    else:
        stick = sorted(file.stem for file in paths.STUDIES.glob("*.yml"))
        name = choose("study", name, [*stick, *FIELDER_STUDIES])
        if name in FIELDER_STUDIES:
            run, below = FIELDER_STUDIES[name]
            file = options.folder / below
            if file.exists() and not options.retrain:
                Frames.load(file)
                announce(f"Reused {file}; --retrain makes it anew.")
            else:
                run(options).save(file)
                announce(f"Wrote {file}")
            return
        study = shipped_study(name)
    plan = Plan(study, options, options.folder, study.evaluate_in, reuse_shipped=False)
    plan.train(confirm)
    plan.evaluate()
