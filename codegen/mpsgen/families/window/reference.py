"""What the window primitives mean, in NumPy, and how their error grows."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array
from mpsgen.families.host.values import Ints, require
from mpsgen.families.reduce.reference import finite_size, roundings, terms_of_products
from mpsgen.families.window.shapes import Slide, conv_shape, slides, window_shape


def _taps(slide: Slide, places: int) -> Array:
    """For each place and each tap, where it stands in the padded axis."""
    return np.asarray(
        np.arange(places)[:, None] * slide.stride + np.arange(slide.size) * slide.dilation
    )


def _conv2d(x: Array, filter: Array, window: Ints, groups: int) -> Array:
    shape = conv_shape(x.shape, filter.shape, window, groups, False)
    if 0 in shape or x.size == 0:
        return np.zeros(shape)
    down, across = slides(window)
    # Room enough behind for a window that hangs over the padding.
    padded = np.pad(
        x, [(0, 0), (0, 0), *((each.before, each.after + each.stride) for each in (down, across))]
    )
    patches = padded[:, :, _taps(down, shape[2])][..., _taps(across, shape[3])]
    patches = patches.reshape(shape[0], groups, -1, *patches.shape[2:])
    by_group = filter.reshape(groups, -1, *filter.shape[1:])
    return np.asarray(np.einsum("ngcyixj,gocij->ngoyx", patches, by_group).reshape(shape))


def _conv2d_transpose(x: Array, filter: Array, window: Ints, groups: int) -> Array:
    shape = conv_shape(x.shape, filter.shape, window, groups, True)
    if 0 in shape or x.size == 0:
        return np.zeros(shape)
    down, across = slides(window)
    by_group = (
        x.reshape(shape[0], groups, -1, *x.shape[2:]),
        filter.reshape(groups, -1, *filter.shape[1:]),
    )
    shares = np.einsum("ngcyx,gcoij->ngoyixj", *by_group)
    padded = np.zeros(
        (*shape[:2], *(each.before + each.places + each.after for each in (down, across)))
    )
    rows, columns = _taps(down, x.shape[2])[..., None, None], _taps(across, x.shape[3])
    places: Any = (..., rows, columns)
    np.add.at(padded, places, shares.reshape(*shape[:2], *shares.shape[3:]))
    return padded[
        ..., down.before : down.before + shape[2], across.before : across.before + shape[3]
    ]


def _spans(slide: Slide, length: int) -> tuple[Array, Array]:
    """Each place's start and end, with padding. Paddle takes the padding before for both sides."""
    places = np.arange(slide.places)
    if slide.stride == 0:
        return places * length // slide.places, -(-(places + 1) * length // slide.places)
    starts = places * slide.stride - slide.before
    return starts, np.minimum(starts + slide.size, length + slide.before)


def _windows(x: Array, window: Ints, outside: float) -> Array:
    """With one more axis, along which lies each window, row by row."""
    shape = window_shape(x.shape, x.shape[1] if x.ndim > 1 else 0, window)
    if 0 in shape:
        return np.zeros((*shape, 1))
    require(x.size, f"an image of shape {list(x.shape)} has nothing to pool")
    places = []
    for slide, length in zip(slides(window), x.shape[2:], strict=True):
        require(slide.dilation == 1, "pooling takes no dilation")
        starts, ends = _spans(slide, length)
        taps = starts[:, None] + np.arange(max((ends - starts).max(), 1))
        is_inside = (taps >= 0) & (taps < np.minimum(ends, length)[:, None])
        places.append(np.where(is_inside, taps, length))
    fenced = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=outside)
    return np.asarray(
        fenced[:, :, places[0][:, None, :, None], places[1][:, None, :]].reshape(*shape, -1)
    )


def _divisors(x: Array, window: Ints, exclusive: bool) -> Any:
    if exclusive or x.size == 0:
        return _windows(np.ones(x.shape), window, 0).sum(-1)
    spans = (
        _spans(slide, length) for slide, length in zip(slides(window), x.shape[2:], strict=True)
    )
    return np.outer(*(ends - starts for starts, ends in spans))


def _mean(x: Array, window: Ints, exclusive: bool) -> Any:
    return _windows(x, window, 0).sum(-1) / _divisors(x, window, exclusive)


def _argmax(x: Array, window: Ints) -> Any:
    values = _windows(np.where(np.isnan(x), -np.inf, x), window, -np.inf)
    plane = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    places = _windows(np.broadcast_to(plane, x.shape), window, -1)
    first = np.take_along_axis(places, values.argmax(-1)[..., None], -1)[..., 0]
    return np.where(values.max(-1) > -np.inf, first, -1).astype(np.int32)


MEANINGS = {
    "to_nchw": lambda x, format: _moved(x, -1, 1) if format == "NHWC" else x,
    "from_nchw": lambda x, format: _moved(x, 1, -1) if format == "NHWC" else x,
    "conv2d": _conv2d,
    "conv2d_transpose": _conv2d_transpose,
    "window_max": lambda x, window: _windows(x, window, -np.inf).max(-1),
    "window_mean": _mean,
    "window_argmax": _argmax,
}


def _moved(x: Array, source: int, target: int) -> Array:
    require(x.ndim == 4, f"shape {list(x.shape)} is not of rank 4")
    return np.moveaxis(x, source, target)


def _terms_of_convolution(
    convolve: Callable[..., Array],
    out: Array,
    x_terms: Array,
    filter_terms: Array,
    x: Array,
    filter: Array,
    window: Ints,
    groups: int,
) -> Array:
    count = x.shape[1] // groups * math.prod(filter.shape[2:])
    return terms_of_products(
        partial(convolve, window=window, groups=groups), count, x, filter, x_terms, filter_terms
    )


def _terms_of_mean(out: Array, terms: Array, x: Array, window: Ints, exclusive: bool) -> Any:
    sizes = _windows(finite_size(x), window, 0)
    are_whole = np.asarray(~(sizes % 1).any(-1))
    of_sum = roundings(sizes.sum(-1), sizes.shape[-1], are_whole) + _windows(terms, window, 0).sum(
        -1
    )
    return of_sum / np.maximum(_divisors(x, window, exclusive), 1) + finite_size(out)


TERMS = {
    "conv2d": partial(_terms_of_convolution, _conv2d),
    "conv2d_transpose": partial(_terms_of_convolution, _conv2d_transpose),
    "window_max": lambda out, terms, x, window: _windows(terms, window, 0).max(-1),
    "window_mean": _terms_of_mean,
    "window_argmax": lambda out, terms, x, window: np.where(
        _windows(terms, window, 0).any(-1), np.inf, 0
    ),
}
