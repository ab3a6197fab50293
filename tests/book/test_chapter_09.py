"""What chapter 9 derives for a1 = 0, for its family and for random features matches attnlib."""

import numpy as np
import pytest
import sympy as sp

import attnlib as al

from .derived import derived


def test_the_signal_needs_an_entry_that_only_a_residual_connection_opens():
    chapter = derived("09")
    G = chapter.G
    assert chapter.signal_effect != 0 and chapter.signal_effect.subs(G[0, 1], 0) == 0
    coupling = chapter.right_side.inv()[0, 1]
    assert sp.simplify(coupling) != 0 and sp.simplify(coupling.subs(chapter.d_, 0)) == 0


@pytest.mark.parametrize("c", [0.25, 1, 4])
@pytest.mark.parametrize("nu", [0.2, 3])
def test_closed_form_matches_the_limit_whatever_the_signal_and_weights(c, nu):
    chapter = derived("09")
    symbols = chapter.c_, chapter.nu_, chapter.dof_
    dof = np.array([0.05, 0.5, 0.95]) * min(1, c)
    gamma, error = sp.lambdify(symbols, [chapter.ridge, chapter.blind_error])(c, nu, dof)
    assert gamma == pytest.approx(al.limit_gamma_for_dof(c=c, dof=dof, a1=0, nu=nu), rel=1e-7)
    for mu, key, query in np.random.default_rng(0).standard_normal((3, 3, 3)):
        result = al.limit(c=c, gamma=gamma, a1=0, nu=nu, mu=mu, w_key=key, w_query=query)
        assert error == pytest.approx(result.train_error, rel=1e-7)


def test_at_full_capacity_the_blind_error_is_that_of_any_features():
    chapter = derived("09")
    assert sp.simplify(chapter.blind_error.subs(chapter.dof_, chapter.c_) - 1 + chapter.c_) == 0


@pytest.mark.parametrize("name", ["even", "odd"])
def test_remainders_are_centred_normalised_and_have_no_linear_component(name):
    expansion = al.hermite(getattr(derived("09"), name))
    assert [expansion.a0, expansion.a1, expansion.nu] == pytest.approx([0, 0, 1], abs=1e-9)


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_fraction_kept_by_random_features_is_the_dof_of_a_square_regression(kept):
    chapter = derived("09")
    share = float(chapter.share_needed.subs(chapter.chi, kept))
    result = al.limit(c=1, gamma=(1 - share) / share, a1=0, nu=0, skip=1, mu=[0])
    assert result.dof == pytest.approx(kept, rel=1e-8)


def test_cubic_estimate_is_the_leading_correction_to_the_slope_along_the_signal():
    chapter, p = derived("09"), 10**6
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    weights /= weights.sum()
    delta, pairs = 3 * np.outer(1 + nodes, 1 + nodes) / np.sqrt(p), np.outer(weights, weights)
    remainder = np.sqrt(1 - 0.1**2) * sp.lambdify(chapter.t_, chapter.odd)(delta[..., None] + nodes)
    correction = np.sum(pairs * delta * (remainder @ weights)) / np.sum(pairs * delta**2)
    estimate = float(chapter.signal_slope.subs(chapter.p_, p)) - 0.1
    assert estimate == pytest.approx(correction, rel=1e-2)
