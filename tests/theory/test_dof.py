import numpy as np
import pytest

import attnlib as al


@pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")  # at the smallest ridge
@pytest.mark.parametrize("model", [al.LinearRegression(), al.Attention("relu", skip=0.5)])
def test_inverts_predict(model):
    tokens = al.Tokens(200, np.zeros(100), np.linspace(1, 3, 100) / 2)
    dof = np.array([[1e-6, 0.1], [0.4, 0.4999]])
    assert al.predict(model, tokens, al.gamma_for_dof(model, tokens, dof)).dof == pytest.approx(dof)


def test_inverts_limit():
    model = {"c": np.array([0.01, 0.5, 1, 2, 100])[:, None, None], "a1": [[0], [0.6], [1]], "nu": 1}
    dof = np.minimum(model["c"], 1) * [1e-4, 0.5, 0.99]
    gamma = al.limit_gamma_for_dof(dof=dof, **model)
    assert al.limit(gamma=gamma, mu=[1], **model).dof / dof == pytest.approx(1)


@pytest.mark.parametrize(("cov", "dof"), [(None, 0.5), (np.repeat([0, 1], 50), 0.3)])
def test_refuses_more_than_the_rank(cov, dof):
    with pytest.raises(ValueError, match="No ridge gives"):
        al.gamma_for_dof(al.LinearRegression(), al.Tokens(200, np.zeros(100), cov), dof)


@pytest.mark.slow
def test_inverts_predict_for_many_classes_and_heads():
    tokens = al.Mixture(400, np.eye(3, 128), shares=[3, 2, 1])
    layer = al.MultiHead([al.Attention("tanh", mask="causal"), al.LinearRegression()])
    dof = np.array([1e-6, 0.3, 0.63])  # two heads have 256 features
    assert al.predict(layer, tokens, al.gamma_for_dof(layer, tokens, dof)).dof == pytest.approx(dof)
    with pytest.raises(ValueError, match="clearly below 0.64"):
        al.gamma_for_dof(layer, tokens, 0.65)


@pytest.mark.parametrize("gap", [1e-6, 1e-9, 1e-12, 1e-15])
@pytest.mark.parametrize("n", [50, 100, 200])
@pytest.mark.parametrize("f", ["tanh", "identity"])
def test_near_the_largest_dof_it_solves_or_names_dof(f, n, gap):
    head, tokens = al.Attention(f), al.Tokens(n, np.zeros(100))
    dof = min(1, 100 / n) * (1 - gap)
    try:
        gamma = al.gamma_for_dof(head, tokens, dof)
    except ValueError as error:
        assert "No ridge gives dof=" in str(error) and "clearly below" in str(error)
    else:
        assert 1 - gamma * al.resolvent(head, tokens, gamma).trace == pytest.approx(dof, abs=1e-9)


@pytest.mark.parametrize(
    "heads",
    [
        [al.Attention("zero", skip=1), al.Attention("zero", skip=2)],
        [al.Attention("tanh"), al.Attention(np.tanh)],
        [al.Attention("tanh"), al.Attention(lambda t: 2 * np.tanh(t))],
    ],
)
def test_heads_with_the_same_features_quote_their_true_limit(heads):
    with pytest.raises(ValueError, match="clearly below 0.25,"):
        al.gamma_for_dof(al.MultiHead(heads), al.Tokens(400, np.zeros(100)), 0.6)
