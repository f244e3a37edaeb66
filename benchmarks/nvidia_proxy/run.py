"""Time our shaders on an NVIDIA GPU, as a proxy for tuning. It says nothing of Apple's GPU.

Needs CuPy, PyTorch with CUDA, and a file from record.py. From the checkout:
    PYTHONPATH=codegen python benchmarks/nvidia_proxy/run.py FILE [--json FILE]
"""

from __future__ import annotations

import argparse
import json
import pickle
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import cupy
import launch
import numpy as np
import torch
from in_pytorch import PEERS
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.compile import load
from mpsgen.entries.model import Entry
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.judge import ATOL, RTOL, measured_error
from mpsgen.verify.pointwise.reference import forward_reference
from mpsgen.verify.tensor import judge
from mpsgen.verify.tensor.expected import Expectations
from mpsgen.workflows import peers
from workloads import ELEMENTS, Workload

CHECKED = 2**17
# The first in which the op has a value nearly everywhere.
RANGES = ((-4, 4), (0.01, 4), (-1, 1), (0, 1), (1, 4))


def seconds(call: Callable[[], object]) -> float:
    """The median of 5 batches of 10 calls, so that launches overlap."""
    times = []
    for _ in range(6):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        call()
        start.record()
        for _ in range(10):
            call()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 1e4)
    return statistics.median(times[1:])


def seconds_in_graph(call: Callable[[], object]) -> float:
    """For work so short that Python could not launch it fast enough. Its data stays in cache."""
    call()
    graph = torch.cuda.CUDAGraph()
    with (
        torch.cuda.graph(graph),
        cupy.cuda.Stream.from_external(torch.cuda.current_stream()),
    ):
        for _ in range(20):
            call()
    return seconds(graph.replay) / 20


