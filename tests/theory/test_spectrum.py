import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

import attnlib as al


@pytest.mark.parametrize("c", [0.25, 1, 4])
def test_marchenko_pastur(c):
    x = np.linspace(0.013, 12, 200)
    low, high = (1 - np.sqrt(c)) ** 2, (1 + np.sqrt(c)) ** 2
    expected = np.sqrt(np.maximum((high - x) * (x - low), 0)) / (2 * np.pi * x)
    found = al.spectrum(al.LinearRegression(), al.Tokens(100, np.zeros(int(100 * c))), x)
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("head", "n", "p", "cov"),
    [
        (al.Attention("tanh"), 1600, 400, None),
        (al.Attention("identity"), 1600, 400, None),
        (al.Attention("sin", skip=1), 600, 1200, None),
        (al.Attention("tanh", skip=5), 400, 100, np.repeat([0.2, 2.0], 50)),
    ],
)
def test_distribution_function_matches_a_sample(head, n, p, cov):
    tokens = al.Tokens(n, np.zeros(p), cov)
    features = al.features(head, al.sample(tokens, seed=0)[0])
    eigenvalues = np.linalg.svd(features, compute_uv=False) ** 2 / n
    x = np.geomspace(1e-7, 2 * eigenvalues[0], 1500)
    above = -cumulative_trapezoid(
        (x * al.spectrum(head, tokens, x))[::-1], np.log(x)[::-1], initial=0
    )
    observed = (eigenvalues > x[::-1, None]).sum(axis=1) / n
    assert np.abs(above - observed).max() < 8 / n  # eigenvalues are rigid: 0.005 at n = 1600
    assert above[-1] == pytest.approx(min(1, p / n), abs=2e-3)


def test_a_failure_names_x():
    with pytest.raises(al.ConvergenceError, match=r"x=1e-200.*raising x"):
        al.spectrum(al.Attention("tanh"), al.Tokens(32, np.zeros(64)), 1e-200)
