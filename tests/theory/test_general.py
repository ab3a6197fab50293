"""The general equation: against the reference tables, its leading order, and itself."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from scipy import stats

import attnlib as al
from attnlib._model.tokens import as_mixture
from attnlib._theory import equation, errors, solve
from attnlib._theory.problem import Problem
from attnlib._theory.solve import Frame, Jacobian
from attnlib._theory.subspaces import Vector
from attnlib._theory.types import Types

from ..problems import unit_vectors
from ..reference import rows

pytestmark = pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
RIDGES = np.logspace(-8, 4, 7)
MU, OTHER, THIRD = np.eye(3, 200)
ALIGNED = al.Weights(MU, MU, identity=1)
THREE_CLASSES = al.Mixture(400, [MU, OTHER, THIRD], shares=[5, 3, 2], scales=[1, 1.1, 0.9])


def fields(result):
    return np.array([result.train_error, result.test_error, result.misclassification, result.dof])


def predict(*arguments, **options):
    return al.predict(*arguments, **options, extrapolate=True)


def solved(model, tokens, gamma):
    problem = Problem(model, tokens, np.ones(1))
    return [*solve.walk(problem._start, gamma)][-1]


def enlarged(head, tokens, gamma, enlarge):
    """Predict with the types that `enlarge` makes of the true ones."""
    types_of = Types.of
    with mock.patch.object(Types, "of", lambda *arguments: enlarge(types_of(*arguments))):
        problem = Problem(head, as_mixture(tokens), np.ones(1))
    found = problem.errors(np.array([gamma]))[:, 0]
    return dict(zip(("train_error", "test_error", "misclassification", "dof"), found, strict=True))


def at_huge_size(*, c, gamma, a1, nu, mu, w_key, w_query, skip):
    """Solve the paper's model at n = 1e16, where the finite-size terms are of order 1e-8."""

    def f(t):
        return a1 * t + np.sqrt(max(nu - a1**2, 0) / 6) * (t**3 - 3 * t)

    mu, key, query = np.pad([mu, w_key, w_query], ((0, 0), (0, 1)))
    head = al.Attention(f, al.Weights(key, query, identity=1), skip=skip)

    def enlarge(types, n=1e16):
        core, rest = types.subspaces
        parts = [core, replace(rest, copies=rest.copies + c * n - len(mu))]
        return replace(types, n=n * types.shares, p=c * n, subspaces=parts)

    return enlarged(head, al.Tokens(2, mu), gamma, enlarge)


@pytest.mark.parametrize("row", rows("limit.jsonl"))
def test_at_huge_size_it_gives_the_limits_table(row):
    assert at_huge_size(**row["input"]) == pytest.approx(row["expected"], rel=1e-6, abs=0)


@pytest.mark.parametrize("row", rows("general.jsonl"))
def test_at_huge_size_it_gives_the_table_for_any_covariance(row):
    # Many copies of the five dimensions, with the signal in one of them.
    given, copies = row["input"], 1e15
    head = al.Attention(given["f"], given["W"], skip=given["skip"])
    means, covs = [given["mu"], np.negative(given["mu"])], [given["cov"]] * 2

    def enlarge(types):
        (core,) = types.subspaces
        rest = replace(core.map(lambda x: Vector(0 * x.mean, x.root)), copies=core.copies * copies)
        return replace(types, n=types.n * copies, p=5 * copies, subspaces=[core, rest])

    found = enlarged(
        head, al.Mixture(given["n"], means, covs, labels=[1, -1]), given["gamma"], enlarge
    )
    assert found == pytest.approx(row["expected"], rel=1e-6)


