"""Real processes, killed and raced; and a real two-node Ray cluster on loopback."""

import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from intercept import InputError
from intercept.runs import store
from intercept.runs.store import Run
from intercept.runs.workers import Workers

STUDY = """
{name: grid, steps: STEPS, observations: links, frames: 1, seeds: 2, conditions: baseline,
 evaluation_steps: 2000, recipe: {hidden: [32, 16], epochs: 1}}
"""
# The command line, with a checkpoint every fifth of a second.
COMMAND = """
from intercept import cli
from intercept.runs import jobs
jobs.SECONDS_A_CHECKPOINT = 0.2
cli.main()
"""


def start(folder, name, steps, *options):
    (folder / "grid.yml").write_text(STUDY.replace("STEPS", steps))
    command = [sys.executable, "-c", COMMAND, "study", folder / "grid.yml", "--out", folder / name]
    return psutil.Popen([*command, *options], start_new_session=True)


def outcome(folder):
    runs = [Run(run) for run in sorted(folder.glob("grid/*/seed-*"))]
    assert len(runs) == 2
    return [(run.policy_hash, run.content(store.CURVE), run.evaluations()) for run in runs]


def progress(folder):
    """Iterations stored so far; a finished run counts as very many."""
    checkpoints = (
        store.read_checkpoint(run / store.CHECKPOINT) for run in folder.glob("grid/*/seed-*")
    )
    done = len(list(folder.glob(f"grid/*/seed-*/{store.RECORD}")))
    return sum(checkpoint.iteration for checkpoint in checkpoints if checkpoint) + 10**6 * done


def wait_for(condition):
    deadline = time.monotonic() + 300  # only so that a fault cannot hang the suite
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("kills", "steps"), [(2, "2M"), pytest.param(20, "14M", marks=pytest.mark.slow)]
)
def test_kills_at_random_moments_change_nothing(tmp_path, kills, steps):
    assert start(tmp_path, "calm", steps, "--workers", "1").wait() == 0
    rng, folder = random.Random(0), tmp_path / "killed"
    for kill in range(kills):
        before, driver = progress(folder), start(tmp_path, "killed", steps, "--workers", "2")
        if kill % 5 == 4:
            time.sleep(rng.uniform(0, 3))  # while it starts up
        else:
            wait_for(lambda before=before: progress(folder) > before)
            time.sleep(rng.uniform(0, 0.2))
        workers = driver.children(recursive=True)
        if kill % 4 == 1:
            os.killpg(driver.pid, signal.SIGINT)  # Ctrl-C
        else:
            driver.kill()
        assert driver.wait() != 0
        wait_for(lambda workers=workers: all(map(is_gone, workers)))
        assert progress(folder) >= before
    assert start(tmp_path, "killed", steps).wait() == 0
    assert outcome(folder) == outcome(tmp_path / "calm")


def test_two_commands_on_one_folder(tmp_path):
    drivers = [
        start(tmp_path, name, "1M", "--workers", "1") for name in ("shared", "shared", "alone")
    ]
    assert [driver.wait() for driver in drivers] == [0, 0, 0]
    assert outcome(tmp_path / "shared") == outcome(tmp_path / "alone")


@pytest.mark.parametrize(
    "address", ["127.0.0.1:1", "127.0.0.1", "auto", "ray://127.0.0.1:1", "127.0.0.1:x"]
)
def test_a_bad_ray_address_is_named(address):
    with pytest.raises(InputError, match=f"ray: .*{address}"):
        Workers(ray=address).map("", {"job": int})


CLUSTER = """
import sys, ray.cluster_utils
cluster = ray.cluster_utils.Cluster()
options = {"num_cpus": 1, "object_store_memory": 10**8}
cluster.add_node(include_dashboard=False, gcs_server_port=int(sys.argv[1]), **options)
second = cluster.add_node(**options)
print("ready", flush=True)
for _ in sys.stdin:
    cluster.remove_node(second, allow_graceful=False)
    print("killed", flush=True)
cluster.shutdown()
"""
ON_THE_CLUSTER = """
import intercept, sys
mine = intercept.feature(lambda state: state.links[:, -1] - state.projectile, "mine")
address, out = sys.argv[1:]
scores = [
    intercept.compare_stick(["joints", mine], steps=1, seeds=2, out=f"{out}/{n}", ray=ray).scores
    for n, ray in enumerate([address, address, ""])
]
assert str(scores[0]) == str(scores[1]) == str(scores[2])
cue = intercept.feature(lambda state: state.ball_y, "height")
far = intercept.compare_fielder(cue, trials=500, ray=address)
assert str(far.scores) == str(intercept.compare_fielder(cue, trials=500).scores)
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Started as docs/clusters.md says for one machine, so that it stays on loopback."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    home = tmp_path / "ray-home"
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    safe = dict.fromkeys(
        ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_AUTO_CONNECT"],
        "0",
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": home}
    command = [sys.executable, "-c", CLUSTER, str(port)]
    with psutil.Popen(command, env=os.environ | safe | {"HOME": str(home)}, **pipes) as nodes:
        assert nodes.stdout.readline() == "ready\n"
        yield nodes, f"127.0.0.1:{port}"


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_even_when_a_node_dies(cluster, tmp_path, monkeypatch):
    nodes, address = cluster
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    assert start(tmp_path, "local", "3M").wait() == 0
    driver, folder = start(tmp_path, "remote", "3M", "--ray", address), tmp_path / "remote"
    checkpoints = f"grid/*/*/{store.CHECKPOINT}"
    wait_for(lambda: driver.poll() is not None or len(list(folder.glob(checkpoints))) == 2)
    assert driver.poll() is None
    for process in [driver, *nodes.children(recursive=True)]:
        assert all(c.laddr.ip.endswith(("127.0.0.1", "::1")) for c in process.net_connections())
    print(file=nodes.stdin, flush=True)
    assert nodes.stdout.readline() == "killed\n"
    assert driver.poll() is None
    assert driver.wait() == 0
    assert outcome(folder) == outcome(tmp_path / "local")
    assert not list((tmp_path / "home").iterdir())
    subprocess.run([sys.executable, "-c", ON_THE_CLUSTER, address, tmp_path], check=True)
