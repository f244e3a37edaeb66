"""Time and memory of reading a page with PP-OCRv4: on Paddle's CPU kernels, and on the emulator.

python benchmarks/ocr.py
"""

from __future__ import annotations

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

import mpsgen
from mpsgen.runtime.programs import predictors

RUNNERS = ("cpu", "graph", "shader")


def measure(runner: str) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from read_page import RapidOCR, page

    with predictors.without_onednn() if runner == "cpu" else mpsgen.activate(lowering=runner):
        read, seconds = RapidOCR(), []
        for _ in range(4):
            start = time.perf_counter()
            read(page())
            seconds.append(time.perf_counter() - start)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(seconds[0], statistics.median(seconds[1:]), megabytes)


def main() -> None:
    figures = {}
    for runner in RUNNERS:
        done = subprocess.run([sys.executable, __file__, runner], capture_output=True, check=True)
        first, later, megabytes = figures[runner] = [*map(float, done.stdout.split()[-3:])]
        print(
            f"{runner:7} first page {first:.2f} s, later {later:.2f} s: "
            f"{first / figures['cpu'][0]:.1f} and {later / figures['cpu'][1]:.1f} times the CPU's; "
            f"{megabytes:.0f} MB"
        )
    print("target, for the graph lowering on the emulator: 10 times, and 2,000 MB")


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
