"""Our PPO against autograd, torch's optimisers, closed forms and RLlib."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from safetensors.numpy import load, save
from torch.distributions import Categorical, kl_divergence

from intercept.agents import network as networks
from intercept.agents.layers import FirstLayer, LaterLayer, Layer
from intercept.agents.learner import DIAGNOSTICS, ENGINES, Setup, make_learner, recipe_for
from intercept.agents.network import Heads, Network
from intercept.agents.objective import SAMPLE, TOTALS, estimate_advantages
from intercept.agents.optimiser import Optimiser
from intercept.agents.ppo import BLOCK
from intercept.agents.precision import BFLOAT16, FLOAT32, INSTRUCTIONS, narrow, working_type
from intercept.agents.recipe import Recipe
from intercept.agents.simd import padded
from intercept.runs.study import as_recipe
from intercept.stick.features import robot_features
from intercept.stick.task import REWARDS, Task

TINY = Recipe(hidden=(16, 16), environments=16, horizon=16, epochs=2, minibatch=100)
both_layouts = pytest.mark.parametrize("shared", [False, True])


def setup(recipe=TINY, simulator="compiled", seed=0, iterations=6, **changes):
    links, recipe = robot_features("links"), recipe.replace(**changes)
    return Setup(links, 2, Task(), "baseline", simulator, recipe, seed, iterations)


def train(engine, setup, interrupted=False):
    """Returns the learner, each iteration's outcomes, and each one's diagnostics."""
    learner, history = make_learner(engine, setup), []
    for following in range(1, setup.iterations + 1):
        history.append(learner.iterate(following - 1))
        if learner.must_pause(following) or (interrupted and learner.may_pause(following)):
            saved = save(learner.memory())
            learner.close()
            learner = make_learner(engine, setup, following)
            learner.restore(load(saved))
    outcomes, diagnostics = zip(*history, strict=True)
    return learner, np.array(outcomes), diagnostics


def as_tensor(array):
    """Of either working type, as float32."""
    tensor = torch.tensor(array.copy())
    return tensor.view(torch.bfloat16).float() if array.dtype == BFLOAT16 else tensor


def off_policy(**changes):
    """A learner whose weights have moved since it collected, so that the clip and the KL bite."""
    learner = make_learner("native", setup(**changes))
    network, rng = learner.network, np.random.default_rng(0)

    def disturb(spread):
        flat = network.flatten(network.parameters)
        network.unflatten(flat + rng.normal(0, spread, len(flat)), network.parameters)
        network.refresh()

    disturb(0.05)  # so that the old policy is not uniform
    learner.collect()
    samples = learner.samples.ravel()
    batch = {name: as_tensor(samples[name]) for name in SAMPLE.names}
    batch["inputs"] = as_tensor(learner.inputs).flatten(0, 1)[:, : network.inputs]
    disturb(0.06)
    totals = np.zeros(len(TOTALS))
    learner.backpropagate(np.arange(len(samples)), totals)
    return learner, batch, learner.diagnose(totals)


def loss_of(diagnostics, recipe):
    return (
        diagnostics["policy_loss"]
        + recipe.value_weight * diagnostics["value_loss"]
        + diagnostics["kl_weight"] * diagnostics["kl"]
        - recipe.entropy_weight * diagnostics["entropy"]
    )


def run_layers(layers, inputs):
    for weights, bias in layers[:-1]:
        inputs = torch.relu(inputs @ weights.T + bias)
    return inputs @ layers[-1][0].T + layers[-1][1]


@both_layouts
@pytest.mark.parametrize(("kl_weight", "entropy_weight"), [(0.2, 0), (0, 0.5)])
@pytest.mark.parametrize(
    ("instructions", "precision", "tolerance"),
    [(INSTRUCTIONS, "float32", 1e-4), (INSTRUCTIONS, "auto", 0.12), (None, "float32", 1e-4)],
    ids=["float32", "auto", "numpy"],
)
def test_gradient_and_diagnostics_equal_autograds(
    shared, kl_weight, entropy_weight, instructions, precision, tolerance, monkeypatch
):
    monkeypatch.setattr(networks, "INSTRUCTIONS", instructions)
    weights = {"value_weight": 0.7, "kl_weight": kl_weight, "entropy_weight": entropy_weight}
    learner, batch, diagnostics = off_policy(
        shared_trunk=shared, precision=precision, environments=15, horizon=41, **weights
    )
    assert len(batch["inputs"]) > BLOCK
    network = learner.network
    parts = network.unshared(network.parameters)
    layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in parts]
    critic = layers[:2] + layers[3:] if shared else layers[3:]
    new = Categorical(logits=run_layers(layers[:3], batch["inputs"]).view(-1, 7, 3))
    ratio = new.log_prob(batch["actions"]).sum(1).exp() / batch["likelihood"]
    gain = torch.min(ratio * batch["advantage"], ratio.clamp(0.7, 1.3) * batch["advantage"])
    miss = run_layers(critic, batch["inputs"])[:, 0] - batch["target"]
    expected = {
        "kl": kl_divergence(Categorical(batch["chances"]), new).sum(1).mean(),
        "entropy": new.entropy().sum(1).mean(),
        "clip_fraction": ((ratio - 1).abs() > 0.3).float().mean(),
        "explained_variance": (1 - miss.var() / batch["target"].var()).clamp(min=-1),
        "policy_loss": -gain.mean(),
        "value_loss": (miss**2).mean(),
        "kl_weight": torch.tensor(kl_weight),
    }
    assert 0.05 < expected["clip_fraction"] < 0.95
    assert diagnostics == pytest.approx({k: v.item() for k, v in expected.items()}, rel=tolerance)
    loss_of(expected, learner.recipe).backward()
    for ours, theirs in zip(network.unshared(network.gradient), layers, strict=True):
        for array, tensor in zip(ours, theirs, strict=True):
            assert np.linalg.norm(array - tensor.grad.numpy()) < tolerance * tensor.grad.norm()


@both_layouts
@pytest.mark.parametrize(
    "options", [{}, {"entropy_weight": 0.5, "kl_weight": 0}, {"gradient_clip": 0.1}], ids=str
)
def test_loss_gradient_and_diagnostics_equal_rllibs(shared, options):
    learner, batch, diagnostics = off_policy(shared_trunk=shared, precision="float32", **options)
    rllib, network = make_learner("rllib", setup(learner.recipe)), learner.network
    rllib.set_weights(network)
    theirs = {
        "obs": batch["inputs"],
        "actions": batch["actions"].long(),
        "action_logp": batch["likelihood"].log().float(),
        "action_dist_inputs": batch["chances"].log().flatten(1),
        "advantages": batch["advantage"],
        "value_targets": batch["target"],
        "loss_mask": torch.ones(len(batch["inputs"]), dtype=torch.bool),
    }
    expected = rllib.learner.compute_loss_for_module(
        module_id="default_policy",
        config=rllib.learner.config,
        batch=theirs,
        fwd_out=rllib.module.forward_train(theirs),
    )
    assert loss_of(diagnostics, learner.recipe) == pytest.approx(expected.item(), rel=1e-4)
    del diagnostics["kl_weight"]
    assert diagnostics == pytest.approx(rllib.learner.diagnose(), rel=1e-4)

    gradients = rllib.learner.compute_gradients({"default_policy": expected})
    rllib.learner.postprocess_gradients(gradients)  # its clip
    assert np.linalg.norm(network.flatten(network.gradient)) > 0.2
    learner.optimiser.step(1.0)  # ours
    for ours, linear in zip(network.unshared(network.gradient), rllib.linears(), strict=True):
        np.testing.assert_allclose(ours[0], linear.weight.grad, atol=1e-5)
        np.testing.assert_allclose(ours[1], linear.bias.grad, atol=1e-5)
    assert not sys.modules["ray"].is_initialized()


def test_the_old_policy_is_the_one_that_drew_the_actions():
    """The tests above take it from the samples."""
    learner, _, _ = off_policy(precision="float32")
    learner.collect()
    samples, network = learner.samples.ravel(), learner.network
    actor = [[*map(torch.tensor, layer)] for layer in network.unshared(network.parameters)[:3]]
    inputs = as_tensor(learner.inputs).flatten(0, 1)[:, : network.inputs]
    policy = Categorical(logits=run_layers(actor, inputs).view(-1, 7, 3))
    np.testing.assert_allclose(samples["chances"], policy.probs, rtol=1e-5)
    likelihood = policy.log_prob(as_tensor(samples["actions"])).sum(1).exp()
    np.testing.assert_allclose(samples["likelihood"], likelihood, rtol=1e-5)


def test_a_deep_networks_gradient_equals_autograds():
    """Its layers take turns in the same memory."""
    network, rng = (
        Network(9, TINY.replace(hidden=(20,) * 5, precision="float32"), 0),
        np.random.default_rng(0),
    )
    heads = Heads(network, 13)
    heads.inputs[:, :9], heads.logit_errors[:, :21] = (
        rng.normal(size=(13, 9)),
        rng.normal(size=(13, 21)),
    )
    heads.forward()
    heads.backward(adding=False)
    actor = [
        [torch.tensor(a, requires_grad=True) for a in layer]
        for layer in network.split(network.parameters)[:6]
    ]
    run_layers(actor, as_tensor(heads.inputs[:, :9])).backward(
        as_tensor(heads.logit_errors[:, :21])
    )
    for ours, theirs in zip(network.split(network.gradient)[:6], actor, strict=True):
        for array, tensor in zip(ours, theirs, strict=True):
            assert np.linalg.norm(array - tensor.grad.numpy()) < 1e-4 * tensor.grad.norm()


@pytest.mark.skipif(not INSTRUCTIONS, reason="this CPU multiplies with NumPy")
@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("kind", [FirstLayer, LaterLayer])
@given(st.tuples(*[st.integers(1, 100)] * 3), st.booleans(), st.sampled_from([0, 0.03, 0.5, 1]))
@example((3, 2048, 1), False, 1)  # the widest layers that a recipe allows
@example((3, 1, 2048), True, 0.03)
def test_kernels_equal_numpy_at_any_shape(precision, kind, shape, is_hidden, filled):
    """Small whole numbers multiply exactly in either type, so no tolerance hides a slip."""
    (rows, fan_in, units), is_first, results = shape, kind is FirstLayer, []
    for each, dtype in (kind, working_type(precision)), (Layer, FLOAT32):
        rng = np.random.default_rng(shape)
        layer = each(fan_in, units, is_first, is_hidden, dtype)
        for part in layer.split(layer.parameters):
            part[:] = rng.integers(-1, 2, part.shape)
        layer.refresh()
        inputs, input_errors, errors, outputs = (
            padded(rows, width, dtype) for width in [layer.depth] * 2 + [layer.width] * 2
        )
        for matrix, width in (inputs, fan_in), (errors, units):
            values = rng.choice([-2, -1, 1, 2], (rows, width)) * (
                rng.random((rows, width)) < filled
            )
            values = values.astype(np.float32)
            matrix[:rows, :width] = values.view(np.uint32) >> 16 if dtype == BFLOAT16 else values
        layer.forward(inputs, outputs)
        for adding in False, False, True:
            layer.find_gradient(inputs, errors, adding)
        if not is_first:
            layer.pass_back(errors, inputs, input_errors)
        found = outputs[:, :units], input_errors[:, :fan_in], *layer.split(layer.gradient)
        results.append([as_tensor(matrix).numpy() for matrix in found])
    np.testing.assert_equal(*results)


@pytest.mark.skipif(INSTRUCTIONS != "AVX-512", reason="the other tests cover this CPU's kernels")
def test_a_cpu_with_avx2_alone_is_right_too_and_stays_in_float32():
    code = (
        "import sys, pytest; from intercept.agents.precision import *; "
        "assert (INSTRUCTIONS, working_type('auto')) == ('AVX2', FLOAT32); "
        f"sys.exit(pytest.main([{__file__!r}, '-q', '-k', 'kernels_equal_numpy and auto']))"
    )
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | haswell, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("clip", [0, 5, 100])  # the gradients' length is about 34
@pytest.mark.parametrize("instructions", [INSTRUCTIONS, None], ids=["this CPU", "numpy"])
def test_optimiser_equals_torchs_adam_muon_and_clip(clip, instructions, monkeypatch):
    monkeypatch.setattr("intercept.agents.optimiser.INSTRUCTIONS", instructions)
    recipe = TINY.replace(hidden=(24, 8), muon_rate=0.02, learning_rate=0.01, gradient_clip=clip)
    network, rng = Network(11, recipe, 0), np.random.default_rng(0)
    optimiser, before = Optimiser(network, recipe), network.flatten(network.parameters)
    theirs = [[torch.tensor(a) for a in layer] for layer in network.split(network.parameters)]
    hidden = [
        layer[0] for layer, ours in zip(theirs, network.layers, strict=True) if ours.is_hidden
    ]
    rest = [t for layer in theirs for t in layer if not any(t is h for h in hidden)]
    references = torch.optim.Muon(hidden, 0.02, weight_decay=0), torch.optim.Adam(rest, 0.01)
    for size in 1, 0.1, 2, 1:
        network.unflatten(rng.normal(0, size, len(before)), network.gradient)
        for layer, arrays in zip(theirs, network.split(network.gradient), strict=True):
            layer[0].grad, layer[1].grad = map(torch.tensor, arrays)
        optimiser.step(1.0)
        torch.nn.utils.clip_grad_norm_(hidden + rest, clip or np.inf)
        for reference in references:
            reference.step()
    for ours, layer in zip(network.split(network.parameters), theirs, strict=True):
        np.testing.assert_allclose(ours[0], layer[0], atol=1e-3)  # torch's Muon uses bfloat16
        np.testing.assert_allclose(ours[1], layer[1], atol=1e-6)
    assert np.abs(network.flatten(network.parameters) - before).mean() > 5e-3


def test_advantages_equal_the_sum_of_discounted_errors():
    rng, samples = np.random.default_rng(0), np.zeros((12, 5), SAMPLE)
    samples["value"], last = rng.normal(size=(12, 5)), rng.normal(size=5).astype(np.float32)
    samples["outcome"] = rng.integers(1, 5, (12, 5)) * (rng.random((12, 5)) < 0.2)
    estimate_advantages(samples, last, 0.9, 0.8)
    going = samples["outcome"] == 0
    following = np.vstack([samples["value"][1:], last]) * going
    errors = np.take(REWARDS, samples["outcome"]) + 0.9 * following - samples["value"]
    for time in range(12):
        expected = sum(
            0.72 ** (t - time) * errors[t] * going[time:t].all(0) for t in range(time, 12)
        )
        np.testing.assert_allclose(samples["advantage"][time], expected, atol=1e-5)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("rate", "factor"), [(1e-7, 0.5), (0.1, 1.5)])
def test_the_kl_weight_follows_the_divergence(engine, rate, factor):
    _, _, (first, second) = train(engine, setup(learning_rate=rate, iterations=2))
    assert set(first) == set(DIAGNOSTICS)
    assert (first["kl"] > 0.02) == (factor > 1)
    assert (first["kl_weight"], second["kl_weight"]) == pytest.approx((0.2, 0.2 * factor))


def test_kernels_round_to_bfloat16_exactly_as_torch_does():
    @numba.njit
    def convert(values, result):
        for index, value in enumerate(values):
            result[index] = narrow(value, result)

    ties = (np.arange(0x3000, 0x4800, dtype=np.uint32) << 16) + 0x8000
    values = np.concatenate([ties - 1, ties, ties + 1, ties + 2**31]).view(np.float32)
    ours = np.zeros(len(values), BFLOAT16)
    convert(values, ours)
    np.testing.assert_array_equal(as_tensor(ours), torch.tensor(values).bfloat16().float())


def test_ppo_learns_and_its_padding_stays_zero():
    recipe = as_recipe("short")
    learner, outcomes, diagnostics = train("native", setup(recipe, iterations=122))
    assert outcomes[:5, 0].sum() < 0.1 * outcomes[:5].sum()
    assert outcomes[-5:, 0].sum() > 0.5 * outcomes[-5:].sum()
    assert diagnostics[0]["entropy"] == pytest.approx(7 * np.log(3), abs=0.1)
    assert diagnostics[-1]["entropy"] < diagnostics[0]["entropy"] - 0.5
    assert diagnostics[-1]["explained_variance"] > 0.3
    network = learner.network
    in_use = np.count_nonzero(network.flatten(network.parameters))
    assert sum(map(np.count_nonzero, network.parameters)) == in_use


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"simulator": "pybullet", "iterations": 3},
        {"entropy_weight": 0.01, "gradient_clip": 0.5, "hidden": (40, 7), "precision": "float32"},
        {"recipe": as_recipe("fast"), "iterations": 4},
    ],
)
def test_where_training_pauses_changes_nothing(changes):
    chosen = setup(anneal=True, learning_rate=0.01, **changes)
    (paused, *history), (whole, *same) = train("native", chosen, True), train("native", chosen)
    np.testing.assert_equal((paused.memory(), history), (whole.memory(), same))
    other_seed = train("native", chosen._replace(seed=1))[0]
    assert not np.array_equal(whole.memory()["parameters"], other_seed.memory()["parameters"])


def test_rllib_may_pause_only_where_every_run_does(monkeypatch):
    monkeypatch.setattr("intercept.agents.rllib.SAMPLES_A_PAUSE", 2 * TINY.batch * TINY.epochs)
    chosen = setup(learning_rate=0.01, iterations=3)
    paused, whole = (train("rllib", chosen, interrupted)[0] for interrupted in (True, False))
    assert [whole.must_pause(iteration) for iteration in (1, 2, 3)] == [False, True, False]
    np.testing.assert_equal(paused.policy_tensors(), whole.policy_tensors())


def test_rllib_restores_all_that_it_saves():
    first, second = make_learner("rllib", setup()), make_learner("rllib", setup(), 1)
    first.iterate(0)
    second.restore(first.memory())
    np.testing.assert_equal(second.policy_tensors(), first.policy_tensors())
    for ours, theirs in zip(second.adam.state.values(), first.adam.state.values(), strict=True):
        assert ours["step"] == theirs["step"] > 0


@both_layouts
def test_both_engines_store_the_same_first_policy(shared):
    chosen = setup(hidden=(24, 8), shared_trunk=shared)
    np.testing.assert_equal(
        *(load(save(make_learner(e, chosen).policy_tensors())) for e in ENGINES)
    )


def test_checkpoints_hold_each_layers_weights_by_unit_and_then_its_biases():
    """Format 1's layout, whatever the padding on this CPU."""
    learner = make_learner("native", setup(hidden=(3,)))
    size = 2 * (68 + 1) * 3 + (3 + 1) * (21 + 1)
    learner.restore(learner.memory() | {"parameters": np.arange(size, dtype=np.float32)})
    tensors = learner.policy_tensors()
    stored = [
        tensors[f"{part}.{depth}"].ravel() for depth in (0, 1) for part in ("weights", "bias")
    ]
    np.testing.assert_array_equal(np.concatenate(stored), np.arange(69 * 3 + 4 * 21))
    np.testing.assert_array_equal(learner.memory()["parameters"], np.arange(size))


def test_only_rllib_drops_muon():
    muon = TINY.replace(muon_rate=0.02)
    assert (recipe_for("native", muon), recipe_for("rllib", muon)) == (muon, TINY)


@pytest.mark.parametrize(
    "simulator", ["compiled", pytest.param("pybullet", marks=pytest.mark.slow)]
)
def test_rllibs_episodes_outlast_its_checkpoints(simulator, monkeypatch):
    """Every episode is longer than the horizon, so none would end if each batch began anew."""
    monkeypatch.setattr("intercept.agents.rllib.SAMPLES_A_PAUSE", 1)
    chosen = setup(simulator=simulator, iterations=10)
    ours, theirs = (train(engine, chosen)[1].sum() for engine in ("native", "rllib"))
    assert theirs == pytest.approx(ours, rel=0.25)
    assert ours > 30
