"""The elements of a tensor entry's inputs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mpsgen.arrays import Array, Tensors, bits_of, cast, dtype_of, flushed
from mpsgen.catalogue.records import Input
from mpsgen.entries.shape_forms import Shape
from mpsgen.verify.case import ILL_CONDITIONED, Values
from mpsgen.verify.samples import Sampler

_MOST_LARGER = 12
# Distances from a constant, in ULP. The widest is still no tie after a few steps have rounded.
_STEPS = (0, 0, -1, 1, -64, 64)


def elements(
    sampler: Sampler, values: Values, shape: Shape, constants: Sequence[float] = ()
) -> Array:
    if sampler.domain == "bool":
        # A long row of even chances would always have both truths.
        rare = sampler.random.random(shape) < 2 / max(4, *shape, 0)
        return np.asarray(rare if values == "whole" else ~rare)
    if values == "whole":
        return _whole(sampler, shape)
    if values == "any size":
        return _of_any_size(sampler, shape)
    if values == "near constants" and constants and sampler.domain == "float":
        return _near(sampler, constants, shape)
    ordinary = np.asarray(sampler.ordinary(shape, positive=values == "positive"))
    if values == "not finite":
        special = (
            sampler.special() if sampler.domain != "float" else [np.inf, -np.inf, np.nan, 0, -0.0]
        )
        chosen = cast(sampler.random.choice(special, shape), sampler.dtype)
        return flushed(np.where(sampler.random.random(shape) < 0.3, chosen, ordinary))
    if values in ILL_CONDITIONED and sampler.domain == "float":
        return cast(ordinary + 1e4 if values == "large mean" else ordinary * 1e-5, sampler.dtype)
    return ordinary


def small_sizes(sampler: Sampler, shape: Shape) -> Array:
    """For an input that the host reads as sizes or scales."""
    choices = (0.5, 0.7, 1.1, 1.5, 2, 3) if sampler.domain == "float" else range(1, 8)
    return cast(sampler.random.choice(choices, shape), sampler.dtype)


def integers_within(sampler: Sampler, bounds: Sequence[float], shape: Shape) -> Array:
    """From the first bound up to and with the second, as far as the dtype reaches."""
    held = np.iinfo(sampler.dtype)
    least, largest = (int(min(max(bound, held.min), held.max)) for bound in sorted(bounds))
    return cast(sampler.random.integers(least, largest, shape, endpoint=True), sampler.dtype)


def indices(
    tensor: Input, seed: int, sizes: int | Shape, values: Values, shapes: Shape | list[Shape] | None
) -> Tensors:
    """In range, with repeats. Some kinds of case have int32, and one counts from the end."""
    random = np.random.default_rng(seed)
    dtype = "int32" if values == "real" and not tensor.has_one_dtype else tensor.dtype

    def below(size: int | Shape, shape: Shape) -> Array:
        ends = np.maximum(size, 1)
        drawn = random.integers(0, ends, shape)
        return cast(drawn - ends if values == "positive" else drawn, dtype)

    if not isinstance(shapes, list):
        return None if shapes is None else below(sizes, shapes)
    return list(map(below, itertools.cycle(np.atleast_1d(sizes or 1)), shapes))


def _whole(sampler: Sampler, shape: Shape) -> Array:
    """Nearly all are 1 or -1 in a large tensor, so that products too are exact in any order."""
    random = sampler.random
    share = _MOST_LARGER / max(math.prod(shape), 1)
    sizes = np.where(random.random(shape) < share, random.integers(0, 4, shape), 1)
    signs = 1 if sampler.dtype == "uint8" else random.choice([-1, 1], shape)
    return cast(sizes * signs, sampler.dtype)


def _near(sampler: Sampler, constants: Sequence[float], shape: Shape) -> Array:
    """Half are 0, so that a sum or a difference, such as x - max, also lands on a constant."""
    random = sampler.random
    centres = bits_of(cast(random.choice(constants, shape), sampler.dtype))
    steps = random.choice(_STEPS, shape).astype(centres.dtype)
    near = np.asarray(centres + steps).view(dtype_of(sampler.dtype))
    signed = np.where(sampler.conditions(shape), near, -near)
    is_kept = sampler.conditions(shape) & np.isfinite(cast(near, "float32"))
    return flushed(np.where(is_kept, signed, np.zeros_like(signed)))


def _of_any_size(sampler: Sampler, shape: Shape) -> Array:
    count = math.prod(shape)
    special = sampler.special()
    pool = [sampler.spread(count + 2), np.tile(special, 1 + count // (8 * special.size))]
    if sampler.domain == "integer":
        pool.append(cast(sampler.random.integers(-2, 67, count // 2), sampler.dtype))
    drawn = sampler.random.choice(np.concatenate(pool), shape)
    return flushed(np.asarray(drawn))
