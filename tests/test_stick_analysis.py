"""What the stick's notebooks share, and those notebooks on studies unlike the paper's."""

import numpy as np
import pandas as pd
import papermill
import pytest
from scipy import stats

import intercept
from intercept import paths
from intercept.analysis import cells, groups
from intercept.analysis.panels import new_panels, plot_intervals

BY = ["variant", "observation"]


def random_scores(seed):
    """Groups of unequal size in no alphabetical order, with their rows shuffled."""
    rng = np.random.default_rng(seed)
    rows = [
        (variant, observation, rng.normal(rng.uniform(30, 70), 5))
        for variant in ("z", "a")
        for observation in ("tip", "links", "both")
        for _ in range(rng.integers(2, 7))
    ]
    scores = pd.DataFrame(rows, columns=[*BY, "value"])
    return pd.concat([scores[:1], scores[1:].sample(frac=1, random_state=seed)])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("axis", "first", "count"), [("observation", "tip", 4), ("variant", "z", 3)]
)
def test_a_lead_is_welchs_between_groups_that_differ_in_one_thing(seed, axis, first, count):
    scores = random_scores(seed)
    values = scores.set_index(BY).sort_index().value
    leads = groups.leads(scores, axis, BY)
    assert len(leads) == count
    for lead in leads.to_dict("records"):
        ours, other = (
            values[tuple(row[name] for name in BY)] for row in (lead, lead | {axis: first})
        )
        assert lead["against"] == first
        assert lead["value"] == pytest.approx(ours.mean() - other.mean())
        ends = stats.ttest_ind(ours, other, equal_var=False).confidence_interval()
        assert (lead["low"], lead["high"]) == pytest.approx(tuple(ends))
        wins = np.greater.outer(ours.to_numpy(), other.to_numpy()).mean()
        assert lead["probability_of_improvement"] == pytest.approx(wins)


def test_a_group_without_its_partner_has_no_lead():
    scores = random_scores(0).query("not (variant == 'a' and observation == 'tip')")
    assert set(groups.leads(scores, "observation", BY).variant) == {"z"}


def test_a_wide_table_keeps_its_order_and_each_value_in_its_place():
    means = groups.means(random_scores(1), BY)
    table = groups.wide(means, ["variant"], ["observation"], "value")
    assert list(table.index) == ["z", "a"]
    assert list(table.columns) == list(means.observation.unique())
    assert all(table.loc[row.variant, row.observation] == row.value for row in means.itertuples())


def test_words_follow_the_intervals():
    rows = [("up", 1, 2), ("*down*", -2, -1), ("across", -1, 1), ("unknown", np.nan, np.nan)]
    words = groups.by_sign(pd.DataFrame(rows, columns=["name", "low", "high"]), "name")
    assert words.splitlines()[1:] == [
        "- *Ahead:* up.",
        r"- *Behind:* \*down\*.",
        "- *Undecided:* across; unknown.",
    ]


def test_published_values_stand_only_beside_the_papers_own_task_and_cells():
    def beside(name):
        rows = cells.comparable([intercept.load(name)])
        return set(zip(rows.variant, rows.observation, strict=True))

    assert beside("fewer-joints") == {("7-joints", "joints"), ("7-joints", "links")}
    assert {name for _, name in beside("link-information")} == {"joints", "links", "both"}
    assert not beside("robust")  # it trains under the test conditions


def test_panels_that_share_rows_draw_each_estimate_in_its_own_row():
    figure, panels = new_panels(list("abcd"), sharey=True)
    assert len(figure.axes) == 4
    rows = pd.DataFrame(
        {"row": ["x", "y"], "hue": "links", "value": [1, 2], "low": 0, "high": np.inf}
    )
    plot_intervals(panels[0], rows, "row", "hue")
    plot_intervals(panels[1], rows[1:], "row", "hue")
    dot, *_, line = panels[1].lines
    assert dot.get_xydata().tolist() == [[2, 1]]
    assert tuple(line.get_xdata()) == (0, panels[1].get_xlim()[1])
    assert panels[0].get_ylim() == (1.5, -0.5)


OWN_STUDY = """
steps: 40k
recipe: short
observations: [joints, "joints+mine.py:to_duck"]
frames: [1, 3]
seeds: 1
variants: {default: {}, short stick: {stick_length: 0.5}, careful: {recipe: {muon_rate: 0.01}}}
conditions: [speed-1-5, "speed=4,delay=2"]
evaluation_steps: 3000
"""


@pytest.mark.slow
def test_the_notebooks_report_on_a_study_of_ones_own(tmp_path):
    (tmp_path / "mine.py").write_text("def to_duck(s):\n    return s.projectile - s.links[:, -1]\n")
    (tmp_path / "own.yml").write_text(OWN_STUDY)
    parameters = {"study": "own.yml", "out": "out", "quick": True, "workers": 1}
    for name in "02_train_grid.ipynb", "03_post_eval.ipynb":
        papermill.execute_notebook(
            paths.NOTEBOOKS / name, tmp_path / name, parameters, cwd=tmp_path
        )

    def table(name):
        return pd.read_csv(tmp_path / "out" / "paper_tables" / f"stick_{name}.csv")

    figures = {file.stem.removeprefix("stick_") for file in (tmp_path / "out").glob("figures/*")}
    assert {"episode", "diagnostics", "fig3", "fig_further"} <= figures
    assert not {"fig4", "fig5"} & figures
    assert set(table("troubled").status) == {"never learned"}

    kept, axes = table("table3"), ["variant", "observation", "frames"]
    counts = table("trace").set_index(["condition", *axes]).sort_index()
    share = counts.hits / counts.episodes
    expected = (100 * share["speed-1-5"] / share["baseline"]).replace(np.inf, np.nan)
    assert len(kept) == 12
    np.testing.assert_allclose(kept.set_index(axes)["mean"].sort_index(), expected)
    assert kept.dropna(subset="published")[axes].to_numpy().tolist() == [
        ["default", "joints", 1],
        ["careful", "joints", 1],
    ]
    assert set(table("variants").variant) == {"short stick", "careful"}
    assert table("learning").published.isna().all()


@pytest.mark.slow
def test_a_study_of_the_baseline_alone_gets_no_table_of_generalisation(tmp_path):
    study = tmp_path / "plain.yml"
    study.write_text("{steps: 40k, observations: links, frames: 2, seeds: 2, conditions: baseline}")
    intercept.run(study, tmp_path / "out" / "runs", workers=1)
    parameters = {"study": str(study), "out": str(tmp_path / "out"), "quick": True, "workers": 1}
    name = "03_post_eval.ipynb"
    papermill.execute_notebook(paths.NOTEBOOKS / name, tmp_path / name, parameters)
    tables = {file.stem for file in (tmp_path / "out").glob("paper_tables/stick_table*")}
    assert tables == {"stick_table2"}
