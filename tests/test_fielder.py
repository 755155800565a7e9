"""The fielder's physics, cues and learner against an ODE solver, differences and autograd."""

import copy
import inspect
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from intercept import InputError, feature
from intercept.agents import ahc
from intercept.fielder import baselines, behaviours, cues
from intercept.fielder.cues import BUILT_IN, DERIVATIVES, State
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import fly
from intercept.fielder.readings import learning_rule, reading_name
from intercept.fielder.senses import Senses, new_trial
from intercept.fielder.training import (
    CLASS_SETTINGS,
    class_fielder,
    held_out_starts,
    train_fielder,
)


@given(st.floats(30, 85))
def test_flight_equals_an_ode_solvers(angle):
    def slope(_, ball):
        return [*ball[2:], *(-0.005249 * np.hypot(*ball[2:]) * ball[2:] - [0, 9.81])]

    def height(time, ball):
        return ball[1] if time else 1

    height.terminal = True
    start = [0, 0, 30 * np.cos(np.radians(angle)), 30 * np.sin(np.radians(angle))]
    exact = solve_ivp(slope, (0, 9), start, events=height, dense_output=True, rtol=1e-9, atol=1e-9)
    flight = fly(angle)
    np.testing.assert_allclose(flight.samples[:, :4], exact.sol(flight.times).T, atol=0.03)
    assert flight.landing == pytest.approx(exact.y[0, -1], abs=0.02)
    assert flight.time == pytest.approx(exact.t[-1], abs=0.002)


@given(st.floats(5, 89))
def test_flight_in_a_vacuum_equals_the_closed_form(angle):
    assert fly(angle, vacuum=True).landing == pytest.approx(
        900 * np.sin(np.radians(2 * angle)) / 9.81
    )


