"""Running jobs in worker processes, on this machine or across a Dask cluster.

Each thread of the pool drives one single-threaded child process over pipes. So a crash is pinned
on the one job that was running, results do not depend on the number of cores, and a child ends by
itself when its parent is killed.
"""

import contextlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from vesselgraph.errors import VesselGraphError

Key = TypeVar("Key")
Call = Callable[[], Any]

TIME_LIMIT_S = 600
_CLUSTER_BACKLOG = 512
_THREAD_SETTINGS = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)

_children: dict[int, subprocess.Popen[bytes]] = {}  # by the thread that drives it
_thread = threading.local()  # `.stopping` tells a local pool's threads not to replace a child


class WorkerDiedError(Exception):
    """A job brought its worker down every time that it was tried."""


def run_all(
    calls: Iterable[tuple[Key, Call]], *, workers: int, scheduler: str | None
) -> Generator[tuple[Key, Any], None, None]:
    """Yield each key with what its call returned, or with a WorkerDiedError, as they finish."""
    pool = _cluster(scheduler) if scheduler else _this_machine(workers)
    backlog = _CLUSTER_BACKLOG if scheduler else 2 * workers
    finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    running: dict[Future[Any], Key] = {}
    waiting = iter(calls)
    with pool as (executor, deaths):
        while True:
            for key, call in islice(waiting, backlog - len(running)):
                future = executor.submit(run_in_child, pickle.dumps(call))
                running[future] = key
                future.add_done_callback(finished.put)
            if not running:
                return
            future = finished.get()
            try:
                outcome = future.result()
            except deaths as death:
                ours = isinstance(death, WorkerDiedError)
                outcome = death if ours else WorkerDiedError("its Dask workers died")
            yield running.pop(future), outcome


Pool = Iterator[tuple[Executor, tuple[type[Exception], ...]]]


@contextmanager
def _this_machine(workers: int) -> Pool:
    stopping = threading.Event()
    threads: list[int] = []

    def enrol() -> None:
        threads.append(threading.get_ident())
        _thread.stopping = stopping

    executor = ThreadPoolExecutor(workers, initializer=enrol)
    try:
        yield executor, (WorkerDiedError,)
    finally:
        stopping.set()
        executor.shutdown(wait=False, cancel_futures=True)
        for child in filter(None, map(_children.get, threads)):
            child.kill()
        executor.shutdown()
        for thread in threads:
            _stop_child(thread)


@contextmanager
def _cluster(address: str) -> Pool:
    try:
        import distributed
    except ImportError:
        raise VesselGraphError("a scheduler needs Dask: install vesselgraph[dask]") from None
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VesselGraphError(f"cannot reach the Dask scheduler {address}: {error}") from None
    log = logging.getLogger("distributed.client")
    was_disabled, log.disabled = log.disabled, True  # it reports a lost scheduler as a traceback
    try:
        with client:
            yield client.get_executor(pure=False), (WorkerDiedError, distributed.KilledWorker)
    except (CancelledError, distributed.client.ClosedClientError):
        raise VesselGraphError(
            f"lost the Dask scheduler {address}; the same command resumes"
        ) from None
    finally:
        log.disabled = was_disabled


def run_in_child(pickled_call: bytes) -> Any:
    """Make the call in this thread's child process. If the child dies, a new one tries again."""
    thread = threading.get_ident()
    for _ in range(2):
        if hasattr(_thread, "stopping") and _thread.stopping.is_set():
            raise CancelledError
        child = _children[thread] = _children.get(thread) or _start_child()
        assert child.stdin is not None and child.stdout is not None
        deadline = time.monotonic() + TIME_LIMIT_S
        timer = threading.Timer(TIME_LIMIT_S, child.kill)
        timer.daemon = True
        timer.start()
        try:
            child.stdin.write(pickled_call)
            child.stdin.flush()
            outcome = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            timed_out = time.monotonic() >= deadline
            _stop_child(thread)
            continue
        finally:
            timer.cancel()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
    if timed_out:
        raise WorkerDiedError(f"it was stopped twice after {TIME_LIMIT_S} s")
    raise WorkerDiedError(f"its worker died twice (exit status {child.returncode}); out of memory?")


def _start_child() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | dict.fromkeys(_THREAD_SETTINGS, "1") | {"PYTHONPATH": _module_path()},
        start_new_session=True,  # Ctrl-C is for the parent to handle
    )


def _module_path() -> str:
    return os.pathsep.join(entry or os.curdir for entry in map(str, sys.path))


def _stop_child(thread: int) -> None:
    if child := _children.pop(thread, None):
        with contextlib.suppress(OSError), child:
            child.kill()


def serve() -> None:
    """The child's loop: answer each call on standard input, until the parent is gone."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the answers
    try:
        while True:
            call = pickle.load(sys.stdin.buffer)
            try:
                outcome = call()
            except Exception as error:
                outcome = error
            pickle.dump(outcome, answers)
            answers.flush()
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(0)
