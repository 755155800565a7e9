"""Study files and options, as people type them."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intercept import InputError, cli, paths
from intercept.parameters import Parameters
from intercept.runs.study_files import as_study, read_study

CLEAN = """steps: 1000000
observations: [links]
frames: [1, 2]
recipe:
  learning_rate: 0.00005
  anneal: false
"""


def study_from(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yml").write_bytes(text.encode(encoding))
    return read_study(tmp_path / "mine.yml")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            ("1000000", count)
            for count in ("1e6", "1_000_000", "1M", "1 m", "1.0e+6", "'1000k'", "1,000,000")
        ),
        *(("[links]", names) for names in ("Links", "[LINKS]", "\n  - links")),
        *(("[1, 2]", frames) for frames in ("[1,2]", "1, 2", "'[1,2]'")),
        *(("false", flag) for flag in ("False", "no", "off", "'false'")),
        ("0.00005", "5e-5"),
        ("\n", "\r\n"),
        ("steps", "\ufeffsteps"),
    ],
)
def test_spellings_mean_the_same(tmp_path, old, new):
    assert study_from(tmp_path, CLEAN.replace(old, new)) == study_from(tmp_path, CLEAN)


@pytest.mark.parametrize("stem", ["\u00e9tude (1)", "e\u0301tude (1)"])
def test_a_study_is_named_after_its_file_however_accents_are_stored(tmp_path, stem):
    (tmp_path / f"{stem}.yml").write_text(CLEAN)
    assert read_study(tmp_path / f"{stem}.yml").name == "\u00e9tude (1)"


def test_utf16_as_notepad_saves_it(tmp_path):
    assert study_from(tmp_path, CLEAN, "utf-16") == study_from(tmp_path, CLEAN)


@given(st.integers(1, 10**4))
def test_counts_read_back_exactly(thousands):
    for text in (
        f"{thousands}k",
        f"{thousands}e3",
        f"{thousands / 1000}M",
        f"{1000 * thousands:_}",
        1e3 * thousands,
    ):
        assert Parameters(profile="smoke", steps=text).steps == 1000 * thousands


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (f"steps: {bad}", "steps")
            for bad in (
                "-1",
                "0",
                "2.5",
                ".inf",
                ".nan",
                "true",
                "1e11",
                "1e999",
                "lots",
                "[1]",
                "1,5M",
            )
        ),
        ("steps: 1\nsteps: 2", 'duplicate key "steps"'),
        ("step: 1", "Did you mean 'steps'"),
        ("frames: 1", "steps: is required"),
        ("steps: 1\nobservations: []", "observations: expected at least one"),
        ("steps: 1\nobservations: [links, Links]", "observations: a value is repeated"),
        ("steps: 1\nseeds: 0", "seeds"),
        ("steps: 1\nseeds: -3", "seeds"),
        ("steps: 1\nseeds: 1e9", "seeds: .* at most 1000"),
        ("steps: 1\nseeds: 500", "at most 1000"),
        ("steps: 1\nrecipe: {epoch: 1}", "recipe: .*'epochs'"),
        ("steps: 1\nrecipe: {horizon: 1M}", "horizon"),
        ("steps: 1\nvariants: {long: {stick_length: 9}}", "variants.long: stick_length"),
        ("steps: 1\nname: ../up", "name"),
        ("steps: 1\nrecipe: {1: 2}", "unknown key '1'"),
        ("steps: 1\nvariants: {a: {task: {1: 2}}}", "unknown key '1'"),
        ("steps: 1\ntask: {1: 2}", "task: unknown key '1'"),
        ("steps: 1\nname:", "name: .* blank"),
        ("steps: 1\nvariants: {1: {}, '1': {}}", "1 and '1' are one name"),
        ("steps: 1\nvariants: {Long: {}, long: {}}", "would share a folder"),
        ("steps: 1\nvariants: {a: {learning_rte: 1}}", "variants.a: .*'learning_rate'"),
        ("steps: 1\nvariants: {a: {recipe: {epochs: 0}}}", "variants.a: epochs"),
        ("steps: 1\nvariants: {a: {task: 3}}", "variants.a: task"),
        ("steps: 1\nconditions: [{speed: -1}]", "conditions: speed"),
        ("steps: 1\nsnapshots: 2", "snapshots: 2 is past"),
        ("steps: 1\nstop_at: 0.85", "stop_at"),
        ("steps: 1\nengine: rllib", "muon_rate"),
        ("steps: 1\nobservations: [nowhere:mine]", "nowhere"),
        ("steps:\u00a01", "Line 1 has a no-break"),
        ("steps: 1\nrecipe:\n\u00a0\u00a0epochs: 1", "Line 3 has a no-break"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("", "expected lines"),
        ("steps: [", "line 1"),
        ("#" * 70_000, "at most 65536 bytes"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_studies_are_refused_by_key(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        study_from(tmp_path, text)


def test_papermills_strings_mean_what_was_typed():
    options = Parameters(
        retrain="false", steps=1e6, seeds="[1,2]", observations="Links", profile="FAST"
    )
    assert (options.retrain, options.steps, options.seeds) == (False, 10**6, (1, 2))
    assert (options.grid.observations, options.profile) == (("links",), "fast")
    assert Parameters(seeds="2").seeds == (0, 1)
    with pytest.raises(InputError, match="workers: expected a whole"):
        Parameters(workers=2.5)


@pytest.mark.parametrize("file", sorted(paths.STUDIES.glob("*.yml")), ids=lambda file: file.stem)
def test_shipped_studies_have_distinct_folders(file):
    folders = [folder for folder, _ in as_study(file.stem).runs()]
    assert len(set(folders)) == len(folders) > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reproduce --profile fsat", "Did you mean 'fast'"),
        ("reproduce --workers many", "workers: expected a whole number"),
        ("reproduce --study nowhere.yml", "No such file"),
        ("reproduce --ray 127.0.0.1:1", "no cluster answers at 127.0.0.1:1"),
        ("reproduce --profile paper", "of core time"),
        ("train --frames 9", "frames: must be less than or equal to 8"),
        ("study smoke --shard 0/4", "K from 1 to N"),
    ],
)
def test_commands_refuse_with_no_traceback_and_write_nothing(
    tmp_path, arguments, message, monkeypatch, pool
):
    monkeypatch.setattr(sys, "argv", ["intercept", *arguments.split(), "--out", f"{tmp_path}/out"])
    with pytest.raises(SystemExit, match=f"^Error: .*{message}"):
        cli.main()
    assert not list(tmp_path.iterdir())
