"""Gymnasium's contract, for both tasks."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO

from intercept import InputError

TASKS = ["intercept/Stick-v0", "intercept/Fielder-v0"]
every_task = pytest.mark.parametrize("name", TASKS)


def episode(env, seed):
    env.action_space.seed(seed)
    observations, over = [env.reset(seed=seed)[0]], False
    while not over:
        observation, _, over, _, info = env.step(env.action_space.sample())
        observations.append(observation)
    return observations, info


@every_task
@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # the fielder acts in m/s²
def test_check_env(name):
    check_env(gym.make(name).unwrapped)


@every_task
def test_a_seed_gives_one_episode_and_observations_are_never_overwritten(name):
    env = gym.make(name)
    first, info = episode(env, 1)
    kept = np.array(first)
    assert not np.array_equal(episode(env, 2)[0][0], first[0])
    np.testing.assert_array_equal(episode(env, 1)[0], kept)
    np.testing.assert_array_equal(first, kept)
    assert "is_success" in info
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())


@pytest.mark.parametrize(
    ("name", "action"),
    [
        (TASKS[0], a)
        for a in ([1] * 6, [[1] * 7], [3] * 7, [-1] * 7, [257] * 7, [0.5] * 7, [np.nan] * 7, "left")
    ]
    + [(TASKS[1], a) for a in (1.0, [1, 1], [5.1], [np.nan], [np.inf], ["1"], None)],
)
def test_bad_actions_raise(name, action):
    env = gym.make(name, disable_env_checker=True)
    env.reset(seed=0)
    with pytest.raises(InputError, match="action"):
        env.step(action)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (TASKS[0], {"observation": "link"}, "Did you mean 'links'"),
        (TASKS[0], {"frames": 3}, "frames"),
        (TASKS[0], {"condition": "windy"}, "speed-1-5"),
        (TASKS[0], {"stick_lenght": 1}, "stick_length"),
        (TASKS[0], {"motor_torque": 0}, "motor_torque"),
        (TASKS[1], {"cues": "smell"}, "Allowed: A, B, C, phi"),
    ],
)
def test_bad_options_name_what_is_allowed(name, options, message):
    with pytest.raises(InputError, match=message):
        gym.make(name, **options)


@pytest.mark.parametrize(
    "options", [{"angle": 95}, {"angle": np.nan}, {"position": -1}, {"speed": 1}]
)
def test_impossible_launches_raise(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gym.make(TASKS[1]).reset(options=options)


@every_task
def test_wrappers_video_and_stable_baselines(name, tmp_path):
    env = gym.wrappers.RecordVideo(
        gym.make(name, render_mode="rgb_array"), str(tmp_path / "v"), video_length=3
    )
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.NormalizeObservation(env))
    observations, info = episode(env, 0)
    env.close()
    assert info["episode"]["l"] == len(observations) - 1
    assert next(tmp_path.glob("v/*.mp4")).stat().st_size > 1000
    model = PPO("MlpPolicy", gym.make(name), n_steps=128, n_epochs=1, seed=0).learn(128)
    assert len(model.ep_info_buffer) >= 1


@pytest.mark.parametrize(("observation", "width"), [("joints", 11), ("Links", 34), ("both", 41)])
def test_frames_are_previous_then_current_with_the_noise_as_seen(observation, width):
    env = gym.make(TASKS[0], observation=observation, frames=2, condition="observation-0.25")
    seen = np.array(episode(env, 0)[0])
    assert seen.shape[1] == 2 * width
    np.testing.assert_array_equal(seen[0, :width], seen[0, width:])
    np.testing.assert_array_equal(seen[1:, :width], seen[:-1, width:])


def test_the_vector_environment_matches_the_single_one_and_restarts_on_the_next_step(trained):
    policy, rng = trained.policy(), np.random.default_rng(0)
    many = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(TASKS[0], 20))
    one = gym.make(TASKS[0])
    batch, single, over = many.reset(seed=5)[0], one.reset(seed=5)[0], False
    while not over:
        np.testing.assert_allclose(batch[0], single, atol=1e-4)
        actions = policy.act(batch, rng)
        batch, rewards, ended, _, info = many.step(actions)
        single, reward, over, _, _ = one.step(actions[0])
        assert (reward, over) == (rewards[0], ended[0])
    assert reward == batch[0, -1] == info["outcome"][0] == info["episode"]["r"][0] == 1
    kept = batch.copy()
    fresh, rewards, ended, _, _ = many.step(actions)
    np.testing.assert_allclose(fresh[0], one.reset()[0], atol=1e-6)
    assert (rewards[0], ended[0]) == (0, False)
    many.step(actions)
    np.testing.assert_array_equal(batch, kept)
    with pytest.raises(InputError, match="shape"):
        many.step(actions[:5])
