"""The pattern equation: against simulation, closed forms and the general equation."""

import numpy as np
import pytest
from scipy.special import softmax

import attnlib as al

FIELDS = ("train_error", "test_error", "misclassification", "dof")
N = 120
LAG = np.subtract.outer(np.arange(N), np.arange(N))
PERSISTENT = np.resize(np.repeat([1.0, -1.0], 15), N)
WINDOW = ((LAG >= 0) & (LAG < 6)) / 6
SINGULAR = {
    "uniform": np.full((N, N), 1 / N),
    "a pure sink": np.eye(N)[np.zeros(N, int)],
    "a query with no keys": np.eye(N, k=-1),
    "copies": np.eye(N)[np.random.default_rng(0).integers(N, size=N)],
    "nothing": np.zeros((N, N)),
}


def context(p, **options):
    return al.Context(np.outer(PERSISTENT, np.eye(p)[0]), PERSISTENT, **options)


def assert_agree(model, tokens, gamma, fields=FIELDS, **options):
    """Allow four standard errors, and a relative bias of 2 over the narrowest size."""
    result = al.predict(model, tokens, gamma, **options)
    run = al.simulate(model, tokens, gamma, trials=100, seed=0, **options)
    for name in fields:
        predicted, measured = getattr(result, name), getattr(run, name)
        assert (predicted is None) == (measured is None)
        if predicted is not None:
            allowed = 4 * getattr(run.stderr, name) + 2 * predicted / min(tokens.p, N) + 1e-9
            assert (np.abs(predicted - measured) <= allowed).all(), name
    return result, run


def random_problem(seed):
    """Sharp or local heads with overlapping values, on dependent tokens with any targets."""
    rng, p = np.random.default_rng(seed), 60
    labels = rng.integers(3, size=N // 4).repeat(4)
    targets = [2.0 * (labels > 0) - 1, np.eye(3)[labels], labels + 0.5][seed % 3]
    means = 0.2 * rng.standard_normal((3, p))[labels]

    def head():
        key, query = rng.standard_normal((2, N, 4))
        scores = rng.uniform(0.2, 2) * query @ key.T - rng.choice([0, 0.5]) * LAG
        shares = softmax(np.where(LAG >= 0, scores, -np.inf), axis=1)
        return al.Pattern(shares, value=rng.standard_normal((p, 30)) / np.sqrt(p))

    heads = [head() for _ in range(rng.integers(1, 4))] + [al.LinearRegression()] * (seed % 4 == 3)
    correlation = rng.choice([0, 0.6]) ** np.abs(LAG)
    return al.MultiHead(heads), al.Context(
        means, targets, rng.uniform(0.3, 2, p), correlation=correlation
    )


@pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
@pytest.mark.parametrize("seed", range(8))
def test_random_patterns_on_gaussian_values(seed):
    model, tokens = random_problem(seed)
    result, run = assert_agree(model, tokens, [0.01, 0.3], intercept=seed % 2 == 1)
    size = np.mean(np.square(tokens.targets)) * np.size(tokens.targets) / N
    assert np.abs(result.train_error - run.train_error).max() < 0.01 * size


def test_on_another_context_of_another_length():
    labels = np.resize([1.0, 1, 1, -1, -1], 70)
    other = (
        al.Pattern(np.eye(70, k=-1)),
        al.Context(np.outer(labels, np.eye(40)[0]), labels, np.full(40, 2)),
    )
    assert_agree(al.Pattern(WINDOW), context(40), [0.01, 1], test=other)


@pytest.mark.parametrize("p", [40, 300])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", SINGULAR)
@pytest.mark.slow
def test_singular_patterns_at_every_ridge(name, intercept, p):
    assert_agree(
        al.Pattern(SINGULAR[name]), context(p), [1e-8, 1e-3, 1], FIELDS[:2], intercept=intercept
    )


@pytest.mark.parametrize("gamma", [1e-6, 1e-8, 1e-9, 1e-11])
def test_twin_heads_are_right_or_refused(gamma):
    head = al.Pattern(softmax(2 * np.random.default_rng(0).normal(size=(N, N)), axis=1))
    expected = al.predict(head, context(30), gamma / 2, extrapolate=True)
    try:
        found = al.predict(al.MultiHead([head, head]), context(30), gamma, extrapolate=True)
    except al.ConvergenceError:
        assert gamma < 1e-6
    else:
        assert vars(found) == pytest.approx(vars(expected), rel=1e-3)


def test_a_sink_without_noise_beside_a_window():
    layer = al.MultiHead([al.Pattern(SINGULAR["a pure sink"]), al.Pattern(WINDOW)])
    assert_agree(layer, context(40, correlation=np.arange(N) > 0), [1e-8, 1])


@pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
@pytest.mark.parametrize("p", [30, 120, 200])
def test_regression_agrees_with_the_general_equation(p):
    labels, gamma = np.repeat([0, 1, 2], [60, 36, 24]), np.logspace(-8, 2, 6)
    means, cov = 1.5 * np.eye(3, p), np.geomspace(0.5, 2, p)
    general = al.Mixture(N, means, [np.diag(cov)] * 3, shares=[5, 3, 2])
    given = al.Context(means[labels], np.eye(3)[labels], cov)
    expected, found = (
        al.predict(al.LinearRegression(), x, gamma, extrapolate=True) for x in (general, given)
    )
    for name in FIELDS:  # the pattern equation keeps the three means' own terms, of order 1/n each
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=3 / p, abs=3 / N)


