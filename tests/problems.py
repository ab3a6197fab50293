"""Seeded random problems, shared by the tests and the benchmarks."""

from dataclasses import replace

import numpy as np
from scipy import special

import attnlib as al


def kinked(t):
    return np.abs(t) - np.sqrt(2 / np.pi) + 0.2 * t


def gelu(t):
    return t * special.ndtr(t)


def cubic(t):
    return t**3


def quintic(t):
    return t**5


def raised(t):
    return np.tanh(t) + 5


def rare(t):
    return 100 * np.maximum(t - 3.5, 0)


def clipped(t):
    return np.clip(t, -4, 4)


def mostly_cubic(a1):
    """A small linear coefficient beside a large cubic one, as in chapter 9."""
    return lambda t: np.clip(a1 * t + np.sqrt((1 - a1**2) / 6) * (t**3 - 3 * t), -5, 5)


NEARLY_LINEAR = ["identity", clipped, lambda t: 5 * np.tanh(t / 5), lambda t: t + 0.03 * t**2]
MASKS = ["diagonal", "none", "causal", "causal_inclusive"]
MILD = ["tanh", "relu", "softmax", "sign", "sin", "cos", "erf", "identity", gelu, kinked]
WILD = ["exp", "truncated_exp", "softmax", cubic, quintic, raised, rare]


def pick(rng, options):
    return options[rng.integers(len(options))]


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit_vectors(rng, count, p):
    vectors = rng.standard_normal((count, p))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def orthonormal(rng, p, rank):
    return np.linalg.qr(rng.standard_normal((p, rank))).Q


def random_mixture(rng, n, p, snr):
    m = pick(rng, [2, 2, 3, 3, 4])
    means = unit_vectors(rng, m, p) * np.sqrt(snr * rng.uniform(0.5, 1, (m, 1)))
    return al.Mixture(
        n,
        means,
        pick(rng, [None, None, None, np.geomspace(0.5, 1.7, p)]),
        shares=pick(rng, [None, rng.uniform(1, 4, m), rng.uniform(1, 4, m)]),
        labels=pick(rng, [None, None, np.arange(m) % 2]),
        scales=pick(rng, [None, rng.uniform(0.9, 1.1, m)]),
    )


def random_head(rng, tokens, mask):
    """A mild head: scores of scale at most about 1, of effective rank at least 64."""
    p, direction = tokens.p, tokens.means[0] / np.linalg.norm(tokens.means[0])
    if rng.random() < 0.7:
        key, query = direction[:, None], pick(rng, [direction, unit_vectors(rng, 1, p)[0]])[:, None]
        identity, value = 1, pick(rng, [None, None, orthonormal(rng, p, 12)])
    else:
        key = orthonormal(rng, p, 64) * (p / 64) ** 0.25
        query = pick(rng, [key, orthonormal(rng, p, 64) * (p / 64) ** 0.25])
        identity, value = 0, np.c_[direction, orthonormal(rng, p, 31)]
    biases = {
        name: pick(rng, [None, rng.uniform(0, 3) * unit_vectors(rng, 1, key.shape[1])[0]])
        for name in ("key_bias", "query_bias")
    }
    width = p if value is None else value.shape[1]
    return al.Attention(
        pick(rng, MILD),
        al.Weights(key, query, identity=identity, **biases).scaled(rng.uniform(0.7, 1)),
        skip=pick(rng, [0, 0, 0.5]),
        mask=mask,
        value=value,
        value_bias=pick(rng, [None, None, unit_vectors(rng, 1, width)[0]]),
    )


def combination(seed):
    """Return a model, tokens and a test that mix the general equation's features at random."""
    rng = np.random.default_rng([1, seed])
    p = pick(rng, [200, 200, 256, 320])
    tokens = random_mixture(rng, int(p * rng.uniform(1.5, 3)), p, rng.uniform(0.5, 2))
    mask = pick(rng, ["diagonal", "diagonal", "causal", "causal_inclusive"])
    heads = [random_head(rng, tokens, mask) for _ in range(pick(rng, [1, 1, 2, 2, 3]))]
    return al.MultiHead(heads), tokens, pick(rng, ["queries", "context"])


def is_quick(model, tokens):
    """Whether the equation stays small: no identity in W that repeats a wide span of vectors."""
    span = sum(head.value.shape[1] for head in model.heads if head.value is not None)
    return span * len(model.heads) * (1 if tokens.cov is None else 3) <= 32


