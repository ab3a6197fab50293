"""Sort the tokens into types, within which the theory treats all tokens alike."""

from dataclasses import dataclass, replace

import numpy as np

from .._checks import Array, ratio
from .._model.attention import Attention
from .._model.masks import sees
from .._model.tokens import Mixture
from .subspaces import Subspace, stacked

_PER_TYPE = ("n", "Y", "omega", "context", "position", "component")
_READ = ("weights", "value", "value_bias")  # the fields of a head that its vectors stand for
_FEW, _MANY = 192, 2**13  # a long mask is sampled at so many queries and keys, and the reverse
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Blocks:
    """For heads h and g, a key of block t and another token of block s as the query."""

    shares: Array  # [t]: of the positions
    both: Array  # [h, g, t, s]: the share of such pairs that both heads see; φ if g is h
    mirrored: Array  # the same, with the key and the query exchanged for g
    itself: Array  # [h, s]: whether a query sees itself
    half_range: Array  # [h, s]: how far the number of its keys varies about the middle
    unevenness: float  # the relative variance of that number, averaged over blocks and heads

    @property
    def pattern_left(self) -> float:
        """The masks' relative variance within pairs of blocks, which the theory takes for noise."""
        phi = np.einsum("hhts->hts", self.both)
        left, whole = (self.shares @ part @ self.shares for part in (phi * (1 - phi), phi))
        return float(np.mean(ratio(left, whole)))


@dataclass(frozen=True, eq=False)
class Types:
    """A class, a band of one, a block of its positions, or the fresh copy of any of these."""

    n: Array  # how many tokens each type has; not always a whole number
    Y: Array  # [type, output]: their target
    omega: Array  # the weight ω of their loss: 1 if fitted, 0 if fresh
    context: Array  # only tokens of one context see each other
    position: Array  # the number of its block
    component: Array  # of the mixture
    subspaces: list[Subspace]
    blocks: Blocks
    p: float
    finite_size: bool = True  # whether to keep the terms that vanish as p grows
    length_scatter: float = 1.0  # the share of the lengths' variance that is left within a type

    @classmethod
    def of(cls, tokens: Mixture, Y: Array, parts: list[Subspace], blocks: Blocks) -> "Types":
        """Return one fitted type for each component."""
        n, zero = tokens.n * tokens.shares, np.zeros(len(Y), dtype=int)
        return cls(n, Y, zero + 1.0, zero, zero, np.arange(len(Y)), parts, blocks, tokens.p)

    @property
    def shares(self) -> Array:
        return self.n / (self.n @ self.omega)

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, types: Array) -> "Types":
        parts = [part.map(lambda vector: vector[types]) for part in self.subspaces]
        cut = {name: getattr(self, name)[types] for name in _PER_TYPE}
        return replace(self, subspaces=parts, **cut)

    def cut(self, shares: Array) -> "Types":
        """Return each type repeated in a row, with its tokens divided in these shares."""
        pieces = self[np.repeat(np.arange(len(self)), len(shares))]
        return replace(pieces, n=np.outer(self.n, shares).ravel())

    def in_blocks(self, blocks: Blocks) -> "Types":
        """Cut each type into these blocks of positions."""
        position = np.tile(np.arange(len(blocks.shares)), len(self))
        return replace(self.cut(blocks.shares), position=position, blocks=blocks)

    def with_fresh(self, test: str) -> "Types":
        """Append fresh queries against these types, or a fresh context like them."""
        own_context = test == "context"
        copied = np.flatnonzero(own_context | (self.position == 0))
        both = self[np.r_[np.arange(len(self)), copied]]
        fresh = np.arange(len(both)) >= len(self)
        return replace(
            both,
            n=np.where(fresh, both.n * self.n.sum() / self.n[copied].sum(), both.n),
            omega=1.0 - fresh,
            context=fresh & own_context,
        )

    @property
    def in_sequence(self) -> Array:
        """Whether each type has a position and is a key, as all but fresh queries do."""
        return (self.omega > 0) | (self.context > 0)

    def seen(self, h: int, g: int, mirrored: bool = False) -> Array:
        """Return the share of the keys of type t that a query of type s sees in both heads.

        For one head that is φ[t, s]. If `mirrored`, the two tokens trade places in head g.
        """
        table = (self.blocks.mirrored if mirrored else self.blocks.both)[h, g]
        masked = np.where(self.in_sequence, table[self.position][:, self.position], not mirrored)
        return masked * (self.context[:, None] == self.context) * self.in_sequence[:, None]