def test_pure_noise_gives_chapter_3_exactly():
    gamma, tokens = np.logspace(-8, 3, 60), al.Context(np.zeros((N, 40)), PERSISTENT)
    found = al.predict(al.Pattern(np.eye(N)), tokens, gamma)
    expected = al.limit(c=40 / N, gamma=gamma, a1=0, nu=0, skip=1, mu=[0])
    for name in FIELDS:
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-6)


@pytest.mark.parametrize("intercept", [False, True])
def test_gamma_for_dof(intercept):
    problem = al.Pattern(WINDOW), context(40)
    gamma = al.gamma_for_dof(*problem, [0.02, 0.3], intercept=intercept)
    assert al.predict(*problem, gamma, intercept=intercept).dof == pytest.approx([0.02, 0.3])


def test_the_simulator_follows_the_definitions():
    cov, correlation = np.array([[2, 1], [1, 1]]), np.array([[1, 0.5, 0], [0.5, 1, 0], [0, 0, 0]])
    tokens = al.Context(np.arange(6).reshape(3, 2), [0.5, 1, 2], cov, correlation=correlation)
    draws = np.array([al.sample(tokens, seed=seed)[0].ravel() for seed in range(2000)])
    assert draws.mean(axis=0) == pytest.approx(range(6), abs=4 * np.sqrt(2 / 2000))
    assert np.cov(draws.T) == pytest.approx(np.kron(correlation, cov), abs=8 * np.sqrt(2 / 2000))
    head, (X, y) = al.Pattern(correlation, value=cov), al.sample(tokens, seed=0)
    assert al.features(head, X) == pytest.approx(correlation @ X @ cov)
    first = al.simulate(head, tokens, 1, trials=1, seed=0).train_error
    assert al.measure(head, X, y, 1).train_error == pytest.approx(first)


class Tensor:
    """Refuses to become an array until it is detached, as PyTorch's do."""

    def __init__(self, array):
        self.array = array

    def detach(self):
        return self

    def double(self):
        return self.array.astype(float)


@pytest.mark.parametrize("form", [np.float16, np.float32, Tensor])
def test_arrays_as_users_have_them(form):
    correlation = np.kron(np.eye(N // 4), np.full((4, 4), 0.3))
    expected, found = (
        al.predict(al.Pattern(cast(WINDOW)), context(40, correlation=cast(correlation)), 1)
        for cast in (np.asarray, form)
    )
    assert found.train_error == pytest.approx(expected.train_error, abs=1e-3)


def test_narrow_values_are_doubted():
    with pytest.warns(al.ValidityWarning, match="few dimensions"):
        al.predict(al.Pattern(WINDOW), context(2), 0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: al.predict(al.Pattern(np.eye(9)), context(5), 1), "for 9 tokens, not 120"),
        (lambda: al.simulate(al.Pattern(np.eye(9)), context(5), 1), "for 9 tokens, not 120"),
        (lambda: al.Pattern(np.ones((1, 12, 9, 9))), "from a batch pick one"),
        (lambda: context(5, correlation=np.abs(LAG) < 9), "correlation must be positive semidef"),
        (lambda: context(5, correlation=np.eye(9)), r"correlation must have shape \(120,\)"),
        (lambda: al.Context(np.ones((4, 2)), [1, 2]), r"targets must have shape \(4,\)"),
        (lambda: al.Context(np.ones((2, 2)), [True, False]), r"2 \* targets - 1"),
        (lambda: al.predict(al.Attention("tanh"), context(5), 1), "pass a Pattern"),
        (lambda: al.predict(al.Pattern(WINDOW), al.Tokens(N, [1]), 1), "a Context"),
        (lambda: al.features(al.Pattern([[1]]), [[1]], queries=[[2]]), "no row for fresh queries"),
        (lambda: al.predict(al.Pattern(WINDOW), context(5), 1, test=context(5)), "must be a pair"),
        (lambda: al.simulate(al.Pattern(WINDOW), context(5), 1, n_test=7), "its own length"),
        (
            lambda: al.predict(
                al.Pattern(WINDOW), context(5), 1, test=(al.Pattern(WINDOW), context(6))
            ),
            "widths",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("head", [al.LinearRegression(), al.Pattern(np.eye(2))], ids=["n", "p"])
def test_what_cannot_fit_is_refused(head):
    shape = (2, 10**6) if isinstance(head, al.Pattern) else (10**6, 2)
    with pytest.raises(MemoryError, match="pattern equation.*needs about"):
        al.predict(head, al.Context(np.zeros(shape), np.ones(shape[0])), 1)
