"""Writes a run's curve for TensorBoard as it grows."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from intercept.runs import curves
from intercept.runs.files import writing

_TAGS = (
    *(f"outcomes/{name}" for name in ("success", *curves.EVENTS[1:])),
    *(f"learner/{name}" for name in curves.DIAGNOSTICS),
)


class Events:
    def __init__(self, run_folder: Path, steps: float) -> None:
        """The rows up to `steps` have been written before."""
        from tensorboardX.event_file_writer import EventsWriter  # slow to import

        self._folder, self._steps = run_folder.absolute() / "tensorboard", steps
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
            if not steps:  # any that are there describe the run that this one replaces
                for file in self._folder.glob("events.out.tfevents.*"):
                    file.unlink()
            self._writer = EventsWriter(str(self._folder / "events"), f".{time.time_ns()}")

    def write(self, curve: np.ndarray) -> None:
        from tensorboardX.proto.event_pb2 import Event

        values = np.hstack([curves.outcome_rates(curve), curve[:, -len(curves.DIAGNOSTICS) :]])
        with writing(self._folder):
            for steps, row in zip(curve[:, 0], values, strict=True):
                if steps > self._steps:
                    event, self._steps = Event(wall_time=time.time(), step=int(steps)), steps
                    for tag, value in zip(_TAGS, row, strict=True):
                        event.summary.value.add(tag=tag, simple_value=value)
                    self._writer.write_event(event)
            self._writer.flush()

    def close(self) -> None:
        with suppress(OSError):  # `write` has reported it
            self._writer.close()
