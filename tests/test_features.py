"""Users' own features in training, and the one-call comparisons, on both tasks."""

import _thread
import threading
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import intercept
from intercept import InputError, feature
from intercept.classroom.comparison import lead, verdict
from intercept.fielder.training import class_fielder
from intercept.runs.store import Run

TINY = {"hidden": [16, 16], "environments": 16, "horizon": 16, "minibatch": 128}
QUICK = {"steps": 1500, "recipe": TINY, "workers": 1}
CONDITIONS = [intercept.Condition(observation_noise=0.3), "baseline"]


def in_a_cell(source, **scope):
    scope |= {"__name__": "__main__", "np": np, "numba": numba}
    exec(source, scope)
    return scope


@feature
def copy(state):
    return state.links


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    options = {"frames": 2, "seeds": [3, 5], "task": {"stick_length": 1.2}, **QUICK}
    out = tmp_path_factory.mktemp("arms")
    return intercept.compare_stick("links", copy, conditions=CONDITIONS, out=out, **options)


@pytest.fixture(scope="module")
def fielders():
    return intercept.compare_fielder([], "A", seeds=3, trials=3000)


@pytest.mark.parametrize("simulator", ["compiled", "pybullet"])
def test_observation_noise_reaches_derived_features(simulator):
    doubled = feature(lambda state: 2 * state.projectile, "doubled")
    options = {"frames": 1, "condition": "observation-0.25", "simulator": simulator}
    env = gym.make("intercept/Stick-v0", observation=[doubled], **options)
    env.reset(seed=0)
    seen = env.step(np.ones(7, int))[0]
    np.testing.assert_array_equal(seen[:3], 2 * seen[3:6])
    assert np.linalg.norm(seen[3:6] - env.unwrapped.simulator.episodes["position"][0]) > 0.02


@pytest.mark.parametrize("name", ["links", "Both", "../up", "=1+1", ""])
def test_names_that_would_clash_or_escape_are_refused(name):
    with pytest.raises(InputError, match="name"):
        gym.make("intercept/Stick-v0", observation=feature(lambda state: state.hit, name))


def test_a_copy_of_a_built_in_trains_alike_in_a_worker_and_stores_no_code(arms):
    ours, own = arms.folders["links"][1], arms.folders["copy"][1]
    policy = intercept.load_policy(own, features=[copy])
    np.testing.assert_equal(policy.layers, intercept.load_policy(ours).layers)
    with pytest.raises(InputError, match=r"features=\[copy\]"):
        intercept.load_policy(own)
    with pytest.raises(InputError, match="'copy' has changed"):
        intercept.load_policy(own, [feature(lambda state: -state.links, "copy")])


def test_the_options_reach_the_runs(arms):
    spec = Run(arms.folders["copy"][1]).spec
    assert (spec.seed, spec.frames, spec.steps, spec.task.stick_length) == (5, 2, 1500, 1.2)
    assert (spec.recipe.hidden, spec.recipe.muon_rate) == ((16, 16), 0.05)  # changes to `short`
    assert "stick_length 1.2" in arms.source
    assert arms.columns()["projectile"] == [30, 31, 32, 64, 65, 66]


def test_scores_leads_and_replays_are_of_the_first_condition(arms):
    counted = arms.results.evaluations.query("observation == 'copy' and condition != 'baseline'")
    np.testing.assert_array_equal(arms.scores["copy"], counted.success)
    episodes = intercept.evaluate(arms.policy(seed=5), CONDITIONS[0], counted.episodes.iloc[1])
    assert 100 * episodes.hit.mean() == pytest.approx(arms.scores["copy"][1])
    for hit in True, False:
        number = episodes.episode[episodes.hit == hit].iloc[0]
        assert arms.watch(copy, number, seed=5).hit == hit
    assert not arms.watch("links", "miss").hit
    assert [line.split(":")[0] for line in arms.sentence.splitlines()] == [
        "Under observation_noise=0.3",
        "Under baseline",
    ]


def test_only_what_changed_is_trained_again(tmp_path):
    source = "class P:\n def __init__(p): p.link = LINK\ndef mine(s): return s.links[:, P().link]"
    cell = in_a_cell(source, LINK=9)

    def compare(**options):
        comparison = intercept.compare_stick(cell["mine"], seeds=1, **QUICK, **options)
        return comparison.folders["mine"], "trained 1 " in comparison.results.summary

    first, trained = compare()
    assert trained
    cell["LINK"] = 0
    edited, trained = compare()
    assert (trained, edited == first) == (True, False)
    cell["LINK"] = 9
    assert compare() == (first, False)
    assert compare(retrain=True) == (first, True)


