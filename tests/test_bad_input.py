"""Every public function answers bad input with an error that names the argument."""

import functools
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy import sparse

import attnlib as al

HEAD, TOKENS = al.Attention("tanh"), al.Tokens(100, np.zeros(50))
X, Y = np.random.default_rng(0).standard_normal((6, 3)), [0, 1, 0, 1, 0, 1]
LONG = al.Tokens(10**5, np.zeros(500))
MODEL = {"model": HEAD, "tokens": TOKENS}
GOOD = {
    al.Tokens: {"n": 4, "mu": [1, 0], "cov": None, "center": None},
    al.Tokens.fit: {"X": X, "y": Y, "n": None},
    al.Mixture: {"n": 4, "means": np.eye(3), "cov": None}
    | dict.fromkeys(["shares", "labels", "scales", "targets"]),
    al.Mixture.fit: {"X": X, "y": Y, "n": None},
    al.Weights: {"key": [1, 0], "query": [0, 1], "identity": 1, "key_bias": 1, "query_bias": 1},
    al.Attention: {"f": "tanh", "weights": None, "skip": 0, "mask": "none"}
    | {"value": np.eye(3, 2), "value_bias": [0, 1]},
    al.MultiHead: {"heads": [HEAD]},
    al.hermite: {"f": "tanh", "order": 2},
    al.limit: {
        "c": 1,
        "gamma": 1,
        "a1": 1,
        "nu": 1,
        "mu": [1],
        "w_key": [1],
        "w_query": [1],
        "skip": 0,
    },
    al.limit_gamma_for_dof: {"c": 1, "dof": 0.5, "a1": 1, "nu": 1, "skip": 0},
    al.predict: MODEL
    | {"gamma": 1, "test": "queries", "finite_size": False}
    | {"extrapolate": False, "intercept": False},
    al.resolvent: MODEL | {"gamma": 1, "finite_size": True},
    al.spectrum: MODEL | {"x": 1, "finite_size": True},
    al.gamma_for_dof: MODEL | {"dof": 0.1, "finite_size": True, "intercept": False},
    al.score_statistics: MODEL,
    al.simulate: MODEL
    | {
        "gamma": 1,
        "trials": 1,
        "seed": 0,
        "n_test": 1,
        "dtype": float,
        "executor": None,
        "progress": None,
        "test": "queries",
        "intercept": False,
    },
    al.sample: {"tokens": TOKENS, "seed": 0},
    al.measure: {"model": HEAD, "X": X, "y": Y, "gamma": 1, "X_test": X, "y_test": Y}
    | {"test": "context", "intercept": False},
    al.features: {"model": HEAD, "X": X, "queries": X},
}


@pytest.mark.parametrize("junk", [np.nan, [np.inf, 1.5], "junk", 1j, [[1], [2, 3]], {}], ids=repr)
@pytest.mark.parametrize("function", GOOD, ids=lambda function: function.__name__)
def test_junk_in_any_argument(function, junk):
    function(**GOOD[function])
    for name in GOOD[function]:
        if name == "seed" and junk == [[1], [2, 3]]:
            continue  # NumPy takes nested lists as entropy
        if (function, name) == (al.resolvent, "gamma") and junk == 1j:
            continue
        with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
            function(**GOOD[function] | {name: junk})


