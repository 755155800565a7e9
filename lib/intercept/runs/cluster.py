"""Sends jobs to an existing Ray cluster. Checkpoints travel with them, so no disk is shared."""

import ipaddress
import logging
import os
import socket
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from intercept.inputs import InputError
from intercept.ray_import import import_ray

CONNECT_SECONDS = 3
RETRIES = 5  # of a job whose node or worker dies


def reach(address: str) -> bool:
    """Whether the address is on loopback. Ray itself would retry a dead one for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or parts.path:
            raise ValueError
    except ValueError:
        raise InputError(
            f"ray: expected HOST:PORT, such as 127.0.0.1:6379, not {address!r}"
        ) from None
    try:
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as connection:
            return ipaddress.ip_address(connection.getpeername()[0]).is_loopback
    except OSError as error:
        raise InputError(f"ray: no cluster answers at {address} ({error})") from None


class RayPool:
    def __init__(self, address: str, size: int) -> None:
        loopback = reach(address)
        # Bounds the wait when something other than Ray listens there.
        os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
        os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(CONNECT_SECONDS))
        self._ray = import_ray(loopback)
        if self._ray.is_initialized():
            raise InputError("ray: this process is connected already; call ray.shutdown() first")
        try:
            self._ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, self._ray.exceptions.RayError) as error:
            raise InputError(f"ray: cannot join a cluster at {address}: {error}") from None
        self.size = size or max(1, int(self._ray.cluster_resources().get("CPU", 0)))
        self._call = self._ray.remote(num_cpus=1, max_retries=RETRIES)(lambda job: job())

    def submit(self, slot: int, job: Any) -> Future:
        return self._call.remote(job).future()

    def close(self) -> None:
        self._ray.shutdown()  # which ends this driver's jobs, and nobody else's
