"""Stored runs: nothing is lost, overwritten or misread."""

import errno
import json
import os
import subprocess
from concurrent.futures import Future
from functools import partial

import pytest

from intercept import InputError, load_policy, paths
from intercept.runs import files, jobs, store, training
from intercept.runs.options import Options
from intercept.runs.plan import Plan
from intercept.runs.spec import RunSpec, Trial
from intercept.runs.store import Run
from intercept.runs.study import Study
from intercept.runs.workers import Workers


class InProcess:
    """Runs one iteration a job, and is interrupted when its allowance of jobs is spent."""

    size, allowance, done = 1, float("inf"), 0

    def submit(self, slot, job):
        if self.done >= self.allowance:
            raise KeyboardInterrupt
        self.done += 1
        future = Future()
        future.set_result(job())
        return future

    def close(self):
        pass


@pytest.fixture
def pool(monkeypatch):
    pool = InProcess()
    monkeypatch.setattr(Workers, "_pool", lambda self: pool)
    monkeypatch.setattr(jobs, "SECONDS_A_CHECKPOINT", 0)
    return pool


@pytest.fixture
def run(pool, tiny, tmp_path):
    training.train({tmp_path / "run": tiny}, Workers())
    training.evaluate({tmp_path / "run": [Trial(steps=1)]}, Workers())
    pool.done = 0
    return tmp_path / "run"


def read_whole(folder):
    run = Run(folder)
    return run.policy_hash, run.policy().centre.tolist(), run.curve.tolist(), run.evaluations()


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
    with pytest.raises(InputError, match=r"run\.json has format 2"):
        load_policy(run)


@pytest.mark.parametrize("retrain", [False, True])
def test_a_different_run_is_neither_overwritten_nor_reused(run, tiny, retrain):
    before, other = read_whole(run), tiny.replace(recipe=tiny.recipe.replace(clip=0.1))
    with pytest.raises(InputError, match=r"different run \(its recipe.clip is 0.3, not 0.1\)"):
        training.train({run: other}, Workers(), retrain=run if retrain else None)
    assert read_whole(run) == before


def test_a_spec_from_before_a_field_existed_is_the_same_run(tiny):
    stored = json.loads(tiny.model_dump_json())
    del stored["task"]["free_joints"], stored["recipe"]["muon_rate"]
    assert RunSpec(**stored) == tiny


def test_retraining_keeps_the_old_runs_and_resumes(run, pool, tiny, tmp_path):
    before, runs = read_whole(run), {tmp_path / "first": tiny.replace(seed=1), run: tiny}
    pool.allowance = 8
    with pytest.raises(KeyboardInterrupt):
        training.train(runs, Workers(), retrain=tmp_path)
    assert read_whole(run) == before
    pool.allowance = 99
    assert training.train(runs, Workers(), retrain=tmp_path) == [run]
    assert (pool.done, read_whole(run)) == (12, before)
    assert training.train(runs, Workers(), retrain=tmp_path) == list(runs)


def test_a_full_disk_at_any_write_loses_nothing(run, tiny, monkeypatch):
    before, fsync = read_whole(run), os.fsync
    for writes_allowed in range(10):  # the mark, six checkpoints and the run's three files
        allowance = iter(range(writes_allowed))

        def fill_up(descriptor, allowance=allowance):
            if next(allowance, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fill_up)
        with pytest.raises(InputError, match=r"cannot write .* No space left"):
            training.train({run: tiny}, Workers(), retrain=run)
        assert read_whole(run) == before
        monkeypatch.setattr(os, "fsync", fsync)
        assert training.train({run: tiny}, Workers(), retrain=run) == [run]
        assert read_whole(run) == before
    assert not list(run.glob("*.draft"))


def test_adding_seeds_trains_only_the_new_ones(pool, tiny, tmp_path):
    study = Study(name="mine", steps=1, recipe=tiny.recipe, observations="links", frames=1, seeds=2)
    assert "trained 2 runs" in Plan.of(Options(out=tmp_path), study).train()
    more = Plan.of(Options(out=tmp_path), study.replace(seeds=3))
    with pytest.raises(InputError, match="run 02_train_grid"):
        more.results()
    assert "trained 1 runs; reused 0 shipped runs and 2 from" in more.train()
    with pytest.raises(InputError, match="run 03_post_eval"):
        more.results()


def test_recounting_a_shipped_run_works_on_a_copy(tmp_path, trained):
    options = Options(
        profile="fast", out=tmp_path, simulator="pybullet", observations="links", frames=2, seeds=1
    )
    plan = Plan.of(options)
    assert "trained 0 runs; reused 1 shipped" in plan.train()
    copy = Run(plan.places()[0].folder)
    assert copy.folder.is_relative_to(tmp_path)
    assert (copy.policy_hash, copy.evaluations()) == (trained.policy_hash, {})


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
    folders = [file.parent for file in paths.SHIPPED_RUNS.rglob(store.RECORD)]
    assert len(folders) >= 30
    for folder in folders:
        assert read_whole(folder)[2][-1][0] >= Run(folder).spec.steps


def test_evaluate_recomputes_a_stored_count(trained):
    command = ["intercept", "evaluate", trained.folder, "--condition", "speed-1-5", "--json"]
    fresh = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    stored = trained.evaluations()[Trial(simulator="pybullet", condition="speed-1-5")]
    assert fresh["steps"] >= 100_000
    assert 100 * fresh["success_rate"] == pytest.approx(stored.success, abs=0.3)
