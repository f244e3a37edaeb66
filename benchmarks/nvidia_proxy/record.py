"""Record the dispatches that the real support headers make, for run.py to repeat on a GPU.

On Linux, with the emulator, which runs none of them:
    python benchmarks/nvidia_proxy/record.py FILE [--models CALLS] [--only REGEX]
"""

from __future__ import annotations

import argparse
import ctypes
import gzip
import pickle
import re
import sys
from collections import defaultdict
from pathlib import Path

import chains
import mpsgen
import numpy as np
import paddle
from from_models import model_workloads
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.compile import load
from mpsgen.runtime.direct import Unallocated
from workloads import FUSED, Call, Tensor, Workload, choices

# Memory that is no tensor is kept this far, since it may be a table that the host has made.
TABLE_BYTES = 2**14
# A table of sorted indices is longer.
INDEX_TABLE_BYTES = 2**20
FIRST_MARK = 0x31


def blank(tensor):
    """The host reads only indices. The pages of the other arrays are never touched."""
    if tensor.dtype.startswith("int") and tensor.range:
        return np.random.default_rng(0).integers(*tensor.range, tensor.shape, tensor.dtype)
    return np.zeros(tensor.shape, tensor.dtype)


def located(argument, spans, table_bytes):
    """Inline bytes; a tensor's number and an offset; or None, and what is known of a temporary."""
    if isinstance(argument, bytes):
        return argument
    address, length = argument
    for number, (start, size) in enumerate(spans):
        if 0 <= address - start < size:
            return number, address - start
    return None, (address + length, length, ctypes.string_at(address, min(length, table_bytes)))


def described(dispatch, arguments):
    # Interned, a source is pickled once.
    return dispatch._asdict() | {"source": sys.intern(dispatch.source), "arguments": arguments}


def kernel_of(entry, call):
    return entry.gradient if call.is_gradient else entry.forward


def record(library, entry, call):
    """The call's dispatches, how many graphs it ran, and the indices that it was given."""
    kernel = kernel_of(entry, call)
    inputs = {name: mapped(blank, each) for name, each in call.inputs.items()}
    outputs = {name: mapped(blank, each) for name, each in call.outputs.items()}
    if call.passes_on:
        first = next(iter(outputs))
        outputs[first] = each_array(*inputs.values())[-1].reshape(outputs[first].shape)
    arrays = each_array(*inputs.values(), *outputs.values())
    spans = [(array.ctypes.data, array.nbytes) for array in arrays]
    indices = {n: a for n, a in inputs.items() if getattr(a, "dtype", None) in ("int32", "int64")}
    table_bytes = INDEX_TABLE_BYTES if indices else TABLE_BYTES
    dispatches = []

    def see(dispatch):
        arguments = [located(each, spans, table_bytes) for each in dispatch.arguments]
        dispatches.append(described(dispatch, arguments))

    def absent(is_optional):
        return None if is_optional else Unallocated(call.dtype)

    given = [
        absent(each.is_optional) if inputs.get(each.name) is None else inputs[each.name]
        for each in kernel.inputs
    ]
    results = [outputs.get(each.name, absent(call.is_gradient)) for each in kernel.results]
    attrs = [call.attrs.get(each.name, each.default) for each in kernel.attrs]
    with library.emulator.counting() as counts, library.emulator.watching(see):
        library.call(kernel.name, call.dtype, given, attrs, results)
    # The emulator does not count a shader's dispatch while it is watched.
    return {"dispatches": dispatches, "graphs": counts["dispatches"], "indices": indices}


def recordings(library, entry, workloads):
    """Of workloads that share a call. A gradient that is partly a graph is also recorded without.

    PyTorch is then asked for only those of the results too.
    """
    call = workloads[0].call
    whole = record(library, entry, call)
    yield whole | {"workloads": workloads}
    if not (call.is_gradient and whole["graphs"] and whole["dispatches"]):
        return
    for name, form in call.outputs.items():
        part = call._replace(outputs={name: form})
        if not (found := record(library, entry, part))["graphs"]:
            renamed = [each._replace(name=f"{each.name}, {name}", call=part) for each in workloads]
            yield found | {"workloads": renamed}


def forward_outputs(library, entry, dtype, inputs, attrs):
    arrays = [mapped(blank, each) for each in inputs.values()]
    if entry.forward.is_elementwise:
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        return {"out": Tensor(shape, entry.forward.result_dtype(dtype, attrs))}
    unknown = [Unallocated(dtype) for _ in entry.op.outputs]
    with library.emulator.watching(lambda dispatch: None):
        results = library.call(entry.name, dtype, arrays, list(attrs.values()), unknown)
    pairs = zip(entry.op.outputs, results, strict=True)
    return {each.name: Tensor(a.shape, a.dtype.name) for each, a in pairs if a is not None}


