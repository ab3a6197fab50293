"""A model on its tokens: build the equation once, and then solve it at any ridges."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._checks import Array, ConvergenceError, one_of, require_memory, true_or_false, warn
from .._model.attention import TESTS, Attention, Model, MultiHead, attention_of
from .._model.tokens import Mixture, Tokens, as_mixture
from .._progress import progress_bar
from .bands import FEWEST_BANDS, by_length, in_bands, slope_scatter
from .errors import errors, label_axes, with_intercept
from .linearise import LinearHead, linearise
from .pencil import fitted_part, pencil_of
from .scores import statistics_of
from .solve import Point, Unsolved, start, walk
from .subspaces import SMALLER, factored, stacked, subspaces_of
from .types import Blocks, Types, blocks_of, without_twins

# More types and channels describe the tokens more finely. These bounds limit what that may cost.
_MOST_TYPES, _MOST_UNKNOWNS, _MOST_WORK, _MOST_CHANNELS = 64, 1000, 2e9, 120
_MOST_WORK_FOR_A_SOFTMAX = 1.2e11
_RANKS, _BLOCKS = (3, 8), (4, 8)  # of B, and of positions: the fewest and the most
_NEGLIGIBLE_SCATTER, _LOWEST_RANK_FOR_BANDS = 0.008, 14  # of the slope between lengths
_OPERATIONS_A_SECOND, _LONG_WAIT = 2e10, 10  # roughly, and in seconds
_DETOUR = np.array([0.05, 1e-3])  # angles from the spectrum, on the way to a ridge next to it


class Problem:
    """Any heads on any tokens. `gamma` stands for the ridges to come, in kind and number."""

    @np.errstate(all="ignore")  # the solver rejects every NaN
    def __init__(
        self,
        model: Model,
        tokens: Tokens | Mixture,
        gamma: Array,
        *,
        test: str = "queries",
        finite_size: bool = True,
        intercept: bool = False,
        refined: bool = True,
    ) -> None:
        one_of("test", test, TESTS)
        self.tokens = as_mixture(tokens)
        heads = attention_of(model, tokens.p)
        heads = tuple(replace(head, weights=factored(head.weights, tokens.p)) for head in heads)
        # The problem of chapters 6 to 12, which alone has a leading order and a 3×3 matrix G.
        self.plain = isinstance(tokens, Tokens) and not isinstance(model, MultiHead)
        self.plain &= test == "queries" and _is_plain(heads[0])
        finite_size = true_or_false("finite_size", finite_size) or not self.plain
        # The core's accuracy is reckoned for a positive ridge, and is far worse near the spectrum.
        accuracy = (1e-5 if finite_size else 1e-9) ** (3 if np.iscomplexobj(gamma) else 1)
        parts = subspaces_of(heads, self.tokens, accuracy)
        self.attention, parts = without_twins(heads, parts)
        self.scores = [statistics_of(head.weights, self.tokens) for head in self.attention]

        # Real targets are solved for in units of their mean square, which labels have as 1.
        Y, self.intercept = self.tokens._targets, true_or_false("intercept", intercept)
        self.classes, self.unit = self.tokens._classes, 1.0
        if not self.classes:
            Y = Y - intercept * self.tokens.shares @ Y
            self.unit = float(np.sum(self.tokens.shares @ Y**2)) or 1.0
        types = Types.of(self.tokens, Y / self.unit**0.5, parts, self._blocks(1))
        types = replace(types, finite_size=finite_size)
        self._keys, self._values = (stacked(x).mean.shape[1] for x in (parts[0].k, parts[0].v))
        self._rank = np.clip((_MOST_CHANNELS - self._values) // max(2 * self._keys, 1), *_RANKS)
        self.length_bands = 1
        self.types = (self._refined(types) if finite_size and refined else types).with_fresh(test)
        self._judge_cost(len(gamma))
        self.heads = self._linearised(self.types)
        self.pencil = pencil_of(self.types, self.heads)
        self._last: Point | None = None

    def _blocks(self, most: int) -> Blocks:
        return blocks_of(self.attention, self.tokens.n, most)

    def _linearised(self, types: Types) -> list[LinearHead]:
        return [linearise(head, h, types, self._rank) for h, head in enumerate(self.attention)]

    def _refined(self, types: Types) -> Types:
        """Cut the types into bands and blocks of positions, as finely as we can afford."""
        count, width = len(self.attention), max(2 * self._keys + self._values, 1)
        most = min(_MOST_TYPES, _MOST_UNKNOWNS // ((count + 1) * (2 * count + 1)))
        cheap = min(most, int(np.sqrt(_MOST_WORK / width**3)))  # the Jacobian's products
        patterned = types.blocks.pattern_left > 0
        fewest_blocks, scatter = _BLOCKS[0] if patterned else 1, np.zeros(count)
        if len(types) * fewest_blocks * FEWEST_BANDS <= most:
            heads = self._linearised(types)
            for h, (head, scores) in enumerate(zip(heads, self.scores, strict=True)):
                if scores.effective_rank >= _LOWEST_RANK_FOR_BANDS and not head.normalised:
                    scatter[h] = slope_scatter(types, head, scores.effective_rank)
            room, fewest = cheap // fewest_blocks, len(types) * FEWEST_BANDS
            if any(head.normalised for head in heads):  # a sharp one is far off without bands
                affordable = (fewest * fewest_blocks) ** 2 * width**3 <= _MOST_WORK_FOR_A_SOFTMAX
                room = max(room, fewest * affordable)
            types = in_bands(types, heads, room)
        if patterned:
            types = types.in_blocks(self._blocks(np.clip(cheap // len(types), *_BLOCKS)))
        if scatter.max() > _NEGLIGIBLE_SCATTER and len(types) * FEWEST_BANDS <= cheap:
            types, self.length_bands = by_length(types, int(scatter.argmax())), FEWEST_BANDS
        return types

    def _judge_cost(self, ridges: int) -> None:
        """Refuse an equation that would not fit in memory, and announce one that is slow."""
        types, slots, n = len(self.types), 1 + 2 * len(self.attention), self.tokens.n
        factors = min(self._rank, types // 2) * (1 + self.types.context.any())
        channels = float(2 * factors * self._keys + self._values)
        needed = 8 * (6 * types * channels**2 + 3 * types**3 * slots**2 + 4 * types**2 * slots**4)
        request = f"The equation for {types:,} types of token and {channels:,.0f} channels"
        require_memory(needed, request, SMALLER)
        solve = types * (channels**3 + types * slots**2 * channels**2) + (types * slots**2) ** 3 / 8
        seconds = (ridges + 2) * solve / _OPERATIONS_A_SECOND
        ten_trials = 0.1 + 10 * slots * n**2 * self.tokens.p / _OPERATIONS_A_SECOND
        if seconds > max(_LONG_WAIT, 5 * ten_trials):
            warn(
                f"{request} may take {seconds:,.0f} seconds and {needed / 2**30:.1f} GiB, which is "
                f"about {seconds / ten_trials:,.0f} times as long as simulate; {SMALLER}."
            )

    @cached_property
    @np.errstate(all="ignore")
    def _start(self) -> Point:
        with self._explaining():
            return start(fitted_part(self.pencil))

    def typical_eigenvalue(self) -> float:
        """Return the mean eigenvalue of AᵀA/n, which at a large ridge is ``γ · dof``."""
        return self._start.gamma.real * self._start.dof

    def errors(self, gamma: Array) -> Array:
        """Return the four fields of a Result, a row each."""
        read = partial(errors, self.types, self.pencil, self.intercept, self.classes)
        return np.reshape(self._each(gamma, read), (-1, 4)).T

    def dof(self, gamma: Array) -> Array:
        distinct, index = np.unique(gamma, return_inverse=True)
        dof = np.array(self._each(distinct, lambda point: point.dof))[index]
        return with_intercept(dof, self.tokens.n) if self.intercept else dof

    def resolvent(self, gamma: Array) -> tuple[Array, Array, Array]:
        """Return ``tr Q / n``, ``yᵀQy / n`` and G, at ridges that are positive or have Im < 0."""

        def read(point: Point) -> tuple[complex, complex, Array]:
            _, y, x = label_axes(point.pencil, point.state, point.gamma)
            return point.trace, np.sum(y * x), point.G

        trace, labels, G = zip(*self._each(gamma, read), strict=True) if len(gamma) else [()] * 3
        count, slots, _ = self._start.G.shape
        alike = count if self.plain else self.length_bands  # these types have equal shares
        G = np.reshape(G, (len(gamma), count // alike, alike, slots, slots)).mean(axis=2)
        return np.array(trace), np.array(labels), G[:, 0] if self.plain else G

    @np.errstate(all="ignore")
    def _each(self, gamma: Array, read: Callable[[Point], Any]) -> list[Any]:
        """Solve at each ridge, from the largest down, and `read` the solutions."""
        results = [None] * len(gamma)
        with self._explaining(), progress_bar(len(gamma), None, name="theory", unit="ridge") as bar:

            def reach(point: Point, target: complex) -> Point:
                for point in walk(point, target):  # noqa: B020
                    bar.set_postfix_str(f"at gamma={abs(point.gamma):.2g}", refresh=False)
                    bar.update(0)
                return point

            for index in np.argsort(-np.abs(gamma)):
                # Near the spectrum, travel at a safe angle from it, and only then approach.
                angles = _DETOUR[np.pi + np.angle(gamma[index]) < _DETOUR]
                stops = [*(-abs(gamma[index]) * np.exp(1j * angles)), gamma[index]]
                self._last = point = reach(self._last or self._start, stops[0])
                for target in stops[1:]:
                    point = reach(point, target)
                results[index] = read(point)
                bar.update()
        return results

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Unsolved as error:
            problem, ridge = error.args
            name, value = ("x", abs(ridge)) if ridge.real < 0 else ("gamma", ridge)
            tau = max(head.tau.max() for head in self.heads)
            raise ConvergenceError(
                f"{problem} at {name}={value:.6g}, with scores of scale tau={tau:.3g}. Try raising "
                f"{name}, scaling down f or the weights, or standardising the tokens' columns."
            ) from None


def _is_plain(head: Attention) -> bool:
    extras = [head.value, head.value_bias, head.weights.key_bias, head.weights.query_bias]
    default_mask = isinstance(head.mask, str) and head.mask == "diagonal"
    return default_mask and all(extra is None for extra in extras)
