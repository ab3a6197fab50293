"""A fitted model finds the signal that is there, and no other."""

import numpy as np
import pytest
from scipy import stats

import attnlib as al

pytestmark = pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
REGRESSION = al.LinearRegression()


def correlated(rng, n, p):
    """Uncentred, unequal and correlated columns, with heavier tails than a Gaussian's."""
    mixing = np.linalg.qr(rng.standard_normal((p, p))).Q / np.arange(1, p + 1)[:, None] ** 0.5
    return 0.3 + rng.standard_t(8, (n, p)) @ mixing * 3


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("n", "p"), [(400, 100), (80, 120)])
@pytest.mark.parametrize("white", [True, False])
@pytest.mark.slow
def test_random_labels_are_predicted_at_chance(white, n, p, classes):
    rng = np.random.default_rng([n, classes])
    X = rng.standard_normal((n, p)) if white else correlated(rng, n, p)
    tokens = al.Mixture.fit(X, rng.permutation(n) % classes)
    for model in (REGRESSION, al.Attention("cos")) if classes == 2 else [REGRESSION]:
        wrong = al.predict(model, tokens, 1, extrapolate=True).misclassification
        assert wrong == pytest.approx(1 - 1 / classes, abs=0.05)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("n", "p"), [(400, 100), (150, 200)])
@pytest.mark.slow
def test_a_real_signal_keeps_its_size(n, p, classes):
    truth = al.Mixture(n, 2.5 * np.eye(classes, p))
    fits = [al.Mixture.fit(*al.sample(truth, seed=seed)) for seed in range(20)]
    sizes = [np.sum(fit.means.var(axis=0)) for fit in fits]
    size, stderr = np.sum(truth.means.var(axis=0)), np.std(sizes) / np.sqrt(20)
    assert np.mean(sizes) == pytest.approx(size, abs=4 * stderr)
    expected, *found = (al.predict(REGRESSION, x, 1).misclassification for x in (truth, *fits[:6]))
    assert np.mean(found) == pytest.approx(expected, abs=4 * stats.sem(found) + 1 / p)


def test_duplicated_columns_add_no_dimensions():
    X, y = al.sample(al.Tokens(200, np.eye(40)[0]), seed=0)
    once, twice = (al.predict(REGRESSION, al.Mixture.fit(A, y), 1e-6) for A in (X, np.c_[X, X]))
    assert vars(twice) == pytest.approx(vars(once), abs=1e-3)


def test_real_differences_between_covariances_keep_their_size():
    covs = [np.diag(np.linspace(a, 2 - a, 60)) * scale for a, scale in ((0.2, 1), (1.8, 1.2))]
    truth = al.Mixture(400, np.zeros((2, 60)), covs)
    gaps = [np.diff(al.Mixture.fit(*al.sample(truth, seed=s)).cov, axis=0)[0] for s in range(20)]
    for measure in (np.trace, lambda gap: np.sum(gap**2)):
        values, expected = [measure(gap) for gap in gaps], measure(covs[1] - covs[0])
        allowed = 4 * np.std(values) / np.sqrt(20) + expected / 60
        assert np.mean(values) == pytest.approx(expected, abs=allowed)


@pytest.mark.parametrize("fit", [al.Tokens.fit, al.Mixture.fit])
@pytest.mark.parametrize("factor", [1e3, 3e7])
def test_one_large_column_erases_nothing(fit, factor):
    X, y = np.random.default_rng(0).standard_normal((400, 30)), np.resize([1, -1], 400)
    X[:, 0] += y
    X[:, 3] *= factor
    tokens = fit(X, y)
    run = al.simulate(REGRESSION, tokens, 0.1, trials=20, seed=0)
    spread = run.samples.train_error.std()  # the data are one more such trial
    measured = al.measure(REGRESSION, X, y, 0.1).train_error
    assert run.train_error == pytest.approx(measured, abs=2 * spread)
    assert al.predict(REGRESSION, tokens, 0.1).train_error == pytest.approx(
        measured, abs=2 * spread
    )


@pytest.mark.parametrize("f", ["tanh", "softmax"])
def test_unit_norm_embeddings_are_told_how_to_rescale(f):
    X, y = al.sample(al.Tokens(200, np.eye(256)[0]), seed=0)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    head, tokens = al.Attention(f), al.Tokens.fit(X, y)
    for call, data in [(al.measure, [X, y]), (al.predict, [tokens]), (al.simulate, [tokens])]:
        with pytest.warns(al.ValidityWarning, match=r"tau=0.00[3-6].*tokens by 1[2-7]"):
            call(head, *data, 1)