@pytest.mark.parametrize("f", ["tanh", "relu", "sign", "cos", "identity", "softmax"])
@pytest.mark.parametrize("n", [100_000, 800_000])
@pytest.mark.slow
def test_the_finite_size_terms_vanish_as_p_grows(f, n):
    p = 200_000
    mu, key, query = np.pad([[1, 0, 0], [0.6, 0.8, 0], [0.5, 0, 1]], ((0, 0), (0, p - 3)))
    head, tokens = al.Attention(f, al.Weights(key, query, identity=1), skip=0.3), al.Tokens(n, mu)
    leading, whole = (predict(head, tokens, [0.1, 10], finite_size=x) for x in (False, True))
    order = p**-0.5 if f in ("relu", "cos", "softmax") else 20 / p  # a₀ / √p, or ‖Wμ‖² / p
    assert fields(whole) == pytest.approx(fields(leading), abs=order)


def test_a_changed_term_gives_the_changed_equations_answer(monkeypatch):
    point = {"c": 0.5, "gamma": 0.1, "a1": 0.6, "mu": [1], "w_key": [1], "w_query": [1], "skip": 0}
    wigner = equation.wigner
    for module in (equation, errors):
        monkeypatch.setattr(module, "wigner", lambda pencil, G: 1.2 * wigner(pencil, G))
    expected = al.limit(nu=0.36 + 1.2 * 0.5, **point)  # Newton's Jacobian keeps the old term
    assert at_huge_size(nu=0.36 + 0.5, **point) == pytest.approx(vars(expected), rel=1e-6)


LAYERS = {
    "twins": [al.Attention("tanh", ALIGNED)] * 2,
    "linear": [al.Attention("identity", ALIGNED)],
    "with the tokens": [al.Attention("relu", ALIGNED), al.LinearRegression()],
    "a silent head": [al.Attention("sign", skip=1), al.Attention("zero")],
    "causal softmax": [al.Attention("softmax", ALIGNED, mask="causal")],
    "values": [al.Attention("cos", value=np.eye(200, 6), value_bias=np.ones(6))],
    "constant scores": [al.Attention("softmax", np.zeros((200, 200)))],
}


@pytest.mark.parametrize("n", [100, 400])
@pytest.mark.parametrize("name", LAYERS)
def test_every_ridge_is_solved_on_the_right_branch(name, n):
    result = predict(al.MultiHead(LAYERS[name]), replace(THREE_CLASSES, n=n), RIDGES)
    assert (np.diff(result.train_error) > -1e-6 * result.train_error[1:]).all()
    assert (np.diff(result.dof) < 1e-6).all()
    assert (fields(result) >= 0).all() and result.misclassification.max() < 1


def test_twin_heads_are_one_head_at_half_the_ridge():
    twins = predict(al.MultiHead(LAYERS["twins"]), THREE_CLASSES, 2 * RIDGES)
    single = predict(LAYERS["twins"][0], THREE_CLASSES, RIDGES)
    assert fields(twins) == pytest.approx(fields(single), rel=1e-6)


def test_heads_that_share_their_scores_are_one_head_with_both_values():
    values = np.eye(200, 12)
    pair = al.MultiHead([al.Attention("relu", ALIGNED, value=v) for v in np.hsplit(values, 2)])
    nearly = al.MultiHead([pair.heads[0], replace(pair.heads[1], skip=1e-9)])
    one = al.Attention("relu", ALIGNED, value=values)
    expected, *found = (fields(predict(x, THREE_CLASSES, 0.1)) for x in (one, pair, nearly))
    assert found == [pytest.approx(expected, rel=1e-6)] * 2


def test_a_silent_model_guesses():
    result = predict(al.Attention("zero"), THREE_CLASSES, 1)
    assert fields(result) == pytest.approx([1, 1, 2 / 3, 0], abs=1e-3)


def test_cutting_a_class_in_two_changes_nothing():
    head = al.Attention("relu", ALIGNED, skip=0.2)
    whole = al.Mixture(400, [MU, -MU], shares=[3, 1])
    cut = al.Mixture(400, [MU, MU, -MU], shares=[2, 1, 1], labels=[0, 0, 1])
    expected, found = (predict(head, x, [0.1, 1], test="context") for x in (whole, cut))
    assert fields(found) == pytest.approx(fields(expected), rel=1e-7)


