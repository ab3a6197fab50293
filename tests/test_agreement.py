"""Theory against simulation. They share no formula, so this is the test that matters most."""

import warnings

import numpy as np
import pytest

import attnlib as al

GAMMA = np.array([0.03, 1.0, 30.0])


def assert_agree(model, tokens, *, outliers=0):
    run = al.simulate(model, tokens, GAMMA, trials=24, seed=0, dtype=np.float32)
    with warnings.catch_warnings(action="ignore", category=al.ValidityWarning):
        result = al.predict(model, tokens, GAMMA)
    for name in ("train_error", "test_error", "misclassification", "dof"):
        # Four standard errors, and the finite-size bias, of relative order 1/min(n, p).
        predicted = getattr(result, name)
        allowed = 4 * getattr(run.stderr, name) + 2 * predicted / min(tokens.n, tokens.p)
        allowed += (name == "dof") * outliers / tokens.n  # each is worth one degree of freedom
        assert (np.abs(getattr(run, name) - predicted) <= allowed).all(), name


@pytest.mark.parametrize(("n", "p"), [(800, 320), (320, 800)], ids=["p<n", "p>n"])
@pytest.mark.parametrize(
    ("key", "query"),
    [
        ([1, 0, 0], [1, 0, 0]),
        ([0, 1, 0], [0, 1, 0]),
        ([1.5, 0, 0], [0, 1.5, 0]),
        ([0, 1.5, 0], [1, 0, 1]),
    ],
    ids=["aligned", "orthogonal", "key-on-signal", "query-near-signal"],
)
def test_the_papers_model(n, p, key, query):
    basis = np.eye(p, 3)
    weights = al.Weights(basis @ key, basis @ query, identity=1)
    # The signal makes one outlying eigenvalue, which the predicted dof does not count.
    assert_agree(al.Attention("tanh", weights), al.Tokens(n, basis[:, 0]), outliers=1)


@pytest.mark.parametrize("model", [al.LinearRegression(), al.Attention("sign", skip=0.5)])
def test_other_models(model):
    assert_agree(model, al.Tokens(800, np.full(400, 0.05)))


@pytest.mark.parametrize("f", ["relu", "softmax"])
def test_nonlinearities_with_a_mean(f):
    assert_agree(al.Attention(f, skip=0.5), al.Tokens(800, np.full(400, 0.05)), outliers=1)


@pytest.mark.parametrize("identity", [0, 0.7])
@pytest.mark.slow
def test_general_covariance_and_weights(identity):
    rng, p = np.random.default_rng(0), 400
    mixing = rng.standard_normal((p, 360)) / np.sqrt(360)  # singular
    key, query = rng.standard_normal((2, p, 150)) / (150 * p) ** 0.25
    head = al.Attention("tanh", al.Weights(key, query, identity=identity), skip=0.3)
    assert_agree(head, al.Tokens(600, mixing @ np.full(360, 0.05), mixing @ mixing.T))
