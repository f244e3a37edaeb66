"""Input values for each dtype. They depend only on the seed and the formula."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

import numpy as np

from mpsgen.arrays import Array, bits_of, cast, complex_of, dtype_of, limits
from mpsgen.dtypes import DTYPES

_SPECIAL = (0.0, 1.0, 2.0, 0.5, 3.0, 0.1, 7.0, 1e-8, 1e10, 1e20, 1e-20, math.inf, math.nan)
_NOTABLE = (1.5, 2.5, 6.0, 17.0, 20.0, 88.0, 89.0, 104.0, 2.0**23, 2.0**24, math.pi / 2, math.pi)
# Two complex inputs take these in each of their four parts.
_PARTS = (0.0, -0.0, 1.0, -3.0, 1e-20, -1e20, math.inf, -math.inf, math.nan, 3.4e38, 2e-38, 1e-45)


class Sampler:
    def __init__(self, dtype: str, seed: int) -> None:
        self.dtype = dtype
        self.domain = DTYPES[dtype].domain
        self.random = np.random.default_rng(seed)

    def ordinary(self, shape: tuple[int, ...], *, positive: bool = False) -> Array:
        """Values of everyday size, some within the domain of any usual function."""
        if self.domain == "bool":
            return self.conditions(shape)
        if self.domain == "integer":
            return cast(
                self.random.integers(0 if self.dtype == "uint8" else -9, 10, shape), self.dtype
            )
        if self.domain == "complex":
            return cast(
                self.random.normal(size=shape) + 1j * self.random.normal(size=shape), self.dtype
            )
        if positive:
            return cast(self.random.uniform(0.5, 2, shape), self.dtype)
        return cast(
            self.random.normal(size=shape) * self.random.choice([0.5, 3], shape), self.dtype
        )

    def conditions(self, shape: tuple[int, ...]) -> Array:
        return np.asarray(self.random.random(shape) < 0.5)

    def special(self) -> Array:
        """Few enough to try in every pair."""
        if self.domain == "bool":
            return np.array([False, True])
        if self.domain == "integer":
            info = np.iinfo(self.dtype)
            sizes = (0, 1, 2, 3, 7, 31, 63, 2**24 + 1, 2**53 + 1, info.max - 1, info.max, -info.min)
            signed = {sign * size for size in sizes for sign in (1, -1)}
            return np.array(sorted(n for n in signed if info.min <= n <= info.max), self.dtype)
        if self.domain == "complex":
            return _every_complex(Sampler("float32", 0).special())
        info = limits(self.dtype)
        sizes_ = cast(
            [*_SPECIAL, info.max, info.smallest_normal, info.smallest_subnormal], self.dtype
        )
        return np.concatenate([sizes_, -sizes_])

    def near(self, points: Iterable[float]) -> Array:
        """Each point, its negative and their neighbours, with round numbers of every size."""
        if self.domain == "integer":
            return self._near_integers(points)
        sizes = [*points, *_NOTABLE, *(10.0**power for power in range(-37, 39))]
        centres = bits_of(
            cast([sign * abs(size) for size in sizes for sign in (1, -1)], self.dtype)
        )
        steps = np.arange(-2, 3).astype(centres.dtype)
        return np.asarray(centres[:, None] + steps).ravel().view(dtype_of(self.dtype))

    def _near_integers(self, points: Iterable[float]) -> Array:
        sizes = {int(abs(point)) for point in points if math.isfinite(point)}
        sizes |= {2**power for power in range(64)} | {10**power for power in range(19)}
        near = {sign * size + step for size in sizes for sign in (1, -1) for step in (-1, 0, 1)}
        info = np.iinfo(self.dtype)
        return np.array(sorted(n for n in near if info.min <= n <= info.max), self.dtype)

    def of_any_size(self, shape: tuple[int, ...]) -> Array:
        """Finite floats or complex numbers, from small to nearly as large as the dtype allows."""
        power = 3.5 if self.dtype == "float16" else 30
        return cast(
            self.ordinary(shape) * 10 ** self.random.uniform(-power / 2, power, shape), self.dtype
        )

    def any_bits(self, count: int) -> Array:
        if self.domain == "bool":
            return self.conditions((count,))
        dtype = dtype_of(self.dtype)
        return np.frombuffer(self.random.bytes(count * dtype.itemsize), dtype).copy()

    def spread(self, count: int) -> Array:
        """Half over all magnitudes, and half where activations bend."""
        half = count // 2
        if self.domain == "complex":
            # Random bits seldom give two parts of like size.
            scaled = self.ordinary((half,)) * 2.0 ** self.random.integers(-127, 128, half)
            parts = [self.any_bits(half), self.ordinary((half,)), cast(scaled, self.dtype)]
            return np.concatenate(parts)
        if self.domain == "bool":
            return self.conditions((2 * half,))
        if self.domain == "integer":
            # Random bits are nearly all huge, so they are shifted to every length.
            bits = self.any_bits(half)
            shifts = self.random.integers(0, 8 * bits.itemsize, half).astype(self.dtype)
            return np.concatenate([bits >> shifts, self.ordinary((half,))])
        bends = self.random.uniform(-1, 1, half) * self.random.choice(
            [0.01, 1, 2, 4, 25, 110], half
        )
        return np.concatenate([self.any_bits(half), cast(bends, self.dtype)])

    def columns(self, inputs: int, count: int, points: Iterable[float]) -> list[Array]:
        """One array for each input: special values in every pair, then `count` others."""
        special = self.special()
        paired = _every_complex(_PARTS) if self.domain == "complex" and inputs > 1 else special
        grid = [each.ravel() for each in np.meshgrid(*[paired] * min(inputs, 2), indexing="ij")]
        grid += [self.random.choice(special, grid[0].size) for _ in range(inputs - 2)]
        near = self.near(points) if self.domain in ("float", "integer") else special
        first = self.spread(count)
        columns = [np.concatenate([grid[0], near, near, first])]
        for column in grid[1:]:
            other = self.spread(count)
            # Equal, opposite and whole multiples are where two-input ops go wrong.
            other[::16] = first[::16]
            if self.domain == "complex":
                # In a product or a quotient with these, one part cancels.
                other[1::16] = first[1::16].conj()
                other[2::16] = cast(complex_of(first[2::16].imag, first[2::16].real), self.dtype)
            if self.domain == "float":
                with np.errstate(all="ignore"):
                    ratios = self.random.choice([-1, 2, -3, 7, 41], first[1::16].size)
                    other[1::16] = cast(cast(first[1::16], "float64") / ratios, self.dtype)
            columns.append(
                np.concatenate(
                    [column, self.ordinary(near.shape), self.random.permutation(near), other]
                )
            )
        return [_quiet(column) for column in columns]

    def every_value(self) -> Array:
        """For a 16-bit dtype."""
        return np.arange(2**16, dtype=np.uint16).view(dtype_of(self.dtype))


def _every_complex(parts: Iterable[float]) -> Array:
    return cast([*itertools.product(parts, repeat=2)], "float32").view(np.complex64).ravel()


def _quiet(array: Array) -> Array:
    """C's functions treat a signalling NaN apart, and no op promises to."""
    if array.dtype.kind in "biuc":
        return array
    return np.where(np.isnan(cast(array, "float32")), cast(math.nan, array.dtype.name), array)
