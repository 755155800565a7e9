"""The compiled simulator against PyBullet, and both against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.transform import Rotation

from intercept import Condition, evaluate, paths
from intercept.stick import motors, sweep, task
from intercept.stick.bullet import BulletSimulator
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.scene import World, pybullet
from intercept.stick.task import PAPER_CONDITIONS, Task

OTHER = Task(stick_length=1.1, stick_radius=0.04, duck_scale=3, acceleration=50, free_joints=6)
both_simulators = pytest.mark.parametrize("kind", [CompiledSimulator, BulletSimulator])


def hold(simulator):
    simulator.step(np.ones((len(simulator.episodes), 7), np.int8))


def random_actions(rng, count):
    return rng.integers(0, 3, (count, 7), dtype=np.int8)


def at_random(observations):
    return np.zeros((len(observations), 7, 3))


def agreement(agent, condition, episodes, **options):
    """The share of episodes that end alike in the two simulators, and the gap in success."""
    ours, theirs = (
        evaluate(agent, condition, episodes, simulator=name, **options) for name in task.SIMULATORS
    )
    return (ours.outcome == theirs.outcome).mean(), abs(ours.hit.mean() - theirs.hit.mean())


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
    ours, world = scattered(rules, 1200), World(rules)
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
    agent = trained.policy() if policy == "trained" else at_random
    assert agreement(agent, "mixed", 1280)[0] >= 0.998


@pytest.mark.parametrize(
    ("condition", "rules"),
    [
        (Condition(speed=(2, 8), observation_noise=0.1, kick=0.4, delay=3), {}),
        ("baseline", {"duck_scale": 0.25}),
        ("baseline", {"actions": "velocity"}),
    ],
)
def test_they_end_alike_under_other_conditions_and_tasks(trained, condition, rules):
    assert agreement(trained.policy(), condition, 384, task=rules)[0] >= 0.99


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
    run = paths.SHIPPED_RUNS / "assumptions" / "motors-300" / "links-2f" / "seed-0"
    alike, gap = agreement(run, "baseline", 1152)
    assert alike >= 0.98
    assert gap <= 0.01


def play_out(simulator):
    """Random actions to the end. Returns the highest joint speed."""
    fastest = 0
    while not simulator.outcomes.all():
        simulator.step((3 * simulator.sampling_noise()).astype(np.int8))
        assert all(np.isfinite(part).all() for part in simulator.state)
        fastest = max(fastest, np.abs(simulator.state.joint_velocities).max())
    return fastest


def test_a_flailing_arm_stays_finite_at_pybullets_top_speed():
    rules = Task(motor_torque=300, acceleration=1000, max_joint_speed=50)
    ours, theirs = CompiledSimulator(rules, 500), BulletSimulator(rules, 60, "speed=0.5")
    assert play_out(ours) == play_out(theirs) == motors.FASTEST


@settings(max_examples=25)
@given(
    rules=st.builds(
        Task,
        max_joint_speed=st.sampled_from([1e-6, 10, 50]),
        stick_length=st.sampled_from([0.05, 2]),
        stick_radius=st.sampled_from([0.005, 0.1]),
        duck_scale=st.sampled_from([0.25, 5]),
        motor_torque=st.sampled_from([1e-9, 0.01, 1, 30, 300, 5000]),
    ),
    drive=st.sampled_from([{"acceleration": 1000}, {"actions": "velocity"}]),
    condition=st.builds(
        Condition, speed=st.sampled_from([1e-6, 3, 50]), kick=st.sampled_from([0, 2])
    ),
)
def test_episodes_stay_finite_and_end_at_the_limits_of_every_setting(rules, drive, condition):
    rules = rules.replace(**drive)
    assert play_out(CompiledSimulator(rules, 60, condition)) <= motors.FASTEST


@both_simulators
def test_there_is_ground_however_far_the_duck_flies(kind):
    simulator = kind(Task(), 1)
    simulator.episodes["position"] = 730, -260, 0.02
    hold(simulator)
    assert simulator.outcomes[0] == task.PROJECTILE_HIT_GROUND


def passes_through_stick(simulator):
    """Counts the steps in which the duck's centre was inside the stick, and nothing ended."""
    passed, shares = 0, np.linspace(0, 1, 50)[:, None, None]

    def ends():
        return simulator.state.links[:, [-3, -1]] - simulator.episodes["position"][:, None]

    while not simulator.outcomes.all():
        before = ends()
        simulator.step((3 * simulator.sampling_noise()).astype(np.int8))
        flying = simulator.outcomes == 0
        base, tip = (
            (1 - shares) * before[flying, end] + shares * ends()[flying, end] for end in (0, 1)
        )
        along = np.clip(np.vecdot(base, base - tip) / np.vecdot(tip - base, tip - base), 0, 1)
        gaps = np.linalg.norm(base + along[..., None] * (tip - base), axis=-1)
        passed += (gaps.min(axis=0) < simulator.task.stick_radius).sum()
    return passed