def chosen_call(library, entry, choice):
    def tensors(declared, shapes):
        dtype = "bool" if declared.is_condition else declared.dtype or choice.dtype
        limits = (0, choice.bound) if dtype == "int64" else None
        return mapped(lambda shape: Tensor(shape, dtype, limits), shapes)

    inputs = {t.name: tensors(t, s) for t, s in zip(entry.op.inputs, choice.shapes, strict=True)}
    attrs = entry.op.defaults | choice.attrs
    outputs = forward_outputs(library, entry, choice.dtype, inputs, attrs)
    if not choice.is_gradient:
        return Call(entry.name, False, choice.dtype, inputs, attrs, outputs)
    known = inputs | outputs | {"dout": next(iter(outputs.values()))}
    taken = {each.name: known.get(each.name) for each in entry.gradient.inputs}
    gradients = {each.name: inputs[each.of] for each in entry.gradient.outputs}
    return Call(entry.name, True, choice.dtype, taken, attrs, gradients)


def record_fused(active, call):
    """A whole program binds a copy of a small input, so each input has bytes to be known by."""
    inputs, marks = [], {}
    for number, form in enumerate(call.inputs["x"]):
        inputs.append(paddle.empty(form.shape, form.dtype))
        ctypes.memset(inputs[-1].data_ptr(), FIRST_MARK + number, 2)
        marks[bytes([FIRST_MARK + number] * 2)] = number
    program = chains.as_program(call)

    def see(dispatch):
        # The outputs are not known yet, and a table is gone once the program ends.
        seen.append((dispatch, [located(each, [], TABLE_BYTES) for each in dispatch.arguments]))

    # On a busy machine Paddle may drop a step's result too late, and it is then stored too.
    tries = []
    for _ in range(3):
        seen = []
        with active, active.library.emulator.watching(see):
            tries.append((program(inputs), seen))
    outputs, seen = min(tries, key=lambda each: sum(len(d.arguments) for d, _ in each[1]))
    spans = [(each.data_ptr(), each.size * each.element_size()) for each in (*inputs, *outputs)]

    def source_of(argument, as_temporary):
        found = located(argument, spans, 0)
        if isinstance(found, bytes) or found[0] is not None:
            return found
        _, (_, _, start) = as_temporary
        return (marks[start[:2]], 0) if start[:2] in marks else as_temporary

    dispatches = [described(d, [*map(source_of, d.arguments, known)]) for d, known in seen]
    bound = {a[0] for each in dispatches for a in each["arguments"] if isinstance(a, tuple)}
    assert bound >= set(range(len(spans))), f"a tensor was not found among the arguments of {call}"
    return {"dispatches": dispatches, "graphs": 0, "indices": {}}


def traced(entries, file):
    """The models' workloads. To find them is most of the time that a recording takes."""
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    workloads = list(model_workloads(entries))
    if file:
        file.write_bytes(pickle.dumps(workloads))
    return workloads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="", help="a regex to find in 'group: name'")
    parser.add_argument(
        "--models",
        type=Path,
        metavar="CALLS",
        help="add the models' calls, which are kept in this file and read from it if it exists",
    )
    arguments = parser.parse_args()

    def is_wanted(each):
        return re.search(arguments.only, f"{each.group}: {each.name}")

    entries = {entry.name: entry for entry in load()}
    chosen = list(filter(is_wanted, choices(entries.values())))
    workloads = [*filter(is_wanted, traced(entries, arguments.models))] if arguments.models else []
    ops = None if workloads else sorted({choice.op for choice in chosen})
    active = mpsgen.activate(ops, lowering="shader")
    for choice in chosen:
        call = chosen_call(active.library, entries[choice.op], choice)
        workloads.append(Workload(choice.group, choice.name, call))
    by_call = defaultdict(list)
    for workload in workloads:
        by_call[repr(workload.call)].append(workload)
    recorded = []
    for same in by_call.values():
        call = same[0].call
        if call.op == FUSED:
            recorded.append(record_fused(active, call) | {"workloads": same})
        else:
            recorded += recordings(active.library, entries[call.op], same)
    # A view launches nothing.
    recorded = [each for each in recorded if each["dispatches"] or each["graphs"]]
    for each in recorded:
        group, name, *_ = each["workloads"][0]
        launches = (f"{d['function']}({d['groups']})" for d in each["dispatches"])
        print(f"{group}: {name}:", *launches, *["MPSGraph"] * each["graphs"])
    arguments.file.write_bytes(gzip.compress(pickle.dumps(recorded), compresslevel=6))


if __name__ == "__main__":
    main()
