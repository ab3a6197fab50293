import _thread
import itertools
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import nbclient
import nbformat
import numpy as np
import pytest
import sympy as sp
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import attnlib as al
from attnlib import _progress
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
        assert_same_as_serial(pool, lambda t: np.sin(t))
        lock = threading.Lock()
        with pytest.raises(TypeError, match="cannot be sent"):
            assert_same_as_serial(pool, lambda t: t + lock.locked())


@pytest.mark.slow
def test_a_notebooks_function_reaches_spawned_processes():
    cell = nbformat.v4.new_code_cell("""
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
import numpy as np
import attnlib as al

def bent(t):
    return np.tanh(slope * t)

with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
    for slope in (1, 3):  # the workers must not keep the first
        problem = al.Attention(bent), al.Tokens(40, np.ones(9)), 1
        there, here = (al.simulate(*problem, seed=0, executor=one) for one in (pool, None))
        print(np.isclose(there.test_error, here.test_error, rtol=1e-12))
""")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert "".join(output.text for output in cell.outputs).split() == ["True", "True"]


def test_trials_run_side_by_side_with_a_blas_that_cannot_be_seen(monkeypatch):
    monkeypatch.setattr(runner, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(runner.os, "cpu_count", lambda: 3)
    meeting = threading.Barrier(3, timeout=30)  # which only three trials at once can pass
    arrivals = runner.run_trials(
        lambda seed: meeting.wait(), range(3), executor=None, most_at_once=8, progress=False
    )
    assert sorted(arrivals) == [0, 1, 2]


@pytest.mark.slow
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


def test_ctrl_c_stops_the_trials_on_the_callers_thread_pool(monkeypatch):
    calls, begun, tiles_per_trial = itertools.count(), threading.Event(), 80 * 81 // 2

    def counting(t):
        if t.size > 100 and next(calls):
            begun.set()
        return np.tanh(t)

    def interrupt_once_begun(bar, finished):
        if begun.is_set():
            raise KeyboardInterrupt

    head, tokens = al.Attention(counting), al.Tokens(80 * 512, np.zeros(32))
    with ThreadPoolExecutor(2) as pool:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(_progress._Bar, "update", interrupt_once_begun)
            al.simulate(head, tokens, 1, trials=8, n_test=0, executor=pool)
        # Its threads are still the caller's to use, and remember nothing.
        assert pool.submit(al.features, al.Attention("tanh"), np.eye(3)).result().shape == (3, 3)
    assert next(calls) < tiles_per_trial


def test_an_error_cancels_the_trials_left_on_an_executor():
    started, release = itertools.count(), threading.Event()

    def trial(seed):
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
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress.sys.stderr, "isatty", lambda: terminal)
    al.simulate(al.LinearRegression(), TOKENS, 1, trials=3, progress=progress)
    assert ("simulate:" in capsys.readouterr().err) == shown


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_prediction_shows_progress(terminal, capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress.sys.stderr, "isatty", lambda: terminal)
    al.predict(al.LinearRegression(), al.Mixture(400, np.eye(3, 100)), [1, 10])
    assert ("theory:" in capsys.readouterr().err) == terminal


def test_progress_bar_in_a_real_kernel(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    cell = nbformat.v4.new_code_cell("""
import attnlib as al
al._progress._QUIET_SECONDS = 0
al.simulate(al.LinearRegression(), al.Tokens(8, [1.0]), 1, trials=3);
""")
    nbclient.execute(nbformat.v4.new_notebook(cells=[cell]))
    assert {output.name for output in cell.outputs} == {"stdout"}
    assert "0/3" in "".join(output.text for output in cell.outputs)


def test_waiting_does_not_inflate_the_rate_on_the_bar():
    with _progress.progress_bar(4, True, name="simulate", unit="trial") as bar:
        for second, finished in enumerate([0] * 9 + [1], start=1):  # a poll each second
            bar._time = lambda second=second: bar.start_t + second
            bar.update(finished)
        assert "10.00s/trial" in str(bar)
