"""Chapter 6's symbolic Dyson equation, against the library's solver."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import attnlib as al
from booktools.notebooks import code_cells, named, read

from .derived import derived, run_cells


@pytest.fixture(scope="module")
def iterate():
    cells = [cell for cell in code_cells(read(named("06"))) if "def iterate(" in cell.source]
    return run_cells(cells, dict(vars(derived("06"))))["iterate"]


def equivalent(*, gamma, **model):
    """Return the library's G₁₁."""
    return (1 - al.limit(gamma=gamma, mu=[0], **model).dof) / gamma


def test_schur_complement_of_the_pencil_is_the_inverse_resolvent():
    book = derived("06")
    assert book.complement == book.gamma + book.K_T * book.B * book.K


@pytest.mark.parametrize(("c", "gamma", "skip"), [(0.25, 1, 0), (1, 0.3, 0.7), (3, 2, -0.4)])
def test_fixed_point_of_the_derived_equation_is_the_librarys(c, gamma, skip):
    book, f = derived("06"), al.hermite("sign")
    values = {
        book.c: c,
        book.gamma: gamma,
        book.a1: f.a1,
        book.nu_perp: f.nu - f.a1**2,
        book.d: skip,
    }
    L, C, J, G = (np.array(M.subs(values), float) for M in (book.L, book.C, book.J, book.G_far))
    for _ in range(300):
        wishart = C @ np.linalg.inv(np.eye(3) + G @ C / c)
        G = np.linalg.inv(L + wishart - values[book.nu_perp] / c * J @ G @ J)
    exact = (sp.Matrix(M).applyfunc(sp.Rational) for M in (G, L, C, J))  # floats slow sympy down
    right = np.array(book.dyson(*exact).subs(values), float)
    np.testing.assert_allclose(right @ G, np.eye(3), atol=1e-9)
    assert G[0, 0] == pytest.approx(equivalent(c=c, gamma=gamma, a1=f.a1, nu=f.nu, skip=skip))


def test_smallest_pencil_of_the_recipe_gives_marchenko_pastur(iterate):
    for c, gamma in [(0.25, 0.01), (1, 1e-4), (4, 3)]:
        G = iterate(np.array([[gamma]]), [(np.array([[c]]), c)], np.zeros_like)
        assert G[0, 0] == pytest.approx(equivalent(c=c, gamma=gamma, a1=0, nu=0, skip=1))


@pytest.mark.parametrize(("c", "gamma"), [(0.5, 1e-4), (1, 1e-5), (4, 1e-4), (2, 1e6)])
def test_iterate_converges_at_any_ridge_or_says_that_it_has_not(iterate, c, gamma):
    book, f = derived("06"), al.hermite("tanh")
    L, C, J = sp.lambdify([book.gamma, book.c, book.a1, book.d], [book.L, book.C, book.J])(
        gamma, c, f.a1, 0
    )
    pencil = L, [(C, c)], lambda G: (f.nu - f.a1**2) / c * J @ G @ J
    assert iterate(*pencil)[0, 0] == pytest.approx(equivalent(c=c, gamma=gamma, a1=f.a1, nu=f.nu))
    with pytest.raises(RuntimeError, match="not converged"):
        iterate(*pencil, most_rounds=1)


def test_pencil_for_a_sum_of_products_predicts_the_trace(iterate):
    n, p, a1, nu_perp, gamma = 200, 100, 0.6, 0.5, 0.3
    c, in_K, in_square, L = p / n, np.zeros((4, 4)), np.zeros((4, 4)), np.diag([gamma, 0, 0, -1])
    in_K[[0, 2], [2, 0]], in_square[[0, 3], [3, 0]], L[[1, 2], [2, 1]] = 1, 1, -1
    C, J = a1 * in_K + np.diag([c, c, 0, 0]), in_K + in_square  # K's own N is the one squared
    G = iterate(L - a1 * in_K, [(C, c)], lambda G: nu_perp / c * J @ G @ J)

    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        Z, Y = rng.standard_normal((p, n)), rng.standard_normal((n, n))
        B, N = Z.T @ Z / n, (Y + Y.T) * np.sqrt(nu_perp / (2 * p))
        K = a1 * (B / c - np.eye(n)) + N
        found.append(np.trace(np.linalg.inv(gamma * np.eye(n) + B + K @ B @ K + N @ N)) / n)
    assert abs(np.mean(found) - G[0, 0]) < 4 * stats.sem(found) + 1 / (n * gamma)


