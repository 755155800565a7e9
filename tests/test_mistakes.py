"""A student's mistake gives a few lines: their own, what is wrong, and what to write."""

import math
import re

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import intercept
from intercept import InputError
from intercept.fielder.senses import survey
from intercept.stick.probe import probe_states

FIELDER, ARM = "compare_fielder", "compare_stick"
# The task, a feature's body, and what the message must hold. It must quote the body's last line,
# or the one marked with a comment.
MISTAKES = [
    (FIELDER, "state.ball_y * 2", "`return` is missing", "return state.ball_y * 2"),
    (FIELDER, "gap = state.ball_x - 1", "`return` is missing", "return gap"),
    (FIELDER, "print(state.ball_y)", "with:  return state.ball_y"),
    (FIELDER, "'To do.'", "return your_result"),
    (FIELDER, "return np.max(state.ball_vy, 0)", "shape ()", "np.maximum"),
    (FIELDER, "return sqrt(state.ball_y)", "Write:  return np.sqrt(state.ball_y)"),
    (FIELDER, "return math.sqrt(state.ball_y)", "Write:  return np.sqrt(state.ball_y)"),
    (FIELDER, "return max(state.ball_vy, 0)", "Write:  return np.maximum(state.ball_vy, 0)"),
    (FIELDER, "if state.ball_vy > 0:  # here\n  return 1\nreturn 0", "np.where(state.ball_vy > 0,"),
    (FIELDER, "if 0 < state.ball_y < 1: return 1", "(0 < state.ball_y) & (state.ball_y < 1)"),
    (FIELDER, "return state.bal_y", "state.bal_y, which does not exist", "Write state.ball_y"),
    (FIELDER, "return ball_y", "Write state.ball_y"),
    (FIELDER, "return state['ball_y']", "with a dot"),
    (FIELDER, "return state.ball_x, state.ball_y", "2 separate values", "np.column_stack"),
    (FIELDER, "y = np.sqrt(state.ball_vy)  # here\nreturn y", "NaN", "np.maximum(x, 0)"),
    (FIELDER, "return 1 / state.fielder_v", "NaN or infinity", "divide by zero"),
    (FIELDER, "return state.ball_y - state.ball_y.mean()", "one state alone"),
    (FIELDER, "return state.ball_y ^ 2", "Write ** for a power"),
    (FIELDER, "return 1 / 0", "ZeroDivisionError"),
    (ARM, "return state.ball_y", "The fields are joint_angles, joint_velocities, links"),
    (ARM, "return state.links[-1]", "returned shape (10, 3)", "Write:  state.links[:, -1]"),
    (ARM, "a = state.joint_angles[0]  # here\nreturn state.hit * a", "state.joint_angles[:, 0]"),
    (ARM, "return state.projectile - state.links[-1][9]", "one state alone", "links[:, -1]"),
    (ARM, "return np.zeros(3)", "returned shape (3,)", "links (n, 10, 3)"),
    (ARM, "return state.projectile - state.links", "projectile (n, 3)", "x[:, None]"),
    (ARM, "x, y, z = state.projectile", "state.projectile.T"),
    (ARM, "return np.array([state.hit, state.hit])", "shape (2, ", "np.column_stack"),
    (ARM, "return np.concatenate([state.hit, state.hit])", "np.column_stack"),
    (ARM, "return np.linalg.norm(state.projectile)", "np.linalg.norm(state.projectile, axis=-1"),
    (ARM, "d = state.projectile\nreturn d / np.linalg.norm(d)", "norm(d, axis=-1, keepdims=True)"),
    (ARM, "d = state.projectile\nd -= state.links[:, -1]", "read-only", "x = x + y"),
    (ARM, "return state.projectile * 1j", "complex numbers"),
    (ARM, "return state", "np.column_stack"),
    (ARM, "return np.squeeze(state.projectile)", "returned shape (3,) for n = 1 states"),
    (ARM, "return np.log(state.projectile[:, 0])", "NaN"),
]
FOR_ONE_NUMBER = [
    "math.atan2(state.ball_y, abs(state.ball_x) + 1) * math.pi",
    "min(max(state.ball_vy, -1), 1, state.ball_y)",
    "state.ball_x if state.ball_vy > 0 and not state.ball_y > 9 else -1",
    "float(state.ball_x) + int(state.ball_vy) + round(state.ball_y, 1)",
    "math.log(1 + state.ball_y, 2)",
]


@pytest.fixture(scope="module")
def define():
    """Runs a cell in IPython, whose cells are no files."""
    shell = InteractiveShell(user_ns={"np": np, "math": math, "intercept": intercept})

    def run(body, head="@intercept.feature\ndef mine(state):"):
        shell.run_cell(head + "\n    " + body.replace("\n", "\n    ")).raise_error()
        return shell.user_ns["mine"]

    return run


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake[1])
def test_a_mistake_is_explained_before_training(mistake, define, tmp_path):
    compare, body, *phrases = mistake
    with pytest.raises(InputError) as refusal:
        getattr(intercept, compare)(define(body))
    message, lines = str(refusal.value), body.splitlines()
    culprit = next((line for line in lines if "# here" in line), lines[-1])
    assert message.startswith("feature 'mine' ")
    assert f"line {3 + lines.index(culprit)}:  {culprit}" in message
    assert [phrase for phrase in phrases if phrase not in message] == []
    assert len(message.splitlines()) <= 4
    assert "a.any()" not in message
    assert not (tmp_path / "default-out").exists()


@pytest.mark.parametrize("expression", FOR_ONE_NUMBER)
def test_the_advice_computes_what_the_student_meant(expression, define):
    states = survey()._make(field[:200] for field in survey())
    written = define(f"return {expression}")
    with pytest.raises(InputError) as refusal:
        written.checked(states, 200)
    advised = define(re.search("Write:  (.*)", str(refusal.value))[1])
    meant = [written(states._make(row)) for row in np.transpose(states)]
    np.testing.assert_allclose(advised(states), meant)


def test_a_mistake_in_a_helper_quotes_the_helper(define):
    head = "def helper(x): return math.cos(x)\n@intercept.feature\ndef mine(state):"
    with pytest.raises(InputError, match=r"line 1:  def helper.*\n.*\n? *return np.cos\(x\)"):
        define("return helper(state.hit)", head).checked(probe_states(), 4096)


@pytest.mark.parametrize("decorator", ["", "@intercept.feature()", "@intercept.feature('mine')"])
def test_the_decorator_may_be_called_or_left_out(decorator, define):
    mine = define("return state.ball_y", f"{decorator}\ndef mine(state):")
    assert intercept.compare_fielder(mine, seeds=1, trials=50).names == ["mine"]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        (lambda state: state.hit, "has no name"),
        (np.zeros(3), "without calling the feature"),
        ("my_feature", "without quotes"),
    ],
)
def test_a_set_that_is_miswritten_says_how_to_write_it(given, advice):
    with pytest.raises(InputError, match=advice):
        intercept.compare_stick(["joints", given])
