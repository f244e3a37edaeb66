"""Inputs for a recorded call, and the checks of its results. Each check returns the worst ULP."""

from __future__ import annotations

from collections.abc import Sequence

import launch
import numpy as np
import torch
from mpsgen.arrays import each_array, mapped
from mpsgen.entries.model import Entry
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.judge import ATOL, RTOL, measured_error
from mpsgen.verify.pointwise.reference import forward_reference
from mpsgen.verify.tensor import judge
from mpsgen.verify.tensor.expected import Expectations
from mpsgen.verify.ulp import CONTRACT_ULP
from workloads import FUSED, Call, Tensor

CHECKED = 2**17
# The first in which an elementwise op has a value nearly everywhere.
RANGES = ((-4, 4), (0.01, 4), (-1, 1), (0, 1), (1, 4))
# Clear of the activations' corners, where a rounded output would change a gradient altogether.
ORDINARY_RANGE = (-2, 2)
# For each kernel of a call, against float64. A float16 gradient reads rounded outputs.
BOUNDS = {torch.float32: CONTRACT_ULP, torch.float16: 4}


def drawn(tensor: Tensor, limits: tuple[float, float]) -> torch.Tensor:
    values = torch.empty(tensor.shape, device=launch.DEVICE)
    if tensor.dtype in ("bool", "uint8"):
        return values.bernoulli_(0.5).to(getattr(torch, tensor.dtype))
    return values.uniform_(*(tensor.range or limits)).to(getattr(torch, tensor.dtype))


def _elementwise_case(entry: Entry, arrays: Sequence) -> Case:
    names = (tensor.name for tensor in entry.op.inputs)
    return Case("", "float32", dict(zip(names, arrays, strict=True)), entry.op.defaults)


def elementwise_range(entry: Entry) -> tuple[float, float]:
    for limits in RANGES:
        trial = [
            drawn(Tensor((1, 200), "bool" if each.is_condition else "float32", each.range), limits)
            for each in entry.op.inputs
        ]
        case = _elementwise_case(entry, [_on_host(each) for each in trial])
        if np.isfinite(forward_reference(entry, case).exact).all():
            break
    return limits


def _on_host(tensor: torch.Tensor) -> np.ndarray:
    return tensor.cpu().numpy()


def against_formula(entry: Entry, call: Call, inputs: dict, outputs: list) -> float:
    """A forward float32 call, on the host, with the entry's own bound."""
    if entry.forward.is_elementwise:
        return _elementwise(entry, list(inputs.values()), outputs[0])
    length = len(each_array(*inputs.values())[0])
    if outputs[0].shape[:1] == (length,) and entry.name != "transpose":
        # The end of the batch stands for the whole. Weights are smaller than any of these.
        def end(tensor):
            is_batch = len(tensor) == length and tensor.numel() >= 2**16
            return tensor[-length // 32 :] if is_batch else tensor

        inputs, outputs = {n: mapped(end, t) for n, t in inputs.items()}, [*map(end, outputs)]
    given = {name: mapped(_on_host, each) for name, each in inputs.items()}
    expectations = Expectations(entry, Case("", "float32", given, call.attrs, "real"))
    pairs = zip(outputs, expectations.forward, strict=True)
    worst = max(float(judge.errors(_on_host(got), expected).max()) for got, expected in pairs)
    assert worst <= entry.op.accuracy.ulp, f"{worst:.3g} ULP from the formula's exact value"
    return worst


def _elementwise(entry: Entry, inputs: Sequence[torch.Tensor], out: torch.Tensor) -> float:
    """Both ends of the result stand for the whole."""
    rows = max(CHECKED // (out.numel() // len(out)) // 2, 1)
    *given, got = (
        _on_host(torch.cat([each[:rows], each[-rows:]]))
        for each in torch.broadcast_tensors(*inputs, out)
    )
    reference = forward_reference(entry, _elementwise_case(entry, given))
    np.testing.assert_allclose(
        got[~reference.tied], reference.exact[~reference.tied], RTOL, ATOL, err_msg=entry.name
    )
    return 0.0 if got.dtype == bool else float(measured_error(got, reference).max())


def roundings(call: Call) -> int:
    """How many times a kernel's bound a call's error may be."""
    if call.op == FUSED:
        return len(call.attrs["steps"])
    if call.op == "bilinear_interp":
        # Each coordinate is rounded to float32, as on Paddle's CPU, and the image is noise.
        return sum(call.inputs["x"].shape[2:])
    return 1


def against_float64(got: torch.Tensor, exact: torch.Tensor, kernels: int) -> float:
    """Every element. Sums cancel, so error is counted at the root mean square if that is more."""
    exact = exact.reshape(got.shape)
    if not got.is_floating_point():
        assert torch.equal(got, exact.to(got.dtype)), "an integer result differs from PyTorch's"
        return 0.0
    limits, exact = torch.finfo(got.dtype), exact.double()
    typical = max(float(torch.linalg.vector_norm(exact)) / exact.numel() ** 0.5, limits.tiny)
    worst = float((exact - got).abs_().div_(exact.abs().clamp_(min=typical)).max()) / limits.eps
    assert worst <= kernels * BOUNDS[got.dtype], f"{worst:.3g} ULP from PyTorch's float64 result"
    return worst
