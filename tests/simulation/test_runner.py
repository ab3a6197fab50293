import _thread
import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import sympy as sp
from threadpoolctl import threadpool_info, threadpool_limits

import attnlib as al
from attnlib._simulation import runner

TOKENS = al.Tokens(80, np.full(30, 0.2), np.linspace(1, 2, 30))
DASK = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def assert_same_as_serial(executor, f):
    def samples(executor):
        run = al.simulate(al.Attention(f), TOKENS, [0.1, 1], trials=6, seed=1, executor=executor)
        return run.samples.test_error

    with threadpool_limits(1):
        serial = samples(None)
    assert samples(executor) == pytest.approx(serial, rel=1e-12)


def test_side_by_side_threads():
    with threadpool_limits(2):
        assert_same_as_serial(None, "tanh")


def test_process_pool():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_as_serial(pool, "relu")
        assert_same_as_serial(pool, sp.tanh(sp.Symbol("t")))
        with pytest.raises(TypeError, match="cannot be sent"):
            assert_same_as_serial(pool, lambda t: t)


def test_dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(**DASK) as cluster, cluster.get_client() as client:
        assert_same_as_serial(client.get_executor(), lambda t: np.sin(t))
        with pytest.raises(TypeError, match="get_executor"):
            assert_same_as_serial(client, "tanh")


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_trial_midway_and_restores_the_threads(threads):
    calls, tiles_per_trial = itertools.count(), 60 * 61 // 2

    def interrupting(t):
        if t.size > 100 and next(calls) == 3:
            _thread.interrupt_main()
        return np.tanh(t)

    with threadpool_limits(threads):
        before = threadpool_info(), threading.active_count()
        with pytest.raises(KeyboardInterrupt):
            al.simulate(al.Attention(interrupting), al.Tokens(60 * 512, np.zeros(32)), 1, trials=50)
        assert (threadpool_info(), threading.active_count()) == before
    assert next(calls) < tiles_per_trial


@dataclass
class CountingTanh:
    """Leaves a byte in `log` for each tile, in whichever process it runs."""

    log: Path

    def __call__(self, t):
        if t.size > 100:
            with self.log.open("ab") as log:
                log.write(b".")
        return np.tanh(t)


@contextmanager
def dask_executor():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(**DASK) as cluster, cluster.get_client() as client:
        yield client.get_executor()
        # Closing the cluster would kill the trials, so first let every worker run dry.
        while any(client.run(lambda dask_worker: len(dask_worker.state.executing)).values()):
            time.sleep(0.05)


@pytest.mark.parametrize(
    "make_executor",
    [
        lambda: ThreadPoolExecutor(2),
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
        dask_executor,
    ],
    ids=["threads", "processes", "dask"],
)
def test_ctrl_c_stops_the_trials_running_on_an_executor(make_executor, tmp_path, monkeypatch):
    log, tiles_per_trial = tmp_path / "tiles", 80 * 81 // 2
    head, tokens = al.Attention(CountingTanh(log)), al.Tokens(80 * 512, np.zeros(32))

    def interrupt_once_begun(bar, finished):
        if log.exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(runner._Bar, "update", interrupt_once_begun)
    with make_executor() as executor:
        with pytest.raises(KeyboardInterrupt):
            al.simulate(head, tokens, 1, trials=8, n_test=0, executor=executor)
        assert executor.submit(abs, -1).result() == 1  # it is still the caller's to use
    assert log.stat().st_size < tiles_per_trial


def test_the_stop_file_exists_only_from_a_stop_until_exit(tmp_path):
    script = """
import os, tempfile
from concurrent.futures import Executor
from attnlib._simulation.stopping import stoppable

for trial in (lambda seed, checkpoint: checkpoint(), lambda seed, checkpoint: 1 / 0):
    try:
        with stoppable(trial, Executor()) as task:
            task(0)
    except ZeroDivisionError:
        pass
    print(len(os.listdir(tempfile.gettempdir())))
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    counts = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert counts.split() == ["0", "1"]
    assert not list(tmp_path.iterdir())


def test_an_error_cancels_the_trials_left_on_an_executor():
    started, release = itertools.count(), threading.Event()

    def trial(seed, checkpoint):
        if next(started) == 0:
            raise ZeroDivisionError
        release.wait(10)

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(ZeroDivisionError):
            runner.run_trials(trial, range(50), executor=pool, most_at_once=1, progress=False)
        release.set()
    assert next(started) <= 2


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"),
    [(True, False, True), (False, True, False), (None, True, True), (None, False, False)],
)
def test_progress_bar(progress, terminal, shown, capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    monkeypatch.setattr(runner, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(runner.sys.stderr, "isatty", lambda: terminal)
    al.simulate(al.LinearRegression(), TOKENS, 1, trials=3, progress=progress)
    assert ("simulate:" in capsys.readouterr().err) == shown


def test_progress_bar_in_a_real_kernel(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    cell = nbformat.v4.new_code_cell("""
import attnlib as al
al._simulation.runner._QUIET_SECONDS = 0
al.simulate(al.LinearRegression(), al.Tokens(8, [1.0]), 1, trials=3);
""")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert {output.name for output in cell.outputs} == {"stdout"}
    assert "0/3" in "".join(output.text for output in cell.outputs)


def test_waiting_does_not_inflate_the_rate_on_the_bar():
    with runner._bar(4, progress=True) as bar:
        for second, finished in enumerate([0] * 9 + [1], start=1):  # a poll each second
            bar._time = lambda second=second: bar.start_t + second
            bar.update(finished)
        assert "10.00s/trial" in str(bar)
