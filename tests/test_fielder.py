"""The fielder's physics, cues and learner against an ODE solver, differences and autograd."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from intercept.agents import ahc
from intercept.classroom.fielder import class_fielder
from intercept.fielder import baselines, cues
from intercept.fielder.cues import BUILT_IN, DERIVATIVES, State
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import fly
from intercept.fielder.senses import Senses, new_trial
from intercept.runs.fielder import tuning
from intercept.runs.fielder.runs import Reading, held_out_starts, train_fielder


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


@pytest.mark.parametrize("decay", [0.0, 0.9])
def test_a_trial_of_learning_equals_a_torch_loop_in_the_environment(decay):
    memory = ahc.new_memory(5, 2.0, np.random.default_rng(0))
    actor, critic = (torch.tensor(network, requires_grad=True) for network in memory[:2])
    before, rng, env = memory[:2].copy(), np.random.default_rng(1), FielderEnv()
    env.reset(options={"angle": 65, "position": 60})
    trace, over = 0, False
    while not over:
        seen = torch.tensor(env.trial["seen"][:5].copy())
        value, drive, deviation = output(critic, seen), output(actor, seen), rng.standard_normal()
        push = np.tanh(drive.item())
        sigma = 0.5 + np.clip(-value.item(), 0, 1)
        eligibility = deviation * (1.02 - push**2) * torch.autograd.grad(drive, actor)[0]
        trace = 0.95 * decay * trace + eligibility
        _, reward, over, _, _ = env.step(np.clip([5 * push + sigma * deviation], -5, 5))
        future = (
            0 if over else 0.95 * output(critic, torch.tensor(env.trial["seen"][:5].copy())).item()
        )
        error = reward + future - value.item()
        critic.data += 0.02 * error * torch.autograd.grad(value, critic)[0]
        actor.data += 0.01 * error * trace
    rules, rates = new_trial(env.inputs, Senses()), (0.01, 0.02, 0.95, decay, 0.5)
    ahc.learn(rules, np.array([[65.0, 60.0]]), memory, rates, True, np.random.default_rng(1))
    assert reward < 0
    assert np.abs(memory[:2] - before).max(axis=(1, 2)).min() > 1e-3
    np.testing.assert_allclose(memory[:2], [actor.detach(), critic.detach()], atol=1e-7)


def test_set_a_learns_with_a_trace_and_nothing_explores_with_sigma_as_printed():
    fielders = [class_fielder("A", seed) for seed in range(5)]
    assert np.median([fielder.final_rate for fielder in fielders]) >= 97
    assert fielders[0].play(held_out_starts()).caught.mean() > 0.9
    settings = tuning.Tuning.shipped().settings("A", Reading())
    assert train_fielder("A", Reading(), settings, 0).final_rate < 30


def test_learning_gives_the_same_bits_without_vectors_or_fused_multiplication():
    code = (
        "from intercept.classroom.fielder import class_fielder;"
        "print(class_fielder('A', 3).actor.tobytes().hex())"
    )
    plain = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    theirs = subprocess.check_output([sys.executable, "-c", code], env=plain, text=True)
    assert theirs.strip() == class_fielder("A", 3).actor.tobytes().hex()


def test_every_cell_had_the_same_search_on_unreported_seeds():
    runs = tuning.Frames.load(tuning.paths.SHIPPED_RUNS / tuning.FILE)["runs"]
    assert set(runs.cell) == set(map(str, tuning.cells()))
    assert runs.groupby("cell").size().nunique() == 1
    assert runs.seed.min() >= 1000
