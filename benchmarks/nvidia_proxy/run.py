"""Time our shaders on an NVIDIA GPU, as a proxy for tuning. It says nothing of Apple's GPU.

Needs CuPy, PyTorch with CUDA, and files from record.py. From the checkout:
    PYTHONPATH=codegen python benchmarks/nvidia_proxy/run.py FILE... [--json FILE]
"""

from __future__ import annotations

import argparse
import gzip
import json
import multiprocessing
import os
import pickle
import re
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import cupy
import launch
import summary
import torch
from mpsgen.entries.compile import load
from trial import Trial

# Each holds a few GB of the GPU's memory while it checks a large call.
MOST_WORKERS = 14
# The most memory that a worker keeps from one call to the next.
IDLE_BYTES = 2**29
# Workers are forked before anything uses the GPU, so they need not import PyTorch again.
FORK = multiprocessing.get_context("fork")
STARTED = time.monotonic()


@cache
def _entries() -> dict:
    return {entry.name: entry for entry in load()}


@contextmanager
def _noting_failure(row: dict) -> Iterator[None]:
    """One wrong call must not cost the figures of the others."""
    try:
        yield
        torch.cuda.synchronize()
        if torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > IDLE_BYTES:
            torch.cuda.empty_cache()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        row["failure"] = f"{error!r:.600} at {Path(place.filename).name}:{place.lineno}"


def _row(recorded: dict) -> dict:
    call = recorded["workloads"][0].call
    return {
        "file": recorded["file"],
        "name": recorded["workloads"][0].name,
        "groups": {each.group: each.times for each in recorded["workloads"]},
        "kernel": call.kernel,
        "dtype": call.dtype,
        "steps": [step.op for step in call.attrs.get("steps", ())],
        "dispatches": [f"{each['function']}({each['groups']})" for each in recorded["dispatches"]],
        "graphs": recorded["graphs"],
    }


def _share_gpu(barrier, lock) -> None:
    global _all_are_ready, _gpu
    _all_are_ready, _gpu = barrier, lock


def _measure(codes: dict, share: list[dict]) -> list[dict]:
    """Workers check their calls and warm up PyTorch together. Then they time them in turn."""
    torch.set_num_threads(1)
    torch.autograd.set_multithreading_enabled(False)
    # A CUDA graph cannot be captured on the default stream.
    torch.cuda.set_stream(torch.cuda.Stream())
    rows = list(map(_row, share))
    timed = [number for number, row in enumerate(rows) if not row["graphs"]]
    # All the trials would not fit in memory. Only those that were slow to compile are kept.
    kept: dict[int, Trial] = {}

    def check(number: int) -> None:
        trial = Trial(_entries(), share[number], codes)
        rows[number]["ulp"] = trial.check()
        # This runs PyTorch's side for the first time, which may change the inputs.
        if "compiled" in trial.peers:
            kept[number] = trial

    def measure(number: int) -> None:
        trial = kept.pop(number, None) or Trial(_entries(), share[number], codes)
        rows[number].update(trial.timings())

    def for_each(action: Callable[[int], None]) -> None:
        for number in timed:
            with _noting_failure(rows[number]):
                action(number)

    with cupy.cuda.Stream.from_external(torch.cuda.current_stream()):
        for_each(check)
        if _all_are_ready.wait() == 0:
            print(f"checked by {time.monotonic() - STARTED:.0f} s", flush=True)
        with _gpu:
            for_each(measure)
    return rows


def _recordings(files: list[Path], only: str) -> Iterator[dict]:
    for file in files:
        for recorded in pickle.loads(gzip.decompress(file.read_bytes())):
            if any(re.search(only, f"{w.group}: {w.name}") for w in recorded["workloads"]):
                yield recorded | {"file": file.name}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorded", type=Path, nargs="+", help="each is summed up on its own")
    parser.add_argument("--only", default="", help="a regex to find in 'group: name'")
    parser.add_argument("--json", type=Path)
    arguments = parser.parse_args()
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    device, capability = subprocess.check_output(query, text=True).strip().split(", ")
    recorded = list(_recordings(arguments.recorded, arguments.only))
    sources = list({launch.cuda_source(d) for each in recorded for d in each["dispatches"]})
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        architecture = "sm_" + capability.replace(".", "")
        compiling = pool.map(partial(launch.compiled, architecture=architecture), sources)
        _entries()
        codes = dict(zip(sources, compiling, strict=True))
    print(f"compiled {len(codes)} shaders by {time.monotonic() - STARTED:.0f} s", flush=True)

    # The workers are the parallelism, so torch.compile starts none of its own.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    count = min(MOST_WORKERS, os.cpu_count(), 1 + len(recorded) // 16)
    turns = FORK.Barrier(count), FORK.Lock()
    with ProcessPoolExecutor(count, FORK, _share_gpu, turns) as pool:
        shares = pool.map(partial(_measure, codes), [recorded[i::count] for i in range(count)])
        rows = [None] * len(recorded)
        for first, share in enumerate(shares):
            rows[first::count] = share
    print(f"timed {len(rows)} calls by {time.monotonic() - STARTED:.0f} s")

    place = f"NVIDIA proxy, not an Apple GPU: {device}, PyTorch {torch.__version__}"
    report = {"ran_on": place, "rows": rows}
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1))
    print(*summary.lines(report), sep="\n")
    return int(any("failure" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main())
