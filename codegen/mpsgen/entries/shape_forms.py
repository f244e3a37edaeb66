"""From the sizes that were drawn for an entry's `shapes` to each input's shape."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mpsgen.catalogue.records import Op, Value
from mpsgen.entries.model import Entry
from mpsgen.families.host.values import bit_width
from mpsgen.formula.host import evaluate_host
from mpsgen.formula.nodes import Level, Node, variable, walk

Shape = tuple[int, ...]
# One text under `shapes`: the host value of each input, and of each attribute that it sets.
Form = Mapping[str, Node]

# Each input may have a shorter list under this name, or 1 for some sizes, so that they broadcast.
BATCH = "batch"


def forms_of(entry: Entry) -> Sequence[Form]:
    """Without `shapes`, any that broadcast."""
    batch = variable(BATCH, "ints", Level.HOST)
    return entry.shapes or [{tensor.name: batch for tensor in entry.op.inputs}]


def free_names(entry: Entry, form: Form) -> list[Node]:
    """The sizes, and lists of sizes, that are left to draw."""
    variables = (node for node in walk(*form.values()) if node.is_variable)
    return [node for node in variables if node.name not in entry.op.defaults]


def nearest_shapes(
    entry: Entry, form_number: int, wanted: Sequence[Shape], attrs: Mapping[str, Value]
) -> list[Shape]:
    """For an elementwise entry. The first free name takes the wanted shape, or its elements."""
    form = entry.shapes[form_number]
    free = free_names(entry, form)
    rank = max(map(len, wanted))
    padded = ((1,) * (rank - len(shape)) + shape for shape in wanted)
    common = tuple(0 if 0 in sizes else max(sizes) for sizes in zip(*padded, strict=True))
    sizes: dict[str, Any] = {node.name: () if node.kind == "ints" else 1 for node in free}
    if free:
        first = next((node for node in free if node.kind == "ints"), free[0])
        sizes[first.name] = common if first.kind == "ints" else math.prod(common)
    found = []
    for tensor, own in zip(entry.op.inputs, wanted, strict=True):
        batch = {BATCH: own} if sizes.get(BATCH) == common else {}
        found.append(tuple(evaluate_host(form[tensor.name], {**attrs, **sizes, **batch})))
    return found


def square_call(entry: Entry, size: int) -> tuple[dict[str, Shape], dict[str, Value]]:
    """The shapes and attributes of one plain call: the first form, with every size the same."""
    form = forms_of(entry)[0]
    free = free_names(entry, form)
    # Lists are as long as they must be to give a matrix.
    missing = max(0, 2 - sum(node.kind != "ints" for node in free))
    sizes = {node.name: (size,) * missing if node.kind == "ints" else size for node in free}
    found = {
        name: evaluate_host(node, {**entry.op.defaults, **sizes}) for name, node in form.items()
    }
    shapes = {tensor.name: tuple(found.pop(tensor.name)) for tensor in entry.op.inputs}
    return shapes, attributes_for(entry.op, entry.op.defaults | found, entry.op.dtypes[0])


def attributes_for(
    op: Op, attrs: Mapping[str, Value], dtype: str, before: str = "uint8"
) -> dict[str, Value]:
    """Some attributes depend on the kernel's dtype. As drawn, those `in_bytes` count elements."""

    def in_bytes(count: Any) -> int:
        return int(count * bit_width(dtype) // bit_width(before))

    found = dict(attrs)
    for attr in (attr for attr in op.attrs if attr.name in attrs):
        value = attrs[attr.name]
        if attr.picks_kernel:
            found[attr.name] = dtype
        elif attr.in_bytes:
            found[attr.name] = (
                tuple(map(in_bytes, value)) if isinstance(value, tuple) else in_bytes(value)
            )
    return found
