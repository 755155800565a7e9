"""Every claim with its verdict, and the summaries that are made of those."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from intercept.report.output import Table
from intercept.report.verdicts import NO_VERDICT, VERDICTS, Claim

HEADLINES = (
    "stick-faster-1f",
    "stick-faster-2f",
    "stick-ahead-1f",
    "stick-ahead-2f",
    "stick-final-1f",
    "stick-final-2f",
    "stick-frame-use",
    "stick-speed-2f",
    "stick-noise-2f",
    "stick-kicks-2f",
    "stick-printed-acceleration",
    "fielder-a-learns",
    "fielder-b-fails",
    "fielder-c-fails",
    "fielder-generalises",
)


def _rows(
    claims: Sequence[Claim], others: Mapping[str, Sequence[Claim]], smoke: bool
) -> Iterator[dict]:
    verdicts = {name: {c.id: c.verdict() for c in theirs} for name, theirs in others.items()}
    for claim in claims:
        value, low, high = claim.estimate
        yield {
            "id": claim.id,
            "paper": claim.paper,
            "where": claim.where,
            "claim": claim.claim,
            "published": claim.published,
            "reproduced": value,
            "low": low,
            "high": high,
            "verdict": claim.verdict(smoke),
            "basis": claim.basis,
            "evidence": claim.evidence,
            **{f"verdict_{name}": theirs.get(claim.id, "") for name, theirs in verdicts.items()},
        }


def claims_table(
    claims: Sequence[Claim], others: Mapping[str, Sequence[Claim]], smoke: bool, source: str
) -> Table:
    """`others` holds the same claims as judged on other profiles."""
    rows = pd.DataFrame(_rows(claims, others, smoke)).round(4)
    title = "A verdict on each claim, from 95% intervals over seeds"
    return Table(
        "claims", title, rows, source, ("claim", "id", "paper", "where", "basis", "evidence")
    )


def tally(claims: pd.DataFrame) -> pd.DataFrame:
    order = [v for v in (*VERDICTS, NO_VERDICT) if v != NO_VERDICT or v in set(claims.verdict)]
    counts = pd.crosstab(claims.paper, claims.verdict).reindex(columns=order, fill_value=0)
    return counts.rename_axis(columns=None).reset_index()


def _findings(claims: pd.DataFrame) -> list[str]:
    verdicts = [column for column in claims if column.startswith("verdict")]
    return ["claim", "published", "reproduced", "low", "high", *verdicts]


def headlines(claims: pd.DataFrame) -> pd.DataFrame:
    return claims[claims.id.isin(HEADLINES)][["paper", *_findings(claims)]]


def in_full(claims: pd.DataFrame) -> pd.DataFrame:
    return claims[["id", "where", *_findings(claims), "basis", "evidence"]]


def scorecard_text(claims: pd.DataFrame) -> str:
    lines = ["Scorecard", "", tally(claims).to_string(index=False), ""]
    for row in headlines(claims).astype(object).fillna("").to_dict("records"):
        claim = row["claim"].rsplit(" (", 1)[0]
        lines.append(f"{row['verdict']:<27} {row['paper']}: {claim}")
        lines += [
            f"{'':<27} ({column.removeprefix('verdict_').replace('_', ' ')}: {other})"
            for column, other in row.items()
            if column.startswith("verdict_") and other not in ("", row["verdict"])
        ]
    return "\n".join([*lines, "", textwrap.fill(claims.source[0], 100)])
