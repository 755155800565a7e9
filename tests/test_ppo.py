"""Our PPO against autograd, torch's optimisers, closed forms and RLlib."""

import sys

import numba
import numpy as np
import pytest
import torch
from torch.distributions import Categorical, kl_divergence

from intercept import InputError
from intercept.agents.network import Network
from intercept.agents.objective import SAMPLE, estimate_advantages
from intercept.agents.optimiser import Optimiser
from intercept.agents.policy import Policy
from intercept.agents.ppo import FLOAT32_BLOCK
from intercept.agents.precision import narrow, raw, working_type
from intercept.runs import checks, jobs
from intercept.runs.spec import Trial
from intercept.runs.store import Checkpoint
from intercept.runs.study import shipped_study
from intercept.stick.task import REWARDS, SIMULATORS

both_layouts = pytest.mark.parametrize("shared", [False, True])


def off_policy(spec, **changes):
    """A learner whose weights have moved since it collected, so that the clip and the KL bite."""
    learner = jobs.make_learner(spec.replace(recipe=spec.recipe.replace(**changes)), ())
    learner.collect()
    network = learner.network
    network.parameters += np.random.default_rng(0).normal(0, 0.08, len(network.parameters))
    network.refresh()
    samples = learner.samples.ravel()
    batch = {name: torch.tensor(samples[name].copy()) for name in SAMPLE.names}
    batch["inputs"] = learner.inputs[:-1].flatten(0, 1).float()
    batch["old_logits"] = torch.tensor(learner.old_odds).log().flatten(0, 1)
    loss, _ = learner.backpropagate(np.arange(len(samples)))
    return learner, batch, loss, network.unshared(network.gradient.float().numpy())


def run_layers(layers, inputs):
    for weights, bias in layers[:-1]:
        inputs = torch.relu(inputs @ weights.T + bias)
    return inputs @ layers[-1][0].T + layers[-1][1]


@both_layouts
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("auto", 0.12)])
def test_loss_and_gradient_equal_autograds(tiny, shared, precision, tolerance):
    learner, batch, loss, gradient = off_policy(
        tiny, shared_trunk=shared, precision=precision, value_weight=0.7, horizon=40
    )
    assert len(batch["inputs"]) > FLOAT32_BLOCK
    parts = learner.network.unshared(learner.network.parameters)
    layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in parts]
    critic = layers[:2] + layers[3:] if shared else layers[3:]
    new = Categorical(logits=run_layers(layers[:3], batch["inputs"]).view(-1, 7, 3))
    ratio = new.log_prob(batch["actions"]).sum(1).exp() / batch["likelihood"]
    assert 0.05 < ((ratio - 1).abs() > 0.3).float().mean() < 0.95
    expected = (
        -torch.min(ratio * batch["advantage"], ratio.clamp(0.7, 1.3) * batch["advantage"])
        + 0.7 * (run_layers(critic, batch["inputs"])[:, 0] - batch["target"]) ** 2
        + 0.2 * kl_divergence(Categorical(logits=batch["old_logits"]), new).sum(1)
    ).mean()
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=tolerance)
    for ours, theirs in zip(gradient, layers, strict=True):
        for array, tensor in zip(ours, theirs, strict=True):
            assert np.linalg.norm(array - tensor.grad.numpy()) < tolerance * tensor.grad.norm()


@both_layouts
def test_loss_and_gradient_equal_rllibs(tiny, shared):
    learner, batch, loss, gradient = off_policy(tiny, shared_trunk=shared, precision="float32")
    rllib = jobs.make_learner(tiny.replace(recipe=learner.recipe, engine="rllib"), ())
    rllib.set_weights(learner.network)
    theirs = {
        "obs": batch["inputs"],
        "actions": batch["actions"].long(),
        "action_logp": batch["likelihood"].log().float(),
        "action_dist_inputs": batch["old_logits"].flatten(1),
        "advantages": batch["advantage"],
        "value_targets": batch["target"],
    }
    expected = rllib.learner.compute_loss_for_module(
        module_id="default_policy",
        config=rllib.learner.config,
        batch=theirs,
        fwd_out=rllib.module.forward_train(theirs),
    )
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-4)
    for (weights, bias), linear in zip(gradient, rllib.linears(), strict=True):
        np.testing.assert_allclose(weights, linear.weight.grad, atol=1e-5)
        np.testing.assert_allclose(bias, linear.bias.grad, atol=1e-5)
    assert not sys.modules["ray"].is_initialized()


def test_optimiser_equals_torchs_adam_and_muon(tiny):
    recipe = tiny.recipe.replace(
        hidden=(24, 8), muon_rate=0.02, learning_rate=0.01, precision="float32"
    )
    network = Network(11, recipe, 0)
    optimiser, before = Optimiser(network, recipe), network.parameters.copy()
    theirs = [[torch.tensor(a) for a in layer] for layer in network.unshared(before)]
    hidden = [
        layer[0] for layer, ours in zip(theirs, network.layers, strict=True) if ours.is_hidden
    ]
    rest = [t for layer in theirs for t in layer if not any(t is h for h in hidden)]
    references = torch.optim.Muon(hidden, 0.02, weight_decay=0), torch.optim.Adam(rest, 0.01)
    torch.manual_seed(0)
    for _ in range(4):
        network.gradient.normal_()
        for layer, arrays in zip(theirs, network.unshared(network.gradient.numpy()), strict=True):
            layer[0].grad, layer[1].grad = map(torch.tensor, arrays)
        optimiser.step(1.0)
        for reference in references:
            reference.step()
    for ours, layer in zip(network.unshared(network.parameters), theirs, strict=True):
        np.testing.assert_allclose(ours[0], layer[0], atol=1e-3)  # torch's Muon uses bfloat16
        np.testing.assert_allclose(ours[1], layer[1], atol=1e-6)
    assert np.abs(network.parameters - before).mean() > 5e-3
    np.testing.assert_array_equal(network.working, network.parameters)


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