@pytest.mark.parametrize("spread", [3, 100, np.inf])
def test_splitting_the_space_changes_nothing(spread):
    p, rng = 60, np.random.default_rng(0)
    variances = np.geomspace(2 / min(spread, 10**4), 2, p) * (np.arange(p) > 9 * np.isinf(spread))
    axes = np.linalg.qr(rng.standard_normal((p, p))).Q
    cov, means = axes * variances @ axes.T, unit_vectors(rng, 2, p)
    head = al.Attention("relu", al.Weights(means[0], means[1], identity=1))
    shared, apart = (al.Mixture(150, means, x, shares=[2, 1]) for x in (cov, [cov, cov]))
    assert len(solved(head, shared, 1).pencil.channels) == 2
    found, expected = (fields(predict(head, x, [0.01, 1])) for x in (shared, apart))
    assert found == pytest.approx(expected, abs=1e-3)


def test_the_jacobian_matches_finite_differences():
    layer = al.MultiHead([al.Attention("relu", ALIGNED, mask="causal"), al.Attention("tanh")])
    point = solved(layer, THREE_CLASSES, 0.3)
    pencil, frame = point.pencil, Frame(point.pencil, point.G)
    dz = np.random.default_rng(0).standard_normal(point.G.shape)
    dz += dz.mT
    up, down = (equation.sweep(pencil, frame.at(h * dz), 0.3).G for h in (1e-6, -1e-6))
    image = (frame.coordinates_of(up) - frame.coordinates_of(down)) / 2e-6
    jacobian = Jacobian(pencil, frame, point.state)
    assert jacobian.solve(dz - image) == pytest.approx(dz, abs=1e-6)


def test_a_root_with_the_wrong_signs_is_rejected():
    point = solved(al.Attention("tanh"), al.Tokens(100, MU), 1e-3)
    assert point.is_on_branch(1e-6)
    mirrored = point.state._replace(G=point.G * np.array([[1, 1, 1], [1, 1, 1], [1, 1, -1]]))
    assert not replace(point, state=mirrored).is_on_branch(1e-6)


def test_a_failure_names_the_ridge_and_the_scores(monkeypatch):
    monkeypatch.setattr(solve, "_MOST_STEPS", 1)
    with pytest.raises(al.ConvergenceError, match=r"gamma=1e-08, .*tau=1\.\d+.*raising gamma"):
        predict(al.Attention("tanh"), THREE_CLASSES, 1e-8)


@pytest.mark.parametrize(
    ("means", "heads"),
    [(np.eye(300, 400), 12), (np.linspace(-1, 1, 5000)[:, None] * np.eye(1, 20), 1)],
    ids=["many channels", "many types"],
)
def test_an_equation_too_large_for_memory_is_refused(means, heads):
    tokens = al.Mixture(40_000, means, labels=np.arange(len(means)) % 2)
    layer = al.MultiHead([al.Attention("tanh", mask="causal", skip=d) for d in range(heads)])
    with pytest.raises(MemoryError, match=r"types of token.*needs about [\d,.]+ GiB"):
        predict(layer, tokens, 1)


@pytest.mark.parametrize("classes", [3, 6])
def test_the_chance_of_a_wrong_class(classes):
    rng = np.random.default_rng(classes)
    mean, root = np.eye(classes)[1], rng.standard_normal((classes, classes)) / 2
    margins = np.delete(mean - np.eye(classes), 1, axis=0)
    normal = stats.multivariate_normal(-margins @ mean, margins @ root @ root.T @ margins.T, seed=0)
    found = errors.misclassified(mean[None], mean[None], (root @ root.T)[None])
    assert found == pytest.approx(1 - normal.cdf(np.zeros(classes - 1)), abs=1e-3)
