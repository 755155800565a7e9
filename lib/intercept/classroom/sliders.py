"""Throw a ball or a duck at an agent and watch its cues: with sliders, or as a still picture."""

from collections.abc import Callable
from functools import cache
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display

from intercept import paths
from intercept.classroom.fielder import class_fielder
from intercept.fielder import baselines
from intercept.fielder.cues import SETS
from intercept.fielder.env import FielderEnv
from intercept.fielder.flight import TIME_STEP, fly
from intercept.progress import in_jupyterlab
from intercept.report.style import BLUE, GREY, ORANGE, PALETTE, VERMILION, Plot, new_figure
from intercept.runs.store import Run
from intercept.stick import task
from intercept.stick.compiled import CompiledSimulator
from intercept.stick.observer import Observer

FIELDERS = (*(f"learned, set {name}" for name in SETS), *baselines.BASELINES)
ARMS = tuple(f"{name}-{frames}f" for frames in (2, 1) for name in ("links", "joints", "both"))
_learned = cache(class_fielder)


def throw_ball(agent: str = FIELDERS[0], angle: float = 60, position: float = 50) -> Plot:
    cues = "A" if agent in baselines.BASELINES else agent[-1]
    fielder = baselines.BASELINES.get(agent) or _learned(cues)
    senses = getattr(fielder, "reading", None)
    env = FielderEnv(cues, **(dict(senses.senses) if senses else {}))
    steps = list(baselines.play(env, fielder, options={"angle": angle, "position": position}))
    flight, caught = fly(angle), steps[-1][1]["is_success"]
    source = f"Fielder: {agent}. Learned ones: seed 0 of the reading with a trace, 10,000 trials."
    figure, (field, inputs) = new_figure(source, 1, 2, (10, 3.6))
    times = np.minimum(TIME_STEP * np.arange(len(steps)), flight.time)
    field.plot(times, [*flight.samples[:, 0], flight.landing], color=VERMILION, label="ball")
    field.plot(times, [info["position"] for _, info in steps], color=BLUE, label="fielder")
    field.set(xlabel="Time (s)", ylabel="Distance from the batter (m)", ylim=(0, 85))
    field.set_title("Caught" if caught else "Missed")
    inputs.set_prop_cycle(color=PALETTE)
    seen = [observation for observation, _ in steps[:-1]]
    inputs.plot(flight.times, seen, label=[cue.name for cue in env.inputs])
    inputs.set(xlabel="Time (s)", ylabel="Input, scaled to its clip", title="What it sees")
    field.legend(frameon=False)
    inputs.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def throw_duck(
    agent: str = ARMS[0], bearing: float = 60, speed: float = 3, rise: float = 1.5, noise: float = 0
) -> Plot:
    """`bearing` is in degrees from where the arm points; the rest are m/s, m/s and m."""
    run = Run(paths.SHIPPED_RUNS / "fast" / agent / "seed-0")
    simulator, policy = CompiledSimulator(run.spec.task, 1), run.policy()
    episode, state = simulator.episodes[0], simulator.state
    toward = np.arctan2(*state.links[0, -1, 1::-1]) + np.radians(bearing)
    x, y = np.cos(toward), np.sin(toward)
    start = task.THROW_DISTANCE * x, task.THROW_DISTANCE * y, task.THROW_HEIGHT
    episode["position"] = episode["observed"] = start
    episode["velocity"], episode["observation_noise"] = (-speed * x, -speed * y, rise), noise
    observer, history = Observer(simulator, run.spec.features(), run.spec.frames), []
    while True:
        history.append(
            [array[0].copy() for array in (state.links, state.projectile, state.joint_angles)]
        )
        if episode["outcome"]:
            break
        simulator.step(policy.choose(observer.latest, simulator.sampling_noise()))
        observer.observe()
    links, seen, angles = map(np.array, zip(*history, strict=True))
    times = task.TIME_STEP * np.arange(len(links))

    source = f"The shipped fast policy {agent}, seed 0, in the compiled simulator."
    figure, (above, joints, places) = new_figure(source, 1, 3, (11, 3.7))
    for pose, alpha in [*((pose, 0.15) for pose in links[::5]), (links[-1], 1.0)]:
        above.plot(*pose[: task.JOINTS + 1, :2].T, color=GREY, alpha=alpha)
        above.plot(*pose[task.JOINTS :, :2].T, color=VERMILION, alpha=alpha, linewidth=2.5)
    above.plot(*seen[:, :2].T, ".", color=ORANGE, markersize=3)
    above.set(xlim=(-2.1, 2.1), ylim=(-2.1, 2.1), aspect="equal", xlabel="x (m)", ylabel="y (m)")
    above.set_title(task.OUTCOMES[episode["outcome"] - 1])
    joints.set_prop_cycle(color=PALETTE)
    joints.plot(times, angles)
    joints.set(xlabel="Time (s)", ylabel="Angle (rad)", title="What Joints see")
    for axis, colour in enumerate(PALETTE[:3]):
        places.plot(times, links[:, -2, axis], color=colour, label=f"stick {'xyz'[axis]}")
        places.plot(times, seen[:, axis], ":", color=colour)
    places.set(
        xlabel="Time (s)", ylabel="Position (m)", title="Part of what Links see (dots: duck)"
    )
    places.legend(frameon=False, fontsize=8)
    return figure


def _sliders(throw: Callable[..., Plot], agents: tuple[str, ...], **ranges: tuple) -> None:
    """Without a person at a live kernel, it shows the picture for the starting values."""
    if not in_jupyterlab():
        display(throw())
        return
    controls: dict[str, Any] = {"agent": ipywidgets.Dropdown(options=agents, description="agent")}
    for (name, (low, high, step)), value in zip(
        ranges.items(), (throw.__defaults__ or ())[1:], strict=True
    ):
        controls[name] = ipywidgets.FloatSlider(
            value, min=low, max=high, step=step, description=name, continuous_update=False
        )
    picture = ipywidgets.Image(format="png")

    def redraw(_: object = None) -> None:
        picture.value = throw(**{name: each.value for name, each in controls.items()})._repr_png_()

    for control in controls.values():
        control.observe(redraw, "value")
    redraw()
    display(ipywidgets.VBox([*controls.values(), ipywidgets.HBox([picture])]))


def ball_sliders() -> None:
    _sliders(throw_ball, FIELDERS, angle=(30, 85, 1), position=(30, 80, 0.5))


def duck_sliders() -> None:
    ranges = {"bearing": (-180, 180, 5), "speed": (1, 5, 0.1), "rise": (0, 2.5, 0.1)}
    _sliders(throw_duck, ARMS, **ranges, noise=(0, 0.3, 0.01))
