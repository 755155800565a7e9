"""Statistics, verdicts and writers, on made-up results and on the shipped ones."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from intercept import InputError, paths, reproduce
from intercept.report import scorecard, stats, stick_tables, verdicts
from intercept.report.output import Table
from intercept.report.stats import Estimate
from intercept.report.stick_claims import steps_ratio, stick_claims
from intercept.report.verdicts import Accepted, Claim
from intercept.runs import files, store
from intercept.runs.audit import audit
from intercept.runs.fielder import paper
from intercept.runs.options import Options
from intercept.runs.plan import Plan, shipped_results
from intercept.runs.results import first_crossing, outcome_rates
from intercept.stick.task import OUTCOMES


@pytest.fixture(scope="module")
def fast():
    return shipped_results("fast")


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(2, 9))
def test_intervals_equal_scipys(seed, count, other_count):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0, 1, count), rng.normal(1, 3, other_count)
    welch = scipy.stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert stats.difference(first, second)[1:] == pytest.approx(welch)
    assert stats.mean(first)[1:] == pytest.approx(
        scipy.stats.ttest_1samp(first, 0).confidence_interval()
    )
    assert stats.probability_of_improvement(first, second) == pytest.approx(
        (first[:, None] > second).mean()
    )


@pytest.mark.parametrize(
    ("low", "high", "basis", "expected"),
    [
        (1, 2, "", verdicts.REPRODUCED),
        (-1, 2, "", verdicts.INCONCLUSIVE),
        (np.nan, np.nan, "", verdicts.INCONCLUSIVE),
        (-2, -1, "our budget", verdicts.DIFFERS),
        (-2, -1, "", verdicts.CONTRADICTED),
    ],
)
def test_each_verdict_appears(low, high, basis, expected):
    claim = Claim("", "", "", "", Estimate(low, low, high), Accepted(low=0), "", basis=basis)
    assert claim.verdict() == expected
    assert claim.verdict(smoke=True) == verdicts.NO_VERDICT


@pytest.mark.parametrize(
    ("lead", "direction", "size"),
    [
        (107, verdicts.REPRODUCED, verdicts.REPRODUCED),
        (20, verdicts.REPRODUCED, verdicts.DIFFERS),
        (0, verdicts.INCONCLUSIVE, verdicts.DIFFERS),
        (-50, verdicts.DIFFERS, verdicts.DIFFERS),
    ],
)
def test_made_up_counts_drive_direction_and_size_apart(fast, lead, direction, size):
    counts = fast.counts.assign(episodes=1000)
    counts[OUTCOMES[0]] = 800 + counts.seed + lead * (counts.observation == "links")
    judged = {claim.id: claim.verdict() for claim in stick_claims(replace(fast, counts=counts))}
    assert (judged["stick-final-2f"], judged["stick-final-2f-size"]) == (direction, size)


def test_a_run_that_never_reaches_the_threshold_is_reported_and_not_dropped():
    slow, quick = np.array([4e6, 5e6, np.nan]), np.array([1e6, 1.1e6, 1.2e6])
    assert stick_tables.mean_steps(slow) == "1 of 3 not reached; the rest 4.50M"
    assert stick_tables.mean_steps(slow[2:]) == "not reached"
    assert steps_ratio(slow, quick, 1e7).high == np.inf
    assert steps_ratio(quick, slow, 1e7).low == 0


def test_the_first_crossing_is_over_a_window_of_episodes():
    successes = np.array([0, 1000, 0, 800, 900, 1000])
    curve = np.column_stack([np.arange(1, 7), successes, 1000 - successes, np.zeros((6, 2))])
    rates = outcome_rates(curve)[:, 0]
    np.testing.assert_allclose(rates, [0, 50, 50, 40, 85, 95])
    assert first_crossing(curve[:, 0], rates) == 5


def test_the_trace_gives_back_a_cell_of_table_iii():
    trace = pd.read_csv(paths.ROOT / "paper_tables" / "stick_trace.csv")
    rows = trace.query("profile == 'fast' and observation == 'joints' and frames == 2")
    rates = rows.assign(rate=rows[OUTCOMES[0]] / rows.episodes).pivot(
        index="seed", columns="condition", values="rate"
    )
    ratios = 100 * rates["speed-1-5"] / rates["baseline"]
    table = pd.read_csv(paths.ROOT / "paper_tables" / "stick_table3.csv", index_col=[0, 1])
    assert table.fast["1-5 m/s", "Joints, 2 Frames"] == f"{ratios.mean():.1f} ± {ratios.std():.1f}"


def test_the_shipped_fast_grid_meets_its_targets_in_pybullet(fast):
    assert set(fast.counts.simulator) == {"pybullet"}
    assert fast.counts.steps_played.min() >= 100_000
    assert fast.rate("links", 2).mean() >= 99
    assert min(fast.rate(*cell).min() for cell in fast.cells) > 85


def test_the_default_grid_is_the_papers_network_counted_in_pybullet():
    scaled = Plan.of(Options()).results()
    assert (scaled.name, len(scaled.entries), scaled.budget) == ("scaled", 30, 30_000_000)
    assert set(scaled.counts.simulator) == {"pybullet"}
    assert scaled.counts.steps_played.min() >= 100_000
    for entry in scaled.entries:
        policy = entry.run.policy()
        assert [len(bias) for _, bias in policy.layers] == [256, 256, 256, 256, 21]
        assert (policy.centre == 0).all()
        assert (policy.gain == 1).all()


def test_each_profile_gets_its_own_verdict(fast):
    def made_up(name, lead):
        counts = fast.counts.assign(episodes=1000)
        counts[OUTCOMES[0]] = 800 + counts.seed + lead * (counts.observation == "links")
        return list(stick_claims(replace(fast, name=name, counts=counts)))

    rows = scorecard.claims_table(made_up("one", 50), {"two": made_up("two", -50)}, False, "").rows
    row = rows.set_index("id").loc["stick-final-2f"]
    assert (row.verdict, row.verdict_two) == (verdicts.REPRODUCED, verdicts.DIFFERS)
    lines = scorecard.scorecard_text(rows.assign(source="")).splitlines()
    assert (
        lines[
            lines.index(f"{'reproduced':<27} stick: With 2 frames, Links end above Joints") + 1
        ].strip()
        == f"(two: {verdicts.DIFFERS})"
    )


@pytest.mark.parametrize("other_sample", [False, True])
def test_only_the_shipped_fielders_rewrite_the_checkout(tmp_path, monkeypatch, other_sample):
    out, checkout = tmp_path / "out", tmp_path / "checkout"
    for folder in "figures", "paper_tables":
        (out / folder).mkdir(parents=True)
    results, _ = paper.stored_paper(out)
    results["runs"].loc[0, "final"] -= other_sample
    results.save(out / "runs" / paper.FILE)
    monkeypatch.setattr(paths, "ROOT", checkout)
    assert ("new sample" in reproduce._update_checkout(out)) == other_sample
    assert checkout.exists() != other_sample


def test_the_readmes_verdicts_are_the_computed_ones():
    claims = pd.read_csv(paths.ROOT / "paper_tables" / "claims.csv")
    claims["second"] = claims.verdict_fast.fillna(claims.verdict_with_trace).fillna("")
    computed = {
        (f"{c.reproduced:.{n}f} [{c.low:.{n}f}, {c.high:.{n}f}]", c.verdict, c.second)
        for c in claims.itertuples()
        for n in (1, 2)
    }
    lines = (paths.ROOT / "README.md").read_text("utf-8").splitlines()
    rows = [line.split("|")[3:6] for line in lines if line.count("|") == 6][2:]
    assert rows
    assert {tuple(map(str.strip, row)) for row in rows} <= computed


def swap_for_a_worse_policy(out):
    """A forgery in the output folder, with every checksum made good."""
    folder = out / "runs" / "fast" / "links-2f" / "seed-0"
    shutil.copytree(paths.SHIPPED_RUNS / "fast" / "links-2f" / "seed-0", folder)
    shutil.copy(paths.SHIPPED_RUNS / "assumptions" / "links-2f" / "seed-0" / store.POLICY, folder)
    run = store.Run(folder)
    stored, forged = run.evaluations(), files.digest((folder / store.POLICY).read_bytes())
    with pytest.raises(InputError, match=r"links-2f/seed-0/policy\.safetensors is damaged"):
        run.policy()
    run.record["files"][store.POLICY] = forged
    (folder / store.RECORD).write_bytes(files.seal(run.record))
    for trial, counts in stored.items():
        store.Run(folder).add_evaluation(trial.replace(simulator="compiled"), counts, {})


def test_the_audit_names_a_swapped_policy(tmp_path):
    swap_for_a_worse_policy(tmp_path)
    options = Options(profile="fast", out=tmp_path, observations="links", frames=2, seeds=2)
    with pytest.raises(InputError, match="runs/fast/links-2f/seed-0, ") as failure:
        audit([Plan.of(options).results()], options)
    assert "seed-1" not in str(failure.value)


@pytest.mark.slow
def test_reproduce_fails_on_a_swapped_policy(tmp_path):
    swap_for_a_worse_policy(tmp_path)
    command = ["intercept", "reproduce", "--profile", "fast", "--seeds", "1", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "runs/fast/links-2f/seed-0, " in result.stderr


HOSTILE = ["=1+1", r"\input{x} 50% a_b & $#~^", "<b>|*x*|</b>", "-2+cmd", "[1]"]


def test_text_stays_text(tmp_path):
    table = Table(
        "t", "a_b", pd.DataFrame({"name": [*HOSTILE, "-1.5 [-2.0, -1.0]"]}), "100%"
    ).write(tmp_path)
    cells = pd.read_csv(tmp_path / "paper_tables" / "t.csv").name.tolist()
    assert cells == ["'=1+1", *HOSTILE[1:3], "'-2+cmd", "[1]", "-1.5 [-2.0, -1.0]"]
    assert r"\<b>\|\*x\*\|\</b>" in table._repr_markdown_()
    assert r"\textbackslash{}input\{x\} 50\% a\_b \& \$\#" in table.latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_and_macros_compile(tmp_path):
    shutil.copytree(paths.ROOT / "paper_tables", tmp_path / "paper_tables")
    Table("hostile", "a_b", pd.DataFrame({"a & b": HOSTILE}), "100%").write(tmp_path)
    inputs = [rf"\input{{paper_tables/{file.stem}}}" for file in sorted(tmp_path.glob("*/*.tex"))]
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(
        "\n".join([preamble, *inputs, r"\StickFastLinksTwoSuccess\end{document}"])
    )
    result = subprocess.run(
        ["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Overfull \\hbox" not in result.stdout  # no cell runs into its neighbour
