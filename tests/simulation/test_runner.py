import _thread
import itertools
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from threadpoolctl import threadpool_info, threadpool_limits

import attnlib as al
from attnlib._simulation import runner

TOKENS = al.Tokens(80, np.full(30, 0.2), np.linspace(1, 2, 30))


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
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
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
    monkeypatch.delitem(runner.sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(runner, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(runner.sys.stderr, "isatty", lambda: terminal)
    al.simulate(al.LinearRegression(), TOKENS, 1, trials=3, progress=progress)
    assert ("simulate:" in capsys.readouterr().err) == shown
