"""Gymnasium's contract, for both tasks."""

import copy
import gc
import importlib
import inspect
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from intercept import Condition, InputError, feature, sb3_env
from intercept.stick.task import OUTCOMES, SIMULATORS

TASKS = ["intercept/Stick-v0", "intercept/Fielder-v0"]
STICK = TASKS[0]
WINDY = Condition(speed=(2, 6), observation_noise=0.1, kick=0.05, delay=2)
every_task = pytest.mark.parametrize("name", TASKS)
both_simulators = pytest.mark.parametrize("simulator", SIMULATORS)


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
        for a in (
            [1] * 6,
            [[1] * 7],
            [3] * 7,
            [-1] * 7,
            [257] * 7,
            [0.5] * 7,
            [np.nan] * 7,
            "left",
            [1, [1]],
            [None] * 7,
        )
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
        (TASKS[0], {"frames": 9}, "frames: must be less than or equal to 8"),
        (TASKS[0], {"condition": {"speed": -1}}, "speed: must be greater than 0"),
        (TASKS[0], {"actions": "torque"}, "acceleration, velocity"),
        (TASKS[0], {"actions": "velocity", "acceleration": 5}, "max_joint_speed"),
        (TASKS[0], {"render_mode": "ansi"}, "rgb_array"),
        (TASKS[0], {"condition": "windy"}, "speed-1-5"),
        (TASKS[0], {"stick_lenght": 1}, "stick_length"),
        (TASKS[0], {"motor_torque": 0}, "motor_torque"),
        (TASKS[1], {"cues": "smell"}, "Allowed: A, B, C, phi"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not in the possible render_modes")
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


@pytest.mark.parametrize("frames", [3, 8])
def test_more_frames_stack_as_gymnasiums_wrapper_stacks_them(frames):
    options = {"simulator": "compiled", "condition": WINDY}
    ours = gym.make(STICK, frames=frames, **options)
    theirs = gym.wrappers.FrameStackObservation(gym.make(STICK, frames=1, **options), frames)
    for seed in 0, 1:
        seen, stacked = (np.array(episode(env, seed)[0]) for env in (ours, theirs))
        np.testing.assert_array_equal(seen, stacked.reshape(len(seen), -1))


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


def carry_on(env, steps=120):
    """All that an environment returns from here on, through the ends of episodes."""
    seen = []
    for _ in range(steps):
        observation, reward, ended, *_ = env.step(env.action_space.sample())
        seen += [observation, reward]
        if isinstance(env, gym.Env) and ended:
            seen.append(env.reset()[0])
    return np.concatenate([np.ravel(each) for each in seen])


def under_way(name, vector=False, **options):
    env = gym.make_vec(name, 3, **options) if vector else gym.make(name, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    carry_on(env, 7)
    return env


OWN = feature(lambda state: state.projectile - state.links[:, -1], "reach")
UNUSUAL = {"condition": WINDY, "frames": 3, "motor_torque": 300, "observation": ["joints", OWN]}
COPIED = [
    {"name": TASKS[1]},
    {"name": STICK, "vector": True, "autoreset_mode": "SameStep"},
    *(
        {"name": STICK, "vector": vector, "simulator": simulator, **options}
        for simulator in SIMULATORS
        for vector, options in [(False, {}), (True, UNUSUAL)]
    ),
]


@pytest.mark.parametrize("options", COPIED)
def test_a_copy_goes_on_identically_and_outlives_its_original(options):
    env = under_way(**options)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = carry_on(env)
    env.close()
    del env
    for each in copies:
        np.testing.assert_array_equal(carry_on(each), expected)


def test_pickles_go_on_identically_in_another_process():
    envs = [under_way(**options) for options in COPIED]
    code = f"""import pickle, sys, gymnasium as gym, numpy as np
{inspect.getsource(carry_on)}
pickle.dump([carry_on(env) for env in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)"""
    there = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(envs))
    for env, seen in zip(envs, pickle.loads(there), strict=True):
        np.testing.assert_array_equal(seen, carry_on(env))


def test_a_closed_environment_never_steps_anothers_world():
    closed, untouched = under_way(STICK), under_way(STICK)
    closed.close()
    other = under_way(STICK, stick_length=2)  # PyBullet gives it the freed client's number
    np.testing.assert_array_equal(carry_on(closed), carry_on(untouched))
    other.close()


@both_simulators
def test_rendering_changes_no_trajectory(simulator):
    plain, filmed = (under_way(STICK, simulator=simulator, render_mode="rgb_array") for _ in "ab")
    filmed.render()
    np.testing.assert_array_equal(carry_on(filmed, 1500), carry_on(plain, 1500))


def test_both_simulators_and_the_vector_environment_draw_the_same_moving_picture():
    ours, theirs = (under_way(STICK, simulator=s, render_mode="rgb_array") for s in SIMULATORS)
    picture = ours.render()
    assert (picture.shape, picture.dtype) == ((320, 480, 3), np.uint8)
    assert (picture != theirs.render()).any(axis=-1).sum() < 30
    many = gym.make_vec(STICK, 2, render_mode="rgb_array")
    many.reset(seed=0)
    ours.reset(seed=0)
    first, second = many.render()
    np.testing.assert_array_equal(first, ours.render())
    assert min((first != other).any(axis=-1).sum() for other in (picture, second)) > 200


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("options", [{"frames": 0}, {"autoreset_mode": "never"}, {"duck_scale": 0}])
def test_a_refused_vector_environment_gives_one_error(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gym.make_vec(STICK, 2, **options)
    gc.collect()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, lambda _, **kw: sb3_env(2, **kw)])
