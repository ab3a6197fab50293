import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import attnlib as al
from attnlib._theory.hermite import expand, mehler_sum

from ..reference import rows

FIELDS = ("train_error", "test_error", "misclassification", "dof")
GAMMA = np.logspace(-3, 2, 6)
quiet = pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")


def assert_same(first, second, rel=1e-7):
    for name in FIELDS:
        assert getattr(first, name) == pytest.approx(getattr(second, name), rel=rel), name


def random_problem(seed, p=40, rank=3):
    rng = np.random.default_rng(seed)
    key, query = rng.standard_normal((2, p, rank)) / np.sqrt(p)
    return rng, al.Weights(key, query, identity=0.8), rng.standard_normal(p) / np.sqrt(p)


@quiet
@pytest.mark.parametrize("row", rows("general.jsonl"))
def test_reference_table(row):
    given = row["input"]
    head = al.Attention(given["f"], given["W"], skip=given["skip"])
    tokens = al.Tokens(given["n"], given["mu"], given["cov"])
    result = al.predict(head, tokens, given["gamma"], finite_size=False)
    assert {name: getattr(result, name) for name in FIELDS} == pytest.approx(
        row["expected"], rel=1e-6
    )


@pytest.mark.parametrize("f", ["tanh", "relu"])
def test_tends_to_the_limit(f):
    vectors = {"mu": [1, 0, 0], "w_key": [0.6, 0.8, 0], "w_query": [0.5, 0, 1]}
    mu, key, query = (np.pad(vector, (0, 10**6 - 3)) for vector in vectors.values())
    head, expansion = al.Attention(f, al.Weights(key, query, identity=1)), al.hermite(f)
    limit = al.limit(c=0.5, gamma=GAMMA, a1=expansion.a1, nu=expansion.nu, **vectors)
    assert_same(
        al.predict(head, al.Tokens(2 * 10**6, mu), GAMMA, finite_size=False), limit, rel=2e-5
    )


@quiet
@pytest.mark.parametrize("spread", [0, 1])
def test_every_way_to_write_the_problem_agrees(spread):
    rng, weights, mu = random_problem(0)
    variances = 2 * np.exp(spread * rng.standard_normal(40))
    expected = al.predict(al.Attention("tanh", weights), al.Tokens(60, mu, variances), GAMMA)
    O = np.linalg.qr(rng.standard_normal((40, 40))).Q  # noqa: E741
    rotated = al.Tokens(60, O @ mu, O * variances @ O.T)
    dense = O @ weights.dense() @ O.T
    for same in (dense, al.Weights(dense, np.eye(40), identity=0)):
        assert_same(al.predict(al.Attention("tanh", same), rotated, GAMMA), expected)


@quiet
def test_singular_covariance_is_the_limit_of_regular_ones():
    _, weights, mu = random_problem(1)
    singular, nearly = (
        al.predict(
            al.Attention("tanh", weights), al.Tokens(30, mu, np.repeat([1, small], 20)), GAMMA
        )
        for small in (0, 1e-13)
    )
    assert_same(singular, nearly, rel=1e-6)


@quiet
def test_a_long_curve_equals_its_points_in_any_order():
    rng, weights, mu = random_problem(2, p=300)
    head, tokens = al.Attention("tanh", weights), al.Tokens(200, mu, rng.uniform(0.5, 2, 300))
    gamma = rng.choice(np.logspace(-8, 4, 30), (5, 10))
    curve = al.predict(head, tokens, gamma).train_error
    assert curve[:, 0] == pytest.approx(
        [al.predict(head, tokens, g).train_error for g in gamma[:, 0]]
    )


@quiet
@settings(max_examples=25)
@given(
    st.integers(0, 1000),
    st.sampled_from(["identity", "tanh", "cos", "relu", "sign", "softmax"]),
    st.sampled_from([2, 12, 24, 48, 2400]),
    st.sampled_from([0, 1]),
    st.sampled_from([0, 1.0]),
)
@pytest.mark.slow
def test_general_problems_solve_at_every_ridge(seed, f, n, identity, skip):
    rng, weights, mu = random_problem(seed, p=24)
    head = al.Attention(f, al.Weights(weights.key, weights.query, identity=identity), skip=skip)
    tokens = al.Tokens(n, mu, np.exp(rng.standard_normal(24)) * (rng.random(24) > 0.1))
    error = al.predict(head, tokens, np.logspace(-8, 4, 13), extrapolate=True).train_error
    assert (np.diff(error) > -1e-6 * error[1:]).all()


def test_zero_weights_leave_regression():
    tokens = al.Tokens(50, np.ones(20))
    head = al.Attention("tanh", np.zeros((20, 20)), skip=1)
    assert_same(al.predict(head, tokens, GAMMA), al.predict(al.LinearRegression(), tokens, GAMMA))


@quiet
def test_softmax_is_an_entrywise_exponential():
    _, weights, mu = random_problem(3, p=80)
    tokens = al.Tokens(100, mu)
    tau = al.score_statistics(al.Attention("tanh", weights), tokens).tau
    softmax, exponential = (
        al.predict(al.Attention(f, weights), tokens, GAMMA, finite_size=False)
        for f in ("softmax", lambda t: np.exp(t - tau**2 / 2))
    )
    assert_same(softmax, exponential)


def test_score_statistics_match_dense_matrices():
    rng, weights, mu = random_problem(4)
    variances = rng.uniform(0, 3, 40)
    M = np.sqrt(variances)[:, None] * weights.dense() * np.sqrt(variances)
    s = np.linalg.svd(M, compute_uv=False)
    found = al.score_statistics(al.Attention("tanh", weights), al.Tokens(10, mu, variances))
    assert vars(found) == pytest.approx(
        {
            "tau": np.sqrt(np.mean(s**2)),
            "rho": np.trace(M @ M) / np.sum(s**2),
            "effective_rank": np.sum(s**2) ** 2 / np.sum(s**4),
            "self_score": np.trace(M) / 40,
        }
    )


@pytest.mark.parametrize("rho", [-1, -0.999, -0.5, 0, 0.9, 0.99, 0.999, 0.99999, 1 - 1e-9, 1])
def test_a_jump_keeps_its_covariance_when_rho_is_near_one(rho):
    sign = expand(np.sign, 300)
    assert mehler_sum(sign, sign, rho) == pytest.approx(
        2 / np.pi * (np.arcsin(rho) - rho), abs=1e-4
    )


def test_score_statistics_of_many_heads_on_a_mixture():
    _, weights, _ = random_problem(5)
    heads = [al.Attention("tanh", weights), al.Attention("relu")]
    mixture = al.Mixture(10, np.eye(2, 40), shares=[3, 1], scales=[1, 3])
    pooled = al.Tokens(10, np.zeros(40), np.full(40, 3.0))
    assert al.score_statistics(al.MultiHead(heads), mixture).tau == pytest.approx(
        [al.score_statistics(head, pooled).tau for head in heads]
    )


@quiet
def test_a_failure_judges_gamma_against_the_variance():
    head = al.Attention("tanh", np.eye(64) / 1e40)
    with pytest.raises(al.ConvergenceError, match=r"gamma=100000,.*Try raising gamma"):
        al.predict(head, al.Tokens(32, np.zeros(64), np.full(64, 1e40)), 1e5)
