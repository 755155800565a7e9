"""The one place where Ray is imported.

With its defaults Ray starts itself on first use, listens on the LAN and queries cloud metadata
services. Nothing in this package starts Ray: RLlib runs inside a worker without it, and `--ray`
joins a cluster that the user started.
"""

import os
from typing import Any


def import_ray(loopback_only: bool) -> Any:
    """Ray reads these settings once, as it is imported."""
    os.environ.update(RAY_ENABLE_AUTO_CONNECT="0", RAY_USAGE_STATS_ENABLED="0")
    if loopback_only:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, on any system
    import ray

    return ray
