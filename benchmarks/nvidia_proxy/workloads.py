"""What the proxy times."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import nearest_shapes

ELEMENTS = 2**26
SIDE = 2**13
ROW_LENGTHS = (128, 512, 1000, 2048, 4096, 8192, 16384, 32768)
ROWS = (ELEMENTS // 1024, 1024)
IMAGES = (64, 64, 128, 128)
HALF = (64, 32, 128, 128)
QUARTER = (64, 64, 64, 64)
FLAT, ONE, CHANNELS = (ELEMENTS,), (1,), (64,)


class Workload(NamedTuple):
    group: str
    name: str
    op: str
    # None for an absent input.
    shapes: list
    attrs: dict


def _tensor(name, op, shapes, **attrs):
    return Workload("tensor", name, op, shapes, attrs)


TENSOR = [
    _tensor("sum of all", "sum", [ROWS]),
    _tensor("sum of rows of 1,024", "sum", [ROWS], dims=(1,)),
    _tensor("sum of columns", "sum", [ROWS], dims=(0,)),
    _tensor("argmax along rows", "argmax", [ROWS]),
    _tensor("cumsum along rows", "cumsum", [ROWS]),
    _tensor("layer_norm", "layer_norm", [ROWS, ROWS[1:], ROWS[1:]]),
    _tensor("batch_norm at inference", "batch_norm_infer", [IMAGES, *[CHANNELS] * 4]),
    _tensor("2-D transpose", "transpose", [(SIDE, SIDE)], axis=(1, 0)),
    _tensor("concat of channels", "concat", [[HALF, HALF]], axis=1),
    _tensor("2x2 max pooling", "pool2d", [IMAGES]),
    _tensor("2x2 average pooling", "pool2d", [IMAGES], pooling_type="avg"),
    _tensor("nearest resize by 2", "nearest_interp", [QUARTER, *[None] * 3], scale=(2.0, 2.0)),
    _tensor(
        "depthwise 3x3 convolution",
        "depthwise_conv2d",
        [IMAGES, (64, 1, 3, 3)],
        paddings=(1, 1),
        groups=64,
    ),
    _tensor("adamw", "adamw", [FLAT, FLAT, ONE, FLAT, FLAT, None, ONE, ONE, None, None]),
]
# The ops whose calls are also timed as PP-OCRv4 makes them.
OCR_OPS = (
    *("batch_norm_infer", "concat", "depthwise_conv2d", "layer_norm", "nearest_interp"),
    *("pool2d", "softmax", "transpose"),
)


def workloads(entries: list[Entry]) -> Iterator[Workload]:
    for entry in entries:
        op, count = entry.name, len(entry.op.inputs)
        yield from (each for each in TENSOR if each.op == op)
        if op in ("softmax", "log_softmax"):
            for length in ROW_LENGTHS:
                shapes = [(ELEMENTS // length, length)]
                yield Workload(op, f"{op}, rows of {length}", op, shapes, {})
        is_timed = "float32" in entry.op.dtypes and not entry.forward.dtype_attribute
        if not (is_timed and entry.forward.is_elementwise):
            continue
        shapes = [(ELEMENTS,)] * count
        if entry.shapes:
            shapes = nearest_shapes(entry, 0, shapes, entry.op.defaults)
        yield Workload("contiguous", op, op, shapes, {})
        if op in ("add", "fmax", "heaviside", "atan2", "remainder", "floor_divide"):
            for name, shape in (("row", (SIDE,)), ("column", (SIDE, 1))):
                yield Workload("broadcast", f"{op}, a {name}", op, [(SIDE, SIDE), shape], {})
