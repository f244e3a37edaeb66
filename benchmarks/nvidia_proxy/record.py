"""Record the dispatches that the real support headers make, for run.py to repeat on a GPU.

On Linux, with the emulator:  python benchmarks/nvidia_proxy/record.py FILE [OP...]
"""

from __future__ import annotations

import ctypes
import pickle
import sys
from pathlib import Path

import mpsgen
import numpy as np
from mpsgen.arrays import each_array, mapped
from mpsgen.build.sources import build_entries
from mpsgen.entries.compile import load
from mpsgen.runtime.entry_calls import call_outputs
from mpsgen.runtime.library import Library
from mpsgen.runtime.listener import listening
from workloads import OCR_OPS, Workload, workloads

# Memory that is no tensor is kept this far, since it may be a table that the host has made.
TABLE_BYTES = 2**14


def located(argument, arrays):
    """Inline bytes; a tensor's number and an offset; or None, and what is known of a temporary."""
    if isinstance(argument, bytes):
        return argument
    address, length = argument
    for number, array in enumerate(arrays):
        if 0 <= address - array.ctypes.data < array.nbytes:
            return number, address - array.ctypes.data
    return None, (address, length, ctypes.string_at(address, min(length, TABLE_BYTES)))


def record(library, entry, workload):
    def zeros(tensor, shapes):
        return mapped(lambda shape: np.zeros(shape, tensor.dtype or "float32"), shapes)

    def see(dispatch):
        arguments = [located(each, arrays) for each in dispatch.arguments]
        dispatches.append(dispatch._asdict() | {"arguments": arguments})

    inputs = list(map(zeros, entry.op.inputs, workload.shapes))
    attrs = entry.op.defaults | workload.attrs
    with library.emulator.watching(lambda dispatch: None):
        outputs = call_outputs(library, entry, "float32", inputs, attrs)
    arrays, dispatches = each_array(*inputs, *outputs), []
    with library.emulator.watching(see):
        library.call(entry.name, "float32", inputs, list(attrs.values()), outputs)
    forms = [(array.shape, array.dtype.name) for array in each_array(*outputs)]
    return {"workload": workload, "outputs": forms, "dispatches": dispatches}


def ocr_workloads(ops):
    """Each distinct float32 call that PP-OCRv4's three models make for one page."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
    from read_page import RapidOCR, page

    found = {}

    def see(call):
        op = call.kernel.name
        shapes = [mapped(np.shape, each) for each in call.inputs.values()]
        if op in ops and call.dtype == "float32":
            workload = Workload(f"OCR, {op}", f"{op} {shapes[0]}", op, shapes, call.attrs)
            found[repr(workload)] = workload

    with mpsgen.activate() as active:
        read = RapidOCR()
        kernels = [kernel for entry in active.entries for kernel in entry.kernels]
        with listening(active.library, kernels, see):
            read(page())
    return sorted(found.values(), key=lambda workload: workload.op)


if __name__ == "__main__":
    entries = {entry.name: entry for entry in load(None, sys.argv[2:])}
    library = Library(build_entries(list(entries.values()), "shader"))
    chosen = [*workloads(list(entries.values())), *ocr_workloads(entries.keys() & set(OCR_OPS))]
    recorded = [record(library, entries[each.op], each) for each in chosen]
    Path(sys.argv[1]).write_bytes(pickle.dumps(recorded))
