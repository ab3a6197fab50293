"""The pattern equation of chapter 19: take the attention as given, and average over the values.

Tokens are rows. Head h has a fixed pattern P_h (n × n), and values ``M_h + Z_h`` whose noise has
``Cov(Z_h[i], Z_k[j]) = R_ij Σ_hk``. With ``Ā = [P_1 M_1, …, P_H M_H] / √n`` and
``S_hk = P_h R P_kᵀ``, the inverse of the features' pencil has the equivalent

    G = [ Q    C ]  =  [ γI + sum of v_hk S_hk       Ā       ]⁻¹      v_hk = tr(Σ_hk D_kh) / n
        [ Cᵀ  -D ]     [         Āᵀ            -(I + ṽ ∘ Σ)  ]        ṽ_hk = tr(S_hk Q) / n

Q is the chapter's Q̄, k is its h′, and block (h, k) of ``ṽ ∘ Σ`` is ``ṽ_hk Σ_hk``. The unknowns are
the H × H matrices v and ṽ, which the code stacks in one array `v`.

For the targets Y, the pencil's solution ``u = (u_1, w)`` is the residual over γ√n, and the probe.
Its mean ū is ``(QY, CᵀY) / √n``, and its covariance solves ``U = G η(U + ūūᵀ) G``. Here η is the
round trip, without its block off the diagonal, which vanishes in the limit.
An intercept is one more column of Ā, with no noise, and with 0 in place of its 1 in I.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from .._checks import Array, ConvergenceError, ratio, require_memory, true_or_false
from .._model.attention import Model, feature_counts, fresh_context, heads_of, patterns_of
from .._model.context import Context
from .errors import misclassified

_STEP = 2.5  # the longest, in log γ
_SWEEPS, _MEMORY = 200, 12  # of Anderson's mixing
_LARGEST_CANCELLATION = 1e8  # reached by like heads at a tiny ridge
_ON_PATH, _CONVERGED, _NOISE_FLOOR = 1e-2, 1e-9, 1e-5


@dataclass(frozen=True, eq=False)
class Features:
    """The law of the features of one context."""

    mean: Array  # [token, feature]: √n Ā
    F: Array  # [token, h, entry of noise]: the factor P_h R^½, so S_hk = F_h F_kᵀ
    Sigma: Array  # [feature, feature]
    head: Array  # [feature, h]: 1 if the feature is that head's
    Y: Array
    n: int

    @classmethod
    def of(cls, model: Model, context: Context, intercept: bool) -> "Features":
        (R, cov), n = context._noises, context.n
        widths = feature_counts(heads_of(model, context.p), context.p)
        needed = 8 * ((6 * len(widths) + 8) * n**2 + 10 * sum(widths) ** 2 + context.p**2)
        request = f"The pattern equation for {n:,} tokens and {sum(widths):,} features"
        require_memory(needed, request, "use fewer tokens or heads")
        heads = patterns_of(model, context)
        mean = [head.shares @ (context.means @ head.value) for head in heads]
        values = [head.value for head in heads] + [np.zeros((context.p, int(intercept)))]
        root = cov.root() @ np.hstack(values)
        F = np.stack([head.shares for head in heads], axis=1) @ R.root()
        head = np.repeat(np.eye(len(heads) + 1, len(heads)), [*widths, int(intercept)], axis=0)
        ones = np.ones((n, int(intercept)))
        return cls(np.hstack([*mean, ones]), F, root.T @ root, head, context._targets, n)

    def S(self, weights: Array) -> Array:
        """``Σ_hk weights_hk S_hk``, without forming the S_hk."""
        return (weights @ self.F).reshape(len(self.F), -1) @ self.F.reshape(len(self.F), -1).T

    def trace_with_S(self, Q: Array) -> Array:
        """``tr(S_hk Q) / n``."""
        QF = np.tensordot(Q, self.F, 1)
        return np.sum(self.F @ QF.mT, axis=0) / self.n

    def times_Sigma(self, weights: Array) -> Array:
        """``weights ∘ Σ``."""
        return self.head @ weights @ self.head.T * self.Sigma

    def trace_with_Sigma(self, D: Array) -> Array:
        """``tr(Σ_hk D_kh) / n``."""
        return self.head.T @ (self.Sigma * D) @ self.head / self.n


class Equivalent(NamedTuple):
    Q: Array
    C: Array
    D: Array
    v: Array  # [v or ṽ, h, k], as these blocks give them


def equivalent(law: Features, v: Array, gamma: float) -> Equivalent:
    """Invert the right-hand side, by the Schur complement of its first block."""
    A, penalty = law.mean / np.sqrt(law.n), np.diag(law.head.sum(axis=1))
    Q0 = np.linalg.inv(gamma * np.eye(len(A)) + law.S(v[0]))
    Q0_A = Q0 @ A
    D = np.linalg.inv(penalty + law.times_Sigma(v[1]) + A.T @ Q0_A)
    C = Q0_A @ D
    Q = Q0 - C @ Q0_A.T
    return Equivalent(Q, C, D, np.array([law.trace_with_Sigma(D), law.trace_with_S(Q)]))


def covariances(law: Features, G: Equivalent, u1: Array, w: Array) -> tuple[Array, Array]:
    """Return the diagonal blocks ``U_1`` and ``U_w`` of U, given those of ``ūūᵀ``."""
    scale = _scales(G.v)  # without it GMRES reports success on a wrong answer
    if np.abs(G.v[0] * G.v[1]).sum() > _LARGEST_CANCELLATION:  # the true sum is below 1
        raise np.linalg.LinAlgError

    def traces(U_1: Array, U_w: Array) -> Array:  # all that η needs, so we solve for these
        return ratio(np.array([law.trace_with_Sigma(U_w), law.trace_with_S(U_1)]), scale).ravel()

    def G_eta_G(scaled: Array) -> tuple[Array, Array]:
        of_w, of_u1 = scale * scaled.reshape(scale.shape)
        S, Sigma = law.S(of_w), law.times_Sigma(of_u1)
        return G.Q @ S @ G.Q + G.C @ Sigma @ G.C.T, G.C.T @ S @ G.C + G.D @ Sigma @ G.D

    system = LinearOperator((scale.size,) * 2, lambda x: x - traces(*G_eta_G(x)), dtype=float)
    solution, failed = gmres(system, traces(u1, w), rtol=1e-8, restart=_SWEEPS, maxiter=2)
    if failed:
        raise np.linalg.LinAlgError
    return G_eta_G(solution)


class PatternProblem:
    """Given patterns on a context, tested on the same with fresh noise or on another."""

    def __init__(self, model: Model, context: Context, test: Any, intercept: bool) -> None:
        other = fresh_context(model, context, test)
        law = Features.of(model, context, true_or_false("intercept", intercept))
        self.fresh = law if other == (model, context) else Features.of(*other, intercept)
        self.classes, self.n = context._classes and other[1]._classes, context.n
        self.unit = float(np.sum((law.Y - intercept * law.Y.mean(axis=0)) ** 2) / law.n) or 1.0
        # Keep only the directions that the features can reach. In the others Q = 1/γ drowns all.
        parts = law.F.reshape(law.n, -1), law.mean
        span = np.hstack([ratio(part, np.linalg.norm(part)) for part in parts])
        axes, singular, _ = np.linalg.svd(np.transpose(np.linalg.qr(span.T, mode="r")))
        basis = axes[:, singular >= 1e-12 * singular[0]].T
        mean, F, Y = (np.tensordot(basis, part, 1) for part in (law.mean, law.F, law.Y))
        self.law = replace(law, mean=mean, F=F, Y=Y)
        self.unreachable = np.sum((law.Y - basis.T @ Y) ** 2) / law.n
        self._path: list[tuple[float, Array]] = []

    def typical_eigenvalue(self) -> float:
        """Return the mean eigenvalue of the features' Gram matrix."""
        law = self.law
        noise = law.trace_with_S(np.eye(len(law.F))) * law.trace_with_Sigma(np.eye(len(law.Sigma)))
        return float(np.sum(noise) + np.sum(law.mean**2 @ law.head) / law.n**2)

    def dof(self, gamma: Array) -> Array:
        return self._each(gamma, lambda _, G: [self._dof(G)], 1)[0]

    def errors(self, gamma: Array) -> Array:
        """Return the four fields of a Result, a row each, with errors in units of `unit`."""
        return self._each(gamma, self._errors, 4)

    def _dof(self, G: Equivalent) -> float:
        """``1 - γ tr Q / n``, from the first row of the inverse, which cannot cancel."""
        return np.sum(G.v[0] * G.v[1]) + np.sum(self.law.mean * G.C) / self.n**1.5

    def _errors(self, gamma: float, G: Equivalent) -> list[float]:
        fresh, Y = self.fresh, self.law.Y / np.sqrt(self.n)
        u1, w, outputs = G.Q @ Y, G.C.T @ Y, np.eye(Y.shape[1])
        own_S = fresh.F @ fresh.F.mT  # [token, h, k]: the diagonal of each fresh S_hk

        def moments(pairs: Array) -> tuple[float, Array]:
            """Return ``tr U_1`` and each fresh token's variance, summed over these `pairs`."""
            w_w = w @ pairs @ w.T
            U_1, U_w = covariances(self.law, G, u1 @ pairs @ u1.T, w_w)
            from_noise = np.tensordot(own_S, fresh.n * fresh.trace_with_Sigma(U_w + w_w))
            return np.trace(U_1), np.vecdot(fresh.mean @ U_w, fresh.mean) + from_noise

        (spread, variance), mean = moments(outputs), fresh.mean @ w
        train = gamma**2 * (np.sum(u1**2) + spread) + self.unreachable
        test = np.mean(np.sum((fresh.Y - mean) ** 2, axis=1) + variance)
        if not (0 <= train <= (1 + 1e-6) * self.unit and variance.min() >= -1e-6 * test):
            raise np.linalg.LinAlgError
        covariance, wrong = variance.clip(0)[:, None, None] * outputs, min(test / self.unit, 1) / 2
        if self.classes:
            for i, j in np.argwhere(np.tri(len(outputs))) if len(outputs) > 1 else []:
                pair = np.outer(outputs[i], outputs[j])
                covariance[:, i, j] = covariance[:, j, i] = moments((pair + pair.T) / 2)[1]
            wrong = misclassified(fresh.Y, mean, covariance).mean()
        return [train / self.unit, test / self.unit, wrong, self._dof(G)]

    @np.errstate(all="ignore")
    def _each(self, gamma: Array, read: Any, count: int) -> Array:
        """Solve at each ridge, from the largest down, and `read` the solutions."""
        distinct, index = np.unique(gamma, return_inverse=True)
        results = np.empty((count, len(distinct)))
        for i in reversed(range(len(distinct))):
            try:
                results[:, i] = read(distinct[i], self._walk(np.log(distinct[i])))
            except np.linalg.LinAlgError:
                raise ConvergenceError(
                    f"The pattern equation has no accurate solution at gamma={distinct[i]:.6g}."
                    " Try raising gamma, or scaling down the values."
                ) from None
        return results[:, index]

    def _walk(self, target: float) -> Equivalent:
        """Go to ``log γ = target`` in steps, guessing each solution from the last two."""
        path = self._path
        if not path:  # at a large ridge Q = I / γ and D = I
            level = max(np.log(self.typical_eigenvalue() * 3 + 1e-300), target)
            zero = np.zeros((2, *self.law.F.shape[1:2] * 2))
            path.append((level, _coordinates(equivalent(self.law, zero, np.exp(level)).v)))
        while True:
            (before, older), (level, z) = path[-2:][0], path[-1]
            step = np.clip(target - level, -_STEP, _STEP)
            guess = z + (z - older) * (step / (level - before) if abs(level - before) > 0.1 else 0)
            arrived = abs(target - level) <= _STEP
            tolerance = _CONVERGED if arrived else _ON_PATH
            z, G = _fixed_point(self.law, guess, np.exp(level + step), tolerance)
            path[:] = [path[-1], (level + step, z)]
            if arrived:
                return G


