"""What the proxy times."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from mpsgen.entries.model import Entry
from mpsgen.entries.shape_forms import nearest_shapes

ELEMENTS = 2**26
SIDE = 2**13
ROW_LENGTHS = (128, 512, 1000, 2048, 4096, 8192, 16384, 32768)
ROWS = (ELEMENTS // 1024, 1024)


@dataclass(frozen=True)
class Workload:
    group: str
    name: str
    op: str
    # None for an absent input.
    shapes: list
    attrs: dict = field(default_factory=dict)
    # The same in PyTorch, given the module and the tensors. None to look for the op's name.
    peer: Callable[..., Any] | None = None


def _tensor(name, op, shapes, peer, **attrs):
    return Workload("tensor", name, op, shapes, attrs, peer)


TENSOR = [
    _tensor("sum of all", "sum", [ROWS], lambda torch, x: x.sum()),
    _tensor("sum of rows of 1,024", "sum", [ROWS], lambda torch, x: x.sum(1), dims=(1,)),
    _tensor("sum of columns", "sum", [ROWS], lambda torch, x: x.sum(0), dims=(0,)),
    _tensor("argmax along rows", "argmax", [ROWS], lambda torch, x: x.argmax(1)),
    _tensor("cumsum along rows", "cumsum", [ROWS], lambda torch, x: x.cumsum(1)),
    _tensor(
        "layer_norm",
        "layer_norm",
        [ROWS, ROWS[1:], ROWS[1:]],
        lambda torch, x, *affine: torch.nn.functional.layer_norm(x, ROWS[1:], *affine),
    ),
    _tensor("2-D transpose", "transpose", [(SIDE, SIDE)], lambda torch, x: x.T.contiguous()),
]


def workloads(entries: list[Entry]) -> Iterator[Workload]:
    for entry in entries:
        op, count = entry.name, len(entry.op.inputs)
        yield from (each for each in TENSOR if each.op == op)
        if op in ("softmax", "log_softmax"):
            for length in ROW_LENGTHS:
                yield Workload(op, f"{op}, rows of {length}", op, [(ELEMENTS // length, length)])
        is_timed = "float32" in entry.op.dtypes and not entry.forward.dtype_attribute
        if not (is_timed and entry.forward.is_elementwise):
            continue
        shapes = [(ELEMENTS,)] * count
        if entry.shapes:
            shapes = nearest_shapes(entry, 0, shapes, entry.op.defaults)
        yield Workload("contiguous", op, op, shapes)
        if op in ("add", "fmax", "heaviside", "atan2", "remainder", "floor_divide"):
            for name, shape in (("row", (SIDE,)), ("column", (SIDE, 1))):
                yield Workload("broadcast", f"{op}, a {name}", op, [(SIDE, SIDE), shape])
