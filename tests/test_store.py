"""Stored runs: nothing is lost, overwritten or misread."""

import errno
import json
import os
import shutil
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto.event_pb2 import Event

import intercept
from intercept import InputError, load_policy, paths
from intercept.agents.learner import DIAGNOSTICS
from intercept.runs import curves, files, jobs, store, training
from intercept.runs.archive import find_runs
from intercept.runs.spec import Evaluation, RunSpec
from intercept.runs.store import Run
from intercept.runs.workers import Workers

FORMAT_1 = Path(__file__).parent / "format-1"  # written by release 0.1.0


@pytest.fixture
def run(pool, tiny, tmp_path):
    training.train({tmp_path / "run": tiny}, Workers())
    training.count({tmp_path / "run": [Evaluation(steps=1)]}, Workers())
    pool.done = 0
    return tmp_path / "run"


def read_whole(folder):
    run = Run(folder)
    return (
        run.policy_hash,
        run.policy().centre.tolist(),
        run.content(store.CURVE),
        run.evaluations(),
    )


@pytest.mark.parametrize("name", [store.RECORD, store.POLICY, store.CURVE, store.EVALUATIONS])
@pytest.mark.parametrize("harm", ["cut", "emptied", "one digit"])
def test_a_damaged_file_is_named(run, name, harm):
    content = (run / name).read_bytes()
    head, _, tail = content.rpartition(b"1")
    (run / name).write_bytes(
        {"cut": content[:-9], "emptied": b"", "one digit": head + b"2" + tail}[harm]
    )
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_whole(run)


def test_a_damaged_checkpoint_is_named(pool, tiny, tmp_path):
    pool.allowance = 2
    with pytest.raises(KeyboardInterrupt):
        training.train({tmp_path: tiny}, Workers())
    content = bytearray((tmp_path / store.CHECKPOINT).read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / store.CHECKPOINT).write_bytes(content)
    with pytest.raises(InputError, match=f"{store.CHECKPOINT} is damaged"):
        training.train({tmp_path: tiny}, Workers())


def test_a_newer_format_is_refused_by_name(run):
    record = json.loads((run / store.RECORD).read_text())
    (run / store.RECORD).write_text(json.dumps(record | {"format": files.FORMAT + 1}))
    with pytest.raises(InputError, match=r"run\.json has format 3"):
        load_policy(run)


@pytest.mark.parametrize("retrain", [False, True])
def test_a_different_run_is_neither_overwritten_nor_reused(run, tiny, retrain):
    before, other = read_whole(run), tiny.replace(recipe=tiny.recipe.replace(clip=0.1))
    with pytest.raises(InputError, match=r"different run \(its recipe.clip is 0.3, not 0.1\)"):
        training.train({run: other}, Workers(), retrain=retrain)
    assert read_whole(run) == before


def test_a_spec_from_before_a_field_existed_is_the_same_run(tiny):
    stored = json.loads(tiny.model_dump_json())
    del stored["task"]["free_joints"], stored["recipe"]["muon_rate"]
    assert RunSpec(**stored) == tiny


def test_retraining_keeps_the_old_runs_and_resumes(run, pool, tiny, tmp_path):
    before, runs = read_whole(run), {tmp_path / "first": tiny.replace(seed=1), run: tiny}
    pool.allowance = 8
    with pytest.raises(KeyboardInterrupt):
        training.train(runs, Workers(), retrain=True)
    assert read_whole(run) == before
    pool.allowance = 99
    assert training.train(runs, Workers(), retrain=True) == [run]
    assert (pool.done, read_whole(run)) == (12, before)
    assert training.train(runs, Workers(), retrain=True) == list(runs)


def test_a_full_disk_at_any_write_loses_nothing(run, tiny, monkeypatch):
    before, fsync = read_whole(run), os.fsync
    for writes_allowed in range(17):  # its checkpoints and logs, its final state and its files
        allowance = iter(range(writes_allowed))

        def fill_up(descriptor, allowance=allowance):
            if next(allowance, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fill_up)
        with pytest.raises(InputError, match=r"cannot write .* No space left"):
            training.train({run: tiny}, Workers(), retrain=True)
        assert read_whole(run) == before
        monkeypatch.setattr(os, "fsync", fsync)
        assert training.train({run: tiny}, Workers(), retrain=True) == [run]
        assert read_whole(run) == before
    assert not list(run.glob("*.draft"))


