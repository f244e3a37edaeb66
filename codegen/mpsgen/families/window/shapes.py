"""In Python, the windows of mpsgen/window/shapes.h."""

from __future__ import annotations

import math
from typing import NamedTuple

from mpsgen.families.host.values import Ints, require


class Slide(NamedTuple):
    """A window along one axis. A stride of 0 stands for bins."""

    places: int
    size: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def reach(self) -> int:
        return (self.size - 1) * self.dilation + 1


def slides(window: Ints) -> tuple[Slide, Slide]:
    require(len(window) == 12, f"{list(window)} is no window")
    found = Slide(*window[:6]), Slide(*window[6:])
    require(
        min(window) >= 0 and all(each.size and each.dilation for each in found),
        "a size, a stride or a padding of the window is too small",
    )
    return found


def _padded(
    image: Ints, size: Ints, strides: Ints, paddings: Ints, algorithm: str, dilations: Ints
) -> list[Slide]:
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
        found.append(Slide(0, size[axis], strides[axis], dilation, before, after))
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
    for slide, length in zip(
        _padded(image, size, strides, paddings, algorithm, dilations), image[2:], strict=True
    ):
        room = length + slide.before + slide.after - slide.reach + (slide.stride - 1 if ceil else 0)
        window += slide._replace(places=math.trunc(room / slide.stride) + 1)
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
    for axis, slide in enumerate(_padded(image, size, strides, paddings, algorithm, dilations)):
        least = (image[2 + axis] - 1) * slide.stride + slide.reach - slide.before - slide.after
        places = wanted[axis] if wanted else least + (extra[axis] if extra else 0)
        require(
            0 <= places - least < max(slide.stride, slide.dilation),
            "the output's size or padding does not fit the stride",
        )
        window += slide._replace(places=places)
    return window


def bins(counts: Ints) -> Ints:
    require(len(counts) == 2, f"bins take two counts, not {list(counts)}")
    return (*Slide(counts[0], 1, 0, 1, 0, 0), *Slide(counts[1], 1, 0, 1, 0, 0))


def with_output_size(window: Ints, size: Ints) -> Ints:
    require(len(size) == 2, f"{list(size)} is no height and width")
    return (size[0], *window[1:6], size[1], *window[7:])


def window_shape(image: Ints, channels: int, window: Ints) -> Ints:
    require(len(image) == 4, f"shape {list(image)} is not of rank 4")
    return (image[0], channels, *(slide.places for slide in slides(window)))


def conv_shape(image: Ints, filter: Ints, window: Ints, groups: int, is_transposed: bool) -> Ints:
    fits = len(image) == len(filter) == 4 and groups > 0 and filter[0] % groups == 0
    fits = fits and image[1] == (filter[0] if is_transposed else filter[1] * groups)
    fits = fits and all(
        slide.size == size and slide.stride
        for slide, size in zip(slides(window), filter[2:], strict=True)
    )
    require(fits, f"filter {list(filter)} does not fit image {list(image)} in {groups} groups")
    return window_shape(image, filter[1] * groups if is_transposed else filter[0], window)
