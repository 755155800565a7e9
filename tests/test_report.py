"""Intervals, the verdict rule, the writers and the article."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import matplotlib
import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
import scipy.stats
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

import intercept
from intercept import paths
from intercept.analysis import article, latex, sections, stats, style, verdicts
from intercept.analysis.outputs import Outputs, clear
from intercept.analysis.stats import Estimate

NOTEBOOK = paths.NOTEBOOKS / "05_figures.ipynb"
TABLES = paths.ROOT / "paper_tables"
HOSTILE = ["=1+1", r"\input{x} 50% a_b & $#~^", "<b>|*x*|</b>", "-2+cmd", "[1]", "α Ω 球"]


@given(st.integers(0, 10**6), st.integers(2, 9), st.integers(2, 9))
def test_intervals_equal_scipys(seed, count, other_count):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0, 1, count), rng.normal(1, 3, other_count)
    welch = scipy.stats.ttest_ind(first, second, equal_var=False).confidence_interval(0.99)
    assert stats.difference(first, second, 0.99)[1:] == pytest.approx(welch)
    student = scipy.stats.ttest_1samp(first, 0).confidence_interval()
    assert stats.mean(first)[1:] == pytest.approx(student)
    wins = (first[:, None] > second).mean()
    assert stats.probability_of_improvement(first, second) == pytest.approx(wins)


@given(st.lists(st.sampled_from([0.0, 100.0]) | st.floats(0, 100), min_size=1, max_size=20))
def test_an_interval_of_per_cents_has_a_width_and_stays_in_bounds(runs):
    value, low, high = stats.percent(runs)
    assert 0 <= low <= value <= high <= 100
    assert low < high


def test_a_difference_of_shares_equals_newcombes_example():
    """Newcombe (1998), Table II, method 10: 56/70 less 48/80."""
    first, second = (stats.share(np.arange(n) < k) for k, n in [(56, 70), (48, 80)])
    assert stats.gap(first, second) == pytest.approx((20, 5.24, 33.39), abs=0.01)


@pytest.mark.parametrize(
    ("interval", "truth"),
    [
        (lambda rng: stats.percent(100 * rng.beta(39, 1, 15)), 97.5),
        (lambda rng: stats.percent(100 * rng.beta(0.3, 0.1, 50)), 75),
        (lambda rng: stats.ratio(rng.gamma(9, 2, (2, 5)), rng.gamma(30, 0.3, (2, 5))), 2),
    ],
)
def test_intervals_cover_the_truth_19_times_in_20(interval, truth):
    rng = np.random.default_rng(0)
    covered = [low < truth < high for _, low, high in (interval(rng) for _ in range(800))]
    assert 0.92 < np.mean(covered) < 0.98


def test_a_ratio_is_of_plain_means_and_a_run_that_never_arrived_opens_one_end():
    assert stats.ratio([1, 9], [1, 1.5]).value == 4
    slow, quick = [4, 5, np.nan], [1, 1.1, 0.9]
    assert stats.ratio(slow, quick, budgets=(9, 9))[::2] == pytest.approx((6, np.inf))
    assert stats.ratio(quick, slow, budgets=(9, 9)).low == 0


def test_each_short_run_counts_as_its_own_budget():
    short = [1, np.nan, np.nan, 2]
    assert stats.ratio(short, short, ([1, 9, 12, 2], [4, 4, 5, 4])).value == pytest.approx(2)


def test_a_ratio_has_a_value_unless_most_runs_on_both_sides_fell_short():
    one_short, most_short = [1, 2, np.nan], [6, np.nan, np.nan]
    assert stats.ratio(one_short, one_short, budgets=(9, 9)) == (1, 0, np.inf)
    assert stats.ratio(most_short, one_short, budgets=(9, 9)) == pytest.approx((2, 0, np.inf))
    neither = stats.ratio(most_short, most_short, budgets=(9, 9))
    assert neither == pytest.approx((np.nan, 0, np.inf), nan_ok=True)
    assert stats.interval(neither) == "undefined"


def test_the_seeds_that_are_asked_for_decide_four_times_in_five():
    pilot = scipy.stats.zscore(np.arange(5), ddof=1)
    ours = stats.difference(pilot + 1, pilot, 0.99)
    for accepted, end in ((0, np.inf, np.nan), 0), ((1.8, 9, np.nan), 1.8), ((0, np.inf, 2.5), 2.5):
        seeds = int(verdicts.seeds_to_decide(ours, 5, 2, accepted, 0.99))
        first, second = np.random.default_rng(0).normal(0, 1, (2, seeds, 4000))
        decided = scipy.stats.ttest_ind(first + 1 - end, second).pvalue < 0.01
        assert decided.mean() == pytest.approx(0.81, abs=0.04)


@pytest.mark.parametrize(
    ("low", "high", "basis", "expected"),
    [
        (1, 2, "", verdicts.REPRODUCED),
        (-1, 6, "", verdicts.INCONCLUSIVE),
        (-1, 4, "", verdicts.ABSENT),
        (np.nan, np.nan, "", verdicts.INCONCLUSIVE),
        (-2, -1, "our budget", verdicts.DIFFERS),
        (-2, -1, "", verdicts.CONTRADICTED),
    ],
)
def test_each_verdict_appears(low, high, basis, expected):
    assert verdicts.verdict(Estimate(low, low, high), 0, np.inf, 5, basis) == expected


@pytest.fixture(scope="module")
def notebook():
    """The functions that 05 defines, to be tried on made-up measures."""
    names = {"np": np, "pd": pd, "intercept": intercept, "stats": stats, "verdicts": verdicts}
    names["Estimate"] = Estimate
    for cell in article.tagged(nbformat.read(NOTEBOOK, 4), "arithmetic").cells:
        exec(cell.source, names)
    return names


def successes(lead, deviation=0.3, frames=(1, 2)):
    noise = deviation * scipy.stats.zscore(np.arange(15), ddof=1)
    return pd.DataFrame(
        {"measure": "success", "cell": f"{name}-{count}f", "value": 80 + ahead + error}
        for name, ahead in [("joints", 0), ("links", lead)]
        for count in frames
        for error in noise
    )


@pytest.mark.parametrize(
    ("lead", "deviation", "direction", "size"),
    [
        (10.7, 0.3, verdicts.REPRODUCED, "as published"),
        (2, 0.3, verdicts.REPRODUCED, "smaller"),
        (18, 0.3, verdicts.REPRODUCED, "larger"),
        (0, 0.3, verdicts.ABSENT, "smaller"),
        (3, 9, verdicts.INCONCLUSIVE, "undecided"),
        (-5, 0.3, verdicts.DIFFERS, "opposite"),
    ],
)
def test_made_up_runs_drive_direction_and_size_apart(notebook, lead, deviation, direction, size):
    claims = notebook["judge_stick"](successes(lead, deviation))
    row = notebook["side_by_side"](claims).loc["stick-final-2f"]
    assert (row.ours, row.verdict, row["size"]) == (pytest.approx(lead), direction, size)
    assert (row.seeds_to_decide > 15) == (direction == verdicts.INCONCLUSIVE)


def steps(joints, links, stop_at_85=False):
    cells = {"joints-1f": joints, "links-1f": links}
    return pd.DataFrame(
        {"measure": measure, "cell": cell, "value": value}
        for cell, runs in cells.items()
        for run in runs
        for measure, value in [
            ("steps_to_85", run),
            ("budget", np.fmin(run, 50) if stop_at_85 else 50),
        ]
    )


@pytest.mark.parametrize(
    ("joints", "links", "ratio"),
    [([10, 30, np.nan], [5, 10, 15], 3), ([10, 20, 30], [4, 6, np.nan], 1)],
)
def test_a_short_run_counts_as_its_own_budget_where_others_stop_early(
    notebook, joints, links, ratio
):
    claims = notebook["judge_stick"](steps(joints, links, stop_at_85=True))
    assert claims.ours["stick-faster-1f"] == pytest.approx(ratio)


def test_the_seeds_that_a_ratio_asks_for_decide_it_four_times_in_five(notebook):
    pilot = 10 + 4 * scipy.stats.zscore(np.arange(5), ddof=1)
    row = notebook["judge_stick"](steps(1.5 * pilot, pilot)).loc["stick-faster-1f"]
    runs = np.random.default_rng(0).gamma(6.25, 1.6, (500, 2, int(row.seeds_to_decide)))  # 10 ± 4
    decided = [stats.ratio(1.5 * joints, links).low > 1 for joints, links in runs]
    assert np.mean(decided) == pytest.approx(0.82, abs=0.05)


@pytest.mark.parametrize("joints", [[40, 45, 48], [20, 25, np.nan]])
def test_no_number_of_seeds_is_promised_where_an_open_end_stands_in_the_way(notebook, joints):
    row = notebook["judge_stick"](steps(joints, [5, 6, np.nan])).loc["stick-faster-1f"]
    assert (row.low, row.verdict) == (0, verdicts.INCONCLUSIVE)
    assert np.isnan(row.seeds_to_decide)


def test_a_size_is_held_to_the_papers_own_spread(notebook):
    row = notebook["judge_stick"](successes(1.5)).loc["stick-final-1f-size"]
    links, joints = (
        m + s * scipy.stats.zscore(np.arange(5), ddof=1) for m, s in [(92, 1), (88.8, 1.9)]
    )
    theirs = scipy.stats.ttest_ind(links, joints, equal_var=False).confidence_interval()
    assert (row.accept_low, row.accept_high) == pytest.approx(theirs)
    assert row.verdict == verdicts.REPRODUCED


def test_the_published_effects_are_those_of_the_papers_text(notebook):
    theirs = {claim.id: notebook["published"](claim).value for claim in verdicts.read_claims()}
    text = {"faster-1f": 1.858, "speed-1f": 12.88, "kicks-2f": 31.58, "frame-use": 4.9 + 2.6}
    assert {name: theirs[f"stick-{name}"] for name in text} == pytest.approx(text, abs=0.001)
    assert np.isnan([theirs["stick-ahead-1f"], theirs["stick-printed-acceleration"]]).all()


def test_primary_claims_are_corrected_for_their_number(notebook):
    claims = notebook["judge_stick"](successes(1))
    count = sum(bool(claim.primary) for claim in verdicts.read_claims())
    half = scipy.stats.t.ppf(1 - 0.025 / count, 4 * 14) * 0.3 / np.sqrt(15)
    assert claims.high["stick-final"] == pytest.approx(1 + half)
    assert claims.confidence["stick-final-2f"] == pytest.approx(0.95)


def test_a_claim_without_its_runs_says_what_is_missing_and_a_smoke_run_judges_none(notebook):
    claims = notebook["judge_stick"](successes(5, frames=[2]))
    assert claims.verdict["stick-final-2f"] == verdicts.REPRODUCED
    assert claims.verdict["stick-final"] == verdicts.NOT_JUDGED
    assert "links-1f" in claims.note["stick-final"]
    assert set(notebook["judge_stick"](successes(5), smoke=True).verdict) == {verdicts.NO_VERDICT}


@pytest.mark.parametrize(
    ("learners", "expected", "note"),
    [
        ([2], verdicts.REPRODUCED, ""),
        ([90], verdicts.DIFFERS, ""),
        ([90, 60], verdicts.DIFFERS, ""),
        ([2, 90], verdicts.INCONCLUSIVE, "depends on the reading: 1.0, 45.0"),
    ],
)
def test_not_learning_is_judged_by_share_under_every_reading(notebook, learners, expected, note):
    measures = pd.DataFrame(
        {"measure": "learned_C", "cell": "", "reading": str(count), "value": 100 * (seed < count)}
        for count in learners
        for seed in range(200)
    )
    row = notebook["judge_fielder"](measures, measures[:0]).loc["fielder-c-fails"].fillna("")
    assert (row.verdict, row.note) == (expected, note)


@pytest.mark.parametrize(
    ("first", "rest", "words"),
    [
        (verdicts.REPRODUCED, verdicts.REPRODUCED, "that holds.** We confirm it for learning"),
        (verdicts.ABSENT, verdicts.REPRODUCED, "half the published effect for learning speed."),
        (verdicts.DIFFERS, verdicts.REPRODUCED, "holds only in part"),
        (verdicts.INCONCLUSIVE, verdicts.DIFFERS, "does not hold as far as we can decide it"),
        (verdicts.INCONCLUSIVE, verdicts.REPRODUCED, "that holds as far as we can decide it"),
        (verdicts.DIFFERS, verdicts.INCONCLUSIVE, "is mostly undecided"),
        (verdicts.REPRODUCED, verdicts.INCONCLUSIVE, "is mostly undecided"),
        (verdicts.INCONCLUSIVE, verdicts.NOT_JUDGED, "cannot be decided"),
    ],
)
def test_the_conclusion_follows_from_the_verdicts(notebook, first, rest, words):
    ids = [claim.id for claim in verdicts.read_claims() if claim.primary and claim.paper == "stick"]
    rows = pd.DataFrame({"primary": True, "verdict": rest, "size": ""}, index=ids)
    rows.loc["stick-faster", "verdict"] = first
    assert words in notebook["conclusion"](rows)


def test_each_committed_verdict_follows_from_its_own_row():
    claims = pd.read_csv(TABLES / "claims.csv")
    outside = (claims.high <= claims.accept_low) | (claims.low >= claims.accept_high)
    rule = {
        "reproduced": (claims.low > claims.accept_low) & (claims.high < claims.accept_high),
        "contradicted": outside & claims.basis.isna(),
        "differs under our settings": outside,
        "no effect of that size": claims.high < claims.matters_from,
    }
    assert list(claims.verdict) == list(np.select(list(rule.values()), list(rule), "inconclusive"))
    assert claims.id.is_unique
    undecided = claims[claims.verdict == "inconclusive"]
    assert not (undecided.seeds_to_decide <= undecided.seeds).any()
    assert {claim.id for claim in verdicts.read_claims()} <= set(claims.id)


def test_the_readme_has_the_reports_answer():
    summary = (TABLES / "summary.md").read_text("utf-8")
    readme = (paths.ROOT / "README.md").read_text("utf-8")
    assert summary in readme, "paste paper_tables/summary.md under 'What holds' in README.md"
    assert all(claim.claim in summary for claim in verdicts.read_claims() if claim.primary)


def test_the_guide_names_every_notebook_and_jupyterlab_need_not_rewrite_any():
    """It saves a notebook unasked if the kernel's own name differs, or a cell has no id."""
    guide = (paths.NOTEBOOKS / "00_start_here.ipynb").read_text("utf-8")
    files = [file for file in paths.NOTEBOOKS.rglob("*.ipynb") if ".ipynb_" not in str(file)]
    names = {file.relative_to(paths.NOTEBOOKS).as_posix() for file in files}
    assert set(re.findall(r"\]\((.*?ipynb)\)", guide)) == names - {"00_start_here.ipynb"}
    for file in files:
        saved = json.loads(file.read_text("utf-8"))
        assert saved["metadata"]["kernelspec"]["display_name"] == "Python 3 (ipykernel)", file
        assert "language_info" in saved["metadata"], file
        assert all("id" in cell for cell in saved["cells"]), file


