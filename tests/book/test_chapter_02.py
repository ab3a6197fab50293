"""The laws that chapter 2 derives with sympy agree with attnlib."""

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad

import attnlib as al

from .derived import derived

RATIOS = [0.25, 1, 2]


@pytest.fixture(scope="module")
def chapter():
    return derived("02")


def test_marchenko_pastur_root_gives_the_degrees_of_freedom(chapter):
    c, gamma = np.meshgrid(RATIOS, np.logspace(-3, 2, 6))
    g = sp.lambdify((chapter.c, chapter.gamma), chapter.mp_root)(c, gamma)
    expected = al.limit(c=c, gamma=gamma, a1=0, nu=0, skip=1, mu=[0]).dof
    np.testing.assert_allclose(1 - gamma * g, expected, rtol=1e-8)


@pytest.mark.parametrize("c", RATIOS)
def test_marchenko_pastur_density_is_the_spectrum_of_regression(chapter, c):
    low, high = sorted(float(edge.subs(chapter.c, c)) for edge in chapter.mp_edges)
    density = sp.lambdify(chapter.lam, chapter.mp_density.subs(chapter.c, c))
    model, tokens = al.LinearRegression(), al.Tokens(100, np.zeros(int(100 * c)))
    inside = np.linspace(low, high, 12)[1:-1]
    np.testing.assert_allclose(density(inside), al.spectrum(model, tokens, inside), rtol=1e-6)
    assert al.spectrum(model, tokens, 1.01 * high) < 1e-7
    atom = float(chapter.mp_atom.subs(chapter.c, c))
    assert atom + quad(density, low, high)[0] == pytest.approx(1)


def test_semicircle_density_has_the_transform_that_it_came_from(chapter):
    at, z = {chapter.sigma: 0.7}, 0.3 + 0.5j
    low, high = sorted(float(edge.subs(at)) for edge in chapter.wigner_edges)
    density = sp.lambdify(chapter.lam, chapter.wigner_density.subs(at))
    m = quad(lambda x: density(x) / (x - z), low, high, complex_func=True)[0]
    gap = chapter.wigner_equation.lhs - chapter.wigner_equation.rhs
    assert abs(complex(gap.subs(at | {chapter.m: m, chapter.z: z}))) < 1e-7


def test_semicircle_is_attention_with_no_linear_part_on_very_long_tokens(chapter):
    # For large c the Gram matrix is nearly c I, so the features' Gram matrix is nearly c N²,
    # and N's entries have variance nu / p.
    c, nu, gamma = 1e5, 0.5, 0.3
    at = {chapter.sigma: np.sqrt(nu)}
    low, high = sorted(float(edge.subs(at)) for edge in chapter.wigner_edges)
    density = sp.lambdify(chapter.lam, chapter.wigner_density.subs(at))
    dof = quad(lambda x: density(x) * x**2 / (x**2 + gamma), low, high)[0]
    assert dof == pytest.approx(al.limit(c=c, gamma=gamma, a1=0, nu=nu, mu=[0]).dof, abs=1 / c)
