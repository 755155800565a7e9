"""Results that are small tidy tables, stored together in one sealed JSON file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from intercept.inputs import InputError
from intercept.runs import files, store


@dataclass(frozen=True)
class Frames:
    about: dict[str, Any]  # the budget, the seeds and the provenance
    tables: dict[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def save(self, file: Path) -> "Frames":
        """Returns what was stored, so that live and stored results give the same tables."""
        tables = {
            name: json.loads(table.to_json(orient="split", index=False, double_precision=6))
            for name, table in self.tables.items()
        }
        with store.lock(file.parent):
            files.write_together({file: files.seal({"about": self.about, **tables})})
        return Frames.load(file)

    @classmethod
    def load(cls, file: Path) -> "Frames":
        if not file.is_file():
            raise InputError(f"{file} is missing")
        record = files.unseal(file.read_bytes(), file)
        about = record.pop("about")
        return cls(about, {name: pd.DataFrame(**table) for name, table in record.items()})
