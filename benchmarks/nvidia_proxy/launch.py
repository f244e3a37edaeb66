"""An entry's shader text, compiled for an NVIDIA GPU and launched as the support header would."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import cupy
import numpy as np
from mpsgen.emit.program import programs
from mpsgen.emit.shader import source
from mpsgen.formula.model import Entry
from plan import Plan

# As Metal's safe mode: subnormals flushed, no fusing, precise division and roots.
OPTIONS = (
    *("--std=c++17", "--device-as-default-execution-space", "-w"),
    *("--ftz=true", "--fmad=false", "--prec-div=true", "--prec-sqrt=true"),
    f"-I{Path(__file__).parent / 'include'}",
)


def shader(
    entry: Entry, plan: Plan, inputs: Sequence[cupy.ndarray], out: cupy.ndarray
) -> Callable[[], None]:
    [program] = programs(entry.forward, "shader")
    types = {f"INPUT{i}": _type(array) for i, array in enumerate(inputs)}
    types |= {
        "RESULT": _type(out),
        "WIDE_RESULT": _type(out),
        "NUMBER": "float",
        "ELEMENT": "float",
    }
    values = [float(entry.op.defaults.get(name, False)) for name in program.attributes]
    parameters = [*(f"const INPUT{i}* in{i}" for i in range(len(inputs))), "RESULT* out"]
    parameters += ["const __grid_constant__ Layout<uint> layout"]
    parameters += ["const __grid_constant__ Attributes attrs"] * bool(values)
    arguments = [*(each.split()[-1] for each in parameters), *["partials"] * bool(plan.team)]
    wrapper = f"""
extern "C" __global__ void __launch_bounds__({plan.group}) launch({", ".join(parameters)}) {{
  __shared__ float partials[kSimd];
  {plan.variant}({", ".join(arguments)}, blockIdx.x, blockDim.x, threadIdx.x);
}}"""
    macros = ("-DFLOAT_DOMAIN=1", *(f"-D{name}={value}" for name, value in types.items()))
    kernel = cupy.RawKernel(source(program) + wrapper, "launch", (*OPTIONS, *macros))
    bound = (
        *inputs,
        out,
        _struct(plan.words, np.uint32),
        *[_struct(values, np.float32)] * bool(values),
    )
    return lambda: kernel((math.ceil(plan.threads / plan.group),), (plan.group,), bound)


def _type(array: cupy.ndarray) -> str:
    return "bool" if array.dtype == bool else "float"


def _struct(values: Sequence[float], dtype: type) -> np.ndarray:
    return np.array([(values,)], [("values", dtype, (len(values),))])
