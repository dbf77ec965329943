"""Where the tasks run: in threads here, or on a Dask cluster."""

import contextlib
import functools
import importlib
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass

from ..command import Error
from . import runner

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Pool:
    # Takes the arguments of runner.run.
    submit: Callable[..., Future[runner.Outcome]]
    # How many tasks can run at once just now.
    width: Callable[[], int]
    # What a task raises if it was lost for a reason of its own, and the others can go on.
    losses: tuple[type[Exception], ...] = ()


@contextlib.contextmanager
def local(jobs: int) -> Iterator[Pool]:
    """The work is done in child processes, so threads are enough."""
    stopped = threading.Event()
    executor = ThreadPoolExecutor(jobs)
    run = functools.partial(runner.run, is_stopped=stopped.is_set)
    try:
        yield Pool(lambda *arguments: executor.submit(run, *arguments), lambda: jobs)
    finally:
        stopped.set()
        executor.shutdown(cancel_futures=True)


@contextlib.contextmanager
def cluster(address: str, warn: Callable[[str], None]) -> Iterator[Pool]:
    """The scheduler hands the tasks of a worker that dies to the others."""
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise Error(f"--scheduler needs Dask, which {sys.executable} lacks; install "
                    "python3-distributed, or name another Python in $RES_PYTHON") from None
    # So a worker needs only the command, and not this package.
    importlib.import_module("cloudpickle").register_pickle_by_value(runner)
    # Dask logs a traceback for each failure that it also raises.
    logging.disable(logging.ERROR)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise Error(f"cannot reach a Dask scheduler at {address}: {error}") from None
    lost = Error(f"lost the scheduler at {address}; the same command resumes")

    def width() -> int:
        try:
            return max(int(sum(client.nthreads().values())), 1)
        except OSError:
            raise lost from None

    with client:
        if not client.nthreads():
            warn(f"{address} has no workers yet; waiting for one")
        try:
            yield Pool(functools.partial(client.get_executor(pure=False).submit, runner.run), width,
                       (distributed.KilledWorker,))
        except CancelledError:
            raise lost from None
        except FileNotFoundError as error:
            raise Error(f"a worker cannot run {error.filename}; "
                        "install RES at that path on every worker") from None