def sharp_softmax(seed):
    """Return softmax heads with τ from 1.5 to 8 and at most n/3 features, tokens, and a test."""
    rng = np.random.default_rng([3, seed])
    p, count = pick(rng, [128, 128, 192]), pick(rng, [1, 1, 2])
    n, classes = int(count * p * rng.uniform(3, 4.5)), pick(rng, [2, 2, 3])
    means = unit_vectors(rng, classes, p) * rng.uniform(0.8, 1.8)
    means[1] = pick(rng, [means[1], -means[0]])
    tokens = al.Mixture(n, means, shares=pick(rng, [None, rng.uniform(1, 3, classes)]))
    mask, heads = pick(rng, ["diagonal", "diagonal", *MASKS]), []
    for _ in range(count):
        key = pick(rng, [means[0] / np.linalg.norm(means[0]), unit_vectors(rng, 1, p)[0]])
        weights = al.Weights(key, key, identity=pick(rng, [1, 1, -1]))
        heads.append(al.Attention("softmax", weights.scaled(log_uniform(rng, 1.5, 8)), mask=mask))
    return al.MultiHead(heads), tokens, pick(rng, ["queries", "context"])


def frail_slope(seed):
    """Return a head whose a₃ is large beside its a₁, as in chapter 9, with tokens and a test."""
    rng = np.random.default_rng([5, seed])
    p = pick(rng, [100, 150, 200, 256])
    n, axis = int(p * log_uniform(rng, 1, 4)), np.eye(p)[0]
    weights = al.Weights(pick(rng, [0, 1, 1, 2]) * axis, axis, identity=1)
    tokens = al.Tokens(n, np.sqrt(log_uniform(rng, 0.5, 4)) * axis)
    return al.Attention(mostly_cubic(rng.uniform(0, 0.45)), weights), tokens, "queries"


def varied(seed):
    """Return a model, tokens and a test, within the theory's reach or beyond."""
    rng = np.random.default_rng([4, seed])

    def usually(typical, extreme):
        return log_uniform(rng, *(typical if rng.random() < 0.85 else extreme))

    n, p = int(usually((200, 800), (8, 200))), int(usually((100, 360), (8, 100)))
    snr, direction = usually((0.1, 3), (3, 100)), unit_vectors(rng, 1, p)[0]
    variance = usually((1, 1), (0.05, 50))  # unstandardised
    cov = variance * pick(rng, [1, 1, 1, np.geomspace(0.2, 2.5, p)]) * np.ones(p)
    mu, kind = np.sqrt(snr * variance) * direction, rng.random()
    if kind < 0.6:
        tokens = al.Tokens(n, mu, cov)
    elif kind < 0.8:
        drawn = random_mixture(rng, n, p, snr * variance)
        tokens = replace(drawn, cov=cov)
    else:  # uncentred
        centre = np.sqrt(variance) * log_uniform(rng, 0.05, 3)
        tokens = al.Mixture(n, [centre + mu, centre - mu], cov)

    def head(mask):
        if rng.random() < 0.78:
            key = direction * pick(rng, [0, 1, 1]) * usually((0.3, 2), (2, 12))
            query = pick(rng, [direction, unit_vectors(rng, 1, p)[0]])
            weights = al.Weights(key, query, identity=1)
        else:
            rank = min(int(log_uniform(rng, 4, 64)), p)
            key = orthonormal(rng, p, rank)
            query = pick(rng, [key, orthonormal(rng, p, rank)])
            weights = al.Weights(key * np.sqrt(p / rank), query, identity=0)
        cubics = [mostly_cubic(rng.uniform(0, 0.5))]
        f = pick(rng, pick(rng, [MILD] * 6 + [WILD + cubics * 3, NEARLY_LINEAR, ["softmax"]]))
        scale = usually((0.5, 5) if f == "softmax" else (0.7, 1.3), (0.05, 8))
        weights = weights.scaled(scale / pick(rng, [1, variance]))
        return al.Attention(f, weights, skip=pick(rng, [0, 0, 0, 0.3, 1]), mask=mask)

    model = head(pick(rng, ["diagonal"] * 8 + MASKS))
    if rng.random() < 0.1 and model.weights.identity:
        other = replace(model, f=pick(rng, MILD))
        model = al.MultiHead([model, pick(rng, [other, al.LinearRegression()])])
    elif rng.random() < 0.03:
        model = al.LinearRegression()
    return model, tokens, pick(rng, ["queries", "queries", "queries", "context"])
