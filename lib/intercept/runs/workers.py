"""Who runs the jobs: local processes, or a Ray cluster.

A chain is a generator in the driver. It yields a job, is sent the job's result, stores it and
yields the next. Jobs are pure, so a lost one is simply run again.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from functools import partial
from typing import Annotated, Any, Protocol

import loky
import psutil
from pydantic import Field

from intercept.inputs import InputError, Model, Whole
from intercept.progress import progress_bar

WorkerCount = Annotated[Whole, Field(le=1024)]  # 0: one for each core
Job = Callable[[], Any]
Chain = Generator[Job, Any]

ATTEMPTS = 3  # for a job whose worker dies
FILES_A_WORKER = 10  # its pipes, and its run's lock and log
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Pool(Protocol):
    size: int

    def submit(self, slot: int, job: Job) -> Future: ...

    def close(self) -> None: ...


def _follow(driver: int) -> None:
    """Ends this worker when its driver goes, however it goes. Ctrl-C is the driver's to handle."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # on Windows, an orphan keeps its parent's id
            parent = psutil.Process(driver)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _affordable(workers: int) -> int:
    """Raises the limit on open files as far as the workers need; past that, they are fewer."""
    if sys.platform == "win32":
        return workers
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    taken = psutil.Process().num_fds() + 2 * FILES_A_WORKER  # a worker needs more as it starts
    wanted = taken + FILES_A_WORKER * workers
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max(1, (allowed - taken) // FILES_A_WORKER)


class LocalPool:
    """An executor for each worker, since a process that dies takes its executor's jobs with it."""

    def __init__(self, size: int) -> None:
        self.size = _affordable(size)
        self._executors: dict[int, Any] = {}

    def submit(self, slot: int, job: Job) -> Future:
        if slot in self._executors:
            try:
                return self._executors[slot].submit(job)
            except loky.BrokenProcessPool:
                pass
        self._executors[slot] = loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD
        )
        return self._executors[slot].submit(job)

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)


class Workers(Model):
    workers: WorkerCount = 0
    ray: str = ""  # HOST:PORT of a Ray cluster; empty for local processes

    def _pool(self) -> Pool:
        if self.ray:
            from intercept.runs.cluster import RayPool

            return RayPool(self.ray, self.workers)
        return LocalPool(self.workers or loky.cpu_count())

    def check_cluster(self) -> None:
        """Fails at once on a dead address, even if no job turns out to need the cluster."""
        if self.ray:
            from intercept.runs.cluster import reach

            reach(self.ray)

    def drive(self, chains: Mapping[str, Chain]) -> None:
        """Runs every chain to its end. A failure stops only its own chain, and is raised last."""
        if not chains:
            return
        failures: dict[str, Exception] = {}
        try:
            with closing(self._pool()) as pool:
                _drive(pool, iter(chains.items()), failures)
        finally:
            for chain in chains.values():
                chain.close()
        if failures:
            first = next(iter(failures.values()))
            names: dict[str, list[str]] = {}
            for name, error in failures.items():
                names.setdefault(_describe(error), []).append(name)
            lines = [
                f"{one}{f' and {len(more)} more' * bool(more)}: {cause}"
                for cause, (one, *more) in names.items()
            ]
            summary = f"{len(failures)} of {len(chains)} failed; the rest are kept.\n"
            raise InputError(summary * (len(chains) > 1) + "\n".join(lines[:10])) from first

    def map[T](self, title: str, jobs: Mapping[Any, Callable[[], T]]) -> dict[Any, T]:
        """Each job's result under its key."""
        if not jobs:
            return {}
        results: dict[Any, T] = {}

        def chain(key: Any) -> Chain:
            results[key] = yield jobs[key]
            bar.update()

        with progress_bar(title, len(jobs), "job") as bar:
            self.drive({str(key): chain(key) for key in jobs})
        return {key: results[key] for key in jobs}


def _describe(error: Exception) -> str:
    cause = getattr(error, "cause", error)  # Ray wraps what a job raises
    return str(cause) if isinstance(cause, InputError) else f"{type(cause).__name__}: {cause}"


def _drive(pool: Pool, waiting: Iterator[tuple[str, Chain]], failures: dict[str, Any]) -> None:
    running: dict[Future, tuple[int, str, Chain, Job, int]] = {}

    def resume(slot: int, steps: Iterable[tuple[str, Chain, Callable[[], Job]]]) -> None:
        """Gives the slot to the first of these chains that has a job."""
        for name, chain, next_job in steps:
            try:
                job = next_job()
            except StopIteration:
                continue
            except Exception as error:
                failures[name] = error
                chain.close()
            else:
                running[pool.submit(slot, job)] = slot, name, chain, job, 1
                return
        if steps is not unstarted:
            resume(slot, unstarted)

    unstarted = ((name, chain, partial(next, chain)) for name, chain in waiting)
    for slot in range(pool.size):
        resume(slot, unstarted)
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            slot, name, chain, job, attempt = running.pop(future)
            error = future.exception()
            if isinstance(error, loky.BrokenProcessPool) and attempt < ATTEMPTS:
                running[pool.submit(slot, job)] = slot, name, chain, job, attempt + 1
            elif error:
                resume(slot, [(name, chain, partial(chain.throw, error))])
            else:
                resume(slot, [(name, chain, partial(chain.send, future.result()))])
