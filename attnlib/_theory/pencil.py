"""The pencil of chapter 6 as data: everything that the equation needs, except the ridge.

Each token has a *slot* for ``u₁ = Q y``, and for each head one for ``u₂ = K u₁`` and one for
``u₃ = VᵀV u₂ / n``, where V holds the values. The pencil is then

    L  +  Uᵀ 𝒥 U  +  N:    a constant, a Wishart part, and the noise of `linearise`.

U holds each token's *channels*: ``β q`` in slot 1, ``v`` in slot 2 and ``α k`` in slot 3.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._checks import Array, ratio
from .linearise import LinearHead, noise_covariance, trace_of_cov
from .subspaces import Vector, stacked
from .types import Types

ONE, TWO, THREE = 0, slice(1, None, 2), slice(2, None, 2)  # the slots: 1, then 2 and 3 of each head
_WIDE = 100  # channels in one slot


@dataclass(frozen=True, eq=False)
class Channels:
    """The channels of one subspace, sorted by slot."""

    copies: Array  # as in its `Subspace`
    variances: Array
    slot: Array  # [channel]: where each is tied
    J_inverse: Array  # 𝒥⁻¹: n I for values, and p [[0, I], [I, 0]] for keys and queries
    U: Vector  # their mean χ, and the root of their covariance C

    @cached_property
    def places(self) -> dict[int, slice]:
        """The channels of each slot that has any, from the narrowest slot to the widest."""
        slots, starts, widths = np.unique(self.slot, return_index=True, return_counts=True)
        return {slots[i]: slice(starts[i], starts[i] + widths[i]) for i in np.argsort(widths)}

    @cached_property
    def C(self) -> dict[tuple[int, int], Array]:
        """The blocks ``C_t[a, b]``, each [t, channel, channel], or [t, channel] if `diagonal`."""
        roots = {a: self.U.root[..., place] for a, place in self.places.items()}
        return {
            (a, b): np.sum(roots[a] ** 2, axis=1)
            if a == b == self.diagonal
            else roots[a].mT @ roots[b]
            for a in roots
            for b in roots
        }

    @cached_property
    def diagonal(self) -> int | None:
        """A wide slot of uncorrelated values, such as whole tokens, which is quick to eliminate."""
        for a, place in reversed(self.places.items()):
            fed = np.count_nonzero(self.U.root[..., place], axis=2)  # by each entry of z
            if a % 2 and place.stop - place.start >= _WIDE and fed.max() == 1:
                return a
        return None

    def block(self, matrix: Array, a: int, b: int) -> Array:
        """Return a view of the entries of `matrix` that meet ``C[a, b]``."""
        block = matrix[..., self.places[a], self.places[b]]
        return np.einsum("...ii->...i", block) if a == b == self.diagonal else block


@dataclass(frozen=True, eq=False)
class Pencil:
    """For the types t, s and u, the slots a and b, and the heads h and g."""

    n: Array  # [t]
    Y: Array
    omega: Array
    p: float
    L: Array  # [t, a, b], without γ
    channels: list[Channels]  # the core's, then the rest's
    V: Array  # [t, s, h, g]
    V_prime: Array
    normalised: Array  # [h]: whether a query's shares add up to one
    D: Array  # [t, a, s, b]: the constant part of K
    lengths: Array  # [form, form′, t, s, u]; see `_one_token_parts`

    @property
    def slots(self) -> int:
        return self.L.shape[-1]

    @cached_property
    def e1(self) -> Array:
        return np.eye(self.slots)[ONE]

    @cached_property
    def signs(self) -> Array:
        """The signs of G's diagonal at a positive ridge."""
        return np.r_[1, np.tile([1, -1], self.slots // 2)]

    @cached_property
    def Omega(self) -> Array:
        """[t, a]: ω_t in slot 1, and 1 in the others."""
        return np.where(self.e1, self.omega[:, None], 1)

    @cached_property
    def shares(self) -> Array:
        return self.n / (self.n @ self.omega)

    @cached_property
    def floor(self) -> Array:
        """For each slot, how small G's diagonal can be and still matter beside 𝒥⁻¹ in T⁻¹."""
        largest = np.zeros(self.slots)
        for part in self.channels:
            variances = part.variances.max() * np.sum(part.U.root**2, axis=1).max(axis=0)
            np.maximum.at(largest, part.slot, variances)
        return np.where(np.arange(self.slots) % 2, 1 / largest, 0)


def pencil_of(types: Types, heads: list[LinearHead]) -> Pencil:
    count, slots, root_p = len(types), 1 + 2 * len(heads), np.sqrt(types.p)
    L, D = np.zeros((count, slots, slots)), np.zeros((count, slots, count, slots))
    for three, head in zip(range(slots)[THREE], heads, strict=True):
        mean = head.phi * head.f.a[..., 0] / root_p
        D[:, three, :, ONE] = mean - head.B * head.m / root_p
        # The other terms would put this on K's diagonal, where d belongs.
        echo = np.diag(head.B) * trace_of_cov(types, head.k, head.q) / types.p
        L[:, three, ONE], L[:, three, three - 1] = head.d - np.diag(mean) - echo, -1
    V, V_prime = (
        np.array([[noise_covariance(h, g, types, mirrored=flip) for g in heads] for h in heads])
        for flip in (False, True)
    )
    return Pencil(
        types.n,
        types.Y,
        types.omega,
        types.p,
        L + L.mT,
        [_channels(types, heads, part) for part in range(len(types.subspaces))],
        np.einsum("hgts->tshg", V),
        np.einsum("hgts->tshg", V_prime),
        np.array([head.normalised and types.finite_size for head in heads]),
        D + np.einsum("tasb->sbta", D),
        types.finite_size * types.length_scatter * _one_token_parts(types, heads),
    )


def fitted_part(pencil: Pencil) -> Pencil:
    """Drop the fresh types, which come last, and the channels that only they use."""
    t = slice(np.count_nonzero(pencil.omega))

    def restricted(part: Channels) -> Channels:
        U = part.U[t]
        used = U.mean.any(axis=0) | U.root.any(axis=(0, 1))
        used |= part.J_inverse @ used > 0  # a key's channel and its query's go together
        U, J_inverse = Vector(U.mean[:, used], U.root[..., used]), part.J_inverse[used][:, used]
        return replace(part, slot=part.slot[used], J_inverse=J_inverse, U=U)

    return replace(
        pencil,
        **{name: getattr(pencil, name)[t] for name in ("n", "Y", "omega", "L")},
        channels=[*map(restricted, pencil.channels)],
        V=pencil.V[t, t],
        V_prime=pencil.V_prime[t, t],
        D=pencil.D[t, :, t],
        lengths=pencil.lengths[..., t, t, t],
    )


def _channels(types: Types, heads: list[LinearHead], index: int) -> Channels:
    part = types.subspaces[index]
    read = [(ONE, head.q[index], head.beta) for head in heads]
    for two, head, v in zip(range(1, 2 * len(heads), 2), heads, part.v, strict=True):
        read += [(two, v, np.ones((len(types), 1))), (two + 1, head.k[index], head.alpha)]
    tied = [  # a copy of the vector for each of its factors
        (a, Vector(factor[:, None] * vector.mean, factor[:, None, None] * vector.root))
        for a, vector, factors in read
        for factor in factors.T
    ]
    slot = np.concatenate([np.full(vector.mean.shape[1], a) for a, vector in tied])
    values, queries = np.flatnonzero(slot % 2), np.flatnonzero(slot == ONE)
    keys = np.flatnonzero((slot > 0) & (slot % 2 == 0))
    J_inverse = np.zeros((len(slot), len(slot)))
    J_inverse[values, values] = types.n @ types.omega
    J_inverse[keys, queries] = J_inverse[queries, keys] = types.p
    return Channels(part.copies, part.variances, slot, J_inverse, stacked(U for _, U in tied))


def _one_token_parts(types: Types, heads: list[LinearHead]) -> Array:
    """Return ``n_t Cov_t(g, g′) / p``, indexed [form, form′, t, s, u].

    A longer key or query has scores of a larger variance, which a₂ turns into a part g of K that
    depends on that one token (chapter 5's second spike). For a token of type t and partners of
    type s, each head has one quadratic form g as a key, and after those one as a query.
    """
    weights = [ratio(h.phi * h.f.a[..., 2], np.sqrt(2) * h.tau**2 * types.p) for h in heads]
    weights += [w.T * (not h.normalised) for w, h in zip(weights, heads, strict=False)]
    roles = [(h.k, h.q) for h in heads] + [(h.q, h.k) for h in heads]
    forms, count = len(roles), len(types)
    covariance = np.zeros((count, forms * count, forms * count))
    for i, part in enumerate(types.subspaces):
        partners = [partner[i].cov(partner[i]) for _, partner in roles]
        for t in range(count):
            matrices = [  # g = zᵀ A z, and Cov(zᵀ A z, zᵀ A′ z) = 2 tr(A A′)
                weight[t, :, None, None] * (own[i].root[t] @ partner @ own[i].root[t].T)
                for weight, (own, _), partner in zip(weights, roles, partners, strict=True)
            ]
            A = np.reshape(matrices, (forms * count, -1))  # [(form, s), pair of entries of z]
            covariance[t] += 2 * part.count(4) * types.n[t] / types.p * (A @ A.T)
    return np.einsum("tfsgu->fgtsu", covariance.reshape(count, forms, count, forms, count)).copy()
