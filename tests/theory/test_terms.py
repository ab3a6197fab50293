"""Each finite-size term earns its place: with it `predict` meets simulation, and without it not."""

import numpy as np
import pytest

import attnlib as al
from attnlib import Attention as A

from ..problems import mostly_cubic, orthonormal, sharp_softmax

pytestmark = pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
U, MU, LONG = np.eye(100)[0], np.eye(128)[0], np.eye(250)[0]
SMALL, EYE = al.Tokens(400, U), np.eye(100)
SHARP = al.Weights(MU, MU, identity=1).scaled(5)


def zeroed(function):
    return lambda *arguments: 0 * function(*arguments)


def gap(model, tokens, gamma, field, *, trials=40, test="queries"):
    """Return a function that gives today's miss, beyond three standard errors."""
    run = al.simulate(model, tokens, gamma, trials=trials, seed=0, test=test)
    measured, noise = getattr(run, field), 3 * getattr(run.stderr, field)

    def miss():
        predicted = getattr(al.predict(model, tokens, gamma, test=test, extrapolate=True), field)
        return (abs(predicted - measured) - noise) / max(measured, 1)

    return miss


def remove(monkeypatch, module, name):
    module = getattr(al._theory, module)
    monkeypatch.setattr(module, name, zeroed(getattr(module, name)))


@pytest.mark.parametrize("mask", ["diagonal", "causal"])
def test_a_softmaxs_shares_add_up_to_one(mask, monkeypatch):
    miss = gap(A("softmax", SHARP, mask=mask), al.Tokens(512, 1.5 * MU), 100, "train_error")
    assert miss() < 0.04
    remove(monkeypatch, "errors", "shares_add_up")
    assert miss() > 0.04


NEARLY_LINEAR = {
    "identity": (A("identity"), SMALL, 1e-4),
    "small scores": (A("tanh", 0.1 * EYE), SMALL, 1e-6),
    "uncentred relu": (A("relu"), al.Mixture(400, [2 + 2 * U, 2 - 2 * U]), 0.01),
    "two heads": (al.MultiHead([A("identity"), A("tanh", 0.1 * EYE)]), SMALL, 1e-4),
    "a clipped own score": (A(lambda t: np.clip(t, -5, 5), skip=-0.5, mask="none"), SMALL, 1e-4),
}


@pytest.mark.parametrize("name", NEARLY_LINEAR)
def test_the_diagonal_scatters(name, monkeypatch):
    miss = gap(*NEARLY_LINEAR[name], "test_error")
    assert miss() < 0.1
    remove(monkeypatch, "linearise", "diagonal_scatter")
    assert miss() > 0.1


def test_the_diagonal_of_a_linear_head_that_sees_itself_does_not_scatter():
    assert gap(A("identity", skip=-1, mask="none"), SMALL, 1e-3, "test_error")() < 0.1


@pytest.mark.parametrize("rank", [16, 4])
def test_the_diagonal_is_the_only_noise_of_a_narrow_linear_head(rank, monkeypatch):
    key, query = (orthonormal(np.random.default_rng(seed), 200, rank) for seed in (0, 1))
    head = A("identity", al.Weights(key * np.sqrt(200 / rank), query, identity=0))
    miss = gap(head, al.Tokens(400, 1.5 * np.eye(200)[0]), 0.01, "train_error")
    assert miss() < 0.03
    remove(monkeypatch, "linearise", "diagonal_scatter")
    assert miss() > 0.03


def test_tokens_differ_in_length(monkeypatch):
    head = A(mostly_cubic(0.25), al.Weights(LONG, LONG, identity=1))
    miss = gap(head, al.Tokens(1000, LONG), 1, "train_error")
    banded = miss()
    assert banded < 0.03
    remove(monkeypatch, "problem", "slope_scatter")
    assert miss() > max(banded, 0) + 1 / 250  # the bands close a part of the gap, of order 1/p


def test_the_queries_of_a_block_differ(monkeypatch):
    head, tokens = A("softmax", 0.5 * np.eye(128), mask="causal"), al.Tokens(256, 0 * MU)
    miss = gap(head, tokens, 100, "dof", trials=100)
    assert miss() < 1 / tokens.n
    remove(monkeypatch, "linearise", "spread_within_block")
    assert miss() > 1 / tokens.n


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 6, 7, 8])
@pytest.mark.slow
def test_a_sharp_softmax(seed):
    model, tokens, test = sharp_softmax(seed)
    gamma = tokens.n**2 / (20 * tokens.p)
    run = al.simulate(model, tokens, gamma, trials=10, seed=0, test=test, dtype=np.float32)
    result = al.predict(model, tokens, gamma, test=test)
    assert abs(result.train_error - run.train_error) < 0.04 + 3 * run.stderr.train_error
    assert abs(result.test_error - run.test_error) < 0.06 + 3 * run.stderr.test_error


@pytest.mark.slow
def test_a_dense_softmax_gets_its_bands():
    W = 3 * (orthonormal(np.random.default_rng(0), 128, 128) + np.outer(MU, MU))
    assert gap(A("softmax", W), al.Tokens(512, 1.5 * MU), 100, "test_error", trials=16)() < 0.03


def test_a_function_that_oscillates_too_fast_for_its_series_is_all_noise():
    assert gap(A("cos", 25 * EYE), SMALL, 0.1, "train_error")() < 1 / SMALL.p


def test_one_answer_however_the_problem_is_written():
    mu = 3**0.5 * MU
    head = A("tanh", al.Weights(MU, MU, identity=1))
    dense, eye = head.weights.dense(), np.eye(128)
    tokens, mixture = al.Tokens(512, mu), al.Mixture(512, [-mu, mu])
    expected = al.predict(head, tokens, 1).train_error
    assert [
        al.predict(al.MultiHead([head]), tokens, 1).train_error,
        al.predict(head, mixture, 1).train_error,
        al.predict(head, tokens, 1, test="context").train_error,
        al.predict(A(np.tanh, dense), al.Tokens(512, mu, eye), 1).train_error,
        al.predict(A("tanh", al.Weights(dense, eye, identity=0)), tokens, 1).train_error,
    ] == pytest.approx([expected] * 5, rel=1e-6)


@pytest.mark.slow
def test_a_small_a1_gets_its_bands_even_where_the_signal_is_faint():
    mu, slope = np.eye(768)[0], al.hermite(lambda t: np.sin(2 * t))
    size = np.sqrt(0.99 / (slope.nu - slope.a1**2))
    head = A(
        lambda t: 0.1 * t + size * (np.sin(2 * t) - slope.a1 * t),
        al.Weights(2 * mu, mu, identity=1),
    )
    assert gap(head, al.Tokens(3072, mu), 3, "train_error", trials=4)() < 0.01