def test_failing_and_dying_jobs_do_not_stop_the_others():
    finished = []

    def chain(job):
        finished.append((yield job))

    work = {"raises": partial(int, "x"), "dies": partial(os._exit, 1), "works": partial(int, "7")}
    with pytest.raises(
        InputError, match=r"(?s)2 of 3 failed.*raises: ValueError.*dies: Terminated"
    ):
        Workers(workers=1).drive({name: chain(job) for name, job in work.items()})
    assert finished == [7]


def test_every_shipped_run_opens_whole():
    runs = find_runs(paths.SHIPPED_RUNS).values()
    assert len(runs) >= 250
    assert all(len(run.contents()) >= 2 for run in runs)


@pytest.mark.parametrize("name", [store.RECORD, store.POLICY, store.CURVE])
def test_the_advice_on_a_damaged_file_works(run, tiny, name):
    before = read_whole(run)[:3]
    (run / name).write_bytes(b"{")
    with pytest.raises(InputError, match="remove its whole folder and run again"):
        read_whole(run)
    shutil.rmtree(run)
    training.train({run: tiny}, Workers())
    assert read_whole(run)[:3] == before


def test_a_retraining_that_was_finished_without_the_flag_can_be_asked_for_again(run, pool, tiny):
    pool.allowance = 2
    with pytest.raises(KeyboardInterrupt):
        training.train({run: tiny}, Workers(), retrain=True)
    pool.allowance = 99
    assert training.train({run: tiny}, Workers()) == [run]
    assert training.train({run: tiny}, Workers(), retrain=True) == [run]
    assert pool.done == 12


@pytest.mark.parametrize("engine", ["native", pytest.param("rllib", marks=pytest.mark.slow)])
def test_more_steps_continue_a_run_to_the_weights_of_one_long_run(pool, tiny, tmp_path, engine):
    short, long = (tiny.replace(steps=steps, engine=engine) for steps in (700, 1500))
    training.train({tmp_path / "a": short, tmp_path / "b": long}, Workers())
    training.count({tmp_path / "a": [Evaluation(steps=1)]}, Workers())
    before, pool.done = read_whole(tmp_path / "a"), 0
    training.train({tmp_path / "a": long}, Workers())
    assert pool.done <= 3
    assert read_whole(tmp_path / "a") == read_whole(tmp_path / "b")
    assert read_whole(tmp_path / "a" / "at-700") == before
    with pytest.raises(InputError, match="steps is 1500, not 700"):
        training.train({tmp_path / "a": short}, Workers())


def test_an_annealed_run_does_not_continue(pool, tiny, tmp_path):
    spec = tiny.replace(recipe=tiny.recipe.replace(anneal=True))
    training.train({tmp_path: spec}, Workers())
    with pytest.raises(InputError, match="not annealed"):
        training.train({tmp_path: spec.replace(steps=3000)}, Workers())


def test_a_snapshot_is_the_policy_of_a_shorter_run(pool, tiny, tmp_path):
    runs = {tmp_path / "a": tiny.replace(snapshots=[700]), tmp_path / "b": tiny.replace(steps=700)}
    training.train(runs, Workers())
    assert read_whole(tmp_path / "a" / "at-700") == read_whole(tmp_path / "b")


def test_a_run_stops_once_it_has_passed_its_level(pool, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "WINDOW", 100)
    easy = tiny.task.replace(duck_scale=5, stick_length=1.5)
    training.train({tmp_path: tiny.replace(steps="1M", stop_at=2, task=easy)}, Workers())
    curve = Run(tmp_path).curve
    assert curves.steps_to(2, curve) == curve[-1, 0] < 50_000


def test_tensorboard_can_follow_a_run_across_an_interruption(pool, tiny, tmp_path):
    def logged():
        events = []
        for file in sorted(tmp_path.glob("tensorboard/*")):
            content = file.read_bytes()
            while content:  # a length, its checksum, the event, and its checksum
                (length,) = struct.unpack_from("<Q", content)
                events.append(Event.FromString(content[12 : 12 + length]))
                content = content[16 + length :]
        return {e.step: {v.tag: v.simple_value for v in e.summary.value} for e in events if e.step}

    pool.allowance = 2
    with pytest.raises(KeyboardInterrupt):
        training.train({tmp_path: tiny}, Workers())
    assert list(logged()) == [256, 512]
    pool.allowance = 99
    training.train({tmp_path: tiny}, Workers())
    table = intercept.load(tmp_path).curves.set_index("steps")
    for name in DIAGNOSTICS:
        seen = [row[f"learner/{name}"] for row in logged().values()]
        np.testing.assert_allclose(seen, table[name], rtol=1e-3)


