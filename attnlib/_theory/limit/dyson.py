"""The matrix Dyson equation ``G⁻¹ = L + T - η(G)``, in coordinates that keep G accurate.

As γ falls, G's entries spread over 16 orders of magnitude, and for a nearly linear f its upper
2×2 block tends to rank one, so that its entries no longer determine its determinant. We
therefore work in a moving frame: the pencil's second vector u is replaced by ``u - shift * x``,
with the shift that makes G₁₂ vanish. Every 3×3 matrix in the solver is written in that frame.

The six coordinates are ``z = (log G₁₁, shift, G₁₃, log(1 + G₂₂), G₂₃, log -G₃₃)``. They are
close to linear in log γ, and the logarithms enforce the signs of the right branch.

A symmetric matrix is packed as its entries (11, 12, 13, 22, 23, 33). The batch axis comes last,
so that each line of arithmetic runs over contiguous memory.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._checks import Array, ConvergenceError

ROW, COLUMN = np.triu_indices(3)
UNPACK = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


class Green(NamedTuple):
    """G at a batch of points."""

    g11: Array
    shift: Array
    g13: Array
    g22: Array
    g23: Array
    g33: Array

    @classmethod
    def from_coordinates(cls, z: Array) -> "Green":
        return cls(np.exp(z[0]), z[1], z[2], np.expm1(z[3]), z[4], -np.exp(z[5]))

    def moved(self, dz: Array) -> "Green":
        """Return G after a small change in its coordinates."""
        slopes = self.g11, 1, 1, 1 + self.g22, 1, self.g33
        return Green(*(g + slope * step for g, slope, step in zip(self, slopes, dz, strict=True)))

    def packed(self) -> Array:
        return np.array([self.g11, 0 * self.g11, self.g13, self.g22, self.g23, self.g33])

    def scales(self) -> Array:
        """Return the change in each coordinate that counts as a change of order one."""
        x, u, v = np.sqrt(np.abs([self.g11, 1 + self.g22, self.g33]))
        one, g13 = np.ones_like(x), np.abs(self.g13)
        # G₃₃ enters only beside G₁₃² / G₁₁, and is known no better than that.
        g33 = 1 + (g13 / (x * v)) ** 2
        shift, g23 = u / x + np.abs(self.shift), u * v + np.abs(self.g23)
        return np.array([one, shift, x * v + g13, one, g23, g33])

    def to_coordinates(self, dG: Array) -> Array:
        """Turn packed changes of G (along the first axis) into changes of z."""
        d11, d12, d13, d22, d23, d33 = dG
        shift, d22 = d12 / self.g11, d22 / (1 + self.g22)
        return np.array([d11 / self.g11, shift, d13, d22, d23 - self.g13 * shift, d33 / self.g33])

    def per_coordinate(self, derivative: Array) -> Array:
        """Turn derivatives in G's packed entries (along the second axis) into derivatives in z."""
        d11, d12, d13, d22, d23, d33 = derivative.swapaxes(0, 1)
        shift = d12 * self.g11 + d23 * self.g13
        return np.stack([d11 * self.g11, shift, d13, d22 * (1 + self.g22), d23, d33 * self.g33], 1)


