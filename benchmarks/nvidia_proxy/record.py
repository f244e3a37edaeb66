"""Record the dispatches that the real support headers make, for run.py to repeat on a GPU.

On Linux, with the emulator:  python benchmarks/nvidia_proxy/record.py FILE [OP...]
"""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

import numpy as np
from mpsgen.arrays import each_array, mapped
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.runtime.entry_calls import call_outputs
from mpsgen.runtime.library import Library
from workloads import workloads


def located(argument, arrays):
    """Inline bytes; a tensor's number and an offset; or, for a temporary, None and its place."""
    if isinstance(argument, bytes):
        return argument
    address, length = argument
    for number, array in enumerate(arrays):
        if 0 <= address - array.ctypes.data < array.nbytes:
            return number, address - array.ctypes.data
    return None, (address, length)


def record(library, entry, workload):
    def zeros(tensor, shapes):
        return mapped(lambda shape: np.zeros(shape, tensor.dtype or "float32"), shapes)

    inputs = list(map(zeros, entry.op.inputs, workload.shapes))
    attrs = entry.op.defaults | workload.attrs
    with library.emulator.watching():
        outputs = call_outputs(library, entry, "float32", inputs, attrs)
    with library.emulator.watching() as dispatches:
        library.call(entry.name, "float32", inputs, list(attrs.values()), outputs)
    arrays = each_array(*inputs, *outputs)
    return {
        "outputs": [(array.shape, array.dtype.name) for array in each_array(*outputs)],
        "dispatches": [
            each._asdict() | {"arguments": [located(a, arrays) for a in each.arguments]}
            for each in dispatches
        ],
    }


if __name__ == "__main__":
    entries = load(None, sys.argv[2:])
    library = Library(build_entries(entries, "shader"))
    by_name = {entry.name: entry for entry in entries}
    found = {each.name: record(library, by_name[each.op], each) for each in workloads(entries)}
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))
