"""What a warm call costs, and how memory grows: over new shapes, in training, and captured.

Each figure is followed by its baseline: the same loop on Paddle's CPU kernels. Resident memory
also counts freed blocks that malloc keeps. The live heap does not, and so tells a leak from
fragmentation. Only glibc reports it.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import itertools
import os
import runpy
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mpsgen
import numpy as np
from mpsgen.runtime.tensors import import_paddle

CALLS = 20_000


class MallocInfo(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


def megabytes() -> np.ndarray:
    """Resident memory, and the live heap or NaN."""
    resident = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024
    if not (mallinfo := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        return np.array([resident, np.nan])
    mallinfo.restype = MallocInfo
    heap = mallinfo()
    return np.array([resident, (heap.uordblks + heap.hblkhd) / 2**20])


def show(what: str, lowering: str, growth: np.ndarray) -> None:
    print(f"{what}, {lowering}: {growth[0]:+.1f} MB resident, {growth[1]:+.1f} MB of live heap")


def kernels(lowering: str, ops: Iterable[str] | None = None) -> Any:
    if lowering == "cpu":
        return contextlib.nullcontext()
    return mpsgen.activate(ops, lowering=lowering)


def elementwise_shapes(lowering: str) -> None:
    paddle = import_paddle()
    values = np.linspace(-3, 3, 40_000, dtype=np.float32)

    def call(index: int) -> None:
        rows, columns = index % 150 + 1, index // 150 + 1
        x = paddle.to_tensor(values[: rows * columns].reshape(rows, columns))
        if index % 3 == 0:
            paddle.nn.functional.softplus(x, 1 + index / CALLS, 20.0 + index)
        elif index % 3 == 1:
            paddle.fmax(x, x[0])
        else:
            paddle.nn.functional.log_softmax(x, 0)

    with kernels(lowering, ["softplus", "fmax", "log_softmax"]) as active:
        for index in range(450):
            call(index)
        if active and (emulator := active.library.emulator):
            with emulator.counting() as moved:
                call(447)
            wanted = (
                "graphs_built",
                "graphs_compiled",
                "shaders_compiled",
                "queues_made",
                "objects_alive",
            )
            print(f"a warm call, {lowering}:", {name: moved[name] for name in wanted})
        before = megabytes()
        for index in range(450, 450 + CALLS):
            call(index)
        show(f"{CALLS:,} calls", lowering, megabytes() - before)


def tensor_shapes(lowering: str) -> None:
    paddle = import_paddle()
    functional = paddle.nn.functional
    calls = {
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1]),
        "sum": lambda x: x.sum(2),
        "cumsum": lambda x: x.cumsum(3),
        "matmul": lambda x: x @ paddle.ones([x.shape[-1], 3]),
        "concat": lambda x: paddle.concat([x, x], 3),
        "conv2d": lambda x: functional.conv2d(x, paddle.ones([4, 4, 3, 3]), padding=1),
        "pool2d": lambda x: functional.max_pool2d(x, 2),
        "bilinear_interp": lambda x: functional.interpolate(x, [5, 7], mode="bilinear"),
    }
    functions = list(calls.values())
    sizes = np.random.default_rng(0).permutation(90 * 90)[:8000]
    marks = {}
    with kernels(lowering, calls) as active:
        # In each round, an op meets shapes that it has not had before.
        for count, size in enumerate(np.tile(sizes, 3), 1):
            x = paddle.ones([1, 4, size // 90 + 2, size % 90 + 2])
            functions[(count + count // len(sizes)) % len(functions)](x)
            if count in (200, 4000, 8000, 24_000):
                marks[count] = megabytes()
        # Matrix products and convolutions fill the cache of graphs within 4,000 shapes.
        for first, last in itertools.pairwise(marks):
            show(f"tensor ops, shapes {first:,} to {last:,}", lowering, marks[last] - marks[first])
        if active:
            active.library.clear_caches()
            show("clearing the caches", lowering, megabytes() - marks[24_000])


def train(lowering: str) -> None:
    example = Path(__file__).parents[1] / "examples/train.py"
    with kernels(lowering):
        steps = runpy.run_path(str(example))["losses"]()
        next(steps)
        before = megabytes()
        count = len(list(steps))
        show(f"{count} more steps", lowering, megabytes() - before)


def widths(lowering: str) -> None:
    paddle = import_paddle()
    layers = paddle.nn.Conv2D(3, 8, 3, 2), paddle.nn.BatchNorm2D(8), paddle.nn.Hardswish()
    model = paddle.nn.Sequential(*layers, paddle.nn.MaxPool2D(2), paddle.nn.Softmax())
    model.eval()
    with kernels(lowering) as active:
        captured, marks = active.capture(model) if active else model, []
        for count, width in enumerate(np.random.default_rng(0).permutation(1000) + 32, 1):
            for _ in range(2):
                captured(paddle.ones([1, 3, 16, width]))
            if count in (300, 1000):
                marks.append(megabytes())
    show("widths 300 to 1,000", lowering, marks[1] - marks[0])


LOOPS = {loop.__name__: loop for loop in (elementwise_shapes, tensor_shapes, train, widths)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lowering", choices=["graph", "shader", "cpu"])
    parser.add_argument("loop", nargs="?", choices=LOOPS)
    options = parser.parse_args()
    if options.loop:
        LOOPS[options.loop](options.lowering)
        sys.exit()
    # Each has a process of its own, so that none reuses the memory that another has freed.
    for name in LOOPS:
        for lowering in dict.fromkeys([options.lowering, "cpu"]):
            subprocess.run([sys.executable, __file__, lowering, name], check=True)