@dataclass(frozen=True, eq=False)
class Dyson:
    """The equation without γ, at a batch of points."""

    c: Array
    a1: Array
    nu_perp: Array  # the variance of the rest of f: ν - a1²
    skip: Array

    def take(self, points: Array) -> "Dyson":
        return Dyson(*(field[points] for field in vars(self).values()))

    def typical_eigenvalue(self) -> Array:
        """Return about the size of the large eigenvalues of AᵀA/n."""
        linear = self.a1**2 * (1 / self.c + 1 / self.c**2)
        return (1 + self.c) * (self.skip**2 + linear + self.nu_perp / self.c)

    def large_ridge_solution(self, gamma: Array) -> Array:
        zero = 0 * gamma
        return np.array([-np.log(gamma), self.skip, zero, zero, zero - 1, np.log(self.c)])

    def wishart(self, G: Green) -> tuple[Array, Array, Array]:
        """Return chapter 7's ``T = C (I + G C / c)⁻¹``, packed, with ``C⁻¹ T`` and ``C⁻¹ T G / c``.

        The last two serve the rank-one part of W, which meets only rows 1 and 3 of the one, and
        the corners (11, 13, 33) of the other.
        """
        c, a, (g11, s, g13, g22, g23, g33) = self.c, self.a1, G
        # Cofactors of c C⁻¹ + G, multiplied through by a so that a = 0 is no special case.
        # On the right branch every sum of products below has terms of one sign.
        y13, y22, y23, unshifted = c + a * g13, 1 + g22, a * g23 - c * s, g23 + s * g13
        minor = y23**2 - a**2 * y22 * g33
        row_1 = np.array([y22 * y13, g11 * y23, -a * g11 * y22])
        row_3 = [y23 * unshifted - a * y22 * g33, s * a * g11 * g33 - y13 * unshifted]
        row_3 += [y22 * y13 - s * g11 * y23]
        T = [minor, -y13 * y23, a * row_1[0], y13**2 - a**2 * g11 * g33, *(a * row_1[1:])]
        corner = (g11 * (y23 * g23 - a * y22 * g33) + g13 * y22 * y13) / c
        corners = [g11 * y22, corner, g33 * (y22 + s**2 * g11) - unshifted**2]
        scale = c / (g11 * minor + y22 * y13**2)
        return scale * np.array(T), scale * np.array([row_1, row_3]), scale * np.array(corners)

    def self_energy(self, G: Green) -> tuple[Array, Array]:
        """Return the right-hand side without γ, packed, and minus the derivative of T's part."""
        energy = self.wishart(G)[0]
        derivative = sandwich(energy[UNPACK]) / self.c
        energy[[0, 2, 5]] -= self.nu_perp / self.c * np.array([G.g33, G.g13, G.g11])
        energy[2] += self.skip - self.a1 - G.shift
        energy[4] -= 1
        return energy, derivative

    def dof(self, G: Green) -> Array:
        """Return ``1 - γ G₁₁``, from the first row of ``G⁻¹ G = I``, which cannot cancel."""
        energy, _ = self.self_energy(G)
        return energy[0] * G.g11 + energy[2] * G.g13

    def require(self, sound: Array, gamma: Array, problem: str) -> None:
        """Raise ConvergenceError for the first point that is not `sound`."""
        if sound.all():
            return
        c, a1, nu_perp, skip = (field[sound.argmin()] for field in vars(self).values())
        raise ConvergenceError(
            f"{problem} at c={c:.6g}, gamma={gamma[sound.argmin()]:.6g}, a1={a1:.6g}, "
            f"nu={nu_perp + a1**2:.6g}, skip={skip:.6g}. Keep c within 0.01 to 100, gamma within "
            "1e-8 to 1e4, nu below 1e6, and a1, skip, mu and the weights below 10 in size. For a "
            "linear f with skip = a1 and a singular W, raise gamma."
        )

    def solve_linearised(self, G: Green, pull: Array, derivative: Array, sources: Array) -> Array:
        """Solve ``(I - dz(H)/dz) dz = sources``, where H is the inverse of the right-hand side.

        `pull` maps a decrease of the right-hand side to the change that it makes in z(H).
        """
        total = derivative.copy()
        total[[0, 2, 5], [5, 2, 0]] += self.nu_perp / self.c
        scales = G.scales()
        jacobian = multiply(pull / scales[:, None], G.per_coordinate(total) * scales)
        matrix = np.eye(6) - np.einsum("ijn->nij", jacobian)
        scaled = _solve(matrix, np.einsum("ijn->nij", sources / scales[:, None]))
        return np.einsum("nij->ijn", scaled) * scales[:, None]

    def newton(self, z: Array, gamma: Array) -> tuple[Array, Array, Array]:
        """Return Newton's correction to z, its size, and the slope dz/dγ."""
        G = Green.from_coordinates(z)
        energy, derivative = self.self_energy(G)
        energy[0] += gamma
        rows = inverse(energy)[UNPACK]
        # Row 2 in H's own frame is a Schur complement: subtracting rows would cancel.
        minor = energy[3] * energy[5] - energy[4] ** 2
        rows[1] = 0 * minor, energy[5] / minor, -energy[4] / minor
        (h11, h12, h13), (_, h22, h23), (*_, h33) = rows
        H = Green(h11, h12 / h11, h13, h22, h23, h33)  # its shift is measured from G's already
        z11, z33 = np.log(h11 / G.g11), np.log(h33 / G.g33)
        z22 = np.log1p((h22 - G.g22) / (1 + G.g22))
        residual = np.array([z11, H.shift, h13 - G.g13, z22, h23 - G.g23, z33])
        pull = H.to_coordinates(sandwich(rows))
        sources = np.stack([residual, -pull[:, 0]], axis=1)
        correction, slope = self.solve_linearised(G, pull, derivative, sources).swapaxes(0, 1)
        return correction, (np.abs(correction) / G.scales()).max(axis=0), slope


def inverse(packed: Array) -> Array:
    """Invert packed symmetric matrices by cofactors, which no scaling of the rows can upset."""
    m11, m12, m13, m22, m23, m33 = packed
    c11, c12, c13 = m22 * m33 - m23 * m23, m13 * m23 - m12 * m33, m12 * m23 - m13 * m22
    c22, c23, c33 = m11 * m33 - m13 * m13, m12 * m13 - m11 * m23, m11 * m22 - m12 * m12
    return np.array([c11, c12, c13, c22, c23, c33]) / (m11 * c11 + m12 * c12 + m13 * c13)


def sandwich(A: Array) -> Array:
    """Return the 6×6 matrix of the map ``X -> A @ X @ A.T`` on packed symmetric X."""
    top, bottom = A[ROW], A[COLUMN]
    matrix = top[:, ROW] * bottom[:, COLUMN]
    for entry in np.flatnonzero(ROW != COLUMN):
        matrix[:, entry] += top[:, COLUMN[entry]] * bottom[:, ROW[entry]]
    return matrix


def multiply(A: Array, B: Array) -> Array:
    return np.einsum("ijn,jkn->ikn", A, B)


def _solve(matrix: Array, right: Array) -> Array:
    """Solve a batch of systems (batch axis first); a singular one gives NaN, not an exception."""
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(matrix).sign == 0)[:, None, None]
        regular = np.where(singular, np.eye(matrix.shape[-1]), matrix)
        return np.where(singular, np.nan, np.linalg.solve(regular, right))
