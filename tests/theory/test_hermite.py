import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

import attnlib as al

t = sp.Symbol("t")


@pytest.mark.parametrize(
    ("f", "a0", "a1", "a2", "nu"),
    [
        ("identity", 0, 1, 0, 1),
        ("zero", 0, 0, 0, 0),
        ("tanh", 0, 0.605705509602159, 0, 0.394294490397841),
        ("erf", 0, 2 / np.sqrt(3 * np.pi), 0, 2 / np.pi * np.arcsin(2 / 3)),
        ("sign", 0, np.sqrt(2 / np.pi), 0, 1),
        ("relu", norm.pdf(0), 0.5, norm.pdf(0) / np.sqrt(2), 0.5 - 1 / (2 * np.pi)),
        ("cos", np.exp(-0.5), 0, -np.exp(-0.5) / np.sqrt(2), (1 - np.exp(-1)) ** 2 / 2),
        ("sin", 0, np.exp(-0.5), 0, (1 - np.exp(-2)) / 2),
        ("exp", np.exp(0.5), np.exp(0.5), np.exp(0.5) / np.sqrt(2), np.e * (np.e - 1)),
        (t**3, 0, 3, 0, 15),
        (sp.Integer(2), 2, 0, 0, 0),
        (sp.Lambda(t, t**2), 1, 0, np.sqrt(2), 2),
        (sp.Max(t, 0), norm.pdf(0), 0.5, norm.pdf(0) / np.sqrt(2), 0.5 - 1 / (2 * np.pi)),
        (lambda x: 1e6 + x, 1e6, 1, 0, 1),
    ],
)
def test_closed_forms(f, a0, a1, a2, nu):
    result = al.hermite(f)
    assert [result.a0, result.a1, result.a2, result.nu] == pytest.approx(
        [a0, a1, a2, nu], 1e-12, 1e-8
    )


def test_truncated_exponential():
    result = al.hermite("truncated_exp")
    assert result.a1 == pytest.approx(np.exp(0.5) * norm.cdf(1), abs=1e-8)
    assert result.a0 == pytest.approx(result.a1 + np.exp(2) * norm.sf(2), abs=1e-8)


@given(st.floats(-4, 4))
def test_a_jump_or_a_kink_anywhere(where):
    step, kink = al.hermite(lambda x: x > where), al.hermite(lambda x: np.maximum(x - where, 0))
    tail, height = norm.sf(where), norm.pdf(where)
    assert [step.a0, step.a1, step.nu] == pytest.approx([tail, height, tail - tail**2], abs=1e-8)
    assert [kink.a0, kink.a1] == pytest.approx([height - where * tail, tail], abs=1e-8)


def test_high_orders():
    coefficients = al.hermite("sign", order=301).coefficients
    k = np.arange(1, 300, 2)
    assert coefficients[k + 2] / coefficients[k] == pytest.approx(-k / np.sqrt((k + 1) * (k + 2)))
    assert al.hermite("tanh", order=0).coefficients.shape == (1,)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.exp(x**2),
        lambda x: np.exp(x**2 / 4),
        lambda x: 1 / x,
        np.tan,
        np.log,
        np.sqrt,
        lambda x: np.abs(x - 0.3) ** -0.5,
        lambda x: x * np.nan,
    ],
)
def test_refuses_what_is_not_finite_or_not_square_integrable(f):
    with pytest.raises(ValueError, match="square-integrable"):
        al.hermite(f)


def test_refuses_softmax():
    with pytest.raises(ValueError, match="not entry-wise"):
        al.hermite("softmax")