@given(st.integers(0, 10**6), st.sampled_from(list(DERIVATIVES)))
def test_analytic_derivatives_equal_numerical_ones(seed, name):
    rng = np.random.default_rng(seed)
    place = np.array([50, rng.uniform(1, 30), 50 + rng.choice([-1, 1]) * rng.uniform(3, 30)])
    velocity, acceleration = rng.uniform(-10, 10, (2, 3))
    times = np.array([[-1e-4], [0], [1e-4]])
    x, v = (
        (place + velocity * times + acceleration * times**2 / 2).T,
        (velocity + acceleration * times).T,
    )
    state = State(x[0], x[1], v[0], v[1], *acceleration[:2], x[2], v[2], acceleration[2])
    base, order = DERIVATIVES[name]
    numerical = np.diff(BUILT_IN[base](state), order).mean() / 1e-4**order
    assert BUILT_IN[name](state)[1] == pytest.approx(numerical, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("height", [20.0, 1e-9, 0.0])
def test_cues_are_finite_overhead_and_at_the_feet(height):
    state = State(*np.array([[57.0, height, 8, -20, -1, -7, 57, 2, 1]]).T)
    assert all(np.isfinite(cue(state)).all() for cue in BUILT_IN.values())


def seen_standing(position=70.0, cue_set="A", **senses):
    start = {"angle": 60, "position": position}
    steps = baselines.play(
        FielderEnv(cue_set, **senses), baselines.stand_still, seed=0, options=start
    )
    return np.array([observation for observation, _ in steps])[:-1]


def test_inputs_are_clipped_and_scaled_as_the_paper_says():
    state = cues.seen_from(fly(60), 50.0)
    expected = [
        cues.phi(state) / np.pi,
        state.fielder_v + 0.5,
        state.ball_x < 50,
        np.clip(cues.d2_tan(state), -0.5, 0.5) + 0.5,
        np.clip(cues.v_p(state), -25, 25) / 50 + 0.5,
    ]
    np.testing.assert_allclose(seen_standing(50.0), np.transpose(expected), atol=1e-6)


def test_finite_differences_noise_and_delay():
    clean, tan = seen_standing(), cues.tan(cues.seen_from(fly(60), 70.0))
    differenced = seen_standing(derivatives="finite differences")[2:, 3]
    np.testing.assert_allclose(differenced, np.clip(np.diff(tan, 2) / 0.01 + 0.5, 0, 1), atol=1e-6)
    np.testing.assert_array_equal(seen_standing(delay=3)[3:], clean[:-3])
    noise = seen_standing(noise=0.02) - clean
    assert not noise[:, 1:3].any()
    assert noise[5:, 0].std() == pytest.approx(0.02, rel=0.3)


@given(st.floats(-50, 50))
def test_tanh(x):
    assert numba_tanh(x) == pytest.approx(np.tanh(x), abs=1e-9)


@numba.njit
def numba_tanh(x):
    return ahc.tanh(x)


def output(network, inputs):
    return torch.tanh(inputs @ network[:-3] + network[-3]) @ network[-2] + network[-1, 0]


@pytest.mark.parametrize(
    ("reading", "sigma_of", "decay", "slope"),
    [
        ("as-printed", lambda value: max(value, 0), 0, 1),
        ("flipped-sigma+trace", lambda value: max(-value, 0), 0.9, 1),
        ("floored-sigma+flat-spot", lambda value: 0.5 + np.clip(-value, 0, 1), 0, 1.02),
    ],
)
@pytest.mark.parametrize("first_value", [-1.5, 1.5])
def test_a_trial_of_learning_equals_a_torch_loop_in_the_environment(
    reading, sigma_of, decay, slope, first_value
):
    memory = ahc.new_memory(5, 2.0, np.random.default_rng(0))
    memory[1, -1, 0] = first_value
    actor, critic = (torch.tensor(network, requires_grad=True) for network in memory[:2])
    before, rng, env = memory[:2].copy(), np.random.default_rng(1), FielderEnv(motion="free")
    env.reset(options={"angle": 65, "position": 60})
    trace, over = 0, False
    while not over:
        seen = torch.tensor(env.trial["seen"][:5].copy())
        value, drive = output(critic, seen), output(actor, seen)
        push, sigma = np.tanh(drive.item()), sigma_of(value.item())
        deviation = rng.standard_normal() if sigma else 0
        eligibility = deviation * (slope - push**2) * torch.autograd.grad(drive, actor)[0]
        trace = 0.95 * decay * trace + eligibility
        _, reward, over, _, _ = env.step([5 * push + sigma * deviation])
        future = (
            0 if over else 0.95 * output(critic, torch.tensor(env.trial["seen"][:5].copy())).item()
        )
        error = reward + future - value.item()
        critic.data += 0.02 * error * torch.autograd.grad(value, critic)[0]
        actor.data += 0.01 * error * trace
    settings = CLASS_SETTINGS[True].replace(
        actor_rate=0.01, critic_rate=0.02, discount=0.95, trace_decay=0.9, least_sigma=0.5
    )
    trial, rule = new_trial(env.inputs, Senses(), limited=False), learning_rule(reading, settings)
    ahc.learn(trial, np.array([[65.0, 60.0]]), memory, rule, np.random.default_rng(1))
    assert reward < 0
    assert np.abs(memory[:2] - before).max() > 1e-3
    np.testing.assert_allclose(memory[:2], [actor.detach(), critic.detach()], atol=1e-7)


def test_set_a_learns_with_a_trace_and_nothing_explores_with_sigma_as_printed():
    fielders = [class_fielder("A", seed) for seed in range(5)]
    assert np.median([fielder.final_rate for fielder in fielders]) >= 97
    assert fielders[0].play(held_out_starts()).caught.mean() > 0.9
    assert train_fielder("A", "as-printed", CLASS_SETTINGS[False], 0).final_rate < 30


def test_learning_gives_the_same_bits_without_vectors_or_fused_multiplication():
    code = (
        "from intercept.fielder.training import class_fielder;"
        "print(class_fielder('A', 3).actor.tobytes().hex())"
    )
    plain = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    theirs = subprocess.check_output([sys.executable, "-c", code], env=plain, text=True)
    assert theirs.strip() == class_fielder("A", 3).actor.tobytes().hex()


def test_a_reading_has_one_name_and_no_two_alternatives():
    assert reading_name("Trace + floored-sigma") == "floored-sigma+trace"
    with pytest.raises(InputError, match="flipped-sigma or floored-sigma, not both"):
        reading_name("floored-sigma+flipped-sigma")
    with pytest.raises(InputError, match="Did you mean 'flat-spot'"):
        reading_name("flatspot")


@pytest.mark.parametrize(
    "reading", ["floored-sigma+limits+differences", "floored-sigma+own-acceleration"]
)
def test_a_fielder_plays_alike_in_its_environment_and_in_the_kernel(reading):
    fielder = train_fielder("A", reading, CLASS_SETTINGS[False], 0, trials=50)
    steps = baselines.play(fielder.env(), fielder, options={"angle": 62, "position": 50})
    played = fielder.play(np.array([[62.0, 50.0]]))
    assert list(steps)[-1][1]["position"] == pytest.approx(played.final_position[0], abs=1e-3)


@pytest.mark.parametrize(("miss", "reward"), [(1.99, 0), (-1.99, 0), (2.01, -0.603), (-5, -1.5)])
def test_a_catch_is_within_two_metres_and_a_miss_costs_by_the_metre(miss, reward):
    env, over = FielderEnv(), False
    env.reset(options={"angle": 60, "position": fly(60).landing + miss})
    while not over:
        _, last, over, _, info = env.step([0.0])
    assert last == pytest.approx(reward)
    assert info["is_success"] == (reward == 0)


@pytest.mark.parametrize(("options", "speed"), [({}, 10), ({"motion": "free"}, 15)])
def test_motion_is_limited_unless_it_is_free(options, speed):
    env = gym.make("intercept/Fielder-v0", **options)
    env.reset(seed=0)
    assert [env.step([5.0])[-1] for _ in range(30)][-1]["velocity"] == pytest.approx(speed)


@pytest.mark.parametrize("derivatives", ["analytic", "finite differences"])
def test_the_last_observation_is_the_state_at_the_landing(derivatives):
    env = FielderEnv("distance+d_distance", derivatives=derivatives, percentile=0)
    start = {"angle": 61, "position": 50}
    *_, (last, info) = baselines.play(env, lambda *_: 1.0, options=start)
    flight, (low, high) = fly(61), (env.trial[end][:5] for end in ("low", "high"))
    assert info["velocity"] == pytest.approx(flight.time)
    gap, closing = info["position"] - flight.landing, flight.time - flight.samples[-1, 2]
    expected = [0, flight.time, 1, gap]
    np.testing.assert_allclose((low + (high - low) * last)[:4], expected, atol=1e-4)
    # A difference is the mean rate over the last step, in which the ball was still falling.
    slack = 0.1 if derivatives == "analytic" else 3
    assert (low + (high - low) * last)[4] == pytest.approx(closing, abs=slack)


def rest_of_the_trial_and_a_launch(env):
    steps = [env.step([1.0])]
    while not steps[-1][2]:
        steps.append(env.step([1.0]))
    return [step[0].tolist() for step in (*steps, env.reset())]


def test_a_copy_goes_on_alike_here_and_in_another_process():
    cue = feature(lambda state: state.ball_vx - state.fielder_v, "closing")
    env = gym.make("intercept/Fielder-v0", cues=["A", cue], noise=0.1, delay=2)
    env.reset(seed=0)
    env.step([2.0])
    twin, packed = copy.deepcopy(env), pickle.dumps(env)
    code = inspect.getsource(rest_of_the_trial_and_a_launch) + (
        "import pickle, sys; print(rest_of_the_trial_and_a_launch(pickle.load(sys.stdin.buffer)))"
    )
    elsewhere = subprocess.check_output([sys.executable, "-c", code], input=packed)
    expected = rest_of_the_trial_and_a_launch(env)
    assert rest_of_the_trial_and_a_launch(twin) == expected
    assert elsewhere.decode().strip() == str(expected)


def scripted(*moves):
    """A fielder who is pushed for some steps, and then runs to the landing point."""

    def fielder(observation, env):
        step = env.trial["step"]
        return moves[step] if step < len(moves) else baselines.know_the_landing(observation, env)

    return lambda starts: baselines.play_starts(fielder, starts[:40])


@pytest.mark.parametrize(
    ("moves", "front", "behind"),
    [
        ([], (0, 0), (0, 0)),
        ([-5] * 3, (100, 100), (0, 0)),  # always steps in first
        ([5] * 3 + [-5] * 9, (0, 100), (100, 100)),  # steps back, then comes in past its start
    ],
)
def test_the_wrong_way_first_is_the_first_movement(moves, front, behind):
    seen = behaviours.behaviours(scripted(*moves))
    assert (seen["wrong_first_front"], seen["wrong_ever_front"]) == front
    assert (seen["wrong_first_behind"], seen["wrong_ever_behind"]) == behind


def test_running_and_running_away_on_fielders_whose_paths_are_known():
    starts = held_out_starts()[:40]
    flights = [fly(angle) for angle in starts[:, 0]]
    before = starts[:, 1] - [flight.landing for flight in flights]
    for push, running in (0.0, 0), (0.3, 100), (5.0, np.nan):
        play = partial(baselines.play_starts, lambda *_, push=push: push)
        seen = behaviours.behaviours(lambda some, play=play: play(some[:40]))
        times = np.array([flight.time for flight in flights])
        after = before + (push * times**2 / 2 if push < 5 else 10 * (times - 1))
        assert seen["gap_change"] == pytest.approx((abs(after) - abs(before)).mean())
        assert seen["held_out_success"] == pytest.approx(100 * (abs(after) <= 2).mean())
        assert seen["still_running"] == pytest.approx(running, nan_ok=True)
        assert seen["wrong_first_front"] == 0


def test_only_a_cue_that_the_actor_uses_is_relied_on():
    actor = np.zeros((8, ahc.HIDDEN))
    actor[3, 0], actor[5, 0], actor[6, 0] = 1, -0.5, 8  # cancels optical acceleration
    fielder = replace(class_fielder("A", trials=0), actor=actor)
    lost = {(row["cue"], row["phase"]): row["lost"] for row in behaviours.reliance(fielder)}
    assert max(lost.pop(("d2_tan", phase)) for phase in ("early", "late")) > 10
    assert set(lost.values()) == {0}