def test_a_folder_holds_one_runs_tables_and_loses_none_of_the_users(tmp_path):
    rows, folder = pd.DataFrame({"a": [1]}), tmp_path / "paper_tables"
    Outputs(tmp_path, "first").table("old", "Old", rows, "one seed")
    Outputs(tmp_path, "second").measures("other", rows, "")
    for name in "old.tex", "new.csv", "mine.tex":
        (folder / name).write_text(f"my {name}")
    Outputs(tmp_path, "first").measures("new", rows, "five seeds")
    left = {"new.csv", "new.txt", "other.csv", "other.txt", "mine.tex"}
    assert {file.name for file in folder.iterdir()} == left
    assert (folder / "new.txt").read_text() == "five seeds\n"
    assert {file.read_text() for file in tmp_path.glob("kept/*/*/*")} == {
        "my old.tex",
        "my new.csv",
    }
    clear(tmp_path)
    assert [file.name for file in folder.iterdir()] == ["mine.tex"]


def test_text_stays_text(tmp_path):
    outputs = Outputs(tmp_path, "test")
    outputs.table("t", "<i>", pd.DataFrame({"=name": [*HOSTILE, "-1.5 [-2.0, -1.0]"]}), "100%")
    cells = pd.read_csv(tmp_path / "paper_tables" / "t.csv")["'=name"].tolist()
    assert cells == ["'=1+1", *HOSTILE[1:3], "'-2+cmd", *HOSTILE[4:], "-1.5 [-2.0, -1.0]"]
    markdown = (tmp_path / "paper_tables" / "t.md").read_text("utf-8")
    assert r"&lt;b&gt;\|\*x\*\|&lt;/b&gt;" in markdown
    cell = nbformat.v4.new_code_cell(
        outputs=[*map(nbformat.from_dict, *outputs.shown.values(), strict=True)]
    )
    part = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Title"), cell])
    page = article.page({"report-title": part}, pd.DataFrame({"run": ["</script><u>"]}))
    page = BeautifulSoup(page, "html.parser")
    assert [cell.text for cell in page.select("td")][:-1] == HOSTILE
    assert not page.select("i, u, td b")


