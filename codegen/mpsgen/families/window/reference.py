"""What the window primitives mean, in NumPy, and how their error grows."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, fractional
from mpsgen.families.host.values import Ints, require
from mpsgen.families.reduce.reference import (
    finite_size,
    scale_of_products,
    scale_of_scatter,
    summation_error,
)
from mpsgen.families.window.shapes import (
    WindowDim,
    conv_shape,
    sliding,
    transposed,
    window_dims,
    window_shape,
    with_output_size,
)


def _taps(dim: WindowDim, count: int) -> Array:
    """For each window and each tap, its index in the padded axis."""
    return np.asarray(np.arange(count)[:, None] * dim.stride + np.arange(dim.size) * dim.dilation)


def _by_group(x: Array, groups: int) -> Array:
    """An image as matrices: [batch, groups, channels, pixels]."""
    return x.reshape(x.shape[0], groups, x.shape[1] // groups, -1)


def _patches(x: Array, window: Ints, groups: int) -> Array:
    """The pixel under each tap of each window: [batch, groups, channels and taps, windows]."""
    down, across = window_dims(window)
    # Extra padding at the end, for a last window that reaches past the padding.
    paddings = ((each.pad_before, each.pad_after + each.stride) for each in (down, across))
    padded = np.pad(x, [(0, 0), (0, 0), *paddings])
    rows, columns = _taps(down, down.out_size).T, _taps(across, across.out_size).T
    patches = padded[:, :, rows[:, None, :, None], columns[:, None, :]]
    return patches.reshape(x.shape[0], groups, -1, down.out_size * across.out_size)


def _conv2d(x: Array, filter: Array, window: Ints, groups: int) -> Array:
    shape = conv_shape(x.shape, filter.shape, window, groups, False)
    if 0 in shape or x.size == 0:
        return np.zeros(shape)
    weights = filter.reshape(groups, shape[1] // groups, -1)
    return np.reshape(weights @ _patches(x, window, groups), shape)


def _filter_gradient(x: Array, dy: Array, sizes: Ints, window: Ints, groups: int) -> Array:
    if x.size == 0 or dy.size == 0:
        return np.zeros(sizes)
    by_image = _by_group(dy, groups) @ _patches(x, window, groups).swapaxes(2, 3)
    return np.reshape(by_image.sum(0), sizes)


def _conv2d_transpose(x: Array, filter: Array, window: Ints, groups: int) -> Array:
    shape = conv_shape(x.shape, filter.shape, window, groups, True)
    if 0 in shape or x.size == 0:
        return np.zeros(shape)
    down, across = window_dims(window)
    weights = filter.reshape(groups, x.shape[1] // groups, -1).swapaxes(1, 2)
    parts = (weights @ _by_group(x, groups)).reshape(*shape[:2], *filter.shape[2:], *x.shape[2:])
    height, width = (dim.out_size + dim.padding + dim.stride for dim in (down, across))
    cells = (
        _taps(down, x.shape[2]).T[:, None, :, None] * width
        + _taps(across, x.shape[3]).T[:, None, :]
    )
    padded = _added_at(cells, parts, (*shape[:2], height, width))
    return padded[
        ...,
        down.pad_before : down.pad_before + shape[2],
        across.pad_before : across.pad_before + shape[3],
    ]


def _spans(dim: WindowDim, length: int) -> tuple[Array, Array]:
    """Each window's start and end, with padding. Paddle uses pad_before for both sides."""
    indices = np.arange(dim.out_size)
    if dim.stride == 0:
        return indices * length // dim.out_size, -(-(indices + 1) * length // dim.out_size)
    starts = indices * dim.stride - dim.pad_before
    return starts, np.minimum(starts + dim.size, length + dim.pad_before)


def _windows(x: Array, window: Ints, outside: float) -> Array:
    """With one more axis, along which lies each window, row by row."""
    shape = window_shape(x.shape, x.shape[1] if x.ndim > 1 else 0, window)
    if 0 in shape:
        return np.zeros((*shape, 1))
    require(x.size, f"an image of shape {list(x.shape)} has nothing to pool")
    indices = []
    for dim, length in zip(window_dims(window), x.shape[2:], strict=True):
        require(dim.dilation == 1, "pooling takes no dilation")
        starts, ends = _spans(dim, length)
        taps = starts[:, None] + np.arange(max((ends - starts).max(), 1))
        is_inside = (taps >= 0) & (taps < np.minimum(ends, length)[:, None])
        indices.append(np.where(is_inside, taps, length))
    fenced = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=outside)
    return np.asarray(
        fenced[:, :, indices[0][:, None, :, None], indices[1][:, None, :]].reshape(*shape, -1)
    )


def _divisors(x: Array, window: Ints, exclusive: bool) -> Any:
    """As in Paddle, a window that starts past the image has a negative length."""
    lengths = []
    for dim, length in zip(window_dims(window), x.shape[2:], strict=True):
        starts, ends = _spans(dim, length)
        if exclusive:
            starts, ends = np.maximum(starts, 0), np.minimum(ends, length)
        lengths.append(ends - starts)
    return np.outer(*lengths)


def _max(x: Array, window: Ints) -> Any:
    return np.maximum(_windows(x, window, -np.inf).max(-1), np.finfo(np.float32).min)


def _mean(x: Array, window: Ints, exclusive: bool) -> Any:
    return _windows(x, window, 0).sum(-1) / _divisors(x, window, exclusive)


