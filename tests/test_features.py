"""Users' own features, on both tasks."""

import importlib
import pickle
import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import intercept
from intercept import InputError, feature
from intercept.classroom.fielder import class_fielder
from intercept.runs import training
from intercept.runs.spec import RunSpec
from intercept.runs.workers import Workers

SOURCE = """
import numpy as np
SCALE, TABLE = 2, np.arange(3.0)
class Shift:
    def by(self, x): return x + 7
shift = Shift()
def helper(x, power=1): return x ** power
def mine(state): return shift.by(helper(state.projectile) * SCALE + TABLE) - np.sin(5)
"""


def define(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return feature(scope["mine"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 3,"),
        ("(3.0)", "(1, 4.0)"),
        ("x + 7", "x + 8"),
        ("power=1", "power=2"),
        ("x **", "x *"),
        ("sin", "cos"),
        ("(5)", "(6)"),
    ],
)
def test_any_edit_changes_the_fingerprint(old, new):
    assert define(SOURCE.replace(old, new)).fingerprint() != define(SOURCE).fingerprint()


def test_comments_and_unrelated_variables_do_not():
    assert (
        define(f"# a note\nprojectile = 1\n{SOURCE}").fingerprint() == define(SOURCE).fingerprint()
    )


def test_closures_and_partials_count():
    def scaled(factor, state):
        return factor * state.projectile

    def closure(factor):
        return lambda state: scaled(factor, state)

    for make in closure, lambda factor: partial(scaled, factor):
        assert len({feature(make(factor), "f").fingerprint() for factor in (1, 2, 1)}) == 2


def test_a_helper_module_is_hashed_and_sent_as_it_is_in_memory(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "student_helpers.py").write_text("GAIN = 2\ndef gain(x): return GAIN * x\n")
    helpers = importlib.import_module("student_helpers")
    mine = define("import student_helpers\ndef mine(state): return student_helpers.gain(state)")
    before, helpers.GAIN = mine.fingerprint(), 3
    assert mine.fingerprint() != before
    sent = pickle.dumps(mine)
    del sys.modules["student_helpers"]
    assert pickle.loads(sent)(1) == 3


def in_place(state):
    state[0][:] = 0


FAULTS = {
    "shape": lambda state: np.zeros(3),
    "NaN": lambda state: np.full(len(state[0]), np.nan),
    "ZeroDivisionError": lambda state: 1 / 0,
    "read-only": in_place,
    "TypeError": lambda state: None,
}


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize("compare", ["compare_stick", "compare_fielder"])
def test_a_fault_names_the_feature_before_training(compare, cause, tmp_path):
    with pytest.raises(InputError, match=f"'faulty'.*{cause}"):
        getattr(intercept, compare)([feature(FAULTS[cause], "faulty")])
    assert not (tmp_path / "default-out").exists()


@pytest.mark.parametrize("simulator", ["compiled", "pybullet"])
def test_observation_noise_reaches_derived_features(simulator):
    doubled = feature(lambda state: 2 * state.projectile, "doubled")
    options = {"frames": 1, "condition": "observation-0.25", "simulator": simulator}
    env = gym.make("intercept/Stick-v0", observation=[doubled], **options)
    env.reset(seed=0)
    seen = env.step(np.ones(7, int))[0]
    np.testing.assert_array_equal(seen[:3], 2 * seen[3:6])
    assert np.linalg.norm(seen[3:6] - env.unwrapped.simulator.episodes["position"][0]) > 0.02


def test_a_copy_of_a_built_in_trains_alike_in_a_worker_and_stores_no_code(tiny, tmp_path):
    copy = feature(lambda state: state.links, "copy")
    own = RunSpec.observing(copy, frames=2, seed=0, steps=tiny.steps, recipe=tiny.recipe)
    training.train({tmp_path / "own": own, tmp_path / "ours": tiny}, Workers(workers=1), [copy])
    policy = intercept.load_policy(tmp_path / "own", features=[copy])
    np.testing.assert_equal(policy.layers, intercept.load_policy(tmp_path / "ours").layers)
    with pytest.raises(InputError, match=r"features=\[copy\]"):
        intercept.load_policy(tmp_path / "own")
    with pytest.raises(InputError, match="'copy' has changed"):
        intercept.load_policy(tmp_path / "own", [feature(lambda state: -state.links, "copy")])


def test_an_edited_feature_is_trained_anew():
    first, again, edited = (
        intercept.compare_stick(["joints", define(source)], seeds=1, steps=1, workers=1).folders
        for source in (SOURCE, SOURCE, SOURCE.replace("sin", "cos"))
    )
    assert first == again != edited


def test_a_cue_gives_the_same_run_compiled_or_not(capsys):
    def compilable(state):
        return np.where(state.ball_vy > 0, np.clip(state.ball_x - state.fielder_x, -30, 30), 0.0)

    def opaque(state):
        return {"value": compilable(state)}.copy()["value"].astype(float).tolist()

    quick = class_fielder(feature(compilable), trials=50)
    assert "cannot compile" not in capsys.readouterr().err
    slow = class_fielder(feature(opaque), trials=50)
    assert "cannot compile cue 'opaque'" in capsys.readouterr().err
    np.testing.assert_allclose(slow.actor, quick.actor)


def test_a_cue_may_not_depend_on_its_batch():
    with pytest.raises(InputError, match="one state alone"):
        class_fielder(feature(lambda state: state.ball_y - np.mean(state.ball_y), "centred"))


@pytest.mark.parametrize("name", ["links", "Both", "../up", "=1+1", ""])
def test_names_that_would_clash_or_escape_are_refused(name):
    with pytest.raises(InputError, match="name"):
        gym.make("intercept/Stick-v0", observation=feature(lambda state: state.hit, name))