@pytest.mark.parametrize(
    ("function", "change", "message"),
    [
        (al.Tokens, {"n": 1}, "n must be at least 2"),
        (al.Tokens, {"n": 4.0}, "n must be an int"),
        (al.Tokens, {"mu": 1}, r"mu must have shape \(p,\).*np\.zeros"),
        (al.Tokens, {"cov": np.eye(3)}, "cov must have shape"),
        (al.Tokens, {"cov": [[1, 2], [2, 1]]}, "positive semidefinite"),
        (al.Tokens, {"cov": [1, -1]}, "positive semidefinite"),
        (al.Tokens, {"cov": [[1, 1], [0, 1]]}, "symmetric"),
        (al.Tokens, {"cov": [0, 0]}, "no noise"),
        (al.Tokens.fit, {"X": X.T}, r"transposed, so pass X\.T"),
        (al.Tokens.fit, {"y": [0, 0, 0, 0, 0, 1]}, "class with one token"),
        (al.Weights, {"key": [1, 2, 3]}, "one shape"),
        (al.Attention, {"f": "tahn"}, "Did you mean 'tanh'"),
        (al.Attention, {"f": "ReLU"}, "Did you mean 'relu'"),
        (al.Attention, {"mask": "casual"}, "Did you mean 'causal'"),
        (al.Attention, {"f": math.tanh}, "np.vectorize"),
        (al.Attention, {"f": lambda t: max(t, 0)}, "np.vectorize"),
        (al.Attention, {"f": np.sum}, "shaped like its argument"),
        (al.Attention, {"f": lambda t: np.exp(t) / np.exp(t).sum()}, "each entry on its own"),
        (al.Attention, {"f": lambda t: np.exp(1j * t)}, "real numbers"),
        (al.Attention, {"f": sp.sympify("x * y")}, "one free symbol"),
        (al.Attention, {"weights": np.ones((2, 3))}, r"\(p, p\)"),
        (al.limit, {"gamma": 0}, "1e-8"),
        (al.limit, {"c": -1}, "c must be positive"),
        (al.limit, {"nu": 0.99}, "nu must be at least a1"),
        (al.limit, {"a1": 0, "nu": -1}, "nu must be at least a1"),
        (al.limit, {"mu": 1}, "never a scalar"),
        (al.limit, {"mu": [1, 0]}, "w_key has length 1 but mu has 2"),
        (al.limit, {"w_key": None}, "both w_key and w_query"),
        (al.limit, {"c": [1, 2], "gamma": [1, 2, 3]}, r"c \(2,\), gamma \(3,\)"),
        (al.predict, {"model": al.LinearRegression}, r"LinearRegression\(\)"),
        (al.predict, {"tokens": X}, "measure"),
        (al.predict, {"model": al.Attention("tanh", np.eye(3))}, "weights have p=3"),
        (al.predict, {"model": al.Attention(lambda t: np.exp(t**2))}, "overflows"),
        (al.predict, {"model": al.Attention("softmax", 50 * np.eye(50))}, "use simulate"),
        (al.spectrum, {"x": 0}, "x must be positive"),
        (al.simulate, {"trials": 0}, "trials must be at least 1"),
        (al.simulate, {"seed": -1}, "seed must be"),
        (al.simulate, {"dtype": np.float16}, "dtype must be"),
        (al.simulate, {"model": al.Attention(lambda t: np.exp(999 * t))}, "overflowed"),
        (al.simulate, {"model": al.Attention(np.sqrt)}, "NaN"),
        (al.measure, {"X": X.T}, "transposed"),
        (al.measure, {"X": np.where(X > 1, np.nan, X)}, "X contains NaN"),
        (al.measure, {"X": pd.DataFrame(X).assign(word="a")}, "not real numbers"),
        (al.measure, {"X": sparse.csr_array(X)}, "toarray"),
        (al.measure, {"X": 1e200 * X, "model": al.LinearRegression()}, "overflow"),
        (al.measure, {"y": [1] * 6}, "two classes, but has 1"),
        (al.Tokens.fit, {"y": [0, 1, 2] * 2}, "two classes, but has 3.*Mixture.fit"),
        (al.measure, {"y": np.eye(6, 3)}, "argmax"),
        (al.measure, {"test": "contexts"}, "Did you mean 'context'"),
        (al.features, {"queries": X[:, :2]}, "queries has 2 columns"),
        (al.features, {"queries": X[0]}, r"queries must have shape \(n, p\)"),
        (al.features, {"X": sparse.csr_array(X)}, "toarray"),
        (al.features, {"model": al.Attention("tanh", value=np.eye(4))}, "value has p=4"),
        (al.features, {"model": al.Attention("tanh", value_bias=[1, 2])}, "value_bias must"),
        (al.Attention, {"f": sp.tanh}, r"sympy\.tanh\(sympy\.Symbol"),
        (al.Attention, {"f": sp.Abs}, r"sympy\.Abs\(sympy\.Symbol"),
        (al.Attention, {"f": sp.sqrt}, r"sympy\.sqrt\(sympy\.Symbol"),
        (al.hermite, {"f": sp.tanh}, "not an expression"),
        (al.Attention, {"value_bias": [1, 2, 3]}, r"value_bias must have shape \(2,\)"),
        (al.Attention, {"value": np.zeros((3, 2))}, "value is zero"),
        (al.Weights, {"key_bias": [1, 2]}, r"key_bias must have shape \(1,\)"),
        (al.MultiHead, {"heads": []}, "one or more"),
        (al.MultiHead, {"heads": HEAD}, "must be a list"),
        (al.Mixture, {"means": [1, 2]}, r"means must have shape \(m, p\)"),
        (al.Mixture, {"cov": np.ones((2, 3, 3))}, "cov must have shape"),
        (al.Mixture, {"shares": [1, 0, 1]}, "shares must be positive"),
        (al.Mixture, {"shares": [1, 1]}, r"shares must have shape \(3,\)"),
        (al.Mixture, {"scales": [1, -1, 1]}, "scales must be positive"),
        (al.Mixture, {"labels": [0, 1]}, "labels must have 3 entries"),
        (al.Mixture, {"labels": [-1.5, 0.1, 1.5]}, "pass them as targets"),
        (al.Mixture, {"targets": [1, 2]}, r"targets must have shape \(3,\)"),
        (al.Mixture, {"targets": [1, 2, 3], "labels": [1, 2, 3]}, "with no labels"),
        (al.Mixture, {"cov": sparse.eye_array(3)}, r"cov\.toarray"),
        (al.Attention, {"weights": sparse.eye_array(3)}, r"weights\.toarray"),
        (al.Attention, {"mask": lambda query, key: key < query and key > 0}, "with & and"),
        (al.Attention, {"mask": lambda query, key: query - key}, "true or false"),
        (al.Attention, {"mask": np.triu(np.full((3, 3), -np.inf), 1)}, "mask == 0"),
        (al.Attention, {"mask": np.ones((2, 3), bool)}, r"\(n, n\)"),
        (al.predict, {"model": al.Attention("tanh", mask=np.eye(9))}, "for 9 tokens, not 100"),
        (al.simulate, {"model": al.Attention("tanh", mask=np.eye(9))}, "for 9 tokens, not 100"),
        (al.gamma_for_dof, {"dof": 0.005, "intercept": True}, "intercept alone"),
        (al.measure, {"y": X[:, 0], "y_test": X}, "y_test must have 1 columns"),
        (al.Mixture, {"labels": [7, 7, 7]}, "at least two classes"),
        (al.Mixture.fit, {"y": list("aabbbc")}, "class with one token, 'c'"),
        (al.measure, {"y": ["a", np.nan] * 3}, "missing labels"),
        (al.measure, {"y": pd.array([1, None] * 3)}, "missing labels"),
        (al.measure, {"y": ["a", 1] * 3}, "cannot be sorted"),
        (al.measure, {"y_test": [5] * 6}, "y_test has labels that y lacks"),
        (al.measure, {"y_test": None}, "both X_test and y_test"),
        (al.measure, {"X_test": X[:, :2]}, "X_test has 2 columns"),
    ],
)
def test_the_error_says_what_is_wrong(function, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(**GOOD[function] | change)


def test_nu_has_slack_for_rounding():
    assert 0 < al.limit(c=0.5, gamma=1, a1=1.13, nu=1.13**2 * (1 - 1e-12), mu=[1]).train_error < 1


@pytest.mark.parametrize(
    ("function", "change"),
    [
        (al.simulate, {"tokens": al.Tokens(10**11, np.zeros(512))}),
        (al.simulate, {"trials": 10**12}),
        (al.simulate, {"model": al.MultiHead([HEAD] * 10**4), "tokens": LONG}),
        (al.sample, {"tokens": al.Tokens(10**11, np.zeros(512))}),
        (al.limit, {"c": np.ones((10**6, 1)), "gamma": np.ones(10**6)}),
        (al.Tokens.fit, {"X": np.ones((6, 10**6))}),
    ],
)
def test_what_cannot_fit_is_refused_with_the_estimate(function, change):
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GiB"):
        function(**GOOD[function] | change)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_a_limit_on_the_address_space_counts():
    script = """
import resource, numpy as np, psutil, attnlib as al
limit = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
al.sample(al.Tokens(2**17, np.zeros(2**9)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs about 0.5 GiB, and 0.2 GiB is available" in done.stderr


@pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning", "ignore::attnlib.PrecisionWarning")
@pytest.mark.parametrize("size", [1e-300, 1e-100, 1e100, 1e300])
@pytest.mark.slow
def test_extreme_magnitudes_give_a_number_or_a_clear_error(size):
    calls = [
        lambda name=name: al.limit(**GOOD[al.limit] | {name: size * np.ones(1)})
        for name in GOOD[al.limit]
    ]
    for function in (functools.partial(al.predict, extrapolate=True), al.simulate):
        calls += [
            lambda f=function: f(HEAD, TOKENS, size),
            lambda f=function: f(HEAD, al.Tokens(100, np.full(50, size)), 1),
            lambda f=function: f(HEAD, al.Tokens(100, np.ones(50), np.full(50, size)), 1),
            lambda f=function: f(al.Attention("tanh", skip=size), TOKENS, 1),
            lambda f=function: f(al.Attention("tanh", size * np.eye(50)), TOKENS, 1),
        ]
    for call in calls:
        try:
            result = call()
        except (al.ConvergenceError, ValueError) as error:
            assert type(error) in (al.ConvergenceError, ValueError)  # ours, not LAPACK's
        else:
            assert 0 <= result.train_error <= 1 + 1e-12 and np.isfinite(result.test_error)