def test_macro_names_are_distinct():
    keys = ["stick 1.5", "stick 15", "α", "β", "球", "棒", "a-b", "a_b", "A b", "1", "one"]
    names = re.findall(r"newcommand\{\\(.*?)\}", latex.macros(dict.fromkeys(keys, 1)))
    assert len(set(names)) == len(keys)
    assert all(re.fullmatch("[A-Za-z]+", name) for name in names)
    assert names[:4] == ["StickOnePointFive", "StickOneFive", "Alpha", "Beta"]


def test_a_pdf_has_no_type_3_font_and_no_caption_whatever_the_matplotlibrc(tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        figure, axes = style.new_figure()
        style.plot_runs(axes, [0, 1], [[1, 2], [2, 4]], style.BLUE, r"φ $\x$ & 5%")
        axes.legend()
        assert figure._repr_png_()
        outputs = Outputs(tmp_path, "test")
        outputs.figure("one", figure, "A caption", "a source")
        outputs.figure("two", figure, "Another", "another")
    one, two = ((tmp_path / "figures" / f"{name}.pdf").read_bytes() for name in ("one", "two"))
    assert b"/Font" in one
    assert b"/Type3" not in one
    assert len(one) == pytest.approx(len(two), abs=20)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_tables_fit_a_two_column_paper(tmp_path):
    shutil.copytree(TABLES, tmp_path / "paper_tables")
    Outputs(tmp_path, "test").table("hostile", "a_b", pd.DataFrame({"a & b": HOSTILE * 20}), "1%")
    files = sorted(tmp_path.glob("paper_tables/*.tex"))
    (tmp_path / "all.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
        + "".join(rf"\input{{paper_tables/{file.stem}}}\clearpage" for file in files)
        + r"\StickNearLinksTwoSuccess\ "
        + r"\StickScaledLinksTwoSuccess\ \StickFastLinksTwoSuccess\ \ClaimStickFasterTwoFVerdict"
        + r"\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "all"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert not re.findall(r"Overfull \\hbox.*|Float too large.*", result.stdout)


def test_measures_of_other_runs_are_not_taken(tmp_path):
    results = intercept.load("fast")
    rows = results.runs.assign(study="fast", measure="mean_success", value=lambda t: t.mean_success)
    other_seeds, other_values = rows[rows.seed < 2], rows.assign(value=rows.value + 0.01)
    for measures, same in (rows, True), (other_seeds, False), (other_values, False):
        Outputs(tmp_path, "02_train_grid").measures("stick_training_measures", measures, "")
        assert sections.of_these_runs("02_train_grid", tmp_path, results) == same


def run_05(out, **parameters):
    parameters["out"] = str(out)
    papermill.execute_notebook(NOTEBOOK, None, parameters, progress_bar=False, cwd=out.parent)
    return out / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """As on a fresh clone: 05 alone."""
    return run_05(tmp_path_factory.mktemp("report") / "out")


def test_05_alone_gives_the_committed_claims_and_a_whole_article(report):
    made, committed = (pd.read_csv(f / "claims.csv") for f in (report.parent / TABLES.name, TABLES))
    pd.testing.assert_frame_equal(made, committed)
    page = BeautifulSoup(report.read_text("utf-8"), "html.parser")
    places = [element["id"] for element in page.select("[id]")]
    assert len(places) == len(set(places))
    assert {link["href"] for link in page.select("a")} <= {f"#{place}" for place in places}
    assert set(made.evidence) == {link["href"][1:] for link in page.select("#claims a")}
    assert all(element["src"].startswith("data:") for element in page.select("[src]"))
    for paper, count in ("stick", 5), ("fielder", 7):
        figures = [place for place in places if re.fullmatch(rf"{paper}_fig\d", place)]
        assert figures == [f"{paper}_fig{number + 1}" for number in range(count)]


@pytest.mark.slow
def test_05_with_part_of_the_grid_and_then_all_of_it_in_one_folder(tmp_path):
    out = tmp_path / "out"
    page = run_05(out, frames=2, seeds=2).read_text("utf-8")
    claims = pd.read_csv(out / "paper_tables" / "claims.csv", index_col="id")
    assert claims.verdict["stick-final-1f"] == verdicts.NOT_JUDGED
    assert claims.seeds["stick-final-2f"] == 2
    assert "could not judge" in page
    run_05(out)
    made = {file.name: file.read_bytes() for file in (out / "paper_tables").iterdir()}
    assert made == {file.name: file.read_bytes() for file in TABLES.iterdir()}


@pytest.fixture
def page(report):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    quiet += ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        page, faults = browser.new_page(offline=True), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto(report.as_uri())
        yield page
        assert not faults


@pytest.mark.slow
def test_the_first_screen_has_both_conclusions(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    for authors in "Baxter et al.", "Das and Das":
        box = page.locator("blockquote", has_text=authors).bounding_box()
        assert box["y"] + box["height"] < 720


@pytest.mark.slow
@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("screen", 640), ("print", 672)])
def test_nothing_is_cut_off(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})  # 672 is A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_on_a4_each_caption_is_on_its_figures_page(page, tmp_path):
    page.evaluate(
        """document.querySelectorAll("figure").forEach((figure, number) => {
            figure.prepend(`above${number}x`); figure.append(`below${number}x`); })"""
    )
    page.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert len(re.findall(r"above\d+x", text)) == page.locator("figure").count() > 12
    for sheet in text.split("\f"):
        assert re.findall(r"above(\d+)x", sheet) == re.findall(r"below(\d+)x", sheet)


