"""The window primitives, on images of the shape [batch, channels, height, width].

Their C++ is in mpsgen/window/family.h. A window is a list, which `window` or `bins` makes.
"""

from __future__ import annotations

from mpsgen.families.window import shapes
from mpsgen.formula.primitive import NO_ADJOINT, ZERO, Composite, ExternKernel, Host

_SETTINGS = "size: Ints, strides: Ints, paddings: Ints, algorithm: String, dilations: Ints"
_SETTINGS_GIVEN = "shape(x), size, strides, paddings, algorithm, dilations"
_SETTINGS_CPP = "{image}, {size}, {strides}, {paddings}, {algorithm}, {dilations}"


_BACK = "_with_output_shape(window, shape(x))"
_BY_FILTER = "_filter_gradient({}, {}, shape(filter), {}, groups)"
_MEAN = "{exclusive} ? mpsgen::Pooling::kMeanOfImage : mpsgen::Pooling::kMeanWithPadding"


def _convolution(
    name: str, doc: str, is_transposed: bool, by_x: str, by_filter: str
) -> ExternKernel:
    return ExternKernel(
        f"{name}(x: Number, filter: Number, window: Ints, groups: Int) -> Number",
        doc,
        cpp=f"mpsgen::Conv2d(&plan, {{x}}, {{filter}}, {{window}}, {{groups}}, "
        f"{str(is_transposed).lower()})",
        shape=f"_conv_shape(shape(x), shape(filter), window, groups, {is_transposed})",
        adjoints={"x": f"_known({by_x}, shape(x))", "filter": by_filter},
        runs="MPSGraph in both lowerings, but for a depthwise one as a shader. "
        "Also a shader from 65,536 channels or images, or a filter side of 256.",
    )


def _pooling(signature: str, doc: str, pooling: str, adjoint: str, dtype: str = "") -> ExternKernel:
    return ExternKernel(
        signature,
        doc,
        cpp=f"mpsgen::Pool(&plan, {{x}}, {{window}}, {pooling})",
        shape="_window_shape(shape(x), shape(x)[1], window)",
        adjoints={"x": adjoint},
        dtype=dtype,
        runs="A graph that gathers each window and reduces it, or a shader. "
        "Always the shader if the windows hold over twice the elements of the input and output.",
    )


def _pooling_adjoint(signature: str, doc: str, argmax: str, pooling: str) -> ExternKernel:
    return ExternKernel(
        signature,
        doc,
        cpp=f"mpsgen::PoolGradient(&plan, {{x}}, {argmax}, {{sizes}}, {{window}}, {pooling})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT},
        runs="A shader in both lowerings, which adds overlapping windows in order.",
    )


