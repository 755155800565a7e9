"""intercept.run and intercept.load, as the author of a study uses them."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import intercept
from intercept import InputError, cli, paths
from intercept.agents.learner import DIAGNOSTICS, ENGINES
from intercept.agents.policy import Policy
from intercept.parameters import Parameters
from intercept.runs import captions, curves, files, jobs, store
from intercept.runs.archive import pack
from intercept.runs.audit import audit
from intercept.runs.store import Run
from intercept.runs.study_files import as_study

RECIPE = {"base": "paper", "hidden": 8, "environments": 8, "horizon": 16, "epochs": 1}
TINY = {"name": "mine", "steps": 256, "recipe": RECIPE, "observations": "joints", "frames": 1}
TINY |= {"seeds": 2, "conditions": "baseline", "evaluation_steps": 1}
pytestmark = pytest.mark.usefixtures("pool")


def numbers(results, table="evaluations"):
    rows = results.tables[table]
    return rows.drop(columns=["run", "command", "has_policy", "cpu_seconds"], errors="ignore")


def command(*words):
    result = CliRunner().invoke(cli.app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_variants_change_the_recipe_and_the_task_and_are_never_pooled():
    variants = {
        "plain": None,
        "flat": {"learning_rate": 0.01, "stick_length": 1},
        "nested": {"recipe": {"learning_rate": 0.01}, "task": {"stick_length": 1}},
        "windy": {"train_under": {"kick": 0.1}},
    }
    results = intercept.run(TINY | {"variants": variants, "frames": 4, "conditions": "speed=4"})
    assert results.runs.variant.tolist() == np.repeat(list(variants), 2).tolist()
    plain, flat, nested, windy = results.specs[::2]
    assert flat == nested
    assert flat.recipe == plain.recipe.replace(learning_rate=0.01)
    assert (flat.task.stick_length, windy.condition) == (1, "kick=0.1")
    table = results.evaluations
    assert table.condition.tolist() == ["baseline", "speed=4"] * 8
    assert (table.success == 100 * table.hits / table.episodes).all()
    loaded = intercept.load(results.folder).evaluations
    assert sorted(map(tuple, loaded.to_numpy())) == sorted(map(tuple, table.to_numpy()))


def test_runs_that_stop_early_have_their_mean_success_over_the_same_steps(monkeypatch):
    monkeypatch.setattr(curves, "WINDOW", 5)  # so that luck ends some runs sooner
    easy = {"duck_scale": 5, "stick_length": 1.5}
    results = intercept.run(TINY | {"steps": "3k", "stop_at": 20, "task": easy, "seeds": 4})
    runs, points = results.runs.set_index("seed"), results.curves
    assert runs.steps.nunique() > 1
    shared = points[points.steps <= runs.steps.min()].groupby("seed").success.mean()
    np.testing.assert_allclose(runs.mean_success, shared)


def test_only_what_is_missing_is_made(pool):
    assert "trained 2 runs" in intercept.run(TINY).summary
    more = intercept.run(TINY | {"seeds": 3, "conditions": ["speed-1-5"]}).summary
    assert "trained 1 runs; reused 0 shipped runs and 2 from" in more
    assert "computed 4 evaluations; reused 2" in more
    pool.done = 0
    assert len(intercept.run(TINY).runs) == 2
    assert "reused 30 shipped" in intercept.run("fast").summary
    assert pool.done == 0
    assert "trained 2 runs" in intercept.run(TINY, retrain=True).summary


def test_each_seed_can_meet_its_own_throws_and_each_count_has_its_command():
    results = intercept.run(TINY | {"own_throws": True, "conditions": "speed=2-4,delay=1"})
    assert [part.evaluations[0].throws for part in results.parts] == [1, 2]
    for row in results.evaluations.itertuples():
        words = shlex.split(row.command)
        fresh = json.loads(command(*words[words.index("evaluate") :], "--json"))
        assert (fresh["steps"], fresh["outcomes"]["Stick Hit Projectile"]) == (row.steps, row.hits)


def test_an_edited_feature_trains_anew_beside_the_old_runs(tmp_path):
    (tmp_path / "mine.yml").write_text(json.dumps(TINY | {"observations": "joints+own.py:reach"}))
    runs = []
    for gain in "1", "2.0", "1.00":
        (tmp_path / "own.py").write_text(f"def reach(state): return {gain} * state.links[:, -1]")
        runs.append(intercept.run(tmp_path / "mine.yml"))
    assert ["trained 2" in results.summary for results in runs] == [True, True, False]
    assert runs[0].runs.run.tolist() == runs[2].runs.run.tolist() != runs[1].runs.run.tolist()
    assert intercept.load(runs[0].folder).runs.groupby("variant").size().tolist() == [2, 2]
    reach = f"{tmp_path}/own.py:reach"
    assert "episodes" in command("evaluate", runs[0].runs.run[0], "--feature", reach, "--steps", 1)
    with pytest.raises(InputError, match="has changed"):
        intercept.load_policy(runs[1].runs.run[0], reach)


def test_an_edited_built_in_feature_trains_anew(monkeypatch):
    from intercept.stick.features import BUILT_IN

    study = TINY | {"observations": "tip", "seeds": 1}
    intercept.run(study)
    edited = type(BUILT_IN["tip"])("tip", lambda state: state.links[:, -2], built_in=True)
    monkeypatch.setitem(BUILT_IN, "tip", edited)
    assert "trained 1 runs" in intercept.run(study).summary


def test_other_code_trains_anew_or_is_named_in_the_tables(monkeypatch):
    unnamed = {key: value for key, value in TINY.items() if key != "name"}
    assert "code" not in intercept.run(TINY).source + intercept.run(unnamed).source
    assert "trained 0 runs" in intercept.run(unnamed).summary
    for module in jobs, captions:
        monkeypatch.setattr(module, "code_digest", lambda spec: "edited")
    assert "trained 2 runs" in intercept.run(unnamed).summary
    assert "made 2 of the 3 runs" in intercept.run(TINY | {"seeds": 3}).source
    assert "code" not in intercept.run(TINY, retrain=True).source


@pytest.mark.parametrize("merged", [True, False])
def test_shards_that_are_copied_together_load_as_one(tmp_path, merged):
    study = TINY | {"variants": {"a": {}, "b": {"clip": 0.1}}, "snapshots": 128}
    whole = intercept.run(study)
    for shard in 1, 2, 3:
        part = intercept.run(study, tmp_path / str(shard), shard=f"{shard}/3")
        assert "of its 4 folders of runs are not here" in intercept.load(part.folder).source
        target = tmp_path / "all" / ("" if merged else f"node-{shard}")
        shutil.copytree(part.folder, target, dirs_exist_ok=True)
    together = intercept.load(tmp_path / "all")
    assert together.missing == 0
    for table in "runs", "curves", "evaluations", "snapshots":
        pd.testing.assert_frame_equal(numbers(together, table), numbers(whole, table))


def test_a_caption_names_the_seeds_of_the_runs_that_it_is_given():
    results = intercept.load("fast")
    runs = results.runs
    assert results.source_of(runs) == results.source_of(results.evaluations) == results.source
    assert " a run, seeds 0-2, " in results.source_of(runs.query("seed < 3"))
    uneven = results.source_of(runs.query("seed < 3 or frames == 1"))
    assert " a run, seeds 0-4 (seeds 3, 4 in some cells only), " in uneven
    for rows in intercept.load("scaled").runs, results.curves:
        with pytest.raises(InputError, match="no `run` of fast"):
            results.source_of(rows)


def test_a_caption_says_when_one_variant_lacks_a_seed():
    results = intercept.load("near-variants")
    assert " a run, seeds 0-4, " in results.source
    uneven = results.source_of(results.runs.query("seed < 4 or variant != 'float32'"))
    assert " a run, seeds 0-4 (seed 4 in some cells only), " in uneven


def test_runs_of_other_settings_in_one_folder_are_kept_apart(tmp_path):
    for name, rate in ("a", 0.1), ("b", 0.2):
        intercept.run(TINY | {"name": name, "recipe": RECIPE | {"learning_rate": rate}}, tmp_path)
    assert intercept.load(tmp_path).runs.variant.tolist() == ["a", "a", "b", "b"]


def test_a_packed_study_gives_the_same_tables_and_is_not_trained_again(tmp_path, pool):
    study = TINY | {"snapshots": 128}
    whole, packed = intercept.run(study), tmp_path / "packed" / "mine"
    pack(whole.folder, packed, ["*/seed-1"])
    pool.done = 0
    for results in intercept.load(packed), intercept.run(study, packed.parent):
        assert results.runs.has_policy.tolist() == [False, True]
        for table in whole.tables:
            pd.testing.assert_frame_equal(numbers(results, table), numbers(whole, table))
    assert pool.done == 0
    more = intercept.run(study | {"conditions": "speed=4"}, packed.parent)
    assert "trained 1 runs" in more.summary  # a new count needs the policy
    (packed / "archive.zip").write_bytes((packed / "archive.zip").read_bytes()[:-40])
    with pytest.raises(InputError, match=r"archive\.zip is damaged"):
        intercept.load(packed)


def test_another_agents_episodes_stand_beside_ours():
    results = intercept.run(TINY)
    episodes = intercept.evaluate(lambda seen: np.ones((len(seen), 7), int), episodes=200)
    both = results.with_episodes(episodes, "still", "links", 2)
    success = both.evaluations.groupby("variant").success.mean()
    assert success["still"] == pytest.approx(100 * episodes.hit.mean())
    assert len(results.evaluations) == 2
    assert both.source == f"{results.source} still: trained elsewhere."
    assert both.source_of(both.evaluations) == both.source
    assert both.source_of(both.evaluations.query("variant != 'still'")) == results.source
    with pytest.raises(InputError, match="already"):
        both.with_episodes(episodes, "still", "links", 2)


def test_train_takes_any_setting_and_goes_on_to_more_steps(tmp_path):
    changes = [f"--set={key}={value}" for key, value in RECIPE.items() if key != "base"]
    words = "train", "--recipe", "paper", "--out", tmp_path, *changes, "--set", "actions=velocity"
    assert "It never learned" in command(*words, "--steps", 128, "--condition", "delay=2")
    assert "256 steps" in command(*words, "--steps", 256, "--condition", "delay=2")
    spec = Run(tmp_path).spec
    assert (spec.task.actions, spec.condition, spec.recipe.hidden) == ("velocity", "delay=2", (8,))


class StandStill:
    """The least that meets `Learner`."""

    def __init__(self, setup, scaling, start):
        self.scaling = scaling

    def iterate(self, iteration):
        return np.array([0, 0, 0, 1]), dict.fromkeys(DIAGNOSTICS, 0.0)

    def policy_tensors(self):
        layer = np.zeros((21, self.scaling.shape[1])), np.tile([-99, 0, -99], 7)
        return Policy.pack([layer], *self.scaling)

    def facts(self):
        return {"cpu": "any", "precision": "float32", "libraries": ()}

    def may_pause(self, iteration):
        return True

    def must_pause(self, iteration):
        return False

    def memory(self):
        return {}

    def restore(self, saved):
        pass

    def close(self):
        pass


def test_a_new_learner_needs_only_its_class_and_a_line_in_the_table(monkeypatch):
    monkeypatch.setitem(ENGINES, "still", f"{__name__}:StandStill")
    results = intercept.run(
        TINY | {"seeds": 1, "variants": {"ppo": {}, "new": {"engine": "still"}}}
    )
    still = intercept.evaluate(lambda seen: np.ones((len(seen), 7), int), episodes=128)
    assert results.evaluations.set_index("variant").steps["new"] == still.steps.sum()


def test_a_notebook_says_which_to_run_first(tmp_path):
    (tmp_path / "mine.yml").write_text(json.dumps(TINY))
    parameters = Parameters(study=tmp_path / "mine.yml")
    with pytest.raises(InputError, match="run 02_train_grid"):
        parameters.evaluate()
    parameters.train()
    with pytest.raises(InputError, match="run 03_post_eval"):
        parameters.load()


def test_recounting_a_shipped_run_works_on_a_copy(tmp_path, trained):
    grid = {"observations": "links", "frames": 2, "seeds": 1}
    results = Parameters(profile="fast", out=tmp_path, simulator="pybullet", **grid).train()
    assert "trained 0 runs" in results.summary
    (copy,) = results.stored.values()
    assert copy.folder.is_relative_to(tmp_path)
    assert (copy.policy_hash, copy.evaluations()) == (trained.policy_hash, {})


def test_recounting_keeps_the_counts_of_a_run_that_is_shipped_without_its_policy(tmp_path):
    grid = {"observations": "links", "frames": 2, "seeds": [0, 5]}
    results = Parameters(profile="near", out=tmp_path, simulator="pybullet", **grid).train()
    assert "trained 0 runs" in results.summary
    playable, packed = results.stored.values()
    assert (playable.is_shipped, playable.evaluations()) == (False, {})
    assert packed.is_shipped
    assert {each.simulator for each in packed.evaluations()} == {"pybullet"}


def test_a_profile_takes_the_seeds_that_are_shipped_whole(tmp_path, monkeypatch):
    shutil.copytree(paths.SHIPPED_RUNS / "fast", tmp_path / "fast")
    shutil.rmtree(tmp_path / "fast" / "both-1f" / "seed-3")
    monkeypatch.setattr(paths, "SHIPPED_RUNS", tmp_path)
    assert Parameters(profile="fast").grid.seeds == (0, 1, 2, 4)
    assert Parameters(profile="fast", seeds=5).grid.seeds == (0, 1, 2, 3, 4)
    assert Parameters(profile="smoke").grid.seeds == (0, 1)


def test_a_profile_takes_only_its_first_seeds_until_all_are_shipped(tmp_path, monkeypatch):
    shutil.copytree(paths.SHIPPED_RUNS / "fast", tmp_path / "fast")
    monkeypatch.setattr(paths, "SHIPPED_RUNS", tmp_path)
    monkeypatch.setattr("intercept.parameters.PROVISIONAL_SEEDS", 2)
    assert Parameters(profile="fast").grid.seeds == (0, 1, 2, 3, 4)
    shutil.rmtree(tmp_path / "fast" / "both-1f" / "seed-4")
    assert Parameters(profile="fast").grid.seeds == (0, 1)
    assert Parameters(profile="fast", seeds=4).grid.seeds == (0, 1, 2, 3)


def test_shipped_runs_open_from_any_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert intercept.load_policy(intercept.load("fast").runs.run[0]).frames == 1
    with pytest.raises(InputError, match="packed without policies"):
        intercept.load_policy(intercept.load("robust").runs.run[0])
    with pytest.raises(InputError, match="Did you mean 'fast'"):
        intercept.load("fsat")
    (tmp_path / "fast").mkdir()
    with pytest.raises(InputError, match="a shipped study and a folder here"):
        intercept.load("fast")


def forged(tmp_path, trained, moved):
    """A shipped run with `moved` hits of its baseline count written as misses."""
    shutil.copytree(trained.folder, tmp_path / "run")
    record = files.unseal((tmp_path / "run" / store.EVALUATIONS).read_bytes(), tmp_path)
    record["counts"] = record["counts"][:1]
    record["counts"][0]["outcomes"][0] -= moved
    record["counts"][0]["outcomes"][3] += moved
    (tmp_path / "run" / store.EVALUATIONS).write_bytes(files.seal(record))
    return intercept.load(tmp_path / "run")


def test_the_audit_passes_a_true_count(tmp_path, trained):
    rows = audit(forged(tmp_path, trained, 0))
    assert rows.simulator.tolist() == ["compiled", "pybullet"]
    assert (rows.stored - rows.fresh).abs().max() < 0.3


def test_the_audit_names_a_count_that_is_under_a_point_wrong(tmp_path, trained):
    with pytest.raises(InputError, match="run, baseline: the four outcomes"):
        audit(forged(tmp_path, trained, 25))


def test_the_audit_names_a_swapped_policy_whose_checksums_were_made_good(tmp_path, trained):
    run, other = forged(tmp_path, trained, 0).parts[0].run, trained.folder.with_name("seed-1")
    counts = run.evaluations()
    worse = paths.SHIPPED_RUNS / "assumptions" / "motors-300" / "links-2f" / "seed-0"
    shutil.copy(worse / store.POLICY, run.folder)
    with pytest.raises(InputError, match=r"policy\.safetensors is damaged"):
        intercept.load(run.folder)
    run.record["files"][store.POLICY] = files.digest((run.folder / store.POLICY).read_bytes())
    (run.folder / store.RECORD).write_bytes(files.seal(run.record))
    Run(run.folder).add_evaluation(*next(iter(counts.items())), {})
    shutil.copytree(other, tmp_path / "sound")
    with pytest.raises(InputError, match="run, baseline") as failure:
        audit(intercept.load(tmp_path), quick=True)
    assert "sound" not in str(failure.value)


@pytest.mark.parametrize("name", ["fast", "scaled"])
def test_the_shipped_grids_are_whole_and_counted_in_pybullet(name):
    results = intercept.load(name)
    assert (len(results.runs), len(results.evaluations)) == (30, 210)
    assert set(results.evaluations.simulator) == {"pybullet"}
    assert results.evaluations.steps.min() >= 100_000
    assert results.evaluations.query("condition == 'baseline'").success.min() > 85


def test_each_seed_of_the_default_grid_is_counted_in_pybullet_on_throws_of_its_own():
    results = Parameters().load()
    assert results.name == "near"
    assert len(results.runs) == 6 * results.runs.seed.nunique() >= 30
    assert (results.runs.has_policy == (results.runs.seed < 5)).all()
    for run in results.stored.values():
        counted = [(each.simulator, each.throws, each.steps) for each in run.evaluations()]
        assert counted == [("pybullet", run.spec.seed + 1, 100_000)] * 7


def test_the_default_grid_has_the_papers_network_on_raw_observations():
    policies = [run.policy() for run in Parameters().load().stored.values() if run.has_policy]
    assert policies
    for policy in policies:
        assert [len(bias) for _, bias in policy.layers] == [256, 256, 256, 256, 21]
        assert (policy.centre == 0).all()
        assert (policy.gain == 1).all()


def test_near_is_table_1_but_for_the_three_settings_that_its_rule_chose():
    candidates, reference = intercept.load("near-recipes"), np.array([5.5e6, 10.3e6, 14.6e6])
    distances = {}
    for run in candidates.stored.values():
        steps = np.array([curves.steps_to(level, run.curve) for level in (50, 70, 80)])
        distance = np.exp(np.abs(np.log(steps / reference)).mean())
        if distance <= 1.25 and curves.summarise(run.curve)["largest_fall"] < 5:
            distances[run.spec.recipe] = distance
    near = as_study("near").recipe
    assert near == min(distances, key=distances.get)
    changed = {key for key, _ in set(near) ^ set(as_study("table-1").recipe)}
    assert changed == {"epochs", "minibatch", "learning_rate"}


def test_the_shipped_runs_of_table_1_are_the_papers_recipe_and_stop_by_its_rule():
    results = intercept.load("table-1")
    assert {spec.recipe for spec in results.specs} == {as_study("paper").recipe}
    assert (results.runs.steps == results.runs.steps_to_85.fillna(80e6)).all()
    assert results.runs.has_policy.all()
    assert len(results.evaluations.query("simulator == 'pybullet'")) == 7 * len(results.runs)


def test_no_comparison_within_a_shipped_study_is_also_one_of_precision():
    for name, compared_within in [("near", "seed"), ("near-variants", "variant")]:
        precisions = intercept.load(name).runs.groupby(compared_within).precision.nunique()
        assert set(precisions) == {1}, name


def test_nears_budget_is_the_one_that_its_rule_chose():
    pilot, target = intercept.load("near-budget"), 92.6
    published = intercept.published("stick").query("condition == 'baseline'").success
    assert published.mean() == pytest.approx(target, abs=0.051)
    assert {spec.recipe for spec in pilot.specs} == {as_study("near").recipe}
    assert not set(pilot.runs.seed) & set(as_study("near").seeds)
    mean = pilot.curves[pilot.curves.steps % 10**6 == 0].groupby("steps").success.mean()
    assert mean[mean >= target].index[0] == as_study("near").steps