@pytest.mark.parametrize(
    ("rules", "condition"),
    [
        (Task(duck_scale=0.25), "speed=5"),
        (Task(duck_scale=0.5, stick_radius=0.005), "speed=5"),
        (Task(duck_scale=0.25, motor_torque=300), "speed=5"),
        (Task(actions="velocity", stick_length=1.1), "speed=5"),
        (Task(acceleration=1000, stick_length=1.1), "speed=5"),
        (Task(), "speed=50"),
    ],
)
def test_the_duck_never_passes_through_the_stick(rules, condition):
    swept, unswept = (CompiledSimulator(rules, 3000, condition) for _ in range(2))
    unswept.sweeps = False
    assert passes_through_stick(unswept) > 0
    assert passes_through_stick(swept) == 0
    assert (swept.state.hit == (swept.outcomes == task.STICK_HIT_PROJECTILE)).all()


def test_nor_does_it_at_the_defaults_which_are_not_swept():
    simulator = CompiledSimulator(Task(), 3000, "mixed")
    assert not simulator.sweeps
    assert passes_through_stick(simulator) == 0


@both_simulators
def test_a_fast_duck_hits_the_body_that_pybullets_ray_hits(kind):
    rules, rng, count = Task(duck_scale=0.25), np.random.default_rng(0), 200
    simulator, world = kind(rules, count, "speed=50"), World(rules)
    pybullet.removeBody(world.duck, physicsClientId=world.client)
    targets = simulator.state.links[np.arange(count), rng.integers(10, size=count)]
    heading = Rotation.random(count, rng=rng).apply([1, 0, 0])
    starts = targets + rng.normal(0, 0.05, (count, 3)) - 0.25 * heading
    simulator.episodes["position"], simulator.episodes["velocity"] = starts, 50 * heading
    hold(simulator)
    expected = []
    for episode, start in zip(simulator.episodes, starts, strict=True):
        for joint, angle in enumerate(episode["angles"]):
            pybullet.resetJointState(world.robot, joint, angle, physicsClientId=world.client)
        body, link, *_ = pybullet.rayTest(start, episode["position"], physicsClientId=world.client)[
            0
        ]
        expected.append(0 if body < 0 else 1 if link >= 7 else 2)
    expected = np.array(expected)
    assert np.bincount(expected).min() >= 10
    assert (simulator.outcomes[expected > 0] > 0).all()
    assert (simulator.outcomes == expected).mean() > 0.85  # a ray is thinner than the duck


def test_a_fast_stick_does_not_pass_through_the_arm():
    rules = Task(max_joint_speed=50, acceleration=1000)
    swept, unswept = (CompiledSimulator(rules, 400, "speed=0.1") for _ in range(2))
    unswept.sweeps, world, skipped = False, World(rules), []

    def touches(angles):
        for joint, angle in enumerate(angles):
            pybullet.resetJointState(world.robot, joint, angle, physicsClientId=world.client)
        return any(
            pybullet.getClosestPoints(
                world.robot, world.robot, 1e-3, link, body, physicsClientId=world.client
            )
            for link in (7, 8, 9)
            for body in range(-1, 5)
        )

    while not swept.outcomes.all():
        before, flying = swept.state.joint_angles.copy(), swept.outcomes == 0
        actions = (3 * swept.sampling_noise()).astype(np.int8)
        swept.step(actions)
        unswept.step(actions)
        caught = flying & (swept.outcomes == task.STICK_HIT_ROBOT) & (unswept.outcomes == 0)
        skipped += zip(before[caught], swept.state.joint_angles[caught], strict=True)
    assert len(skipped) >= 3
    assert all(any(map(touches, np.linspace(start, end, 100))) for start, end in skipped)


def test_the_papers_conditions_are_not_swept():
    conditions = [task.CONDITIONS[name] for name in PAPER_CONDITIONS]
    assert not any(sweep.could_skip(Task(), condition) for condition in conditions)


@pytest.mark.slow
@pytest.mark.parametrize("condition", PAPER_CONDITIONS)
def test_trained_success_agrees_under_each_condition(trained, condition):
    alike, gap = agreement(trained.policy(), condition, 3500)
    assert alike >= 0.998
    assert gap <= 0.003


@both_simulators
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


@both_simulators
@pytest.mark.parametrize("delay", [1, 3, 100])
def test_a_delayed_duck_is_the_one_seen_that_many_steps_ago(kind, delay):
    noisy = Condition(observation_noise=0.1)
    prompt, late = (kind(Task(), 4, c) for c in (noisy, noisy.replace(delay=delay)))
    for _ in range(2):  # nothing is left over from the episode before
        seen = [prompt.state.projectile.copy()]
        while not prompt.outcomes.all():
            actions = (3 * prompt.sampling_noise()).astype(np.int8)
            prompt.step(actions)
            late.step(actions)
            seen.append(prompt.state.projectile.copy())
            then = np.maximum(prompt.episodes["steps"] - delay, 0)
            np.testing.assert_array_equal(late.state.projectile, np.array(seen)[then, range(4)])
            np.testing.assert_array_equal(late.state.links, prompt.state.links)
        prompt.restart(np.arange(4))
        late.restart(np.arange(4))


@both_simulators
def test_velocity_actions_set_the_speed_and_keep_none_of_it(kind):
    simulator = kind(Task(actions="velocity", max_joint_speed=2, free_joints=6), 1)
    for action in 2, 2, 1, 0, 2:
        simulator.step(np.full((1, 7), action, np.int8))
        expected = [[2 * (action - 1)] * 6 + [0]]
        np.testing.assert_allclose(simulator.state.joint_velocities, expected, atol=0.01)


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