PRIMITIVES = (
    Composite(
        "to_nchw(x: Tensor, format: String) -> Tensor",
        'An image with its channels second, from one in the format "NHWC" or any other.',
        formula='permute(x, [0, 3, 1, 2]) if format == "NHWC" else x',
    ),
    Composite(
        "from_nchw(x: Tensor, format: String) -> Tensor",
        "Undoes to_nchw.",
        formula='permute(x, [0, 2, 3, 1]) if format == "NHWC" else x',
    ),
    Composite(
        f"window(x: Tensor, {_SETTINGS}, ceil: Flag = False) -> Ints",
        'A window that slides over x. The algorithm "SAME" or "VALID" overrides the paddings.',
        formula=f"_window({_SETTINGS_GIVEN}, ceil)",
    ),
    Composite(
        f"transposed_window(x: Tensor, {_SETTINGS}, extra: Ints, sizes: Ints) -> Ints",
        "For conv2d_transpose. The result has the sizes, if any are given; "
        "or else is longer by `extra`.",
        formula=f"_transposed_window({_SETTINGS_GIVEN}, extra, sizes)",
    ),
    Host(
        f"_window(image: Ints, {_SETTINGS}, ceil: Flag) -> Ints",
        "As window, for an image's shape.",
        cpp=f"mpsgen::SlidingWindow({_SETTINGS_CPP}, {{ceil}})",
        value=shapes.sliding,
    ),
    Host(
        f"_transposed_window(image: Ints, {_SETTINGS}, extra: Ints, sizes: Ints) -> Ints",
        "As transposed_window, for an image's shape.",
        cpp=f"mpsgen::TransposedWindow({_SETTINGS_CPP}, {{extra}}, {{sizes}})",
        value=shapes.transposed,
    ),
    Host(
        "bins(counts: Ints) -> Ints",
        "For pooling: the window that divides an image, as evenly as it can, into that many bins.",
        cpp="mpsgen::Bins({counts})",
        value=shapes.bins,
    ),
    Composite(
        "with_output_size(window: Ints, size: Ints) -> Ints",
        "The same window, for a result of that height and width.",
        formula="_with_output_shape(window, [1, 1, *size])",
    ),
    _convolution(
        "conv2d",
        "The filter's shape is [result's channels, channels in a group, height, width].",
        False,
        f"conv2d_transpose(dout, filter, {_BACK}, groups)",
        _BY_FILTER.format("x", "dout", "window"),
    ),
    _convolution(
        "conv2d_transpose",
        "The adjoint of conv2d by its image, with the same filter.",
        True,
        f"conv2d(dout, filter, {_BACK}, groups)",
        _BY_FILTER.format("dout", "x", _BACK),
    ),
    ExternKernel(
        "_filter_gradient(x: Number, dy: Number, sizes: Ints, window: Ints, groups: Int) -> Number",
        "The adjoint of conv2d by its filter, which has these sizes.",
        cpp="mpsgen::FilterGradient(&plan, {x}, {dy}, {sizes}, {window}, {groups})",
        shape="sizes",
        adjoints={"x": NO_ADJOINT, "dy": NO_ADJOINT},
        runs="MPSGraph in both lowerings. "
        "A shader from 65,536 channels or images, or a filter side of 256.",
    ),
    _pooling(
        "window_max(x: Number, window: Ints) -> Number",
        "The largest value in each window; NaN if there is one. "
        "As on Paddle's CPU, it is at least the lowest finite float32.",
        "mpsgen::Pooling::kMax",
        "_to_argmax(dout, window_argmax(x, window), shape(x), window)",
    ),
    _pooling(
        "window_mean(x: Number, window: Ints, exclusive: Flag) -> Number",
        "The mean of each window. Unless `exclusive`, the padding counts as zeros.",
        _MEAN,
        "_over_windows(dout, shape(x), window, exclusive)",
    ),
    _pooling(
        "window_argmax(x: Number, window: Ints) -> Number",
        "The first index in its plane of each window's largest value, as an int32. "
        "It skips NaN, and is -1 if nothing is above -inf.",
        "mpsgen::Pooling::kIndexOfMax",
        ZERO,
        "int32",
    ),
    _pooling_adjoint(
        "_to_argmax(x: Number, argmax: Index, sizes: Ints, window: Ints) -> Number",
        "The adjoint of window_max. As on Paddle's CPU, the first of a tie gets it all.",
        "{argmax}",
        "mpsgen::Pooling::kMax",
    ),
    _pooling_adjoint(
        "_over_windows(x: Number, sizes: Ints, window: Ints, exclusive: Flag) -> Number",
        "The adjoint of window_mean.",
        "mpsgen::Absent()",
        _MEAN,
    ),
    Host(
        "_with_output_shape(window: Ints, image: Ints) -> Ints",
        "The same window, for a result of that shape.",
        cpp="mpsgen::WithOutputSize({window}, {image})",
        value=lambda window, image: shapes.with_output_size(window, image[2:]),
    ),
    Host(
        "_window_shape(image: Ints, channels: Int, window: Ints) -> Shape",
        "The shape after pooling.",
        cpp="mpsgen::WindowShape({image}, {channels}, {window})",
        value=shapes.window_shape,
    ),
    Host(
        "_conv_shape(image: Ints, filter: Ints, window: Ints, groups: Int, transposed: Flag) -> "
        "Shape",
        "The shape after a convolution.",
        cpp="mpsgen::ConvShape({image}, {filter}, {window}, {groups}, {transposed})",
        value=shapes.conv_shape,
    ),
)