def _argmax(x: Array, window: Ints) -> Any:
    values = _windows(np.where(np.isnan(x), -np.inf, x), window, -np.inf)
    plane = np.arange(math.prod(x.shape[2:])).reshape(x.shape[2:])
    indices = _windows(np.broadcast_to(plane, x.shape), window, -1)
    first = np.take_along_axis(indices, values.argmax(-1)[..., None], -1)[..., 0]
    return np.where(values.max(-1) > -np.inf, first, -1).astype(np.int32)


def _added_at(cells: Array, parts: Array, sizes: Ints) -> Array:
    """A cell is an index in the part's own plane; or -1, for none."""
    planes, area = sizes[0] * sizes[1], math.prod(sizes[2:]) + 1
    cells, parts = np.broadcast_arrays(cells, parts)
    starts = area * np.arange(planes).reshape(*sizes[:2], *[1] * (cells.ndim - 2))
    sums = np.bincount((starts + cells + 1).ravel(), parts.ravel(), planes * area)
    return sums.reshape(planes, area)[:, 1:].reshape(sizes).astype(float)


def _scatter_windows(x: Array, sizes: Ints, window: Ints) -> Array:
    """Each cell gets the whole of each window that covers it."""
    if x.size == 0:
        return np.zeros(sizes)
    plane = np.arange(math.prod(sizes[2:])).reshape(sizes[2:])
    return _added_at(_windows(np.broadcast_to(plane, sizes), window, -1), x[..., None], sizes)


def _per_tap(x: Array, sizes: Ints, window: Ints, exclusive: bool) -> Any:
    return x / np.maximum(_divisors(np.zeros(sizes), window, exclusive), 1)


MEANINGS = {
    "to_nchw": lambda x, format: _moved(x, -1, 1) if format == "NHWC" else x,
    "from_nchw": lambda x, format: _moved(x, 1, -1) if format == "NHWC" else x,
    "window": lambda x, *settings: sliding(np.shape(x), *settings),
    "transposed_window": lambda x, *settings: transposed(np.shape(x), *settings),
    "with_output_size": with_output_size,
    "conv2d": _conv2d,
    "conv2d_transpose": _conv2d_transpose,
    "_filter_gradient": _filter_gradient,
    "_to_argmax": lambda x, argmax, sizes, window: _added_at(argmax, x, sizes),
    "_over_windows": lambda x, sizes, window, exclusive: _scatter_windows(
        _per_tap(x, sizes, window, exclusive), sizes, window
    ),
    "window_max": _max,
    "window_mean": _mean,
    "window_argmax": _argmax,
}


def _moved(x: Array, source: int, target: int) -> Array:
    require(x.ndim == 4, f"shape {list(x.shape)} is not of rank 4")
    return np.moveaxis(x, source, target)


def _scale_of_convolution(
    convolve: Callable[..., Array],
    out: Array,
    x_scale: Array,
    filter_scale: Array,
    x: Array,
    filter: Array,
    window: Ints,
    groups: int,
) -> Array:
    count = x.shape[1] // groups * math.prod(filter.shape[2:])
    return scale_of_products(
        partial(convolve, window=window, groups=groups), count, x, filter, x_scale, filter_scale
    )


def _scale_of_mean(out: Array, scale: Array, x: Array, window: Ints, exclusive: bool) -> Any:
    sizes = _windows(finite_size(x), window, 0)
    are_whole = np.asarray(~fractional(sizes).any(-1))
    of_sum = summation_error(sizes.sum(-1), sizes.shape[-1], are_whole) + _windows(
        scale, window, 0
    ).sum(-1)
    return of_sum / np.maximum(_divisors(x, window, exclusive), 1) + finite_size(out)


def _scale_of_filter_gradient(
    out: Array, x_scale: Array, dy_scale: Array, x: Array, dy: Array, *rest: Any
) -> Array:
    count = dy.shape[0] * math.prod(dy.shape[2:])
    return scale_of_products(
        lambda a, b: _filter_gradient(a, b, *rest), count, x, dy, x_scale, dy_scale
    )


def _scale_to_argmax(
    out: Array, scale: Array, uncertainty: Array, x: Array, argmax: Array, sizes: Ints, window: Ints
) -> Any:
    found = scale_of_scatter(lambda each: _added_at(argmax, each, sizes), x, scale)
    return found + _scatter_windows(uncertainty, sizes, window)


def _scale_over_windows(
    out: Array, scale: Array, x: Array, sizes: Ints, window: Ints, exclusive: bool
) -> Array:
    parts, parts_scale = (
        _per_tap(each, sizes, window, exclusive) for each in (x, scale + finite_size(x))
    )
    return scale_of_scatter(lambda each: _scatter_windows(each, sizes, window), parts, parts_scale)


ERROR_SCALES = {
    "_filter_gradient": _scale_of_filter_gradient,
    "_to_argmax": _scale_to_argmax,
    "_over_windows": _scale_over_windows,
    "conv2d": partial(_scale_of_convolution, _conv2d),
    "conv2d_transpose": partial(_scale_of_convolution, _conv2d_transpose),
    "window_max": lambda out, scale, x, window: _windows(scale, window, 0).max(-1),
    "window_mean": _scale_of_mean,
    "window_argmax": lambda out, scale, x, window: np.where(
        _windows(scale, window, 0).any(-1), np.inf, 0
    ),
}
