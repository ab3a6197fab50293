"""The general equation against simulation, with each of its features alone and at random."""

import numpy as np
import pytest

import attnlib as al
from attnlib import Attention as A

from .problems import combination, is_quick, kinked

pytestmark = pytest.mark.filterwarnings("ignore::attnlib.ValidityWarning")
# What the theory promises at these sizes. The simulation's own noise comes on top.
PROMISED = {"train_error": 0.02, "test_error": 0.035, "misclassification": 0.02, "dof": 0.02}
MU, OTHER, THIRD = np.eye(3, 256)
ALIGNED, BALANCED = al.Weights(MU, MU, identity=1), al.Tokens(512, MU)
UNEQUAL = al.Mixture(512, [MU, -MU], shares=[4, 1], labels=["yes", "no"])
BIASED = al.Weights(OTHER, THIRD, identity=1, key_bias=12, query_bias=12)
CASES = {
    "three unequal classes, two causal heads": (
        al.MultiHead([A("tanh", ALIGNED, mask="causal"), A("relu", mask="causal")]),
        al.Mixture(600, 1.4 * np.array([MU, OTHER, THIRD]), shares=[5, 3, 2]),
        "queries",
    ),
    "the mean of f as an intercept": (A("softmax", ALIGNED), UNEQUAL, "queries"),
    "the mean of f in a new context": (A("softmax", ALIGNED), BALANCED, "context"),
    "variances alone": (A("cos"), al.Mixture(512, [0 * MU] * 2, scales=[0.95, 1.05]), "queries"),
    "the spike of a2": (A(kinked), al.Mixture(512, [MU / 2, -MU / 2], shares=[9, 1]), "queries"),
    "biases in bands": (A("tanh", BIASED), UNEQUAL, "queries"),
    "the start of a causal softmax": (A("softmax", ALIGNED, mask="causal"), BALANCED, "context"),
    "a token's own weight": (A("relu", ALIGNED, mask="causal_inclusive"), BALANCED, "context"),
    "no mask": (A("relu", ALIGNED, mask="none"), BALANCED, "queries"),
    "two masks": (al.MultiHead([A("sin", mask="causal"), A("sign")]), UNEQUAL, "context"),
    "a covariance for each class": (
        A("tanh", skip=0.3),
        al.Mixture(400, [MU, -MU], [np.diag(np.linspace(a, 2 - a, 256)) for a in (0.3, 1.5)]),
        "queries",
    ),
}


def assert_agree(model, tokens, test):
    run = al.simulate(model, tokens, [1, 10], trials=40, seed=0, test=test, dtype=np.float32)
    result = al.predict(model, tokens, [1, 10], test=test)
    for name, promised in PROMISED.items():
        gap = np.abs(getattr(result, name) - getattr(run, name))
        assert (gap <= promised + 4 * getattr(run.stderr, name)).all(), (name, gap)


WIDE = "a covariance for each class"  # its equation has the whole space as its core


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == WIDE)) for name in CASES]
)
def test_one_feature(name):
    assert_agree(*CASES[name])


@pytest.mark.parametrize(("f", "theta"), [("tanh", 2), ("relu", 3), ("tanh", 10)])
def test_bands_do_not_distort_the_misclassification(f, theta):
    head = A(f, al.Weights(MU, theta * MU, identity=1))
    run = al.simulate(head, BALANCED, 10, trials=40, seed=0, dtype=np.float32)
    found = al.predict(head, BALANCED, 10).misclassification
    assert abs(found - run.misclassification) < 4 * run.stderr.misclassification + 1 / BALANCED.p


@pytest.mark.parametrize("seed", [seed for seed in range(24) if is_quick(*combination(seed)[:2])])
@pytest.mark.slow
def test_a_random_combination(seed):
    assert_agree(*combination(seed))