@pytest.mark.parametrize("compare", ["compare_stick", "compare_fielder"])
def test_a_worker_that_computes_other_values_is_stopped(compare, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    name, field = f"gain_{compare}", "hit" if compare == "compare_stick" else "ball_y"
    Path(tmp_path, f"{name}.py").write_text("GAIN = 2")
    __import__(name).GAIN = 3
    mine = in_a_cell(f"def mine(s):\n import {name}\n return {name}.GAIN * s.{field}")["mine"]
    options = QUICK if compare == "compare_stick" else {"workers": 2, "trials": 50}
    with pytest.raises(InputError, match="'mine' gives other values in a worker"):
        getattr(intercept, compare)(mine, seeds=1, **options)


def test_a_feature_that_cannot_travel_is_named():
    mine = in_a_cell("def mine(s):\n with LOCK: return s.hit", LOCK=threading.Lock())["mine"]
    with pytest.raises(InputError, match=r"'mine' cannot go to a worker.*lock"):
        intercept.compare_stick(mine)


@pytest.mark.parametrize(
    ("compare", "options", "cause"),
    [
        ("compare_stick", {"profile": "fast"}, "unknown option 'profile'"),
        ("compare_stick", {"observations": "links"}, "unknown option 'observations'"),
        ("compare_stick", {"condition": "mixed", "conditions": ["mixed"]}, "not both"),
        ("compare_stick", {"frames": [1, 2]}, "frames"),
        ("compare_stick", {"recipe": {"learning_rat": 1}}, "Did you mean 'learning_rate'"),
        ("compare_stick", {"task": {"stick_length": 9}}, "stick_length"),
        ("compare_fielder", {"steps": 5}, "unknown option 'steps'"),
        ("compare_fielder", {"trials": 70}, "multiple of 50"),
    ],
)
def test_an_option_is_obeyed_or_refused(compare, options, cause):
    with pytest.raises(InputError, match=cause):
        getattr(intercept, compare)("tip" if compare == "compare_stick" else "A", **options)


def test_a_fielder_comparison_ends_in_its_verdict_and_leads_to_the_failures(fielders):
    mine = class_fielder("A", seed=1, trials=3000)
    assert fielders.scores["d2_tan+v_p"][1] == 100 * mine.caught[-300:].mean()
    gain = np.mean(fielders.scores["d2_tan+v_p"] - fielders.scores["no further cue"])
    last_line = repr(fielders).splitlines()[-1]
    assert f"At the end: d2_tan+v_p is better than no further cue, by {gain:.1f} " in last_line
    episodes = fielders.episodes().query("set == 'no further cue'")
    failed = f"no further cue fails {100 - 100 * episodes.hit.mean():.1f}% of them"
    assert fielders.failures().sentence.startswith(failed)
    missed = episodes[~episodes.hit].iloc[0]
    replay = fielders.watch([], "miss")
    assert (replay.hit, replay.angle) == (False, missed.angle)
    with pytest.raises(InputError, match="Allowed: 0, 1, 2"):
        fielders.watch(seed=3)


@pytest.mark.parametrize(
    ("scores", "baseline", "words"),
    [
        ([80, 81, 82], [50, 51, 52], "A is better than B, by 30.0 points"),
        ([50, 51, 52], [80, 81, 82], "A is worse than B, by 30.0 points"),
        ([50, 60, 70], [45, 55, 65], "its lead is 5.0 points"),
        ([100, 100], [100, 100], "Not even 10,000 seeds"),
        ([90], [10], "One seed says nothing"),
    ],
)
def test_the_verdicts(scores, baseline, words):
    assert words in verdict("A", "B", lead(scores, baseline), len(scores))


@pytest.mark.parametrize("seeds", [3, 20])
def test_the_seeds_that_would_tell_are_those_of_a_power_calculation(seeds):
    """A lead of half a standard deviation takes 64 seeds a group in the textbook."""
    scores = np.linspace(-1, 1, seeds)
    scores = 50 + 4 * scores / scores.std(ddof=1)
    sentence = verdict("A", "B", lead(scores + 2, scores), seeds)
    assert 60 <= int(sentence.split("about ")[1].split()[0]) <= 68


@given(*[st.lists(st.integers(0, 100), min_size=1, max_size=4)] * 2)
def test_a_lead_is_never_beyond_100_points(scores, baseline):
    value, low, high = lead(scores, baseline)
    assert -100 - 1e-9 <= low <= value <= high <= 100 + 1e-9


def test_a_cue_gives_the_same_run_compiled_or_not(capsys):
    def compilable(state):
        return np.where(state.ball_vy > 0, np.clip(state.ball_x - state.fielder_x, -30, 30), 0.0)

    def opaque(state):
        return {"value": compilable(state)}.copy()["value"].astype(float).tolist()

    quick = class_fielder(compilable, trials=50)
    assert "cannot compile" not in capsys.readouterr().err
    slow = class_fielder(opaque, trials=50)
    assert "cannot compile cue 'opaque'" in capsys.readouterr().err
    np.testing.assert_allclose(slow.actor, quick.actor)


def test_a_cue_follows_a_global_that_its_numba_helper_reads():
    source = "g = numba.njit(lambda y: np.minimum(y, TOP))\ndef mine(s): return g(s.ball_y)"
    cell = in_a_cell(source, TOP=10)
    before = intercept.compare_fielder(cell["mine"], seeds=1, trials=50)
    old, cell["TOP"] = before.fielder().actor, 20
    edited = class_fielder(cell["mine"], trials=50).actor
    plain = class_fielder(feature(lambda s: np.minimum(s.ball_y, 20), "plain"), trials=50).actor
    np.testing.assert_array_equal(edited, plain)
    assert (edited != old).any()
    with pytest.raises(InputError, match="'mine' has changed"):
        before.watch()


def test_interrupt_stops_a_cue_that_runs_in_python():
    """It arrives from outside, as from JupyterLab, at whatever point the loop has reached."""
    calls, running = [], threading.Event()

    def slow(state):
        if len(state.ball_y) == 1:
            calls.append(None)
            if len(calls) == 500:
                running.set()
        return state.ball_y

    for _ in range(3):
        calls.clear()
        running.clear()
        threading.Thread(target=lambda: running.wait(60) and _thread.interrupt_main()).start()
        with pytest.raises(KeyboardInterrupt):
            class_fielder(slow, trials=20_000)
        assert 500 <= len(calls) < 200_000  # of about a million
    assert class_fielder(slow, trials=50).steps > 2000


def test_a_cue_that_fails_only_in_a_trial_is_explained():
    def picky(state):
        return np.arange(150.0)[np.abs(state.fielder_x).astype(int)]

    with pytest.raises(InputError, match=r"'picky' raised IndexError.*\n.*np.arange"):
        intercept.watch(class_fielder(picky, trials=50), position=190)
