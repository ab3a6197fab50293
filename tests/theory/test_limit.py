import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import special_ortho_group

import attnlib as al
from attnlib._theory.limit import dyson_of
from attnlib._theory.limit.dyson import Green
from attnlib._theory.limit.signal import limit_errors

from ..domain import one_point, random_points
from ..exact import exact_limit
from ..reference import rows

TANH = {"a1": 0.605705509602159, "nu": 0.394294490397841}
REGRESSION = {"a1": 0, "nu": 0, "skip": 1}
seeds = st.integers(0, 2**32)


def log_uniform(low, high):
    return st.floats(np.log(low), np.log(high)).map(np.exp)


@st.composite
def points(draw):
    """Points of the supported domain; hypothesis favours c = 1 and the ends of each range."""
    root_nu, correlation = draw(log_uniform(0.01, 10)), draw(st.floats(-1, 1))
    vector = st.lists(st.floats(-5.7, 5.7), min_size=3, max_size=3).map(lambda v: np.round(v, 6))
    return {
        "c": draw(log_uniform(0.01, 100)),
        "gamma": draw(log_uniform(1e-8, 1e4)),
        "a1": round(correlation, 12) * root_nu,
        "nu": root_nu**2,
        "skip": round(draw(st.floats(-10, 10)), 6),
    } | {name: draw(vector) for name in ("mu", "w_key", "w_query")}


@pytest.mark.parametrize("row", rows("limit.jsonl"))
def test_reference_table(row):
    assert vars(al.limit(**row["input"])) == pytest.approx(row["expected"], rel=1e-6, abs=0)


@pytest.mark.parametrize("row", rows("limit.jsonl")[::17])
def test_the_exact_solver_reproduces_the_table(row):
    assert exact_limit(**row["input"]) == pytest.approx(row["expected"], rel=1e-8, abs=0)


def test_regression_has_a_closed_form():
    c, gamma, snr = np.array([0.1, 1, 3])[:, None], np.logspace(-3, 2, 6), 2.0
    g = (np.sqrt((gamma + c - 1) ** 2 + 4 * gamma) - (gamma + c - 1)) / (2 * gamma)
    slope = -1 / (1 / g**2 - c / (1 + g) ** 2)
    q = 1 / (gamma + (c + snr) / (1 + g))
    result = al.limit(c=c, gamma=gamma, mu=[np.sqrt(snr)], **REGRESSION)
    assert result.dof == pytest.approx(1 - gamma * g)
    assert result.train_error == pytest.approx(
        (gamma * q) ** 2 * (1 - (c + snr) * slope / (1 + g) ** 2)
    )


def test_ridgeless_limits():
    assert al.limit(c=0.3, gamma=1e-8, mu=[2], **REGRESSION).train_error == pytest.approx(0.7 / 5)
    noise = al.limit(c=0.3, gamma=1e-8, a1=[0, 0.5, 1], nu=1, mu=[0])
    assert noise.train_error == pytest.approx(0.7, abs=1e-8**0.5)  # linear f converges as √γ


@pytest.mark.parametrize(("model", "power"), [(REGRESSION, 2), (TANH, 0.5)])
def test_rate_of_interpolation(model, power):
    small, large = al.limit(c=2, gamma=[1e-8, 1e-7], mu=[1], **model).train_error
    assert np.log10(large / small) == pytest.approx(power, abs=1e-3)


@given(points())
def test_without_a_linear_part_the_signal_does_nothing(point):
    point |= {"a1": 0, "skip": 0}
    silent = al.limit(**point | {"mu": np.zeros(3), "w_key": None, "w_query": None})
    assert al.limit(**point).train_error == pytest.approx(silent.train_error, rel=1e-6)


@given(points())
def test_error_is_in_the_unit_interval_and_rises_with_the_ridge(point):
    result = al.limit(**point | {"gamma": np.logspace(-8, 4, 25)})
    error = result.train_error
    assert ((error >= 0) & (error <= 1)).all()
    assert (np.diff(error) >= -1e-6 * error[1:]).all()
    assert (np.diff(result.dof) <= 1e-9).all()


@given(points(), seeds)
def test_rotation_invariance(point, seed):
    rotation = special_ortho_group.rvs(7, random_state=seed % 2**31)[:, :3]
    rotated = {name: rotation @ point[name] for name in ("mu", "w_key", "w_query")}
    assert vars(al.limit(**point | rotated)) == pytest.approx(vars(al.limit(**point)), rel=1e-6)


@given(points(), log_uniform(0.1, 10))
def test_scaling_f_divides_the_ridge(point, s):
    scaled = {"a1": s * point["a1"], "nu": s**2 * point["nu"], "skip": s * point["skip"]}
    weaker = al.limit(**point | {"gamma": point["gamma"] / s**2})
    assert vars(al.limit(**point | scaled)) == pytest.approx(vars(weaker), rel=1e-6)


