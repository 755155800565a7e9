"""The compiled simulator against PyBullet, and both against closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from intercept import paths
from intercept.runs import checks
from intercept.runs.store import Run
from intercept.stick import motors, task
from intercept.stick.bullet import BulletSimulator
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.scene import pybullet
from intercept.stick.task import CONDITIONS, Task

OTHER = Task(stick_length=1.1, stick_radius=0.04, duck_scale=3, acceleration=50, free_joints=6)


def hold(simulator):
    simulator.step(np.ones((len(simulator.episodes), 7), np.int8))


def random_actions(rng, count):
    return rng.integers(0, 3, (count, 7), dtype=np.int8)


def scattered(rules, count):
    """Arms in random poses, each with a still duck near it, after one step of holding."""
    rng, simulator = np.random.default_rng(0), CompiledSimulator(rules, count)
    limits = simulator.scene["joint_limit"][0]
    simulator.episodes["angles"] = rng.uniform(-limits, limits, (count, 7))
    hold(simulator)
    near = simulator.state.links[np.arange(count), rng.integers(10, size=count)]
    simulator.episodes["position"] = near + rng.normal(0, 0.15, (count, 3))
    simulator.episodes["velocity"] = simulator.outcomes[:] = 0
    hold(simulator)
    return simulator


@pytest.mark.parametrize("rules", [Task(), OTHER])
def test_links_and_contacts_equal_pybullets_with_no_broad_phase(rules):
    ours, world = scattered(rules, 1200), BulletSimulator(rules, 1)
    here = {"physicsClientId": world.client}
    plane = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[9, 9, 1], **here)
    ground = pybullet.createMultiBody(0, plane, basePosition=(0, 0, -1), **here)

    def gap(first, second, **links):
        points = pybullet.getClosestPoints(first, second, 0.01, **links, **here)
        return min((point[8] for point in points), default=1)

    compared = []
    for episode in ours.episodes:
        for joint, angle in enumerate(episode["angles"]):
            pybullet.resetJointState(world.robot, joint, angle, **here)
        spun = Rotation.from_rotvec(episode["spin"] * episode["steps"] * task.TIME_STEP)
        orientation = (spun * Rotation.from_quat(episode["thrown_as"])).as_quat()
        pybullet.resetBasePositionAndOrientation(
            world.duck, episode["position"], orientation, **here
        )
        links = pybullet.getLinkStates(
            world.robot, range(10), computeForwardKinematics=True, **here
        )
        np.testing.assert_allclose(episode["links"], [link[0] for link in links], atol=1e-5)
        robot, duck, stick = world.robot, world.duck, (7, 8, 9)
        gaps = np.array(
            [
                min(gap(robot, duck, linkIndexA=link) for link in stick),
                min(gap(robot, duck, linkIndexA=link) for link in range(-1, 7)),
                min(
                    gap(robot, robot, linkIndexA=a, linkIndexB=b)
                    for a in stick
                    for b in range(-1, 5)
                ),
                gap(duck, ground),
            ]
        )
        if np.abs(gaps).min() > 1e-4:  # PyBullet's own tolerance
            assert episode["outcome"] == (1 + np.argmax(gaps <= 0) if (gaps <= 0).any() else 0)
            compared.append(episode["outcome"])
    assert np.bincount(compared, minlength=5).min() >= 10


@pytest.mark.parametrize("policy", ["random", "trained"])
def test_episodes_end_alike_in_both_simulators(trained, policy):
    agent = checks.simple_policies(trained.policy())[policy]
    result = checks.agreement(agent, trained.spec, "mixed", 60_000)
    assert result["episodes"] >= 1000
    assert result["same outcome (%)"] >= 99.8


@pytest.mark.parametrize("rules", [Task(motor_torque=300), OTHER.replace(motor_torque=60)])
def test_weak_motors_step_as_pybullets_do_even_past_the_joint_limits(rules):
    ours, theirs = CompiledSimulator(rules, 60), BulletSimulator(rules, 60)
    rng, actions, lag, overshoot = np.random.default_rng(0), 0, 0, 0
    for step in range(40):
        actions = actions if step % 20 else random_actions(rng, 60)
        ours.episodes[:], ours.measured[:] = theirs.episodes, theirs.measured
        ours.step(actions)
        theirs.step(actions)
        angles, velocities, links, *_ = theirs.state
        np.testing.assert_allclose(ours.state.joint_velocities, velocities, atol=0.01)
        np.testing.assert_allclose(ours.state.links, links, atol=1e-4)
        lag = max(lag, np.abs(angles - theirs.episodes["angles"]).max())
        overshoot = max(overshoot, (np.abs(angles) - theirs.scene["joint_limit"]).max())
    assert lag > 0.3
    assert overshoot > motors.LIMIT_DEPTH


def test_a_policy_trained_with_weak_motors_does_as_well_in_pybullet():
    run = Run(paths.SHIPPED_RUNS / "assumptions" / "motors-300" / "links-2f" / "seed-0")
    result = checks.agreement(run.policy(), run.spec, "baseline", 40_000)
    assert result["same outcome (%)"] >= 98
    assert result["success, compiled (%)"] == pytest.approx(result["success, PyBullet (%)"], abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("condition", CONDITIONS)
def test_trained_success_agrees_under_each_condition(trained, condition):
    result = checks.agreement(trained.policy(), trained.spec, condition, 100_000)
    assert result["same outcome (%)"] >= 99.8
    assert result["success, compiled (%)"] == pytest.approx(
        result["success, PyBullet (%)"], abs=0.3
    )


@pytest.mark.parametrize("kind", [CompiledSimulator, BulletSimulator])
def test_the_duck_follows_semi_implicit_euler(kind):
    simulator = kind(Task(), 8)
    start, velocity = (simulator.episodes[name].copy() for name in ("position", "velocity"))
    for _ in range(10):
        hold(simulator)
    expected = start + 0.1 * velocity - [0, 0, 9.8 * 0.01**2 * 10 * 11 / 2]
    np.testing.assert_allclose(simulator.state.projectile, expected, atol=1e-6)


def test_throws_are_distributed_as_the_paper_says():
    episodes = CompiledSimulator(Task(), 5000, "speed-1-5").episodes
    position, velocity = episodes["position"], episodes["velocity"]
    speed = np.linalg.norm(velocity[:, :2], axis=1)
    np.testing.assert_allclose(position[:, :2] / 2, -velocity[:, :2] / speed[:, None], atol=1e-12)
    assert (position[:, 2] == 1).all()
    assert (episodes["angles"][:, 1:] == [-np.pi / 2, 0, 0, 0, 0, 0]).all()
    uniform = [
        (speed, 1, 5),
        (velocity[:, 2], 0, 2.5),
        (np.arctan2(position[:, 1], position[:, 0]), -np.pi, np.pi),
        (episodes["angles"][:, 0], -np.radians(170), np.radians(170)),
        (episodes["spin"].ravel(), -10 * np.pi, 10 * np.pi),
        (Rotation.from_quat(episodes["thrown_as"]).apply([0, 0, 1])[:, 2], -1, 1),
    ]
    for values, low, high in uniform:
        assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 1e-3


def test_noise_and_kicks_are_gaussian_at_their_stated_size():
    noisy = CompiledSimulator(Task(), 4000, "observation-0.25")
    kicked, calm = (CompiledSimulator(Task(), 4000, name) for name in ("velocity-0.05", "baseline"))
    for simulator in noisy, kicked, calm:
        hold(simulator)
    noise = noisy.state.projectile - calm.state.projectile
    kicks = kicked.episodes["velocity"] - calm.episodes["velocity"]
    assert stats.kstest(noise.ravel() / 0.25, "norm").pvalue > 1e-3
    assert stats.kstest(kicks.ravel() / 0.05, "norm").pvalue > 1e-3
    assert (noisy.episodes["position"] == calm.episodes["position"]).all()


def test_the_stick_starts_upright_and_the_arm_keeps_its_limits():
    rng, simulator = np.random.default_rng(0), CompiledSimulator(Task(free_joints=5), 300)
    links = simulator.state.links
    np.testing.assert_allclose(links[:, -1] - links[:, -3], [[0, 0, 0.8]] * 300, atol=1e-6)
    actions, refused = random_actions(rng, 300), 0
    for _ in range(45):
        flying = simulator.outcomes == 0
        simulator.step(actions)
        velocities = simulator.state.joint_velocities
        refused += (~velocities[flying & (actions[:, 0] != 1)].any(axis=1)).sum()
        assert links[:, -3:, 2].min() > 0.025 - 1e-6
        assert np.abs(velocities).max() <= 10 + 1e-9
        assert (np.abs(simulator.state.joint_angles) <= simulator.scene["joint_limit"]).all()
    assert refused > 100
    assert not simulator.state.joint_angles[:, 5:].any()


def test_golden_trajectory():
    """If this fails the task has changed: raise task.VERSION, and remake the shipped runs."""
    rng, simulator = np.random.default_rng(0), CompiledSimulator(Task(), 200, "mixed", seed=0)
    while not simulator.outcomes.all():
        simulator.step(random_actions(rng, 200))
    state = simulator.state
    sums = [float(np.abs(part).sum(dtype=float)) for part in (state.links, state.projectile)]
    seen = np.bincount(simulator.outcomes).tolist(), int(simulator.episodes["steps"].sum())
    assert (task.VERSION, *seen) == (1, [0, 13, 64, 16, 107], 10582)
    assert sums == pytest.approx([2199.029, 196.323], abs=1e-2)
