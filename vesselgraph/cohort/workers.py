"""Running jobs in worker processes, on this machine or across a Dask cluster.

Each thread, here or on a Dask worker, drives a loky pool of one single-threaded process. A death
breaks a whole loky pool, so this pins it on the one job that was running. And results do not depend
on the number of cores.
"""

import logging
import multiprocessing
import os
import pickle
import queue
import re
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
import loky
import psutil
from loky.backend.context import LokyContext

from vesselgraph.errors import VesselGraphError

Call = Callable[[], Any]

TIME_LIMIT_S = 600
_CLUSTER_BACKLOG = 512
_THREADED = ("OMP", "MKL", "OPENBLAS", "NUMBA")
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREADED}
_ENVIRONMENT |= {"VECLIB_MAXIMUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_ENVIRONMENT |= {"PYTHONSAFEPATH": "1"}  # no file of the working directory shadows a module
# loky renews a process that has grown, as one does when its first photograph loads torch.
warnings.filterwarnings("ignore", "A worker was restarted", module="loky")


class WorkerDiedError(Exception):
    """A job brought its worker down every time that it was tried."""


def run_all[Key](
    calls: Iterable[tuple[Key, Call]], *, workers: int, scheduler: str | None
) -> Generator[tuple[Key, Any]]:
    """Yield each key with what its call returned, or with a WorkerDiedError, as they finish."""
    pool = _cluster(scheduler) if scheduler else _this_machine(workers)
    backlog = _CLUSTER_BACKLOG if scheduler else 2 * workers
    finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    running: dict[Future[Any], Key] = {}
    waiting = iter(calls)
    with pool as (submit, deaths):
        while True:
            for key, call in islice(waiting, backlog - len(running)):
                future = submit(cloudpickle.dumps(call))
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


# How to submit a pickled call, and the errors that mean that it brought its worker down.
Pool = Iterator[tuple[Callable[[bytes], Future[Any]], tuple[type[Exception], ...]]]


@contextmanager
def _this_machine(workers: int) -> Pool:
    with ThreadPoolExecutor(workers) as threads, closing(Children()) as children:
        yield lambda call: threads.submit(children.call, call), (WorkerDiedError,)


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
            submit = partial(client.get_executor(pure=False).submit, _call_on_dask_worker)
            yield submit, (WorkerDiedError, distributed.KilledWorker)
    except CancelledError, distributed.client.ClosedClientError:
        raise VesselGraphError(
            f"lost the Dask scheduler {address}; the same command resumes"
        ) from None
    finally:
        log.disabled = was_disabled


class Children:
    """A child process for each thread that calls, until `close` kills them all."""

    def __init__(self) -> None:
        self._pools: dict[int, Any] = {}
        self._closed = False
        self._lock = threading.Lock()

    def call(self, pickled_call: bytes) -> Any:
        """Make the call in this thread's child. If the child dies, a new one tries again."""
        for _ in range(2):
            try:
                return self._submit(pickled_call).result(TIME_LIMIT_S)
            except TimeoutError:
                cause = f"it was stopped twice after {TIME_LIMIT_S} s"
            except loky.BrokenProcessPool as error:
                status = "".join(re.findall(r"\((-?\d+)\)", str(error)))  # only given as text
                cause = f"its worker died twice (exit status {status}); out of memory?"
            with self._lock:
                self._pools.pop(threading.get_ident()).shutdown(kill_workers=True)
        raise WorkerDiedError(cause)

    def _submit(self, pickled_call: bytes) -> Any:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise CancelledError
            if thread not in self._pools:
                # A daemon, as a Dask worker is, may not have children. Ours end with it anyway.
                multiprocessing.current_process().daemon = False
                self._pools[thread] = loky.ProcessPoolExecutor(
                    1,
                    context=LokyContext(),
                    initializer=_follow_parent,
                    initargs=(os.getpid(),),
                    env=_ENVIRONMENT,
                )
            return self._pools[thread].submit(_unpickle_and_call, pickled_call)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for pool in self._pools.values():
                pool.shutdown(kill_workers=True)


_children_of_dask_worker = Children()


def _call_on_dask_worker(pickled_call: bytes) -> Any:
    return _children_of_dask_worker.call(pickled_call)


def _unpickle_and_call(pickled_call: bytes) -> Any:
    return pickle.loads(pickled_call)()


def _follow_parent(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and end when the parent is killed."""

    def watch() -> None:
        while (parent := psutil.Process().parent()) and parent.pid == parent_id:
            time.sleep(0.5)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
