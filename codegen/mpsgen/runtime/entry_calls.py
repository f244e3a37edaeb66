"""An entry's kernels, called directly, with outputs prepared as Paddle would prepare them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from mpsgen.arrays import Array, Tensors, dtype_of, each_array, mapped
from mpsgen.catalogue.records import Value
from mpsgen.entries.model import Entry
from mpsgen.runtime.direct import Output, Unallocated
from mpsgen.runtime.library import Library

# As kPoison in native/bridge/include/poison.h: it makes an unwritten element easy to detect.
POISON = 0x7B


def poisoned(shape: tuple[int, ...], dtype: str) -> Array:
    array = np.empty(shape, dtype_of(dtype))
    array.reshape(-1).view(np.uint8)[:] = POISON
    return array


def call_outputs(
    library: Library,
    entry: Entry,
    dtype: str,
    inputs: Sequence[Tensors],
    attrs: Mapping[str, Value],
    *,
    ours: bool = True,
    parts: int = 0,
) -> list[Tensors]:
    """Each output in new memory. An elementwise kernel is told its shape; others compute theirs.

    `parts` is the length of an output that is a list.
    """
    outputs: list[Output] = [
        [Unallocated(dtype)] * parts if each.is_list else Unallocated(dtype)
        for each in entry.op.outputs
    ]
    if entry.forward.is_elementwise:
        shape = np.broadcast_shapes(*(array.shape for array in each_array(*inputs)))
        outputs = [poisoned(shape, entry.forward.result_dtype(dtype, attrs))]
    return library.call(entry.name, dtype, inputs, list(attrs.values()), outputs, ours=ours)


def call_forward(
    library: Library,
    entry: Entry,
    dtype: str,
    inputs: Sequence[Tensors],
    attrs: Mapping[str, Value],
    *,
    ours: bool = True,
) -> Array:
    """The first output."""
    return each_array(*call_outputs(library, entry, dtype, inputs, attrs, ours=ours))[0]


def call_gradient(
    library: Library,
    entry: Entry,
    dtype: str,
    arrays: Mapping[str, Tensors],
    attrs: Mapping[str, Value],
    *,
    ours: bool = True,
    wanted: Collection[str] | None = None,
) -> dict[str, Tensors]:
    """`arrays` holds the inputs, the outputs and `dout`. The result is by input."""
    kernel = entry.gradient
    assert kernel
    results: dict[str, Tensors] = {}
    for name in (str(output.of) for output in kernel.outputs):
        like = arrays[name] if wanted is None or name in wanted else None
        results[name] = mapped(lambda array: poisoned(array.shape, array.dtype.name), like)
    # A forward output that was not written is passed without memory.
    inputs: list[Output] = [
        Unallocated(dtype) if array is None and not each.is_optional else array
        for each in kernel.inputs
        for array in [arrays.get(each.name)]
    ]
    values = [attrs[attr.name] if attr in entry.op.attrs else attr.default for attr in kernel.attrs]
    library.call(kernel.name, dtype, inputs, values, list(results.values()), ours=ours)
    return results
