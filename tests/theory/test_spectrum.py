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
@pytest.mark.slow
def test_distribution_function_matches_a_sample(head, n, p, cov):
    tokens = al.Tokens(n, np.zeros(p), cov)
    features = al.features(head, al.sample(tokens, seed=0)[0])
    eigenvalues = np.linalg.svd(features, compute_uv=False) ** 2 / n
    x = np.geomspace(1e-7, 2 * eigenvalues[0], 500)
    above = -cumulative_trapezoid(
        (x * al.spectrum(head, tokens, x))[::-1], np.log(x)[::-1], initial=0
    )
    observed = (eigenvalues > x[::-1, None]).sum(axis=1) / n
    assert np.abs(above - observed).max() < 8 / n  # eigenvalues are rigid: 0.005 at n = 1600
    assert above[-1] == pytest.approx(min(1, p / n), abs=2e-3)


def test_many_classes_and_heads_match_a_sample():
    tokens = al.Mixture(600, np.zeros((2, 100)), shares=[2, 1], scales=[0.8, 1.3])
    layer = al.MultiHead([al.Attention("tanh", skip=1), al.Attention("sign")])
    eigenvalues = np.linalg.svd(al.features(layer, al.sample(tokens, seed=0)[0]))[1] ** 2 / 600
    x = np.geomspace(1.5 * eigenvalues[0], eigenvalues[-1] / 2, 80)
    above = -cumulative_trapezoid(x * al.spectrum(layer, tokens, x), np.log(x), initial=0)
    assert np.abs(above - (eigenvalues > x[:, None]).sum(axis=1) / 600).max() < 8 / 600


def test_a_failure_names_x():
    with pytest.raises(al.ConvergenceError, match=r"x=1e-200.*raising x"):
        al.spectrum(al.Attention("tanh"), al.Tokens(32, np.zeros(64)), 1e-200)


@pytest.mark.parametrize("model", [al.LinearRegression(), al.MultiHead([al.LinearRegression()])])
@pytest.mark.parametrize("p", [25, 100, 400, 1600])
def test_the_density_vanishes_at_the_edges(model, p):
    edges = (1 + np.array([-1, 1]) * np.sqrt(p / 400)) ** 2
    x = np.outer(edges[edges > 0], 1 + np.array([0, -1e-15, 1e-12, -1e-9, 1e-9]))
    assert al.spectrum(model, al.Tokens(400, np.zeros(p)), x) == pytest.approx(0 * x, abs=1e-4)


def test_a_grid_that_lands_on_an_edge():
    x = np.linspace(0.01, 3, 300)
    expected = np.sqrt(np.maximum((2.25 - x) * (x - 0.25), 0)) / (2 * np.pi * x)
    found = al.spectrum(al.LinearRegression(), al.Tokens(400, np.zeros(100)), x)
    assert found == pytest.approx(expected, abs=1e-4)
