"""Pictures of the stick task: the paper's Figure 1, and episodes as they unfold."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from intercept.agents.policy import Policy
from intercept.report.film import captioned, side_by_side
from intercept.report.style import Plot, new_figure
from intercept.stick.bullet import camera
from intercept.stick.task import CHOICES, JOINTS

SCENE_SEED = 345  # a throw that the camera sees from the side
FILM_SIZE = (330, 220)
STEPS_A_FRAME = 2
Agent = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # as `Policy.act`


def act_at_random(observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What an untrained policy does."""
    return rng.integers(CHOICES, size=(len(observations), JOINTS))


def figure1() -> Plot:
    size = 900, 600
    with gym.make("intercept/Stick-v0") as env:
        env.reset(seed=SCENE_SEED)
        for _ in range(15):
            env.step(np.ones(JOINTS, int))
        simulator = env.get_wrapper_attr("simulator")
        picture, state = simulator.picture(0, size), simulator.state
    view, projection = (np.reshape(matrix, (4, 4)) for matrix in camera(size))
    figure, axes = new_figure(
        "PyBullet, 0.15 s into a throw at an arm that stands still.", size=(7, 5)
    )
    axes.imshow(picture)
    axes.set_axis_off()
    parts = {"a) Robot": state.links[0, 1], "b) Stick": state.links[0, -1]}
    for label, point in {**parts, "c) Projectile": state.projectile[0]}.items():
        x, y, _, w = np.append(point, 1) @ view @ projection
        axes.annotate(
            label,
            ((1 + x / w) * size[0] / 2, (1 - y / w) * size[1] / 2),
            xytext=(-50, 42),
            textcoords="offset points",
            arrowprops={"arrowstyle": "->", "shrinkB": 12, "color": "white", "linewidth": 1.5},
            bbox={"boxstyle": "round", "facecolor": "white"},
        )
    return figure


def _film(agent: Agent, title: str, seed: int) -> list[np.ndarray]:
    rng, frames = np.random.default_rng(seed), []
    with gym.make("intercept/Stick-v0", observation="links", frames=2) as env:
        observation, _ = env.reset(seed=seed)
        simulator, info = env.get_wrapper_attr("simulator"), dict[str, Any]()
        while not info:
            observation, _, _, _, info = env.step(agent(observation[None], rng)[0])
            if info or simulator.episodes["steps"][0] % STEPS_A_FRAME == 0:
                caption = f"{title}: {info['outcome']}" if info else title
                frames.append(captioned(simulator.picture(0, FILM_SIZE), caption))
    return frames


def before_and_after(policy: Policy, seed: int = SCENE_SEED) -> list[np.ndarray]:
    """One throw in PyBullet, at an untrained arm and at a Links, 2 Frames policy."""
    agents: dict[str, Agent] = {"Before training": act_at_random, "After training": policy.act}
    return side_by_side([_film(agent, title, seed) for title, agent in agents.items()])
