"""Writes a run's curve for TensorBoard as it grows."""

import time
from pathlib import Path

import numpy as np

from intercept.runs import curves

FOLDER = "tensorboard"


class Events:
    def __init__(self, run_folder: Path, steps: float) -> None:
        """The rows up to `steps` have been written before."""
        from tensorboardX.event_file_writer import EventsWriter  # slow to import

        folder, self.steps = run_folder / FOLDER, steps
        folder.mkdir(exist_ok=True)
        if not steps:  # any that are there describe the run that this one replaces
            for file in folder.glob("events.out.tfevents.*"):
                file.unlink()
        self._writer = EventsWriter(str(folder.absolute() / "events"), f".{time.time_ns()}")

    def write(self, curve: np.ndarray) -> None:
        from tensorboardX.proto.event_pb2 import Event

        names = [f"outcomes/{name}" for name in ("success", *curves.EVENTS[1:])]
        names += [f"learner/{name}" for name in curves.DIAGNOSTICS]
        values = np.hstack([curves.outcome_rates(curve), curve[:, -len(curves.DIAGNOSTICS) :]])
        for steps, row in zip(curve[:, 0], values, strict=True):
            if steps > self.steps:
                event, self.steps = Event(wall_time=time.time(), step=int(steps)), steps
                for name, value in zip(names, row, strict=True):
                    event.summary.value.add(tag=name, simple_value=value)
                self._writer.write_event(event)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()
