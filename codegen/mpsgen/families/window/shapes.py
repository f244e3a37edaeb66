"""In Python, the windows of mpsgen/window/shapes.h."""

from __future__ import annotations

import math
from typing import NamedTuple

from mpsgen.families.host.values import Ints, require


class WindowDim(NamedTuple):
    """A window along one axis. A stride of 0 means adaptive pooling."""

    out_size: int
    size: int
    stride: int
    dilation: int
    pad_before: int
    pad_after: int

    @property
    def dilated_size(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def padding(self) -> int:
        return self.pad_before + self.pad_after


def window_dims(window: Ints) -> tuple[WindowDim, WindowDim]:
    require(len(window) == 12, f"{list(window)} is no window")
    found = WindowDim(*window[:6]), WindowDim(*window[6:])
    require(
        min(window) >= 0 and all(each.size and each.dilation for each in found),
        "a size, a stride or a padding of the window is too small",
    )
    return found


def _padded(
    image: Ints, size: Ints, strides: Ints, paddings: Ints, algorithm: str, dilations: Ints
) -> list[WindowDim]:
    require(len(image) == 4, f"shape {list(image)} is not of rank 4")
    require(
        len(size) == len(strides) == len(dilations) == 2 and len(paddings) in (2, 4),
        "a window takes two sizes, strides and dilations, and two or four paddings",
    )
    require(min(strides) > 0, "a stride is not positive")
    found = []
    for axis, length in enumerate(image[2:]):
        sides = paddings[2 * axis : 2 * axis + 2] if len(paddings) == 4 else (paddings[axis],) * 2
        dilation = dilations[axis]
        if algorithm == "SAME":
            total = max(
                (math.ceil(length / strides[axis]) - 1) * strides[axis] + size[axis] - length, 0
            )
            sides, dilation = (total // 2, total - total // 2), 1
        before, after = (0, 0) if algorithm == "VALID" else sides
        found.append(WindowDim(0, size[axis], strides[axis], dilation, before, after))
    return found


def sliding(
    image: Ints,
    size: Ints,
    strides: Ints,
    paddings: Ints,
    algorithm: str,
    dilations: Ints,
    ceil: bool,
) -> Ints:
    window: Ints = ()
    for dim, length in zip(
        _padded(image, size, strides, paddings, algorithm, dilations), image[2:], strict=True
    ):
        room = length + dim.padding - dim.dilated_size + (dim.stride - 1 if ceil else 0)
        window += dim._replace(out_size=math.trunc(room / dim.stride) + 1)
    return window


def transposed(
    image: Ints,
    size: Ints,
    strides: Ints,
    paddings: Ints,
    algorithm: str,
    dilations: Ints,
    extra: Ints,
    wanted: Ints,
) -> Ints:
    window: Ints = ()
    require(len(wanted or extra) != 1, "an output size or padding takes two numbers")
    for axis, dim in enumerate(_padded(image, size, strides, paddings, algorithm, dilations)):
        least = (image[2 + axis] - 1) * dim.stride + dim.dilated_size - dim.padding
        out_size = wanted[axis] if wanted else least + (extra[axis] if extra else 0)
        require(
            0 <= out_size - least < max(dim.stride, dim.dilation),
            "the output's size or padding does not fit the stride",
        )
        window += dim._replace(out_size=out_size)
    return window


def bins(counts: Ints) -> Ints:
    require(len(counts) == 2, f"bins take two counts, not {list(counts)}")
    return (*WindowDim(counts[0], 1, 0, 1, 0, 0), *WindowDim(counts[1], 1, 0, 1, 0, 0))


def with_output_size(window: Ints, size: Ints) -> Ints:
    require(len(size) == 2, f"{list(size)} is no height and width")
    return (size[0], *window[1:6], size[1], *window[7:])


def window_shape(image: Ints, channels: int, window: Ints) -> Ints:
    require(len(image) == 4, f"shape {list(image)} is not of rank 4")
    return (image[0], channels, *(dim.out_size for dim in window_dims(window)))


def conv_shape(image: Ints, filter: Ints, window: Ints, groups: int, is_transposed: bool) -> Ints:
    fits = len(image) == len(filter) == 4 and groups > 0 and filter[0] % groups == 0
    fits = fits and image[1] == (filter[0] if is_transposed else filter[1] * groups)
    fits = fits and all(
        dim.size == size and dim.stride
        for dim, size in zip(window_dims(window), filter[2:], strict=True)
    )
    require(fits, f"filter {list(filter)} does not fit image {list(image)} in {groups} groups")
    return window_shape(image, filter[1] * groups if is_transposed else filter[0], window)
