import dataclasses
import tracemalloc

import numpy as np
import pytest

import attnlib as al

HEAD, TOKENS, GAMMA = al.Attention("tanh"), al.Tokens(61, np.full(20, 0.3)), [[0.1, 1.0, 10.0]]


def test_shapes_means_and_standard_errors():
    run = al.simulate(HEAD, TOKENS, GAMMA, trials=5, seed=0)
    for name, samples in vars(run.samples).items():
        assert samples.shape == (5, 1, 3)
        assert getattr(run, name) == pytest.approx(samples.mean(axis=0))
        assert getattr(run.stderr, name) == pytest.approx(samples.std(axis=0, ddof=1) / np.sqrt(5))


def test_what_was_not_asked_for_is_none():
    run = al.simulate(HEAD, TOKENS, 1, trials=1, n_test=0)
    assert run.test_error is run.samples.misclassification is run.stderr.train_error is None


@pytest.mark.parametrize("seed", [3, np.random.SeedSequence(3)])
def test_the_seed_alone_fixes_each_trial(seed):
    few = al.simulate(HEAD, TOKENS, 1, trials=2, seed=seed, n_test=0).samples.train_error
    many = al.simulate(HEAD, TOKENS, 1, trials=4, seed=seed).samples.train_error
    assert few == pytest.approx(many[:2], rel=1e-12)
    assert len(set(many)) == 4
    assert al.measure(HEAD, *al.sample(TOKENS, seed=seed), 1).train_error == pytest.approx(few[0])


def test_a_generator_moves_on():
    rng = np.random.default_rng(0)
    assert not np.array_equal(al.sample(TOKENS, seed=rng)[0], al.sample(TOKENS, seed=rng)[0])


@pytest.mark.parametrize("cov", [[4.0, 1.0], [[2.0, 1.0], [1.0, 0.5]]])
def test_tokens_have_the_stated_law(cov):
    n, cov = 20001, np.array(cov)
    X, y = al.sample(al.Tokens(n, [1.0, -2.0], cov), seed=0)
    assert y.sum() == 1
    assert y @ X / n == pytest.approx([1, -2], abs=4 * np.sqrt(cov.max() / n))
    expected = np.diag(cov) if cov.ndim == 1 else cov
    assert np.cov((X - np.outer(y, [1, -2])).T) == pytest.approx(
        expected, abs=4 * cov.max() * np.sqrt(2 / n)
    )


def test_float32_sees_the_same_tokens():
    single, double = (al.simulate(HEAD, TOKENS, GAMMA, seed=0, dtype=t) for t in ("float32", float))
    assert single.samples.train_error == pytest.approx(double.samples.train_error, rel=1e-4)


def test_float32_warns_below_its_floor():
    square = al.Tokens(200, np.zeros(200))
    with pytest.warns(al.PrecisionWarning, match="dtype=np.float64"):
        al.simulate(HEAD, square, 1e-10, seed=0, dtype=np.float32)
    al.simulate(HEAD, square, 1e-10, seed=0)


def test_results_are_frozen():
    run = al.simulate(HEAD, TOKENS, GAMMA, trials=2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.dof = 0
    with pytest.raises(ValueError, match="read-only"):
        run.samples.dof[0] = 0


@pytest.mark.parametrize("f", ["tanh", "softmax"])
def test_never_holds_an_n_by_n_matrix(f):
    n = 6000
    tracemalloc.start()
    al.simulate(al.Attention(f), al.Tokens(n, np.zeros(8)), 1, trials=1, n_test=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n**2 / 5