def test_a_feature_that_mixes_episodes_is_refused(make):
    mixes = feature(lambda state: state.projectile / np.linalg.norm(state.projectile), "mixes")
    with pytest.raises(InputError, match="mixes"):
        make(STICK, observation=mixes)


def assert_same_endings(ours, theirs):
    ended = theirs["_is_success"]
    np.testing.assert_array_equal(ours["_is_success"], ended)
    np.testing.assert_array_equal(ours["is_success"], theirs["is_success"])
    assert [OUTCOMES[code - 1] for code in ours["outcome"][ended]] == list(theirs["outcome"][ended])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("options", [{}, UNUSUAL, {"simulator": "pybullet", "frames": 1}])
def test_the_vector_environment_is_gymnasiums_own_but_faster(mode, options):
    options = {"simulator": "compiled", **options}
    ours = gym.make_vec(STICK, 3, autoreset_mode=mode.value, **options)
    theirs = gym.make_vec(
        STICK,
        3,
        vectorization_mode="sync",
        vector_kwargs={"autoreset_mode": mode},
        wrappers=[gym.wrappers.RecordEpisodeStatistics],
        **options,
    )
    assert ours.metadata["autoreset_mode"] is mode

    def reset(seed=None, mask=None):
        seen = [
            env.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})[0]
            for env in (ours, theirs)
        ]
        np.testing.assert_allclose(*seen, atol=1e-5)

    reset([5, 3, 5])
    rng, endings = np.random.default_rng(0), 0
    for step in range(200):
        actions = rng.integers(3, size=(3, 7))
        (*signals, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        for signal, reference in zip(signals, expected, strict=True):
            np.testing.assert_allclose(signal, reference, atol=1e-5)
        endings += (ended := signals[2]).sum()
        if ended.any() and mode is AutoresetMode.SAME_STEP:
            np.testing.assert_array_equal(info["_final_obs"], their_info["_final_obs"])
            last = (np.stack(each["final_obs"][ended]) for each in (info, their_info))
            np.testing.assert_allclose(*last, atol=1e-5)
            info, their_info = info["final_info"], their_info["final_info"]
            for key in "r", "l", "_r":
                np.testing.assert_array_equal(info["episode"][key], their_info["episode"][key])
        if ended.any():
            assert_same_endings(info, their_info)
        if ended.any() and mode is AutoresetMode.DISABLED:
            with pytest.raises(gym.error.ResetNeeded):
                ours.step(actions)
            reset(mask=ended)
        if step == 70:
            reset([1, None, 2], np.array([True, True, False]))
    assert endings >= 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": [1]}, "2 environments"),
        ({"seed": [1, -1]}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"options": {"reset_mask": [1, 0]}}, "2 booleans"),
        ({"options": {"angle": 1}}, "only reset_mask"),
    ],
)
def test_bad_resets_raise(options, message):
    with pytest.raises(InputError, match=message):
        gym.make_vec(STICK, 2).reset(**options)


@pytest.mark.parametrize("options", [{}, UNUSUAL])
def test_sb3_env_is_stable_baselines_own_but_faster(options):
    ours = sb3_env(3, seed=4, render_mode="rgb_array", **options)
    theirs = make_vec_env(STICK, 3, seed=4, env_kwargs={"simulator": "compiled", **options})
    np.testing.assert_allclose(ours.reset(), theirs.reset(), atol=1e-5)
    rng, endings = np.random.default_rng(0), 0
    for _ in range(150):
        actions = rng.integers(3, size=(3, 7))
        (*signals, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        for signal, reference in zip(signals, expected, strict=True):
            np.testing.assert_allclose(signal, reference, atol=1e-5, strict=True)
        for info, reference, ended in zip(infos, their_infos, signals[2], strict=True):
            if ended:
                endings += 1
                last = (each.pop("terminal_observation") for each in (info, reference))
                np.testing.assert_allclose(*last, atol=1e-5)
                reference["episode"]["t"] = info["episode"]["t"]
            assert info == (reference if ended else {})
            info["a wrapper's note"] = True
    assert endings >= 6
    if not options:
        assert (ours.render() != theirs.render()).mean() < 1e-3


@pytest.mark.filterwarnings("error:.*Monitor")
def test_stable_baselines_trains_on_sb3_env_and_repeats_itself():
    def train():
        env = VecNormalize(sb3_env(8))
        return PPO("MlpPolicy", env, n_steps=80, n_epochs=1, seed=0).learn(640)

    first, second = train(), train()
    lengths = [[each["l"] for each in model.ep_info_buffer] for model in (first, second)]
    assert lengths[0] == lengths[1]
    assert len(first.ep_success_buffer) == len(lengths[0]) >= 8
    assert -1 <= evaluate_policy(first, copy.deepcopy(sb3_env(4)), 4)[0] < 1


def test_sb3_env_says_what_to_install(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("stable_baselines3")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, "intercept.stick.sb3")
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(InputError, match="pip install stable-baselines3"):
        importlib.import_module("intercept.stick.sb3")