def _fixed_point(
    law: Features, z: Array, gamma: float, tolerance: float
) -> tuple[Array, Equivalent]:
    """Anderson's mixing: go where the last few sweeps, combined, would leave the least residual."""
    images, residuals, sizes = np.zeros((0, z.size)), np.zeros((0, z.size)), []
    for _ in range(_SWEEPS):
        G = equivalent(law, v := _from_coordinates(z), gamma)
        image = _coordinates(G.v)
        images = np.vstack([images[-_MEMORY:], image.ravel()])
        residuals = np.vstack([residuals[-_MEMORY:], (image - z).ravel()])
        # Like heads have correlations so near ±1 that only the dof shows what is left to move.
        moved = np.sum((G.v - v) * G.v[::-1], axis=(1, 2))
        sizes.append(max(np.abs(image - z).max(), np.abs(moved).max()))
        if sizes[-1] < tolerance or _NOISE_FLOOR > sizes[-1] > min(sizes[:-5], default=np.inf) / 2:
            return image, G
        weights = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-12)[0]
        correction = weights @ np.diff(images, axis=0)
        z = image - correction.reshape(z.shape) / max(np.abs(correction).max(), 1)
    raise np.linalg.LinAlgError


def _scales(v: Array) -> Array:
    root = np.sqrt(np.abs(np.diagonal(v, axis1=1, axis2=2)))
    return root[:, :, None] * root[:, None]


def _coordinates(v: Array) -> Array:
    """Return the logarithms of the diagonals, and the correlations. A 0 stays as good as 0."""
    scale = _scales(v)
    return np.where(np.eye(v.shape[1]), np.log(scale + 1e-200), ratio(v, scale))


def _from_coordinates(z: Array) -> Array:
    eye = np.eye(z.shape[1])
    values, axes = np.linalg.eigh(np.where(eye, 1, z))  # mixing may leave it slightly indefinite
    return _scales(np.exp(eye * z)) * (axes * values.clip(0)[:, None] @ axes.mT)
