"""What is recorded beside a result, and never decides whether it is reused."""

import platform
from importlib.metadata import version
from typing import Any


def provenance(*libraries: str) -> dict[str, Any]:
    names = "intercept", "numpy", "numba", "pybullet", *libraries
    return {
        "versions": {"python": platform.python_version(), **{n: version(n) for n in names}},
        "system": f"{platform.system()} {platform.machine()}",
    }