@given(st.integers(1, 60), st.integers(0, 99))
def test_a_curve_stays_short_and_keeps_its_totals(iterations, seed):
    rng, curve = np.random.default_rng(seed), curves.EMPTY
    outcomes, values = rng.integers(9, size=(iterations, 4)), rng.random(iterations)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(curves, "MAX_ROWS", 8)
        for counts, value in zip(outcomes, values, strict=True):
            curve = curves.extend(curve, 10, counts, dict.fromkeys(DIAGNOSTICS, value))
    assert min(iterations, 5) <= len(curve) <= 8
    ends = (curve[:, 0] // 10).astype(int)
    assert ends[-1] == iterations
    np.testing.assert_equal(curve[:, 1:5], [part.sum(0) for part in np.split(outcomes, ends[:-1])])
    np.testing.assert_allclose(curve[:, -1], [part.mean() for part in np.split(values, ends[:-1])])


def curve_of(successes, episodes=1000):
    hits = np.array(successes) * episodes // 100
    rows = np.column_stack([1 + np.arange(len(hits)), hits, episodes - hits, 0 * hits, 0 * hits])
    return curves.widen(rows)


def test_only_a_full_window_of_episodes_counts():
    curve = curve_of([100, 0, 0, 80, 90, 100])
    np.testing.assert_allclose(curves.outcome_rates(curve)[:, 0], [100, 50, 0, 40, 85, 95])
    assert curves.steps_to(85, curve) == 5
    assert np.isnan(curves.steps_to(85, curve_of([100, 100, 11], episodes=100)))


@pytest.mark.parametrize(
    ("successes", "status"),
    [
        ([5, 50, 90, 85, 95], "learned"),
        ([5, 50, 90, 60, 95], "collapsed"),
        ([5, 9, 20, 4], "never learned"),
    ],
)
def test_a_run_that_collapses_or_never_learns_is_called_so(successes, status):
    assert curves.summarise(curve_of(successes, 2000))["status"] == status


def test_a_lock_whose_holder_stores_nothing_is_named(pool, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "PATIENCE", 0.1)
    with store.lock(tmp_path), pytest.raises(InputError, match=r"\.lock is locked"):
        training.train({tmp_path: tiny}, Workers())


def test_format_1_opens_whole():
    run = Run(FORMAT_1 / "finished")
    ((evaluation, stored),) = run.evaluations().items()
    assert jobs.count(run.policy(), evaluation, {}) == stored
    results = intercept.load(FORMAT_1 / "finished")
    assert results.curves.steps.tolist() == list(range(64, 641, 64))
    assert results.curves.kl.isna().all()
    assert results.evaluations.hits[0] == stored.outcomes[0]
    fielders = intercept.load(FORMAT_1 / "fielder")
    assert fielders.runs.success.between(0, 100).all()
    assert {"reliance", "paths", "readings"} <= fielders.tables.keys()


def test_format_1_opens_with_a_users_feature():
    def tip_to_duck(state):
        return state.projectile - state.links[:, -1]

    run = Run(FORMAT_1 / "own-feature")
    ((evaluation, stored),) = run.evaluations().items()
    assert jobs.count(run.policy([tip_to_duck]), evaluation, run.spec.feature_hashes) == stored
    with pytest.raises(InputError, match=r"features=\[tip_to_duck\]"):
        load_policy(run.folder)
    with pytest.raises(InputError, match="'tip_to_duck' has changed its width"):
        load_policy(run.folder, intercept.feature(lambda state: state.links, "tip_to_duck"))


def test_a_format_1_checkpoint_goes_on(pool, tmp_path):
    shutil.copytree(FORMAT_1 / "unfinished", tmp_path / "run")
    released = Run(FORMAT_1 / "finished")
    training.train({tmp_path / "run": released.spec}, Workers())
    ours = Run(tmp_path / "run")
    assert pool.done == 7
    np.testing.assert_array_equal(ours.curve[:, :5], released.curve[:, :5])
    for new, old in zip(ours.policy().layers, released.policy().layers, strict=True):
        np.testing.assert_allclose(new[0], old[0], atol=1e-3)
