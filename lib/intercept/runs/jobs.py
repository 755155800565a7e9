"""The work that workers do. Jobs read and write no files, so they can run on any machine."""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from intercept.agents.policy import Policy
from intercept.features import Feature
from intercept.inputs import InputError
from intercept.runs.provenance import provenance
from intercept.runs.spec import Counts, RunSpec, Trial
from intercept.runs.store import CURVE_COLUMNS, Checkpoint
from intercept.stick import task
from intercept.stick.env import SIMULATOR_CLASSES
from intercept.stick.observer import Observer

SECONDS_A_CHECKPOINT = 10.0
RLLIB_SAMPLES_A_CHECKPOINT = 150_000  # steps x epochs: under a minute
CURVE_ROWS = 400
EVALUATION_SEED = 2**32  # above every training seed
EVALUATION_BATCH = 128
SURVEY_SEED, SURVEY_SLOTS, SURVEY_STEPS = 2**32 + 1, 256, 64


def _observer(spec: RunSpec, own: Sequence[Feature], *simulator: Any) -> Observer:
    if spec.task_version != task.VERSION:
        raise InputError(
            f"the run is of task version {spec.task_version}; this release has {task.VERSION}"
        )
    world = SIMULATOR_CLASSES[spec.simulator](spec.task, *simulator)
    return Observer(world, spec.features(own), spec.frames)


def survey(spec: RunSpec, own: Sequence[Feature]) -> np.ndarray:
    """(2, d) centres and gains that standardise what random actions lead the agent to see.

    It also tries every feature on a wide range of states.
    """
    spec = spec.replace(simulator="compiled")
    observer = _observer(spec, own, SURVEY_SLOTS, spec.condition, SURVEY_SEED)
    simulator, seen = observer.simulator, []
    for _ in range(SURVEY_STEPS):
        simulator.step((task.CHOICES * simulator.sampling_noise()).astype(np.int8))
        simulator.restart(simulator.outcomes.nonzero()[0])
        seen.append(observer.observe().astype(float))
    centre, spread = np.mean(seen, axis=(0, 1)), np.std(seen, axis=(0, 1))
    varies = spread > 1e-6 * np.abs(centre) + 1e-12
    return np.array([centre, 1 / np.where(varies, spread, 1)], np.float32)


def make_learner(spec: RunSpec, own: Sequence[Feature], start: int = 0) -> Any:
    """The engine's learner. Importing torch or Ray takes seconds, which evaluation is spared."""
    recipe = spec.recipe
    scaling = survey(spec, own)
    if not recipe.normalise_inputs:
        scaling[0], scaling[1] = 0, 1
    iterations = recipe.iterations(spec.steps)
    if spec.engine == "rllib":
        from intercept.agents.rllib import RLlibPPO

        world = {"observation": spec.features(own), **spec.task.model_dump()}
        world |= {"frames": spec.frames, "condition": spec.condition, "simulator": spec.simulator}
        return RLlibPPO(world, recipe, scaling, spec.seed, iterations, start)
    from intercept.agents.ppo import PPO

    observer = _observer(spec, own, recipe.environments, spec.condition, spec.seed)
    return PPO(observer, recipe, scaling, spec.seed, iterations)


def advance(checkpoint: Checkpoint, own: Sequence[Feature], seconds: float) -> Checkpoint:
    """Trains for about `seconds`, and at least one iteration. Where it stops changes no result.

    RLlib's own buffers and generators are not saved, so it stops at set iterations instead.
    """
    spec, iteration = checkpoint.spec, checkpoint.iteration
    iterations = spec.recipe.iterations(spec.steps)
    rllib_stride = max(1, RLLIB_SAMPLES_A_CHECKPOINT // (spec.recipe.batch * spec.recipe.epochs))
    rows = min(CURVE_ROWS, iterations)
    curve = checkpoint.arrays.get("curve", np.zeros((rows, len(CURVE_COLUMNS)), int)).copy()
    with closing(make_learner(spec, own, iteration)) as learner:
        if iteration:
            learner.restore(checkpoint.arrays)
        deadline, began = time.monotonic() + seconds, time.process_time()
        while iteration < iterations:
            row = iteration * rows // iterations
            curve[row, 1:] += learner.iterate(iteration)
            iteration += 1
            curve[row, 0] = iteration * spec.recipe.batch
            out_of_time = time.monotonic() > deadline
            if iteration % rllib_stride == 0 if spec.engine == "rllib" else out_of_time:
                break
        spent = checkpoint.provenance.get("cpu_seconds", 0) + time.process_time() - began
        arrays = learner.memory() if iteration < iterations else learner.policy_tensors()
        facts = provenance("torch", *(["ray"] if spec.engine == "rllib" else []))
        facts |= {**learner.hardware(), "cpu_seconds": round(spent, 2)}
    return Checkpoint(spec, iteration, {**arrays, "curve": curve}, facts)


def play(observer: Observer, policy: Policy) -> None:
    """Plays every slot's episode to its end."""
    simulator = observer.simulator
    actions = np.ones((len(simulator.episodes), task.JOINTS), np.int8)
    while len(playing := np.flatnonzero(simulator.outcomes == task.IN_FLIGHT)):
        noise = simulator.sampling_noise()
        actions[playing] = policy.choose(observer.latest[playing], noise[playing])
        simulator.step(actions)
        observer.observe()


def episodes(
    policy: Policy, spec: RunSpec, own: Sequence[Feature], trial: Trial
) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's outcome and length. Every policy meets the same throws, in the same order."""
    tested = spec.task.replace(motor_torque=trial.motor_torque or spec.task.motor_torque)
    spec = spec.replace(simulator=trial.simulator, task=tested)
    observer = _observer(spec, own, EVALUATION_BATCH, trial.condition, EVALUATION_SEED)
    outcomes, lengths, steps = [], [], 0
    with closing(observer.simulator) as simulator:
        while steps < trial.steps:
            play(observer, policy)
            outcomes.append(simulator.outcomes.astype(np.int8))
            lengths.append(simulator.episodes["steps"].astype(np.int32))
            steps += int(lengths[-1].sum())
            simulator.restart_all()
            observer.observe()
    return np.concatenate(outcomes), np.concatenate(lengths)


def evaluate(policy: Policy, spec: RunSpec, own: Sequence[Feature], trial: Trial) -> Counts:
    outcomes, lengths = episodes(policy, spec, own, trial)
    tally = np.bincount(outcomes, minlength=1 + len(task.OUTCOMES))[1:]
    return Counts(tuple(tally.tolist()), int(lengths.sum()))
