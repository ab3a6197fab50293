"""Random points of the supported domain, with its edges and special cases over-represented."""

import numpy as np


def random_points(count, seed, stretch=1.0):
    """Return arguments for `limit`. `stretch` raises every bound to a power, to go outside."""
    rng = np.random.default_rng(seed)

    def spread(low, high):
        exponent = rng.uniform(np.log(low), np.log(high), count)
        return np.exp(stretch * sometimes(exponent, 0.1, rng.choice(np.log([low, high]), count)))

    def sometimes(values, chance, special):
        return np.where(rng.random(count) < chance, special, values)

    def sign():
        return rng.choice([-1.0, 1.0], count)

    def vectors(length):
        direction = rng.standard_normal((count, 3))
        return direction * (length / np.linalg.norm(direction, axis=1))[:, None]

    c = sometimes(spread(0.01, 100), 0.1, 1 + sign() * spread(1e-8, 0.1))
    slope = sign() * spread(0.01, 10)
    share = sometimes(rng.uniform(size=count), 0.2, 1 - spread(1e-12, 0.1))
    share = sometimes(sometimes(share, 0.1, spread(1e-4, 1)), 0.15, 1.0)
    a1, nu = sometimes(slope, 0.1, 0.0), slope**2 / np.maximum(share, 1e-4)
    skip = sometimes(np.zeros(count), 0.35, sign() * spread(0.01, 10))
    skip = sometimes(skip, 0.05, a1)  # then K has no multiple of I
    regression = rng.random(count) < 0.04
    mu = vectors(sometimes(np.sqrt(spread(1e-3, 100)), 0.05, 0.0))
    w_key, w_query = vectors(spread(0.01, 10)), vectors(spread(0.01, 10))
    aligned = (rng.random(count) < 0.2) & mu.any(axis=1)
    w_key[aligned] = mu[aligned] / np.linalg.norm(mu[aligned], axis=1, keepdims=True)
    w_query[aligned] = w_key[aligned] * rng.choice([-2.0, -1.0, 1.0, 9.0], (aligned.sum(), 1))
    # Linear f, skip = a1 and a singular W together are ill-conditioned; see test_limit.py.
    singular = np.isclose(np.sum(w_key * w_query, axis=1), -1)
    skip = np.where(singular & (skip == a1), 0.0, skip)
    return {
        "c": sometimes(c, 0.1, 1.0),
        "gamma": spread(1e-8, 1e4),
        "a1": np.where(regression, 0.0, a1),
        "nu": np.where(regression, 0.0, nu),
        "mu": mu,
        "w_key": w_key,
        "w_query": w_query,
        "skip": np.where(regression, 1.0, skip),
    }


def one_point(points, index):
    return {name: values[index] for name, values in points.items()}
