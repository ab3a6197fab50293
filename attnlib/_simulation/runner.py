"""Run trials side by side, show their progress, and call them off."""

import functools
import os
import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import cloudpickle
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .._progress import progress_bar

Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.2
_blas_lock = threading.Lock()
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def run_trials(
    trial: Callable[[Any], Outcome],
    seeds: Sequence[Any],
    executor: futures.Executor | None,
    most_at_once: int,
    progress: bool | None,
) -> list[Outcome]:
    """Return ``trial(seed)`` for each seed, in order."""
    if executor is not None and not isinstance(executor, futures.Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for a Dask client pass client.get_executor()."
        )
    with progress_bar(len(seeds), progress, name="simulate", unit="trial") as bar:
        if executor is not None:
            return _collect(executor, trial, seeds, bar)
        with _spare_threads(min(most_at_once, len(seeds))) as workers:
            if workers > 1:
                with futures.ThreadPoolExecutor(workers) as pool:
                    return _collect(pool, trial, seeds, bar)
        outcomes = []
        for seed in seeds:
            outcomes.append(trial(seed))
            bar.update()
        return outcomes


def stop_if_abandoned() -> None:
    """End this thread's trial if its caller has left. Ctrl-C reaches only the main thread."""
    if (event := _abandoned.get()) is not None and event.is_set():
        raise futures.CancelledError


def _collect(
    executor: futures.Executor, trial: Callable[[Any], Outcome], seeds: Sequence[Any], bar: tqdm
) -> list[Outcome]:
    submitted, abandoned = [], threading.Event()
    # Not isinstance: a subclass may run its tasks in other interpreters.
    if type(executor) is futures.ThreadPoolExecutor:
        trial = functools.partial(_run_until, abandoned, trial)
    else:
        trial = functools.partial(_run_pickled, _pickled(trial))
    try:
        for seed in seeds:
            submitted.append(executor.submit(trial, seed))
        pending = set(submitted)
        while pending:
            finished, pending = futures.wait(pending, _POLL_SECONDS, futures.FIRST_COMPLETED)
            for future in finished:
                future.result()  # raise a trial's error now, not after the rest
            bar.update(len(finished))
        return [future.result() for future in submitted]
    finally:
        abandoned.set()
        for future in submitted:
            future.cancel()


def _run_until(abandoned: threading.Event, trial: Callable[[Any], Outcome], seed: Any) -> Outcome:
    context = copy_context()
    context.run(_abandoned.set, abandoned)
    return context.run(trial, seed)


def _pickled(trial: Callable[[Any], Outcome]) -> bytes:
    # pickle sends a function's name, which means nothing elsewhere if a notebook defined it.
    try:
        return cloudpickle.dumps(trial)
    except (pickle.PicklingError, TypeError) as error:
        raise TypeError(
            f"f cannot be sent to the executor's processes ({error}); use a name, a sympy "
            "expression or a function that needs only its argument."
        ) from error


def _run_pickled(trial: bytes, seed: Any) -> Any:
    return pickle.loads(trial)(seed)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _spare_threads(wanted: int) -> Iterator[int]:
    """Trade BLAS's threads for whole trials, which use the cores better; yield how many."""
    # The limit is process-wide: two calls that overlapped would restore each other's values.
    if wanted < 2 or not _blas_lock.acquire(blocking=False):
        yield 1
        return
    try:
        cores = os.cpu_count() or 1  # for a BLAS that threadpoolctl cannot see, such as Apple's
        threads = max((pool["num_threads"] for pool in _blas().info()), default=cores)
        workers = min(wanted, threads)
        with _blas().limit(limits=threads // workers):
            yield workers
    finally:
        _blas_lock.release()
