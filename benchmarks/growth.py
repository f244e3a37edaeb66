"""What a warm call costs, and how memory grows: over new shapes, in training, and captured."""

from __future__ import annotations

import os
import runpy
import subprocess
import sys
from pathlib import Path

import mpsgen
import numpy as np
from mpsgen.runtime.tensors import import_paddle

CALLS = 20_000


def megabytes() -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def main(lowering: str) -> None:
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

    with mpsgen.activate(["softplus", "fmax", "log_softmax"], lowering=lowering) as active:
        for index in range(450):
            call(index)
        if emulator := active.library.emulator:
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
        print(f"{CALLS:,} calls, {lowering}: {megabytes() - before:.1f} MB of growth (target 10)")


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
    with mpsgen.activate(calls, lowering=lowering):
        marks = []
        for count, size in enumerate(sizes, 1):
            x = paddle.ones([1, 4, size // 90 + 2, size % 90 + 2])
            functions[count % len(functions)](x)
            if count % 2000 == 0 or count == 200:
                marks.append(megabytes())
    steps = ", ".join(f"{step:.1f}" for step in np.diff(marks))
    print(f"8,000 shapes of tensor ops, {lowering}: {steps} MB of growth in each quarter")


def train(lowering: str) -> None:
    example = Path(__file__).parents[1] / "examples/train.py"
    with mpsgen.activate(lowering=lowering):
        steps = runpy.run_path(str(example))["losses"]()
        next(steps)
        before = megabytes()
        count = len(list(steps))
        print(
            f"{count} more steps, {lowering}: {megabytes() - before:.1f} MB of growth (target 10)"
        )


def widths(lowering: str) -> None:
    paddle = import_paddle()
    layers = paddle.nn.Conv2D(3, 8, 3, 2), paddle.nn.BatchNorm2D(8), paddle.nn.Hardswish()
    model = paddle.nn.Sequential(*layers, paddle.nn.MaxPool2D(2), paddle.nn.Softmax())
    model.eval()
    with mpsgen.activate(lowering=lowering) as active:
        captured, marks = active.capture(model), []
        for count, width in enumerate(np.random.default_rng(0).permutation(1000) + 32, 1):
            for _ in range(2):
                captured(paddle.ones([1, 3, 16, width]))
            if count in (300, 1000):
                marks.append(megabytes())
    print(f"1,000 widths, {lowering}: {marks[1] - marks[0]:.1f} MB of growth after the first 300")


if __name__ == "__main__":
    main(sys.argv[1])
    tensor_shapes(sys.argv[1])
    train(sys.argv[1])
    widths(sys.argv[1])
