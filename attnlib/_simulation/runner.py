"""Run trials side by side, and show their progress."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from .stopping import Outcome, stoppable

_POLL_SECONDS = 0.2
_QUIET_SECONDS = 2.0  # a run shorter than this needs no bar
_blas_lock = threading.Lock()


class _Bar(tqdm):
    monitor_interval = 0  # tqdm's monitor thread would outlive the call


def run_trials(
    trial: Callable[..., Outcome],
    seeds: Sequence[Any],
    *,
    executor: Executor | None,
    most_at_once: int,
    progress: bool | None,
) -> list[Outcome]:
    """Return ``trial(seed, checkpoint)`` for each seed, in order."""
    with _bar(len(seeds), progress) as bar:
        if executor is not None:
            return _collect(executor, trial, seeds, bar)
        with _spare_threads(min(most_at_once, len(seeds))) as workers:
            if workers > 1:
                with ThreadPoolExecutor(workers) as pool:
                    return _collect(pool, trial, seeds, bar)
        outcomes = []
        for seed in seeds:
            outcomes.append(trial(seed, checkpoint=lambda: bar.update(0)))
            bar.update()
        return outcomes


def _collect(
    executor: Executor, trial: Callable[..., Outcome], seeds: Sequence[Any], bar: _Bar
) -> list[Outcome]:
    futures = []
    with stoppable(trial, executor) as task:
        try:
            for seed in seeds:
                futures.append(executor.submit(task, seed))
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    future.result()  # raise a trial's error now, not after the rest
                bar.update(len(finished))
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()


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
        threads = max((pool["num_threads"] for pool in _blas().info()), default=1)
        workers = min(wanted, threads)
        with _blas().limit(limits=threads // workers):
            yield workers
    finally:
        _blas_lock.release()


def _bar(total: int, progress: bool | None) -> _Bar:
    notebook = type(sys.stdout).__module__.startswith("ipykernel")
    watched = notebook or (sys.stderr is not None and sys.stderr.isatty())
    automatic = watched and not os.environ.get("TQDM_DISABLE")
    return _Bar(
        total=total,
        desc="simulate",
        unit="trial",
        file=sys.stdout if notebook else sys.stderr,  # Jupyter paints stderr as an error
        miniters=0,
        smoothing=0,  # a moving average would take each poll for the start of a trial
        disable=not (automatic if progress is None else progress),
        delay=0 if progress else _QUIET_SECONDS,
        leave=bool(progress),
    )
