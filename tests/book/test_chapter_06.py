"""Chapter 6's symbolic Dyson equation, against the library's solver."""

import numpy as np
import pytest
import sympy as sp

import attnlib as al

from .derived import derived


def equivalent(*, gamma, **model):
    """Return the library's G₁₁."""
    return (1 - al.limit(gamma=gamma, mu=[0], **model).dof) / gamma


def test_schur_complement_of_the_pencil_is_the_inverse_resolvent():
    book = derived("06")
    assert book.complement.doit() == book.gamma * book.one + book.K.T * book.B * book.K


@pytest.mark.parametrize(("c", "gamma", "skip"), [(0.25, 1, 0), (1, 0.3, 0.7), (3, 2, -0.4)])
def test_fixed_point_of_the_derived_equation_is_the_librarys(c, gamma, skip):
    book, f = derived("06"), al.hermite("sign")
    values = {book.c: c, book.gamma: gamma, book.a1: f.a1, book.v: f.nu - f.a1**2, book.d: skip}
    L, C, J, G = (np.array(M.subs(values), float) for M in (book.L, book.C, book.J, book.G_far))
    for _ in range(300):
        wishart = C @ np.linalg.inv(np.eye(3) + G @ C / c)
        G = np.linalg.inv(L + wishart - values[book.v] / c * J @ G @ J)
    exact = (sp.Matrix(M).applyfunc(sp.Rational) for M in (G, L, C, J))  # floats slow sympy down
    right = np.array(book.dyson(*exact).subs(values), float)
    np.testing.assert_allclose(right @ G, np.eye(3), atol=1e-9)
    assert G[0, 0] == pytest.approx(equivalent(c=c, gamma=gamma, a1=f.a1, nu=f.nu, skip=skip))


@pytest.mark.parametrize("law", ["marchenko_pastur", "regression_law"])
def test_both_reductions_hold_for_the_librarys_regression(law):
    book, c, gamma = derived("06"), np.array([0.25, 1, 4]), np.array([0.01, 1, 3])
    g = equivalent(c=c, gamma=gamma, a1=0, nu=0, skip=1)
    right = sp.lambdify([book.g, book.c, book.gamma], getattr(book, law))
    np.testing.assert_allclose(right(g, c, gamma), 1 / g, rtol=1e-8)


def test_scalar_pencil_gives_the_kernels_law_and_the_semicircle():
    book = derived("06")
    a1, c, m, v, z = book.a1, book.c, book.m, book.v, book.z
    assert sp.simplify(book.kernel + z + a1**2 * m / (c + a1 * m) + v * m / c) == 0
    assert sp.simplify(book.semicircle + z + v * m / c) == 0


def test_mean_eigenvalue_is_the_first_moment_of_the_librarys_spectrum():
    book, f = derived("06"), al.hermite("sign")
    x = np.geomspace(1e-4, 100, 2000)
    density = al.spectrum(al.Attention("sign", skip=0.5), al.Tokens(200, np.zeros(100)), x)
    mean = sp.lambdify([book.c, book.a1, book.v, book.d], book.mean_eigenvalue)
    assert np.trapezoid(x * density, x) == pytest.approx(mean(0.5, f.a1, f.nu - f.a1**2, 0.5), 1e-3)


def test_cubic_of_the_exercise_holds_without_a_linear_part():
    c, gamma, v = np.array([0.25, 1, 4]), np.array([0.01, 1, 3]), 0.7
    dof = al.limit(c=c, gamma=gamma, a1=0, nu=v, mu=[0]).dof
    np.testing.assert_allclose(c * gamma * dof, v * (1 - dof) ** 2 * (c - dof), rtol=1e-7)
