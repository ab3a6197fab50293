"""From G to the errors: add the signal, then differentiate implicitly.

Every error is a derivative of ``q = yᵀ Q y / n``. G moves with each perturbation, and the
Jacobian that Newton used says how.
"""

import numpy as np
from scipy.special import ndtr

from ..._checks import Array
from .dyson import COLUMN, ROW, UNPACK, Dyson, Green, inverse, multiply, sandwich

_MULTIPLICITY = np.where(ROW == COLUMN, 1.0, 2.0)[:, None]  # of a packed entry
_SLACK = 1e-7
_EPSILON = float(np.finfo(float).eps)
_LARGEST_ROUNDING = 1e-6  # relative, in the training and test errors
# A typical rounding error in the equation's six residuals. Unequal, so that they cannot cancel.
_ROUNDING = _EPSILON * np.array([3, -1, 2, 1, -2, -4])[:, None]
_WOODBURY_ROUNDING = 8 * _EPSILON  # several last digits, since moving G can undo a single one


def limit_errors(dyson: Dyson, gamma: Array, G: Green, vectors: Array) -> Array:
    """Return the four fields of a Result, after checking their branch and accuracy.

    `vectors` holds μ, the key and the query, each [coordinate, point].
    """
    with np.errstate(all="ignore"):
        fields, on_branch, uncertainty = _evaluate(dyson, gamma, G, vectors, 0)
        again, _, _ = _evaluate(dyson, gamma, G.moved(uncertainty), vectors, _WOODBURY_ROUNDING)
        stable = np.isclose(again[:2], fields[:2], _LARGEST_ROUNDING, atol=1e-20).all(axis=0)
        dyson.require(on_branch, gamma, "The solution failed the checks of its branch")
        dyson.require(np.asarray(stable), gamma, "Rounding spoils the solution")
    return fields


def _T_mu(dyson: Dyson, G: Green, vectors: Array, rounding: float) -> Array:
    """Return the vectors ``T_ab μ``, as [a, b, coordinate, point].

    At p = ∞ the rank-one part of W leaves G alone. By Woodbury's identity it adds ``V core Vᵀ`` to
    T. `rounding` plants an error of that size in the 2×2 system, to see how much it matters.
    """
    (mu, key, query), a1, (T, rows, (n11, n13, n33)) = vectors, dyson.a1, dyson.wishart(G)
    cross = 1 + rounding + a1 * n13 * np.sum(key * query, axis=0)
    keys, queries = a1 * n33 * np.sum(key**2, axis=0), a1 * n11 * np.sum(query**2, axis=0)
    core = a1 * np.array([[-keys, cross], [cross, -queries]]) / (cross**2 - keys * queries)
    V = rows[:, :, None] * np.array([query, key])[:, None]  # [r, a, coordinate, point]
    projected = np.einsum("rsn,sbn->rbn", core, np.sum(V * mu, axis=2))
    return T[UNPACK][:, :, None] * mu + np.einsum("rajn,rbn->abjn", V, projected)


def _evaluate(
    dyson: Dyson, gamma: Array, G: Green, vectors: Array, rounding: float
) -> tuple[Array, Array, Array]:
    """Return the fields, whether G is on the right branch, and how far rounding may move it."""
    c, mu, T_mu = dyson.c, vectors[0], _T_mu(dyson, G, vectors, rounding)
    _, derivative = dyson.self_energy(G)

    # The first column of G_y = (G⁻¹ + Γ)⁻¹, which starts with q.
    G_inverse, Gamma = inverse(G.packed()), (T_mu[ROW, COLUMN] * mu).sum(axis=1) / c
    column = inverse(G_inverse + Gamma)[:3]
    fed_back = np.einsum("abjn,bn->ajn", T_mu, column) / c
    overlaps = (fed_back[ROW] * fed_back[COLUMN]).sum(axis=1)

    # A fresh query reads `fed_back` along this vector. Its mean output follows at once, and
    # the perturbation that gives its variance acts on T as a shift of G along `readout`.
    readout = np.array([np.ones_like(c), dyson.skip - G.shift, 0 * c])
    probe = np.einsum("an,ajn->jn", readout, fed_back)
    mean = (probe * mu).sum(axis=0)

    pull = G.to_coordinates(sandwich(G.packed()[UNPACK]))
    noise = multiply(derivative, (readout[ROW] * readout[COLUMN])[:, None])
    noise[5] += dyson.nu_perp / c
    sources = [-pull[:, :1], -multiply(pull, noise), (_ROUNDING * G.scales())[:, None]]
    dz = dyson.solve_linearised(G, pull, derivative, np.concatenate(sources, axis=1))

    drive = np.einsum("abn,bn->an", G_inverse[UNPACK], column)
    gradient = G.per_coordinate((_MULTIPLICITY * (drive[ROW] * drive[COLUMN] + overlaps))[None])
    dq_ridge, dq_noise, _ = multiply(gradient, dz)[0]
    variance = (probe**2).sum(axis=0) - dq_noise

    train, test = -gamma * (gamma * dq_ridge), (1 - mean) ** 2 + variance
    misclassification = np.where(mean == 0, 0.5, ndtr(-mean / np.sqrt(variance)))
    dof, most_dof = dyson.dof(G), np.minimum(1, c)
    on_branch = (dz[0, 0] < 0) & (train >= 0) & (train <= 1 + _SLACK)
    on_branch &= (variance >= 0) & np.isfinite(test)
    on_branch &= (dof >= -_SLACK) & (dof <= most_dof * (1 + _SLACK))
    fields = np.array([np.minimum(train, 1), test, misclassification, np.clip(dof, 0, most_dof)])
    return fields, on_branch, dz[:, 2]
