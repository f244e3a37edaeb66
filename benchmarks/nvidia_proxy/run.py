"""Time our shaders on an NVIDIA GPU, as a proxy for tuning. It says nothing of Apple's GPU.

Needs CuPy and PyTorch with CUDA. From the checkout:
    PYTHONPATH=codegen python benchmarks/nvidia_proxy/run.py [--json FILE] [OP...]
"""

from __future__ import annotations

import argparse
import json
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cupy
import launch
import numpy as np
import plan
import torch
from mpsgen.formula.compile import load
from mpsgen.formula.model import Entry
from mpsgen.harness import peers
from mpsgen.harness.checks.cases import Case
from mpsgen.harness.checks.judge import ATOL, RTOL, measured_error
from mpsgen.harness.checks.reference import forward_reference

ELEMENTS = 2**26
CHECKED = 2**17
ROW_LENGTHS = (128, 512, 1000, 2048, 4096, 8192, 16384, 32768)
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


def make_inputs(entry: Entry, shapes: Sequence[tuple[int, ...]]) -> list[cupy.ndarray]:
    def draw(low: float, high: float, sizes: Sequence[tuple[int, ...]]) -> list[cupy.ndarray]:
        arrays = [cupy.random.uniform(low, high, size, cupy.float32) for size in sizes]
        return [
            a > 0 if t.is_condition else a for t, a in zip(entry.op.inputs, arrays, strict=True)
        ]

    for low, high in RANGES:
        trial = tuple(array.get() for array in draw(low, high, [(1, 200)] * len(shapes)))
        if np.isfinite(
            forward_reference(entry, Case("", "float32", trial, entry.op.defaults)).exact
        ).all():
            break
    return draw(low, high, shapes)


def check(entry: Entry, inputs: Sequence[cupy.ndarray], out: cupy.ndarray) -> float:
    """Compares both ends of the result with the exact value. Returns the worst ULP."""
    rows = max(CHECKED // (out.size // len(out)) // 2, 1)
    *given, got = (
        cupy.concatenate([a[:rows], a[-rows:]]).get() for a in cupy.broadcast_arrays(*inputs, out)
    )
    reference = forward_reference(entry, Case("", "float32", tuple(given), entry.op.defaults))
    np.testing.assert_allclose(
        got[~reference.tied], reference.exact[~reference.tied], RTOL, ATOL, err_msg=entry.name
    )
    return 0.0 if got.dtype == bool else float(measured_error(got, reference).max())


def measure(
    entry: Entry,
    group: str,
    name: str,
    shapes: Sequence[tuple[int, ...]],
    launched: plan.Plan,
    copy: float,
) -> dict:
    inputs = make_inputs(entry, shapes)
    out = cupy.zeros(
        np.broadcast_shapes(*shapes), entry.forward.result_dtype("float32", entry.op.defaults)
    )
    moved = sum(array.nbytes for array in (*inputs, out))
    ours = seconds(launch.shader(entry, launched, inputs, out))
    row = {
        "group": group,
        "name": name,
        "ulp": check(entry, inputs, out),
        "share": moved / ours / copy,
    }
    tensors = [torch.as_tensor(array, device="cuda") for array in inputs]
    try:
        theirs = peers.same_function(entry, torch.nn.functional, torch)
        # A view, as conj returns, moves no memory.
        if theirs(*tensors).data_ptr() != tensors[0].data_ptr():
            row["torch_share"] = moved / seconds(lambda: theirs(*tensors)) / copy
    except (TypeError, RuntimeError):
        pass
    peer = row.get("torch_share", np.nan)
    print(f"{name:34} {row['share']:5.2f}  PyTorch {peer:5.2f}  {row['ulp']:.2f} ULP", flush=True)
    return row


def measurements(entry: Entry, copy: float) -> Iterator[dict]:
    count, side = len(entry.op.inputs), 2**13
    if entry.axis:
        for length in ROW_LENGTHS:
            rows = ELEMENTS // length
            yield measure(
                entry,
                entry.name,
                f"{entry.name}, rows of {length}",
                [(rows, length)] * count,
                plan.last_axis(rows, length),
                copy,
            )
        return
    yield measure(
        entry,
        "contiguous",
        entry.name,
        [(ELEMENTS,)] * count,
        plan.elementwise([ELEMENTS], [[1]] * (count + 1)),
        copy,
    )
    if entry.name in ("add", "fmax", "heaviside", "atan2", "remainder", "floor_divide"):
        for name, shape, strides in (("row", (side,), (0, 1)), ("column", (side, 1), (1, 0))):
            launched = plan.elementwise((side, side), [(side, 1), strides, (side, 1)])
            yield measure(
                entry, "broadcast", f"{entry.name}, a {name}", [(side, side), shape], launched, copy
            )


def summary(rows: Sequence[dict]) -> Iterator[str]:
    for group in dict.fromkeys(row["group"] for row in rows):
        members = sorted(
            (row for row in rows if row["group"] == group), key=lambda row: row["share"]
        )
        ratios = [row["share"] / row["torch_share"] for row in members if "torch_share" in row]
        slow = ", ".join(
            f"{row['name']} {row['share']:.2f}" for row in members if row["share"] < 0.8
        )
        median = statistics.median(row["share"] for row in members)
        mean = statistics.geometric_mean(ratios or [np.nan])
        yield (
            f"{group}: {len(members)} timed, median {median:.2f} of copy; "
            f"{mean:.2f} times PyTorch over {len(ratios)}; under 0.80: {slow or 'none'}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    cupy.random.seed(0)
    source, target = (cupy.ones(ELEMENTS, cupy.float32) for _ in range(2))
    copy = (
        2
        * source.nbytes
        / seconds(lambda: target.data.copy_from_device_async(source.data, source.nbytes))
    )
    device = torch.cuda.get_device_name()
    place = f"NVIDIA proxy, not an Apple GPU: {device}, PyTorch {torch.__version__}"
    print(f"{place}\ncopy: {copy / 1e9:.0f} GB/s; below, each op's share of that")
    entries = [
        e
        for e in load(None, arguments.ops)
        if "float32" in e.op.dtypes and not e.forward.dtype_attribute
    ]
    rows = [row for entry in entries for row in measurements(entry, copy)]
    print(*summary(rows), sep="\n")
    if arguments.json:
        arguments.json.write_text(
            json.dumps({"ran_on": place, "copy_gb_per_s": copy / 1e9, "rows": rows}, indent=1)
        )


if __name__ == "__main__":
    main()
