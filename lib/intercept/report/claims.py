"""Both papers' claims in one table."""

from collections.abc import Sequence

from intercept.report import fielder_learning, published, stats
from intercept.report.fielder_claims import learning_claims, physics_claims
from intercept.report.output import Table
from intercept.report.scorecard import claims_table
from intercept.report.stick_claims import covers_the_paper, stick_claims
from intercept.report.verdicts import Accepted, Claim
from intercept.runs.fielder.tuning import JUDGED, WITH_TRACE
from intercept.runs.frames import Frames
from intercept.runs.results import THRESHOLD, Results

PRINTED_ACCELERATION = "acceleration-1"  # a variant of the assumptions study


def _printed_acceleration(assumptions: Results) -> Claim:
    """No recipe or budget could explain a miss: the joints cannot turn far enough in time."""
    acceleration = published.stick_text("acceleration")
    return Claim(
        "stick-printed-acceleration",
        "stick",
        "III-A, Table II",
        f"Links pass {THRESHOLD:g}% with the printed {acceleration:g} rad/s² (% success)",
        stats.mean(
            assumptions.rate("links", assumptions.cells[0][1], variant=PRINTED_ACCELERATION)
        ),
        Accepted(low=THRESHOLD),
        "stick_assumptions",
    )


def all_claims(studies: Sequence[Results], fielder: Frames, assumptions: Results) -> Table:
    """Judged on the first study, and on the fielder reading closest to the text.

    A study that lacks some of the paper's cells or conditions gives no verdicts on its claims.
    """
    main, *others = studies
    smoke = main.smoke or fielder.about["smoke"]
    stick = list(stick_claims(main)) if covers_the_paper(main) else []
    claims = [
        *stick,
        _printed_acceleration(assumptions),
        *learning_claims(fielder, JUDGED),
        *physics_claims(),
    ]
    also = {r.name: list(stick_claims(r)) for r in others if stick and not smoke}
    if not smoke:
        also["with_trace"] = list(learning_claims(fielder, WITH_TRACE))
    sources = [results.source for results in (*studies, assumptions)]
    source = " ".join([*sources, fielder_learning.source(fielder)])
    return claims_table(claims, also, smoke, source)
