"""The fielder's search, its choice of readings, and the shipped runs against today's code."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intercept
from intercept.agents.ahc import Settings
from intercept.fielder import training
from intercept.fielder.training import CLASS_READINGS, CLASS_SETTINGS
from intercept.runs.fielder import search
from intercept.runs.fielder.spec import EARLY_TRIALS
from intercept.runs.fielder.study import FielderStudy
from intercept.runs.study_files import as_study

load = cache(intercept.load)
REPORTED = "fielder", "fielder-choices", "fielder-cues", "fielder-pairs"


def searched(scores):
    """A search in which candidate 1 has these scores for A, B and C, and candidate 0 has none."""
    tried = search.candidates(trace=True)
    return pd.DataFrame(
        {"variant": "default", "reading": reading, "cues": cues, "candidate": n, **dict(tried[n])}
        | {"seed": seed, "success": score * n if seed in search.FINAL_SEEDS else 100 - n}
        for reading, three in scores.items()
        for cues, score in zip("ABC", three, strict=True)
        for n in (0, 1)
        for seed in (*search.FIRST_SEEDS, *search.FINAL_SEEDS)
    )


@pytest.mark.parametrize(
    ("nearest", "judged"),
    [
        ((79, 79, 79), ["flipped-sigma+trace", "floored-sigma+flat-spot"]),
        ((0, 0, 80), ["floored-sigma"]),
    ],
)
def test_the_judged_readings_are_all_the_nearest_under_which_a_set_learned(nearest, judged):
    scores = {
        "as-printed": (10, 10, 10),
        "floored-sigma": nearest,
        "floored-sigma+flat-spot": (81, 0, 0),
        "floored-sigma+limits": (70, 70, 70),
        "flipped-sigma+trace": (100, 100, 100),
        "floored-sigma+trace+flat-spot": (100, 100, 100),
    }
    assert search.judged_readings(searched(scores)) == judged


def test_a_set_takes_its_best_finalist_and_common_settings_come_from_the_first_round():
    runs, tried = searched({"trace": (50, 50, 50)}), search.candidates(trace=True)
    assert search.best_settings(runs, "trace", "B") == tried[1]
    assert search.best_settings(runs, "trace", "common") == tried[0]
    with pytest.raises(intercept.InputError, match="no runs of v_p under trace"):
        search.best_settings(runs, "trace", "v_p")


def test_the_best_of_the_first_round_go_on_to_the_second():
    runs = search.search(lambda settings, seed: settings.critic_rate, "as-printed")
    rates = sorted(settings.critic_rate for settings in search.candidates(trace=False))
    assert set(runs[runs.seed.isin(search.FINAL_SEEDS)].critic_rate) == set(rates[-4:])


def test_every_set_had_the_same_search_and_the_classroom_has_its_common_settings():
    runs = load("fielder-tuning").runs
    assert set(runs.groupby(["variant", "reading", "cues"]).size()) == {24 * 4 + 4 * 16}
    for trace, reading in CLASS_READINGS.items():
        assert search.best_settings(runs, reading, "common") == CLASS_SETTINGS[trace]


@pytest.mark.parametrize("name", REPORTED)
def test_a_reported_study_ships_200_seeds_that_the_search_never_saw(name):
    results = load(name)
    assert results.runs.groupby(["variant", "reading", "cues"]).seed.nunique().min() >= 200
    assert not set(results.runs.seed) & set(load("fielder-tuning").runs.seed)
    defined = {spec for _, spec in as_study(name).runs()}
    assert set(results.specs) == defined


@pytest.mark.parametrize("name", REPORTED)
def test_shipped_runs_start_as_this_code_starts_them_whatever_the_rounding(name, monkeypatch):
    draw = training.draw_starts
    monkeypatch.setattr(training, "draw_starts", lambda *given: np.nextafter(draw(*given), 99))
    stored = load(name).runs.set_index(["variant", "reading", "cues", "seed"]).early_checksum
    for spec in load(name).specs:
        ours = spec.train(spec.seeds[0], EARLY_TRIALS).checksum
        assert ours == pytest.approx(
            stored[spec.variant, spec.reading, spec.cues, spec.seeds[0]], rel=1e-7
        )


def test_the_stressed_fielders_are_those_of_the_main_study():
    stressed = load("fielder-cues").evaluations.query("amount == 0")
    both = stressed.merge(load("fielder").runs, on=["variant", "reading", "cues", "seed"])
    assert set(both.cues) == set("ABC")
    assert (both.success_x == both.held_out_success).all()


def test_a_remade_search_is_used_by_what_follows_it(tmp_path):
    tiny = {"paper": "fielder", "trials": 50, "groups": [{"readings": "floored-sigma+trace"}]}
    tiny["groups"][0]["cues"] = "B"
    study = {**tiny, "name": "mine", "seeds": 2}
    (_, before), *_ = as_study(study).runs(tmp_path)
    runs = intercept.run(
        {**tiny, "name": "fielder-tuning", "search": None}, tmp_path, workers=1
    ).runs
    best = runs.query("seed >= 1004").groupby(list(Settings.model_fields)).success.mean().idxmax()
    (after,) = intercept.run(study, tmp_path, workers=1).specs
    assert tuple(dict(after.settings).values()) == best
    assert after.settings != before.settings


def test_the_first_group_to_name_a_cell_has_it_and_seeds_go_fifty_to_a_folder():
    groups = [
        {"readings": "as-printed", "cues": "a", "tests": "stress"},
        {"readings": "as-printed"},
    ]
    specs = dict(FielderStudy(name="mine", seeds=60, groups=groups).runs())
    assert len(specs) == 6
    assert specs[Path("as-printed/A/seeds-50-59")].tests == ("stress",)
    assert specs[Path("as-printed/B/seeds-0-49")].tests == ()


@pytest.mark.parametrize(
    ("keys", "group", "cause"),
    [
        ({"search": None, "seeds": 3}, {}, "a search takes no seeds"),
        ({"search": None}, {"tests": "stress"}, "a search takes no tests"),
        ({"search": None}, {"readings": "judged"}, "must name its readings"),
        ({"search": "fielder-pairs"}, {}, "not a finished search"),
        ({}, {"senses": {"derivatives": "finite differences"}}, "the reading sets the derivatives"),
        ({}, {"cues": "vp"}, "Did you mean 'v_p'"),
        ({}, {"readings": "limits"}, "no runs of A under limits"),
        ({"trials": 75}, {}, "multiple of 50"),
    ],
)
def test_a_faulty_study_is_refused_by_its_cause(keys, group, cause):
    with pytest.raises(intercept.InputError, match=cause):
        list(FielderStudy(name="mine", groups=[{"readings": "as-printed", **group}], **keys).runs())