@pytest.mark.slow
def test_mean_eigenvalue_is_the_first_moment_of_the_librarys_spectrum():
    book, f = derived("06"), al.hermite("sign")
    x = np.geomspace(1e-4, 100, 700)
    density = al.spectrum(
        al.Attention("sign", skip=0.5), al.Tokens(200, np.zeros(100)), x, finite_size=False
    )
    mean = sp.lambdify([book.c, book.a1, book.nu_perp, book.d], book.mean_eigenvalue)
    assert np.trapezoid(x * density, x) == pytest.approx(mean(0.5, f.a1, f.nu - f.a1**2, 0.5), 1e-3)


def test_cubic_of_the_exercise_holds_without_a_linear_part():
    c, gamma, v = np.array([0.25, 1, 4]), np.array([0.01, 1, 3]), 0.7
    dof = al.limit(c=c, gamma=gamma, a1=0, nu=v, mu=[0]).dof
    np.testing.assert_allclose(c * gamma * dof, v * (1 - dof) ** 2 * (c - dof), rtol=1e-7)


def test_mean_eigenvalues_are_the_displayed_ones():
    book = derived("06")
    a1, c, d, nu = book.a1, book.c, book.d, book.a1**2 + book.nu_perp
    assert sp.expand(book.mean_eigenvalue - nu - c * (d + a1 / c) ** 2) == 0
    assert sp.expand(book.mean_borrowed - nu - c * d**2) == 0


@pytest.mark.parametrize("same_noise", [True, False])
def test_longer_pencil_of_the_exercise_predicts_the_trace(same_noise):
    n, p, a1, nu_perp, gamma = 200, 100, 0.6, 0.5, 2.0
    c, outer, inner = p / n, np.diag([1, 0, 0, 0, 1])[::-1], np.diag([0, 1, 0, 1, 0])[::-1]
    J = outer + inner
    L = np.diag([gamma, 0, 0, 0, 0]) - a1 * J - np.eye(5, k=1)[::-1]
    C, Js = a1 * J + np.diag([0, 0, c, 0, 0]), [J] if same_noise else [outer, inner]
    G = np.linalg.inv(L + C)
    for _ in range(500):
        wishart = C @ np.linalg.inv(np.eye(5) + G @ C / c)
        G = np.linalg.inv(L + wishart - sum(nu_perp / c * each @ G @ each for each in Js))

    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        Z, Y = rng.standard_normal((p, n)), rng.standard_normal((2, n, n))
        K = a1 * (Z.T @ Z / p - np.eye(n)) + (Y + Y.swapaxes(1, 2)) * np.sqrt(nu_perp / (2 * p))
        A = Z @ K[0] @ K[0 if same_noise else 1]
        found.append(np.trace(np.linalg.inv(A.T @ A / n + gamma * np.eye(n))) / n)
    assert abs(np.mean(found) - G[0, 0]) < 4 * stats.sem(found) + 1 / (n * gamma)


def test_correlated_wigner_parts_add_a_cross_term():
    """Features Z K₁ K₂, for tanh and sign on the same tokens: J₁ and J₂ are not proportional."""
    n, p, gamma, tanh, sign = 600, 300, 0.5, al.hermite("tanh"), al.hermite("sign")
    c, outer, inner = p / n, np.diag([1, 0, 0, 0, 1])[::-1], np.diag([0, 1, 0, 1, 0])[::-1]
    slopes = sign.a1 * outer + tanh.a1 * inner
    L = np.diag([gamma, 0, 0, 0, 0]) - slopes - np.eye(5, k=1)[::-1]
    C, found = slopes + np.diag([0, 0, c, 0, 0]), []

    def trace(covariance):
        G = np.linalg.inv(L + C)
        for _ in range(500):
            wigner = covariance * (outer @ G @ inner + inner @ G @ outer)
            wigner += sum((f.nu - f.a1**2) * J @ G @ J for f, J in [(sign, outer), (tanh, inner)])
            G = np.linalg.inv(L + C @ np.linalg.inv(np.eye(5) + G @ C / c) - wigner / c)
        return G[0, 0]

    for Z in np.random.default_rng(0).standard_normal((10, p, n)):
        scores = (1 - np.eye(n)) * (Z.T @ Z) / np.sqrt(p)
        A = Z @ np.tanh(scores) @ np.sign(scores) / p
        found.append(np.trace(np.linalg.inv(A.T @ A / n + gamma * np.eye(n))) / n)
    covariance = al.hermite(lambda t: abs(np.tanh(t))).a0 - tanh.a1 * sign.a1
    allowed = 4 * stats.sem(found) + 1 / (n * gamma)
    assert abs(np.mean(found) - trace(covariance)) < allowed < abs(np.mean(found) - trace(0))
