"""The student's copy follows the solutions, and the exercises' checks tell right from wrong."""

import runpy

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from intercept import paths
from intercept.classroom import check

FOLDER = paths.NOTEBOOKS / "exercises"
SCORES = [0, 100], [0, 0, 0, 100]
LOST = pd.Series({"joints": 60, "tip": 2})


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", 4)


def verdicts(notebook):
    cells = [
        cell for cell in notebook.cells if cell.cell_type == "code" and "check." in cell.source
    ]
    return [cell.outputs[-1].text.partition(".")[0] for cell in cells]


def test_the_students_copy_is_made_from_the_solutions_and_gives_nothing_away():
    student_copy = runpy.run_path(str(FOLDER / "student_copy.py"))["student_copy"]
    lesson = read("lesson")
    assert lesson == student_copy(read("solutions")), "run notebooks/exercises/student_copy.py"
    assert not any(cell.get("outputs") for cell in lesson.cells)
    text = "".join(cell.source for cell in lesson.cells)
    assert [word for word in ("SOLUTION", "**Answer", "assert ", "time_left") if word in text] == []
    assert text.count("# replace this line") == text.count("**Exercise") == 8


def test_every_saved_solution_passed_its_check():
    assert verdicts(read("solutions")) == ["Correct"] * 8


@pytest.mark.slow
@pytest.mark.parametrize(("name", "verdict"), [("lesson", "Not yet"), ("solutions", "Correct")])
def test_each_copy_runs_to_its_end_at_full_size(name, verdict):
    assert set(verdicts(NotebookClient(read(name), timeout=None).execute())) == {verdict}


def landing(state):
    time = (state.ball_vy + np.sqrt(state.ball_vy**2 + 2 * 9.8 * state.ball_y)) / 9.8
    return state.ball_x + state.ball_vx * time


def bearing(state):
    duck = np.arctan2(state.projectile[:, 1], state.projectile[:, 0])
    return np.sin(duck - state.joint_angles[:, 0])


def rolled(observations, columns, in_place=False):
    result = observations if in_place else observations.copy()
    result[:, columns] = np.roll(observations[:, columns], 1, axis=0)
    return result


@pytest.mark.parametrize(
    ("checker", "arguments", "reply"),
    [
        (check.answer, (1, " D2_tan"), "Correct"),
        (check.answer, (1, "d2_phi"), "only for a moment"),
        (check.answer, (3, "?"), 'one of "a", "b", "c"'),
        (check.landing_cue, [lambda s: landing(s) - s.fielder_x], "Correct"),
        (check.landing_cue, [landing], "Measure it from the fielder"),
        (check.landing_cue, [lambda s: s.fielder_x - landing(s)], "sign is reversed"),
        (check.landing_cue, [lambda s: s.ball_x], "the answer is 42.3 m, and yours is 0.0"),
        (check.landing_cue, [lambda s: s.ball_vx * s.ball_vy / 4.9 - s.fielder_x], "not later"),
        (check.share_misled, (15, *SCORES), "Correct. About 14%"),  # 70/512 by the binomial
        (check.share_misled, (0.14, *SCORES), "Multiply it by 100"),
        (check.share_misled, (87, *SCORES), "how often the better cue wins"),
        (check.share_misled, (0, *SCORES), "Not yet"),
        (check.share_misled, (np.ones(9), *SCORES), "one number"),
        (check.same_from_every_side, [bearing], "Correct"),
        (check.same_from_every_side, [lambda s: s.projectile], "columns [0, 1] change"),
        (check.same_from_every_side, [lambda s: s.projectile[:, 2]], "on which side"),
        (check.shuffle, [rolled], "Correct"),
        (check.shuffle, [lambda o, c: o], "as they were"),
        (check.shuffle, [lambda o, c: o[::-1]], "other columns"),
        (check.shuffle, [lambda o, c: rolled(o, c, in_place=True)], "changes its argument"),
        (check.shuffle, [lambda o, c: rolled(o, c[:1])], "from one other row"),
        (check.shuffle, [lambda o, c: None], "Return an array"),
        (check.pruning, (["joints"], LOST), "Correct"),
        (check.pruning, (["joints", "tip"], LOST), "misses tip: drop it"),
        (check.pruning, (["tip"], LOST), "relies on joints: keep it"),
        (check.pruning, (["tip"], 0 * LOST), "Nothing was shuffled"),
    ],
)
def test_a_check_says_what_is_wrong(checker, arguments, reply, capsys):
    checker(*arguments)
    assert reply in capsys.readouterr().out
