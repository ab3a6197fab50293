import numpy as np
import pytest

import attnlib as al


def test_models_hold_read_only_copies():
    mu = np.ones(3)
    tokens, weights = al.Tokens(4, mu, mu), al.Weights(mu, mu, identity=1)
    mu[0] = 7
    for array in (tokens.mu, tokens.cov, tokens.center, weights.key):
        assert array.max() <= 1 and not array.flags.writeable


def test_fit_recovers_the_model():
    cov = np.array([[2, 0.5], [0.5, 1]])
    X, y = al.sample(al.Tokens(40000, [1, -0.5], cov), seed=0)
    fitted = al.Tokens.fit(X + [3, 4], np.where(y > 0, "b", "a"), n=100)
    mean_error, cov_error = np.sqrt(2 / 40000), 2 * np.sqrt(2 / 40000)
    assert fitted.n == 100
    assert fitted.mu == pytest.approx([1, -0.5], abs=4 * mean_error)
    assert fitted.center == pytest.approx([3, 4], abs=4 * mean_error)
    assert fitted.cov == pytest.approx(cov, abs=4 * cov_error)


def test_fit_removes_the_bias_of_the_signal():
    tokens = al.Tokens(100, np.eye(100)[0])  # the plain estimate of its SNR would be 2
    snr = [al.Tokens.fit(*al.sample(tokens, seed=seed)).snr for seed in range(60)]
    assert np.mean(snr) == pytest.approx(1, abs=4 * np.std(snr) / np.sqrt(60))


def test_fit_finds_little_signal_in_noise():
    fitted = al.Tokens.fit(*al.sample(al.Tokens(200, np.zeros(200)), seed=0))
    assert fitted.snr < 4 * np.sqrt(2 * 200) / 200  # the plain estimate would be 1


def test_fit_warns_of_unbalanced_classes():
    with pytest.warns(al.ValidityWarning, match="unbalanced"):
        al.Tokens.fit(np.arange(20).reshape(10, 2), [0] * 8 + [1] * 2)