@settings(max_examples=15)
@given(points())
@pytest.mark.slow
def test_against_mpmath(point):
    assert vars(al.limit(**point)) == pytest.approx(exact_limit(**point), rel=1e-6, abs=1e-20)


@settings(max_examples=5)
@given(seeds)
def test_no_point_of_the_domain_fails(seed):
    result = al.limit(**random_points(2000, seed))
    assert all(np.isfinite(field).all() for field in vars(result).values())


@pytest.mark.slow
def test_outside_the_domain_the_answer_is_right_or_refused():
    outside, refused = random_points(25, seed=0, stretch=2.5), []
    for point in (one_point(outside, index) for index in range(25)):
        try:
            result = al.limit(**point)
        except al.ConvergenceError as error:
            refused.append(str(error))
        else:
            assert vars(result) == pytest.approx(exact_limit(**point), rel=1e-5, abs=1e-18)
    assert 0 < len(refused) < 25


@pytest.mark.parametrize("gamma", np.logspace(-8, -2, 7))
def test_weights_that_erase_the_signal_are_right_or_refused(gamma):
    # With linear f and skip = a1, K is a multiple of XᵀWX, and this W is singular along μ.
    unit = np.array([2, 3, 6]) / 7
    point = {"c": 0.03, "gamma": gamma, "a1": 3, "nu": 9, "skip": 3, "mu": 6 * unit}
    point |= {"w_key": unit, "w_query": -unit}
    try:
        assert vars(al.limit(**point)) == pytest.approx(exact_limit(**point), rel=1e-5)
    except al.ConvergenceError as error:
        assert gamma < 1e-2 and "Rounding" in str(error)


def test_that_refusal_is_the_problems_fault_and_not_the_solvers():
    point = {"c": 0.01, "gamma": 1e-8, "a1": 10, "nu": 100, "skip": 10, "mu": [10], "w_key": [1]}
    singular, neighbour = (
        exact_limit(**point, w_query=[theta])["test_error"] for theta in (-1, np.nextafter(-1, 0))
    )
    assert (singular, neighbour) == pytest.approx((1.00, 0.21), abs=0.005)
    with pytest.raises(al.ConvergenceError, match="singular W"):
        al.limit(**point, w_query=[-1])


def test_a_sharp_bend_in_the_branch():
    a1 = 3.77198137  # here the first, fast walk gets stuck
    point = {"c": 0.9990158877, "gamma": 2.54877e-08, "a1": a1, "nu": a1**2, "skip": 0}
    point |= {"mu": [1], "w_key": [1], "w_query": [1]}
    assert vars(al.limit(**point)) == pytest.approx(exact_limit(**point), rel=1e-6)


def test_a_failure_names_its_point():
    with pytest.raises(al.ConvergenceError, match=r"c=2, gamma=1e-30, a1=0.605706.*gamma within"):
        al.limit(c=2, gamma=[1, 1e-30], mu=[1], **TANH)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"c": 1e-100}, "c=1e-100, .*Keep c within"),
        ({"a1": -1e100, "nu": 1e201}, r"a1=-1e\+100, nu=1e\+201.*nu below 1e6"),
        ({"skip": -1e200}, r"skip=-1e\+200.*skip, mu and the weights below"),
        ({"mu": [1e200]}, "mu and the weights below"),
    ],
)
def test_a_failure_names_the_argument_to_change(change, advice):
    with pytest.raises(al.ConvergenceError, match=advice):
        al.limit(**{"c": 2, "gamma": 1, "mu": [1], **TANH} | change)


def test_the_branch_check_catches_the_other_root():
    # Regression at c = 1/2, γ = 1 has 1/g = 1 + c/(1 + g); this is its negative root.
    g = np.array([(-0.5 - np.sqrt(4.25)) / 2])
    equation, _ = dyson_of(0.5, 0, 0, 1)
    wrong = Green(g, g**0, 1 - g, 0 * g, -g, g - 1)
    with pytest.raises(al.ConvergenceError, match="branch"):
        limit_errors(equation, np.ones(1), wrong, np.zeros((3, 1, 1)))


def test_everything_broadcasts():
    c, snr, theta = np.array([0.5, 2])[:, None, None], np.array([0, 1, 4])[:, None], np.arange(4.0)
    grid = al.limit(
        c=c, gamma=1, mu=np.sqrt(snr)[..., None], w_key=theta[:, None], w_query=[1], **TANH
    )
    single = al.limit(c=2, gamma=1, mu=[2], w_key=[3], w_query=[1], **TANH)
    assert grid.train_error.shape == (2, 3, 4)
    assert grid.test_error[1, 2, 3] == pytest.approx(single.test_error)
    assert isinstance(single.dof, float)
    assert al.limit(c=[], gamma=1, mu=[1], **TANH).dof.shape == (0,)


def test_zero_features_predict_nothing():
    result = al.limit(c=0.5, gamma=1e-3, a1=0, nu=0, mu=[1])
    expected = {"train_error": 1, "test_error": 1, "misclassification": 0.5, "dof": 0}
    assert vars(result) == pytest.approx(expected)