def test_the_kl_weight_follows_the_divergence(tiny):
    for rate, factor in (1e-7, 0.5), (0.1, 1.5):
        learner = jobs.make_learner(
            tiny.replace(recipe=tiny.recipe.replace(learning_rate=rate)), ()
        )
        learner.iterate(0)
        assert learner.kl_weight[0] == pytest.approx(0.2 * factor)


def test_bfloat16_only_where_the_cpu_has_it(monkeypatch):
    for flags, expected in ({"avx2": True}, torch.float32), ({"avx512_bf16": True}, torch.bfloat16):
        monkeypatch.setattr(torch.cpu, "get_capabilities", flags.copy)
        assert working_type("auto") == expected


def test_kernels_round_to_bfloat16_exactly_as_torch_does():
    """Or a resumed run, whose weights torch rounds, would part from an uninterrupted one."""

    @numba.njit
    def convert(values, result):
        for index, value in enumerate(values):
            result[index] = narrow(value, result)

    ties = (np.arange(0x3000, 0x4800, dtype=np.uint32) << 16) + 0x8000
    values = np.concatenate([ties - 1, ties, ties + 1, ties + 2**31]).view(np.float32)
    ours = np.zeros(len(values), np.uint16)
    convert(values, ours)
    np.testing.assert_array_equal(ours, raw(torch.tensor(values).bfloat16()))


def test_a_wide_network_resumes_exactly_after_every_iteration(tiny):
    spec = tiny.replace(recipe=shipped_study("fast").recipe, steps=200_000)
    paused = Checkpoint(spec)
    while not paused.done:
        paused = jobs.advance(paused, (), 0)
    np.testing.assert_equal(paused.arrays, jobs.advance(Checkpoint(spec), (), np.inf).arrays)


def test_ppo_learns(tiny):
    spec = tiny.replace(recipe=shipped_study("short").recipe, steps="2M")
    last = checks.train_whole(spec)
    assert last.arrays["curve"][:5, 1].sum() < 0.1 * last.arrays["curve"][:5, 1:].sum()
    assert jobs.evaluate(Policy.unpack(last.arrays, ""), spec, (), Trial(steps=20_000)).success > 50


@pytest.mark.parametrize(
    "fields", [{}, {"simulator": "pybullet", "steps": 600}, {"engine": "rllib", "steps": 600}]
)
def test_where_training_pauses_changes_nothing(tiny, fields, monkeypatch):
    monkeypatch.setattr(jobs, "RLLIB_SAMPLES_A_CHECKPOINT", 1)
    spec = tiny.replace(recipe=tiny.recipe.replace(anneal=True, learning_rate=0.01), **fields)
    first = paused = jobs.advance(Checkpoint(spec), (), 0)
    while not paused.done:
        paused = jobs.advance(paused, (), 0)
    assert first.iteration == 1
    np.testing.assert_equal(paused.arrays, checks.train_whole(spec).arrays)
    other_seed = checks.train_whole(spec.replace(seed=1))
    assert not np.array_equal(paused.arrays["weights.0"], other_seed.arrays["weights.0"])


def test_rllib_restores_all_that_it_saves(tiny):
    spec = tiny.replace(engine="rllib")
    first, second = jobs.make_learner(spec, ()), jobs.make_learner(spec, (), 1)
    first.iterate(0)
    second.restore(first.memory())
    np.testing.assert_equal(second.policy_tensors(), first.policy_tensors())
    for ours, theirs in zip(second.adam.state.values(), first.adam.state.values(), strict=True):
        assert ours["step"] == theirs["step"] > 0


def test_a_policy_samples_its_softmax_and_refuses_other_observations(trained):
    policy, rng = checks.blind_policy(trained.policy(), (0, 1, 2)), np.random.default_rng(0)
    shares = np.bincount(policy.act(np.zeros((5000, 68)), rng).ravel()) / 35_000
    np.testing.assert_allclose(shares, np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum(), atol=0.01)
    with pytest.raises(InputError, match="links-2f"):
        trained.policy().act(np.zeros((1, 22)), rng)
    with pytest.raises(InputError, match="NaN"):
        trained.policy().act(np.full((1, 68), np.nan), rng)


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_rllibs_episodes_outlast_its_checkpoints(tiny, simulator, monkeypatch):
    """Every episode is longer than the horizon, so none would end if each batch began anew."""
    monkeypatch.setattr(jobs, "RLLIB_SAMPLES_A_CHECKPOINT", 1)
    spec = tiny.replace(simulator=simulator, steps=2500)
    ours, theirs = (
        checks.train_whole(spec.replace(engine=engine)).arrays["curve"][:, 1:].sum()
        for engine in ("native", "rllib")
    )
    assert theirs == pytest.approx(ours, rel=0.25)
    assert ours > 30
