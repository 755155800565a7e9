"""Conditions as values, stored policies, and the protocol that tests any agent."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from intercept import Condition, InputError, evaluate, feature
from intercept.classroom.evaluate import player
from intercept.inputs import Model
from intercept.stick import task
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.play import play, record
from intercept.stick.scene import World, pybullet
from intercept.stick.task import ConditionNames, Task, as_condition, condition_name

WINDY = Condition(speed=(2, 4), observation_noise=0.1, kick=0.05, delay=2)


@pytest.fixture(scope="module")
def policy(trained):
    return trained.policy()


def at_random(observations):
    return np.zeros((len(observations), 7, 3))


def still(observations):
    return np.ones((len(observations), 7), int)


speeds = st.floats(1e-9, task.MAX_SPEED)


@given(
    st.builds(
        Condition,
        speed=speeds | st.tuples(speeds, speeds).map(sorted),
        observation_noise=st.floats(0, task.MAX_NOISE),
        kick=st.floats(0, task.MAX_KICK),
        delay=st.integers(0, task.MAX_DELAY),
    )
)
def test_a_condition_reads_back_from_its_text_and_its_values(condition):
    assert as_condition(str(condition)) == as_condition(dict(condition)) == condition


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (Condition(), "baseline"),
        ({"speed": 3, "kick": -0.0}, "baseline"),
        (" Mixed", "mixed"),
        ({"speed": np.array([2, 4])}, "speed-2-4"),
        ("speed=1 - 5", "speed-1-5"),
        ({"observation_noise": np.float64(0.15) - 0.1}, "observation-0.05"),
        ("kick=.25", "velocity-0.25"),
        ({"speed": 4.0}, "speed=4"),
        ("delay=2, speed=2-4", "speed=2-4,delay=2"),
        (WINDY, "speed=2-4,observation_noise=0.1,kick=0.05,delay=2"),
    ],
)
def test_equal_conditions_have_one_name(value, name):
    assert condition_name(value) == name


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"speed": 0}, "speed: must be greater than 0"),
        ({"speed": 51}, "speed: must be less than or equal to 50"),
        ({"speed": (4, 2)}, "slowest comes first"),
        ({"speed": (1, 2, 3)}, "one speed"),
        ({"speed": True}, "speed"),
        ("speed=-3", "greater than 0"),
        ("speed=fast", "speed"),
        ({"observation_noise": np.nan}, "observation_noise"),
        ({"kick": -1}, "kick"),
        ({"delay": 0.02}, "delay: expected a whole number"),
        ({"delay": 101}, "100"),
        ({"noise": 1}, "observation_noise"),
        ("speed=4,speed=5", "each key once"),
        ("baseline,speed=5", "each key once"),
        ("speed-4", "values such as speed="),
        (None, "unknown condition"),
    ],
)
def test_bad_conditions_name_the_cause_once(value, message):
    with pytest.raises(InputError, match=message) as error:
        condition_name(value)
    assert "\n" not in str(error.value)


def test_a_list_of_conditions_keeps_each_ones_values_together():
    class Listed(Model):
        conditions: ConditionNames

    assert Listed(conditions="baseline,mixed").conditions == ("baseline", "mixed")
    assert Listed(conditions="speed=4,delay=1;baseline").conditions == (
        "speed=4,delay=1",
        "baseline",
    )
    assert Listed(conditions=[WINDY, {"delay": 1}]).conditions == (str(WINDY), "delay=1")


def test_a_further_name_does_not_join_mixed(monkeypatch):
    before = CompiledSimulator(Task(), 100, "mixed").episodes
    monkeypatch.setitem(task.CONDITIONS, "windy", WINDY)
    assert condition_name(WINDY) == "windy"
    np.testing.assert_array_equal(CompiledSimulator(Task(), 100, "mixed").episodes, before)


def test_a_checkpoint_holds_the_delayed_sightings_and_nothing_new_without_them():
    assert list(CompiledSimulator(Task(), 4, "mixed").memory()) == ["episodes"]
    assert list(CompiledSimulator(Task(), 4, WINDY).memory()) == ["episodes", "sightings"]


def test_a_policy_samples_its_softmax_or_takes_the_likeliest_action(policy):
    seen, rng = gym.make("intercept/Stick-v0").reset(seed=0)[0], np.random.default_rng(0)
    actions = policy.act(np.tile(seen, (5000, 1)), rng)
    shares = (actions[..., None] == range(3)).mean(axis=0)
    np.testing.assert_allclose(shares, softmax(policy.logits(seen), axis=-1), atol=0.025)
    assert policy.act(seen, greedy=True).tolist() == shares.argmax(axis=-1).tolist()
    assert policy.act(list(seen)).shape == (7,)


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        (np.zeros((1, 22)), "links-2f"),
        (np.zeros((1, 1, 68)), "shape"),
        (np.full((1, 68), np.nan), "NaN"),
        (np.full(68, 1e300), "infinity"),
        (["1"] * 68, "numbers"),
    ],
)
def test_a_policy_refuses_other_observations(policy, seen, message):
    with pytest.raises(InputError, match=message):
        policy.act(seen)


def test_the_torch_module_is_a_trainable_copy(policy):
    seen = gym.make_vec("intercept/Stick-v0", 50).reset(seed=0)[0]
    module, expected = policy.to_torch(), policy.logits(seen)
    logits = module(torch.from_numpy(seen))
    np.testing.assert_allclose(logits.detach(), expected, atol=1e-4)
    assert module(torch.from_numpy(seen[0])).shape == (7, 3)
    logits.sum().backward()
    torch.optim.SGD(module.parameters(), lr=1).step()
    assert not torch.allclose(module(torch.from_numpy(seen)), logits)
    np.testing.assert_array_equal(policy.logits(seen), expected)


def test_golden_protocol():
    """If this fails, the throws behind every stored count have changed."""
    episodes = play(*player(at_random), "mixed", "compiled", steps=20_000)
    assert episodes.outcome.value_counts(sort=False).tolist() == [15, 133, 23, 213]
    assert episodes.steps.sum() == 21022


def test_a_folder_a_policy_and_its_logits_play_the_same_episodes(trained, policy):
    expected = evaluate(trained.folder, WINDY, 300)
    assert expected.attrs == {"observation": "links", "frames": 2}
    assert expected.episode.tolist() == list(range(300))
    assert 0.3 < expected.hit.mean() < 1
    for agent in policy, policy.logits:
        pd.testing.assert_frame_equal(evaluate(agent, str(WINDY), 300), expected)
    pd.testing.assert_frame_equal(evaluate(policy, WINDY, 1), expected[:1])


def test_greedy_is_the_likeliest_action(policy):
    greedy = evaluate(policy, episodes=128, greedy=True)
    by_function = evaluate(lambda seen: policy.act(seen, greedy=True), episodes=128)
    pd.testing.assert_frame_equal(by_function, greedy)
    assert (greedy.steps != evaluate(policy, episodes=128).steps).any()


def test_every_agent_meets_the_same_throws_and_another_set_shares_none(policy):
    ours, theirs = evaluate(policy, WINDY, 200), evaluate(still, WINDY, 200)
    throw = ["bearing", "speed", "rise", "observation_noise", "kick", "delay"]
    pd.testing.assert_frame_equal(ours[throw], theirs[throw])
    assert ours.rise.is_unique
    assert not set(ours.rise) & set(evaluate(still, WINDY, 200, throws=1).rise)
    assert theirs.bearing[theirs.hit].abs().max() < 20  # a still stick meets only ducks head-on


def test_a_function_sees_what_it_asked_for_and_cannot_spoil_it():
    height, seen = feature(lambda state: state.projectile[:, 2], "height"), []

    def scribbles(observations):
        seen.append(observations[0].copy())
        observations[:] = np.nan
        return still(observations)

    evaluate(scribbles, episodes=1, observation=height, frames=3)
    frames = np.reshape(seen, (-1, 3, 5))
    np.testing.assert_array_equal(frames[..., 0], frames[..., 3])
    np.testing.assert_array_equal(frames[1:5, :2], frames[:4, 1:])


def test_a_task_changes_the_policys_own(policy):
    short = evaluate(policy, episodes=256, task={"stick_length": 0.1})
    assert short.hit.mean() < evaluate(policy, episodes=256).hit.mean() - 0.2


@pytest.mark.parametrize("simulator", task.SIMULATORS)
def test_a_recording_is_the_same_episode_and_its_gaps_are_pybullets(policy, simulator):
    episodes, world = evaluate(policy, WINDY, 256, simulator=simulator), World(Task())
    here = {"physicsClientId": world.client}
    np.testing.assert_array_equal(episodes.closest == 0, episodes.hit)
    for number in episodes.closest[128:].idxmax(), episodes.hit.idxmax():
        history = record(*player(policy), WINDY, simulator, episode=number)
        pd.testing.assert_series_equal(history.summary, episodes.loc[number])
        assert len(history.gap) == 1 + history.summary.steps
        assert history.gap.min() == pytest.approx(history.summary.closest, abs=1e-9)
        assert np.std(history.observed[2:] - history.position[:-2]) == pytest.approx(0.1, abs=0.03)
        for step, gap in enumerate(history.gap):
            for joint, angle in enumerate(history.joint_angles[step]):
                pybullet.resetJointState(world.robot, joint, angle, **here)
            pose = history.position[step], history.orientation[step]
            pybullet.resetBasePositionAndOrientation(world.duck, *pose, **here)
            points = pybullet.getClosestPoints(world.robot, world.duck, 9, **here)
            nearest = min(point[8] for point in points if point[3] >= 7)
            assert gap == pytest.approx(max(0, nearest), abs=2e-4)


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (still, {"episodes": 0}, "episodes"),
        (still, {"episodes": 10**9}, "5000000"),
        (still, {"throws": -1}, "throws"),
        (still, {"frames": 9}, "frames"),
        (still, {"simulator": "mujoco"}, "pybullet"),
        (still, {"task": "short"}, "dict"),
        (still, {"greedy": True}, "returns actions"),
        (still, {"features": [feature(still)]}, "run's folder"),
        (None, {"frames": 1}, "links-2f"),
        (None, {"observation": "joints"}, "links-2f"),
        (7, {}, "a policy or a function"),
        ("no/such/run", {}, "no/such/run"),
        (lambda seen: np.ones(7), {}, r"shape \(128, 7\)"),
        (lambda seen: 3 * still(seen), {}, "0, 1 or 2, not 3"),
        (lambda seen: (still(seen), None), {}, "one array"),
        (lambda seen: np.nan * at_random(seen), {}, "finite"),
        (lambda seen: seen[:, 99], {}, r"\(128, 68\), the agent raised IndexError"),
    ],
)
def test_bad_agents_and_options_name_the_cause(policy, agent, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(agent or policy, **options)