@pytest.mark.slow
def test_claims_filter_sort_and_lead_to_their_evidence(page):
    claims, rows = pd.read_csv(TABLES / "claims.csv"), page.locator("#claims tbody tr:visible")
    page.get_by_label("primary").select_option("yes")
    assert rows.count() == claims.primary.sum()
    page.locator("#claims").get_by_role("button", name="ours").click()
    ours = [float(text.split()[0]) for text in rows.locator("td:nth-child(6)").all_inner_texts()]
    assert ours == sorted(ours)
    page.get_by_label("search").fill("kicks")
    rows.get_by_role("link").click()
    assert 0 <= page.locator("#stick_table5").bounding_box()["y"] + 1 < 100


@pytest.mark.slow
def test_a_cell_leads_to_its_seeds_and_to_a_command_that_runs_as_pasted(page):
    cell = page.locator("#stick_table3 [data-seeds]").last
    cell.click()
    head, *rows = (row.split("\t") for row in page.locator("dialog tr").all_inner_texts())
    seeds = pd.DataFrame([row for row in rows if len(row) == len(head)], columns=head)
    seeds["rate"] = seeds.hits.str.replace(",", "").astype(int)
    seeds["rate"] /= seeds.episodes.str.replace(",", "").astype(int)
    rates = seeds.pivot(index="seed", columns="condition", values="rate")
    kept = 100 * rates.drop(columns="baseline").squeeze() / rates.baseline
    assert cell.inner_text().startswith(f"{kept.mean():.1f} ± {kept.std():.1f}")
    launcher, program, *words = shlex.split(page.locator("dialog code").first.inner_text())
    assert (launcher, program) == ("./run", "intercept")
    command = [shutil.which(program, path=f"{sys.prefix}/bin"), *words, "--json"]
    counts = json.loads(subprocess.check_output(command, cwd=paths.ROOT))
    assert f"{counts['episodes']:,}" == seeds.episodes[0]