def copy_seconds(moved: int, timer: Callable[..., float]) -> float:
    """Of a copy that reads and writes that many bytes in all."""
    source, target = (torch.ones(moved // 2, dtype=torch.uint8, device="cuda") for _ in range(2))
    return timer(partial(target.copy_, source))


def elementwise_case(entry: Entry, arrays: Sequence) -> Case:
    names = (tensor.name for tensor in entry.op.inputs)
    return Case("", "float32", dict(zip(names, arrays, strict=True)), entry.op.defaults)


def make_inputs(entry: Entry, shapes: Sequence) -> list:
    def draw(low: float, high: float, sizes: Sequence) -> list:
        def array(tensor, shape):
            values = cupy.random.uniform(*(tensor.range or (low, high)), shape, cupy.float32)
            return values > (low + high) / 2 if tensor.is_condition else values

        return [mapped(partial(array, t), s) for t, s in zip(entry.op.inputs, sizes, strict=True)]

    if not entry.forward.is_elementwise:
        return draw(*RANGES[0], shapes)
    for low, high in RANGES:
        trial = tuple(array.get() for array in draw(low, high, [(1, 200)] * len(shapes)))
        if np.isfinite(forward_reference(entry, elementwise_case(entry, trial)).exact).all():
            break
    return draw(low, high, shapes)


def check_tensor(entry: Entry, workload: Workload, inputs: list, outputs: list) -> float:
    """Compares every output with the exact value. Returns the worst ULP, at the error scale."""
    given = {t.name: mapped(cupy.asnumpy, a) for t, a in zip(entry.op.inputs, inputs, strict=True)}
    length = len(each_array(*inputs)[0])
    is_batched = outputs[0].shape[:1] == (length,) and entry.name != "transpose"
    if is_batched and not workload.group.startswith("OCR"):
        # The end of the batch stands for the whole. Weights are smaller than any of these.
        def end(array):
            is_batch = len(array) == length and array.size >= 2**16
            return array[-length // 32 :] if is_batch else array

        given, outputs = {n: mapped(end, a) for n, a in given.items()}, [*map(end, outputs)]
    case = Case("", "float32", given, entry.op.defaults | workload.attrs, "real")
    pairs = zip(outputs, Expectations(entry, case).forward, strict=True)
    worst = max(float(judge.errors(got.get(), expected).max()) for got, expected in pairs)
    assert worst <= entry.op.accuracy.ulp, (workload.name, worst)
    return worst


def check(entry: Entry, inputs: Sequence[cupy.ndarray], out: cupy.ndarray) -> float:
    """Compares both ends of the result with the exact value. Returns the worst ULP."""
    rows = max(CHECKED // (out.size // len(out)) // 2, 1)
    *given, got = (
        cupy.concatenate([a[:rows], a[-rows:]]).get() for a in cupy.broadcast_arrays(*inputs, out)
    )
    reference = forward_reference(entry, elementwise_case(entry, given))
    np.testing.assert_allclose(
        got[~reference.tied], reference.exact[~reference.tied], RTOL, ATOL, err_msg=entry.name
    )
    return 0.0 if got.dtype == bool else float(measured_error(got, reference).max())


def measure(entry: Entry, recorded: dict, copy_rate: float) -> dict:
    workload = recorded["workload"]
    inputs = make_inputs(entry, workload.shapes)
    outputs = [cupy.zeros(shape, dtype) for shape, dtype in recorded["outputs"]]
    arrays = each_array(*inputs, *outputs)
    moved = sum(array.nbytes for array in arrays)
    is_small = workload.group.startswith("OCR")
    timer = seconds_in_graph if is_small else seconds
    row = {"group": workload.group, "name": workload.name}
    row["copy"] = copy_seconds(moved, timer) if is_small else moved / copy_rate
    row["ours"] = timer(launch.replay(recorded["dispatches"], arrays))
    if entry.forward.is_elementwise:
        row["ulp"] = check(entry, inputs, outputs[0])
    else:
        row["ulp"] = check_tensor(entry, workload, inputs, outputs)
    tensors = [torch.as_tensor(array, device="cuda") for array in each_array(*inputs)]
    if not entry.forward.is_elementwise:
        attrs = entry.op.defaults | workload.attrs
        row["torch"] = timer(partial(PEERS[entry.name], attrs, *tensors))
    elif theirs := peers.same_function(entry, torch.nn.functional, torch):
        # PyTorch's function may want more arguments. A view, as conj returns, moves no memory.
        with suppress(TypeError, RuntimeError):
            if theirs(*tensors).data_ptr() != tensors[0].data_ptr():
                row["torch"] = timer(partial(theirs, *tensors))
    shares = (row["copy"] / row.get(name, np.nan) for name in ("ours", "torch"))
    print("{:44} {:5.2f}  PyTorch {:5.2f}  {:.2f} ULP".format(row["name"], *shares, row["ulp"]))
    return row


def summary(rows: Sequence[dict]) -> Iterator[str]:
    for group in dict.fromkeys(row["group"] for row in rows):
        members = [row for row in rows if row["group"] == group]
        shares = [row["copy"] / row["ours"] for row in members]
        ratios = [row["torch"] / row["ours"] for row in members if "torch" in row]
        yield (
            f"{group}: {len(members)} timed in {1e6 * sum(row['ours'] for row in members):.0f} us, "
            f"median {statistics.median(shares):.2f} of copy, lowest {min(shares):.2f}; "
            f"{statistics.geometric_mean(ratios or [np.nan]):.2f} times PyTorch over "
            f"{len(ratios)}; worst {max(row['ulp'] for row in members):.2f} ULP"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    cupy.random.seed(0)
    copy = 8 * ELEMENTS / copy_seconds(8 * ELEMENTS, seconds)
    device = torch.cuda.get_device_name()
    place = f"NVIDIA proxy, not an Apple GPU: {device}, PyTorch {torch.__version__}"
    print(f"{place}\ncopy: {copy / 1e9:.0f} GB/s; below, each op's share of that")
    recorded = pickle.loads(arguments.recorded.read_bytes())
    entries = {entry.name: entry for entry in load()}
    rows = [measure(entries[each["workload"].op], each, copy) for each in recorded]
    print(*summary(rows), sep="\n")
    if arguments.json:
        arguments.json.write_text(
            json.dumps({"ran_on": place, "copy_gb_per_s": copy / 1e9, "rows": rows}, indent=1)
        )


if __name__ == "__main__":
    main()
