"""Any mask, in the theory and in the simulator."""

import numpy as np
import pytest

import attnlib as al
from attnlib import Attention as A
from attnlib._model import masks

N, MU = 480, np.eye(160)[0]
TOKENS, ALIGNED = al.Tokens(N, 1.5 * MU), al.Weights(MU, MU, identity=1)


def window(width):
    return lambda query, key: (key < query) & (key >= query - width)


MASKS = {
    "window": window(120),
    "prefix": lambda query, key: (key != query) & ((key < 160) | (key < query)),
    "dilated": lambda query, key: (key != query) & ((query - key) % 3 == 0),
    "blocks": lambda query, key: (key != query) & (key // 160 == query // 160),
}


def assert_agree(model, gamma):
    run = al.simulate(model, TOKENS, gamma, trials=24, seed=0, test="context", dtype=np.float32)
    result = al.predict(model, TOKENS, gamma, test="context")
    for name in ("train_error", "test_error"):
        allowed = 4 * getattr(run.stderr, name) + 2 / TOKENS.p
        assert abs(getattr(result, name) - getattr(run, name)) < allowed, name


@pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
@pytest.mark.parametrize(("f", "gamma"), [("tanh", 1), ("softmax", 100)])
@pytest.mark.parametrize("name", MASKS)
def test_the_theory_meets_the_simulator(name, f, gamma):
    assert_agree(A(f, ALIGNED, mask=MASKS[name]), gamma)


def test_heads_that_differ_only_in_their_masks_stay_apart():
    assert_agree(al.MultiHead([A("tanh", ALIGNED, mask=window(width)) for width in (40, 200)]), 1)


def test_a_name_a_function_and_an_array_give_one_answer(monkeypatch):
    monkeypatch.setitem(masks.MASKS, "recent", window(120))
    forms = "recent", window(120), window(120)(np.arange(N)[:, None], np.arange(N))
    for call in (al.predict, lambda *problem: al.simulate(*problem, trials=2, seed=0)):
        first, *others = (call(A("tanh", mask=mask), TOKENS, 1).train_error for mask in forms)
        assert others == pytest.approx([first] * 2)
        assert abs(first - call(A("tanh"), TOKENS, 1).train_error) > 0.05


@pytest.mark.parametrize(("f", "width"), [("softmax", 2), ("softmax", 8), ("relu", 4), ("tanh", 1)])
@pytest.mark.slow
def test_too_few_keys_show_in_the_doubt(f, width):
    with pytest.warns(al.ValidityWarning, match="keys|mask"):
        al.predict(A(f, ALIGNED, mask=window(width)), TOKENS, 1e-3, test="context")
