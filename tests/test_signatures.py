"""A feature is what it computes: every edit shows, and nothing else does."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intercept import InputError, feature, user_code
from intercept.features import is_format_1, same_signature
from intercept.stick import probe
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.features import robot_features, signature, verify
from intercept.stick.task import Task

PRELUDE = """
import dataclasses, enum, functools, types
import numba, numpy as np
def gap(s): return np.linalg.norm(s.projectile - s.links[:, -1], axis=1)
def to_stick(s): return np.linalg.norm(s.projectile[:, None] - s.links[:, 7:], axis=2).min(axis=1)
"""
NETWORK = """
import torch
class Bend(torch.nn.Module):
    def forward(self, x): return torch.tanh(x) * <1|1.01>
torch.manual_seed(0)
layers = torch.nn.Linear(30, 64), Bend(), torch.nn.Linear(64, 5)
net = torch.nn.Sequential(*layers).requires_grad_(False)
def f(s): return net(torch.tensor(s.links).flatten(1))
"""
# <before|after> marks the edit. A lone expression is the body of f.
EDITS = {
    "constant": "s.projectile * <2|3>",
    "one part in ten thousand": "s.projectile * <1|1.0001>",
    "a tenth of a millimetre": "s.projectile + <0|1e-4>",
    "sign": "<+|->s.projectile",
    "ufunc": "np.<sin|tanh>(s.joint_angles)",
    "order of columns": "s.projectile[:, <[0, 1]|[1, 0]>]",
    "width": "s.links[:, <7|8>:]",
    "tiny units": "s.projectile * <1e-12|1.01e-12>",
    "huge units": "s.projectile * <1e12|1.001e12>",
    "large offset": "1e4 + s.projectile * <1|1.5>",
    "small column among large": "np.column_stack([1e9 * s.links[:, 9], <1e-6|2e-6> * gap(s)])",
    "one column of 1,000": "np.outer(gap(s), np.where(np.arange(1000) == 417, <1|1.01>, 1))",
    "beside a constant": "np.column_stack([np.ptp(s.links[:, 0, 2:], 1), <1|2> * gap(s)])",
    "beside a pole": "np.tan(s.joint_angles[:, 1]) + <0|0.01>",
    "far from a pole": "gap(s) ** -8 * np.where(gap(s) > 2, <1|2>, 1)",
    "hits only": "s.projectile + <1|2> * s.hit[:, None]",
    "hits near the tip": "s.hit * (gap(s) < <0.1|0.12>)",
    "near misses": "to_stick(s) < <0.05|0.055>",
    "within a centimetre": "np.maximum(gap(s), <0.005|0.01>)",
    "at a joint's limit": "np.abs(s.joint_angles[:, 5]) > <2.094|2.1>",
    "at rest": "np.where(s.joint_velocities.any(axis=1), gap(s), <0|1>)",
    "at top speed": "np.clip(s.joint_velocities, -10, <10|9.99>)",
    "whole speeds": "np.floor(s.joint_velocities) * <1|1.001>",
    "faster motors": "np.clip(s.joint_velocities, -<30|40>, 10)",
    "a longer stick": "np.minimum(np.linalg.norm(s.links[:, 9] - s.links[:, 7], axis=1), <1.5|2>)",
    "noise below the ground": "np.maximum(s.projectile[:, 2], -<0.5|0.6>)",
    "where it is undefined": "np.sqrt(s.projectile[:, 2] + <0|1e-3>)",
    "where it raises": "np.arange(<4|5>)[np.abs(s.projectile[:, 0]).astype(int)]",
    "global": "K = <2|3>\ndef f(s): return K * gap(s)",
    "global array": "K = np.arange(<0, 3|1, 4>)\ndef f(s): return s.projectile + K",
    "dict": "K = {'a': <1|2>}\ndef f(s): return K['a'] * gap(s)",
    "namespace": "K = types.SimpleNamespace(a=<1|2>)\ndef f(s): return K.a * gap(s)",
    "by name": "K = <1|2>\ndef f(s): return globals()['K'] * gap(s) + 0 * K",
    "default": "def g(x, p=<1|2>): return x ** p\ndef f(s): return g(gap(s))",
    "closure": "def make(k): return lambda s: k * gap(s)\nf = make(<1|2>)",
    "partial": "def g(k, s): return k * gap(s)\nf = functools.partial(g, <1|2>)",
    "__init__": "class P:\n def __init__(p): p.link = <9|0>\ndef f(s): return s.links[:, P().link]",
    "class attribute": "class P: link = <9|0>\ndef f(s): return s.links[:, P.link]",
    "property": "class P: k = property(lambda p: <1|2>)\ndef f(s): return P().k * gap(s)",
    "operator": "class P: __mul__ = lambda p, x: <1|2> * x\ndef f(s): return P() * gap(s)",
    "callable object": "class P:\n def __call__(p, s): return <1|2> * gap(s)\nf = P()",
    "dataclass": "@dataclasses.dataclass\nclass P: k: int = <1|2>\nf = lambda s: P().k * gap(s)",
    "enum": "class P(enum.IntEnum): TIP = <9|8>\ndef f(s): return s.links[:, P.TIP]",
    "np.vectorize": "g = np.vectorize(lambda x: x + <1|2>)\ndef f(s): return g(gap(s))",
    "inner import": "def f(s):\n from numpy import <sin|cos> as g\n return g(gap(s))",
    "seeded weights": "s.projectile @ np.random.default_rng(<0|1>).normal(size=(3, 4))",
    "lru_cache": "@functools.lru_cache\ndef k(n): return n and k(n - 1) + <1|2>\n"
    "def f(s): return k(3) * gap(s)",
    "numba": "g = numba.njit(lambda x: x * <1|2>)\ndef f(s): return g(1) * gap(s)",
    "own layer in nn.Sequential": NETWORK,
}


def run_cell(source, scope=None):
    """As a notebook would."""
    scope = {"__name__": "__main__"} if scope is None else scope
    exec(PRELUDE + (source if "\n" in source else f"def f(s): return {source}"), scope)
    return feature(scope["f"], "f")


def versions(source):
    head, _, tail = source.rpartition("|")
    (start, _, before), (after, _, end) = head.rpartition("<"), tail.partition(">")
    return start + before + end, start + after + end


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_signature(edit):
    before, after = (signature(run_cell(source)) for source in versions(EDITS[edit]))
    assert not same_signature(before, after)
    assert len(before) < 7000


@settings(max_examples=12)
@given(st.integers(0, 4095), st.integers(0, 29))
def test_a_millimetre_in_one_column_of_one_state_shows(row, column):
    angles = probe.probe_states().joint_angles[row]

    def edited(state):
        values = state.links.reshape(-1, 30).copy()
        values[np.isclose(state.joint_angles, angles, 1e-5).all(axis=1), column] += 1e-3
        return values

    assert not same_signature(signature(feature(edited)), signature(run_cell("s.links")))


@pytest.mark.parametrize(
    "rewritten",
    [
        "np.sqrt(((s.links[:, 9] - s.projectile).astype(float) ** 2).sum(axis=1))",
        "np.hypot.reduce(s.projectile - s.links[:, 9], axis=1, keepdims=True)",
        "[np.linalg.norm(duck - arm[-1]) for duck, arm in zip(s.projectile, s.links)]",
    ],
)
def test_other_code_for_the_same_values_is_the_same_feature(rewritten):
    assert same_signature(signature(run_cell(rewritten)), signature(run_cell("gap(s)")))


def test_unchanged_features_agree_in_a_process_with_another_cpus_arithmetic(tmp_path):
    sources = [versions(source)[0] for source in EDITS.values()]
    sources += ["np.exp(np.cos(s.links) @ np.sin(np.float32([1, 2, 3])))"]
    sources += ["np.sin(s.projectile) ** 2 + np.cos(s.projectile) ** 2 - 1"]  # rounding alone
    features = [run_cell(source) for source in sources]
    (tmp_path / "sent").write_bytes(pickle.dumps(features))
    script = (
        "import json, pickle; from intercept.stick.features import signature;"
        "print(json.dumps([signature(f) for f in pickle.load(open('sent', 'rb'))]))"
    )
    newer = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", []))
    older = {"NPY_DISABLE_CPU_FEATURES": newer, "ATEN_CPU_CAPABILITY": "default"}
    older |= {"MKL_CBWR": "COMPATIBLE", "OPENBLAS_CORETYPE": "Nehalem"}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | older
    )
    for source, here, there in zip(sources, features, json.loads(output), strict=True):
        assert same_signature(signature(here), there), source


def test_the_states_and_the_sums_are_those_that_stored_runs_rely_on():
    states = b"".join(field.tobytes() for field in probe.probe_states())
    assert hashlib.sha256(states).hexdigest()[:16] == "96f9d838556cfecc"
    stored = Path(__file__).with_name("tip.signature").read_text().strip()
    assert same_signature(stored, signature(*robot_features("tip")))


def test_the_states_are_poses_of_the_simulated_arm():
    simulator, rng = CompiledSimulator(Task(), 64), np.random.default_rng(0)
    for _ in range(25):
        simulator.step(rng.integers(3, size=(64, 7), dtype=np.int8))
    links = probe._links(simulator.state.joint_angles, 0.8)
    np.testing.assert_allclose(links, simulator.state.links, atol=1e-6)
    for fixed, simulated in zip(probe.probe_states(), simulator.state, strict=True):
        assert (fixed.dtype, fixed.shape[1:]) == (simulated.dtype, simulated.shape[1:])


@pytest.mark.parametrize(
    "helpers",
    [
        "@functools.cache\ndef outer(x): return K * x",
        "import intercept\nouter = intercept.feature(functools.cache(lambda x: K * x), 'other')",
        "@numba.njit\ndef inner(x): return K * x\n@numba.njit\ndef outer(x): return inner(x)",
    ],
)
def test_a_helper_that_remembers_a_global_forgets_it(helpers):
    scope = {"__name__": "__main__"}
    mine = run_cell(f"K = 2\n{helpers}\ndef f(s): return outer(1) * gap(s)", scope)
    assert same_signature(signature(mine), signature(run_cell("2 * gap(s)")))
    scope["K"] = 3
    assert same_signature(signature(mine), signature(run_cell("3 * gap(s)")))


def test_a_file_that_the_feature_loads_counts(tmp_path):
    np.save(file := tmp_path / "weights.npy", [1, 2, 3])
    mine = run_cell(f"s.projectile * np.load({str(file)!r})")
    stored = {"f": signature(mine)}
    verify([mine], stored)
    np.save(file, [1, 2, 4])
    with pytest.raises(InputError, match="'f' has changed since"):
        verify([mine], stored)
    with pytest.raises(InputError, match="other values in a worker"):
        verify([mine], stored, in_worker=True)


def test_a_format_1_hash_loads_by_name_but_is_never_reused():
    mine, old = run_cell("gap(s)"), "0123456789abcdef"
    verify([mine], {"f": old})
    assert is_format_1(old)
    assert not is_format_1(signature(mine))
    assert not same_signature(old, signature(mine))


@pytest.mark.parametrize(
    "source",
    [
        "(s.projectile - s.links[:, -1]) / np.linalg.norm(s.projectile - s.links[:, -1])",
        "s.projectile - s.projectile.mean(axis=0)",
        "s.projectile / np.abs(s.projectile).max()",
        "s.projectile - s.projectile[0]",
        "np.roll(s.projectile, 1)",
        "np.cumsum(s.hit)",
        "gap(s) + s.hit.any()",
        "gap(s) + 1e-3 * np.median(gap(s))",
        "np.column_stack([1e6 * s.projectile, 1e-6 * np.sort(gap(s))])",
        "np.random.default_rng(0).normal(gap(s))",
    ],
)
def test_rows_that_depend_on_each_other_are_refused(source):
    with pytest.raises(InputError, match="'f' must depend on one state alone"):
        signature(run_cell(source))


@pytest.mark.parametrize(
    "source",
    [
        "np.random.default_rng().normal(s.projectile, 1e-3)",
        "calls = []\ndef f(s):\n calls.append(1)\n return gap(s) + len(calls)",
        "seen = []\ndef f(s):\n seen.append(gap(s))\n return seen[-1] - seen[-2:][0]",
        "import torch\nf = lambda s: torch.nn.Dropout()(torch.tensor(s.projectile))",
    ],
)
def test_chance_and_memory_are_refused(source):
    mine = run_cell(source)
    for _ in range(2):
        with pytest.raises(InputError, match="it is random, or it remembers earlier calls"):
            signature(mine)


def test_a_copy_leaves_the_original_tied_to_the_notebooks_variables():
    scope = {"__name__": "__main__"}
    mine = run_cell("K = 2\nclass P:\n def k(p): return K\ndef f(s): return P().k()", scope)
    pickle.loads(pickle.dumps(mine))
    scope["K"] = 3
    assert mine(None) == 3


def test_a_helper_module_travels_as_it_is_in_memory(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "student_helpers.py").write_text("GAIN = 2\ndef gain(x): return GAIN * x\n")
    mine = run_cell("import student_helpers as h\nh.GAIN = 3\ndef f(s): return h.gain(s)")
    sent = user_code.by_value(mine.function)
    del sys.modules["student_helpers"]
    assert pickle.loads(sent)(1) == 3


def test_a_feature_travels_though_its_annotations_name_nothing():
    mine = run_cell("def twice(x: Array): return 2 * x\ndef f(s: State) -> Array: return twice(s)")
    assert pickle.loads(user_code.by_value(mine.function))(1) == 2


@pytest.mark.parametrize("folder", [".local/lib/python3.14/site-packages", "target"])
def test_a_library_installed_anywhere_travels_by_name(folder, tmp_path, monkeypatch):
    (tmp_path / folder / "installed-1.0.dist-info").mkdir(parents=True)
    source = "import threading\nlock = threading.Lock()\ndef double(x):\n with lock: return 2 * x"
    (tmp_path / folder / "installed.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / folder)
    mine = run_cell("import installed\ndef f(s): return installed.double(s)")
    assert pickle.loads(user_code.by_value(mine.function))(1) == 2
    del sys.modules["installed"]


@pytest.mark.parametrize("reference", ["my_features:reach", "my_features.py:reach"])
def test_a_feature_named_as_text_follows_its_file(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for link in 9, 8:
        Path("my_features.py").write_text(f"def reach(state): return state.links[:, {link}]")
        joints, reach = robot_features(f"joints+{reference}")
        assert (joints.name, reach.name) == ("joints", "reach")
        assert robot_features(reference) == (reach,)
        assert same_signature(signature(reach), signature(run_cell(f"s.links[:, {link}]")))


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("absent_module:f", "No module named 'absent_module'"),
        ("absent.py:f", "No such file"),
        ("numpy:absent", "numpy has no function 'absent'"),
        (":", "cannot load ':'"),
    ],
)
def test_a_name_that_leads_nowhere_says_so(reference, cause):
    with pytest.raises(InputError, match=cause):
        robot_features(reference)
