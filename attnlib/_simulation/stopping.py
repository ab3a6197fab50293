"""Tell running trials that nobody waits for them any more.

An executor can cancel only the trials that have not begun, and Ctrl-C reaches only the caller.
So each trial calls a checkpoint between tiles, which raises once the caller has given up.
"""

import atexit
import functools
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


class _FileEvent:
    """An Event that can be sent to other processes. On another machine it is never set."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), f"attnlib-stop-{uuid.uuid4().hex}")

    def set(self) -> None:
        with suppress(OSError):  # a full disk must not hide the reason for stopping
            self.path.touch(exist_ok=False)
            # Kept until exit, since a trial that was already queued may yet begin.
            atexit.register(self.path.unlink, missing_ok=True)

    def is_set(self) -> bool:
        with suppress(OSError):  # a worker may be barred from the caller's folder
            return self.path.exists()
        return False


@contextmanager
def stoppable(
    trial: Callable[..., Outcome], executor: Executor
) -> Iterator[Callable[[Any], Outcome]]:
    """Yield `trial` in a form for `executor` that gives up if this block raises."""
    # Not isinstance: a subclass may run its tasks in other interpreters.
    stop = threading.Event() if type(executor) is ThreadPoolExecutor else _FileEvent()
    try:
        yield functools.partial(_run_until, stop, trial)
    except BaseException:
        stop.set()
        raise


def _run_until(
    stop: threading.Event | _FileEvent, trial: Callable[..., Outcome], seed: Any
) -> Outcome:
    def checkpoint() -> None:
        if stop.is_set():
            raise CancelledError

    return trial(seed, checkpoint=checkpoint)
