"""Recorded dispatches, compiled for an NVIDIA GPU and launched as the support header did."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import cupy
import numpy as np

# As Metal's safe mode: subnormals flushed, no fusing, precise division and roots.
OPTIONS = (
    *("--std=c++17", "--device-as-default-execution-space", "-w"),
    *("--ftz=true", "--fmad=false", "--prec-div=true", "--prec-sqrt=true"),
    f"-I{Path(__file__).parent / 'include'}",
)
BUILT_IN = {
    "threadgroup(0)": "shared_memory",
    "threadgroup_position_in_grid": "blockIdx.x",
    "threads_per_threadgroup": "blockDim.x",
    "thread_position_in_threadgroup": "threadIdx.x",
}
SHARED_WORDS = 2048


def _compiled(dispatch: dict) -> cupy.RawKernel:
    name = dispatch["function"]
    listed = re.search(rf"(?s)kernel void {name}\((.*?\]\])\) {{", dispatch["source"])[1]
    parameters, arguments = [], []
    for declaration, attribute in re.findall(r"([^,]+?) \[\[(.*?)\]\]", listed):
        arguments.append(BUILT_IN.get(attribute) or declaration.split()[-1])
        if attribute not in BUILT_IN:
            by_value = declaration.replace("constant", "const __grid_constant__").replace("&", "")
            parameters.append(by_value)
    wrapper = f"""
extern "C" __global__ void __launch_bounds__({dispatch["group_size"]})
launch({", ".join(parameters)}) {{
  __shared__ __align__(16) uint shared_memory[{SHARED_WORDS}];
  {name}({", ".join(arguments)});
}}"""
    return cupy.RawKernel(dispatch["source"] + wrapper, "launch", OPTIONS)


def replay(dispatches: Sequence[dict], tensors: Sequence[cupy.ndarray]) -> Callable[[], None]:
    temporaries: dict[int, cupy.ndarray] = {}

    def bound(argument):
        if isinstance(argument, bytes):
            return np.frombuffer(argument, [("bytes", np.uint8, (len(argument),))])
        number, location = argument
        if number is not None:
            return np.uint64(tensors[number].data.ptr + location)
        address, length, start = location
        if address not in temporaries:
            temporaries[address] = cupy.empty(length, np.uint8)
            temporaries[address][: len(start)].set(np.frombuffer(start, np.uint8))
        return temporaries[address]

    launches = [
        (
            _compiled(each),
            (each["groups"],),
            (each["group_size"],),
            (*map(bound, each["arguments"]),),
        )
        for each in dispatches
    ]

    def run() -> None:
        for kernel, *launch in launches:
            kernel(*launch)

    return run
