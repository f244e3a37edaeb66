"""Recorded dispatches, compiled for an NVIDIA GPU and launched as the support header did."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

import cupy
import numpy as np
import torch
from cuda.bindings import nvrtc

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
DEVICE = "cuda"


def cuda_source(dispatch: dict) -> str:
    name = dispatch["function"]
    listed = re.search(rf"(?s)kernel void {name}\((.*?\]\])\) {{", dispatch["source"])[1]
    parameters, arguments = [], []
    for declaration, attribute in re.findall(r"([^,]+?) \[\[(.*?)\]\]", listed):
        kind, variable = declaration.rsplit(maxsplit=1)
        if attribute in BUILT_IN:
            arguments.append(BUILT_IN[attribute])
        elif kind.endswith("&"):
            # An epilogue's parameters follow the declared struct, so all the bytes are passed.
            length = len(dispatch["arguments"][len(parameters)])
            parameters.append(f"const __grid_constant__ Bytes<{length}> {variable}")
            arguments.append(f"reinterpret_cast<{kind}>({variable})")
        else:
            parameters.append(declaration)
            arguments.append(variable)
    wrapper = f"""
template <int length>
struct alignas(length % 8 ? 4 : 8) Bytes {{ char all[length]; }};
extern "C" __global__ void __launch_bounds__({dispatch["group_size"]})
launch({", ".join(parameters)}) {{
  extern __shared__ __align__(16) uint shared_memory[];
  {name}({", ".join(arguments)});
}}"""
    return dispatch["source"] + wrapper


def compiled(source: str, architecture: str) -> bytes | str:
    """The machine code, or the compiler's words if it fails. It needs no GPU."""
    options = [each.encode() for each in (*OPTIONS, f"--gpu-architecture={architecture}")]
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"shader.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
        nvrtc.nvrtcGetProgramLog(program, log)
        return log.decode()
    code = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    nvrtc.nvrtcGetCUBIN(program, code)
    return code


@cache
def _loaded(code: bytes | str) -> cupy.cuda.Function:
    if isinstance(code, str):
        raise RuntimeError(f"the shader does not compile: {code}")
    module = cupy.cuda.Module()
    module.load(code)
    return module.get_function("launch")


def _places(dispatches: Sequence[dict]) -> list[tuple]:
    arguments = (argument for each in dispatches for argument in each["arguments"])
    return [argument for argument in arguments if not isinstance(argument, bytes)]


def tensors_used(dispatches: Sequence[dict]) -> set[int]:
    return {number for number, _ in _places(dispatches) if number is not None}


def _temporaries(dispatches: Sequence[dict]) -> dict[int, torch.Tensor]:
    """A buffer may be bound at several offsets, so it is known by the address of its end."""
    found = {}
    places = [location for number, location in _places(dispatches) if number is None]
    for end, length, start in sorted(places, key=lambda location: -location[1]):
        if end not in found:
            # The padding keeps the alignment that it had.
            found[end] = torch.empty(
                (end - length) % 256 + length, dtype=torch.uint8, device=DEVICE
            )
        found[end][-length:][: len(start)] = torch.tensor(np.frombuffer(start, np.uint8))
    return found


def replay(
    dispatches: Sequence[dict], tensors: Sequence[torch.Tensor], codes: Mapping[str, bytes | str]
) -> Callable[[], None]:
    temporaries = _temporaries(dispatches)

    def bound(argument):
        if isinstance(argument, bytes):
            return np.frombuffer(argument, [("bytes", np.uint8, (len(argument),))])
        number, location = argument
        if number is not None:
            return np.uint64(tensors[number].data_ptr() + location)
        end, length, _ = location
        return np.uint64(temporaries[end][-length:].data_ptr())

    kernels = [_loaded(codes[cuda_source(each)]) for each in dispatches]

    def run() -> None:
        for kernel, each in zip(kernels, dispatches, strict=True):
            grid = (each["groups"],), (each["group_size"],)
            kernel(*grid, (*map(bound, each["arguments"]),), shared_mem=each["threadgroup_bytes"])

    return run