def without_twins(
    heads: tuple[Attention, ...], parts: list[Subspace]
) -> tuple[tuple[Attention, ...], list[Subspace]]:
    """Return one head for each distinct K, mixing the values of all its twins side by side.

    Apart, twins make G singular, which costs half the digits.
    """
    groups: dict[object, list[int]] = {}
    for h, head in enumerate(heads):
        read = [vector for part in parts for vector in (part.k[h], part.q[h])]
        scores = np.concatenate([x.ravel() for vector in read for x in (vector.mean, vector.root)])
        options = [_identity(value) for name, value in vars(head).items() if name not in _READ]
        groups.setdefault((*options, scores.tobytes()), []).append(h)
    first = [twins[0] for twins in groups.values()]

    def join(part: Subspace) -> Subspace:
        values = [stacked(part.v[h] for h in twins) for twins in groups.values()]
        return replace(part, k=[part.k[h] for h in first], q=[part.q[h] for h in first], v=values)

    return tuple(heads[h] for h in first), [*map(join, parts)]


def _identity(option: object) -> object:
    if isinstance(option, np.ndarray):
        return option.tobytes()
    return option if isinstance(option, str | float) else id(option)


def blocks_of(heads: tuple[Attention, ...], n: int, most: int) -> Blocks:
    """Return at most `most` blocks, of the kind within which the masks vary least."""
    few, many = _sample(n, _FEW), _sample(n, _MANY)
    others = few[:, None] != many
    # [h, one of the few, one of the many], with the few as queries and then as keys
    forward = np.array([sees(head.mask, few, many, n) for head in heads]) & others
    backward = np.array([sees(head.mask, many, few, n).T for head in heads]) & others
    itself = np.array([np.diagonal(sees(head.mask, few, few, n)) for head in heads])

    def averaged(shares: Array, of_few: Array, of_many: Array) -> Blocks:
        rows, columns = (np.eye(len(shares))[block] for block in (of_few, of_many))
        pairs, mean = rows.T @ others @ columns, ratio(rows, rows.sum(axis=0))

        def share(first: Array, second: Array) -> Array:  # [h, g, the few's block, the many's]
            return ratio(np.array([rows.T @ (one & second) @ columns for one in first]), pairs)

        both = (share(forward, forward).mT + share(backward, backward)) / 2
        mirrored = (share(forward, backward).mT + share(backward, forward)) / 2
        keys = forward.sum(axis=2) * n / len(many)
        variance = np.maximum(keys**2 @ mean - (keys @ mean) ** 2, 0)
        unevenness = np.mean(ratio(variance, (keys @ mean) ** 2) @ shares)
        half_range = np.sqrt(3 * variance)  # as for a uniform law
        return Blocks(shares, both, mirrored, itself @ mean > 0.5, half_range, unevenness)

    def runs(edges: Array) -> Blocks:
        numbers = (np.digitize((at + 0.5) / n, edges) - 1 for at in (few, many))
        return averaged(np.diff(edges), *numbers)

    # Shorter runs at the start, where a causal query's view changes fastest.
    best = runs(np.linspace(0, 1, most + 1) ** 1.5)
    if most == 1 or all(isinstance(head.mask, str) for head in heads):
        return best
    for count in range(2, most + 1):  # equal runs suit a mask of blocks, and combs a dilated one
        combs = averaged(np.full(count, 1 / count), few % count, many % count)
        for other in (runs(np.linspace(0, 1, count + 1)), combs):
            faults = [one.pattern_left + 3 * one.unevenness for one in (other, best)]
            best = other if faults[0] < 0.8 * faults[1] else best
    return best


def _sample(n: int, count: int) -> Array:
    """Return all `n` positions, or `count` that are evenly spread but follow no period."""
    each = np.arange(min(n, count))
    return ((each + each * _GOLDEN % 1) * n / len(each)).astype(int)
