"""What a result should be, element by element, according to its entry."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast, flushed, is_subnormal, size_of, summed_to
from mpsgen.catalogue.records import Region
from mpsgen.entries.model import Entry, Output
from mpsgen.formula.gradient import DOUT, differentiate
from mpsgen.formula.lower import integer_divisors, serves
from mpsgen.formula.nodes import Formula, Node, walk
from mpsgen.verify.case import Case
from mpsgen.verify.pointwise.exact import Evaluation, Float32Steps
from mpsgen.verify.ulp import TINY
from mpsgen.verify.waivers import stated_scale, within


@dataclass(frozen=True)
class Reference:
    exact: Array
    # ULP are counted at this size where it is larger than the result.
    scale: Array
    bound: float
    # Where every input that matters is finite.
    finite: Array
    # Where the exact value is a convention, or depends on a rounding.
    tied: Array
    # Where the entry declares the CPU wrong.
    differs: Array
    # Where the CPU's gradient read another `out` than ours, and that matters: it kept a subnormal
    # that a GPU may flush, or it rounded to the other side of a kink.
    other_out: Array | bool = False
    # At ties, what a gradient's own formula gives.
    convention: Array | None = None
    # A gradient grows with `dout`, and its absolute tolerance with it.
    weight: Array | float = 1.0
    # For a sum, the total size of what was summed.
    summed: Array | float = 0.0
    # A complex product or quotient carries the error of one part into the other.
    mixes_parts: bool = False
    # The part of `scale` that the entry states, and the error scale that could justify it.
    stated_scale: Array | float = 0.0
    error_scale: Array | float = 0.0


def variables_of(case: Case) -> dict[str, Any]:
    """Attributes are as the kernel gets them: float32, or truncated for integers."""
    variables = case.variables
    for name, value in case.attrs.items():
        if not isinstance(value, int | float):
            del variables[name]
        elif case.is_float:
            variables[name] = cast(value, "float32")
        else:
            variables[name] = value != 0 if case.dtype == "bool" else int(value)
    return variables


def _with_out(entry: Entry, case: Case, **more: Array) -> tuple[Evaluation, Evaluation]:
    """The case in its own arithmetic; and in float64, with `out` for the entry's conditions."""
    variables = variables_of(case) | more
    own = Evaluation(variables, case.dtype)
    root = entry.exact[own.domain].root
    is_plain = own.is_float or not all(serves(node, "float") for node in walk(root))
    out = (own if is_plain else Evaluation(variables)).value(root)
    real = {
        name: size_of(value) if np.iscomplexobj(value) else value
        for name, value in (variables | {"out": out}).items()
    }
    return own, Evaluation(real)


def _finite(case: Case, shape: tuple[int, ...]) -> Array:
    finite = np.ones(shape, bool)
    for array in case.arrays:
        finite &= np.isfinite(size_of(array))
    return finite


def _mixes_parts(root: Node) -> bool:
    return any(node.kind == "complex" and node.op in ("multiply", "divide") for node in walk(root))


def declared_undefined(
    entry: Entry, case: Case, regions: Iterable[tuple[Region, Formula]] | None = None
) -> Array:
    """Where the entry, or some of its regions, says that C++ defines no result."""
    floats = _with_out(entry, case)[1]
    return within(floats.value, floats.shape, case.dtype, regions or entry.undefined)


def divisor_inputs(entry: Entry, case: Case) -> set[str]:
    """The variables by which the definition divides integers."""
    divisors = () if case.is_float else integer_divisors(entry.exact[case.domain])
    return {node.name for node in divisors if node.is_variable}


def without_undefined(entry: Entry, case: Case) -> Case | None:
    """Put 1 where C++ defines no result, or the kernel must raise. None if that is everywhere."""
    if divisors := divisor_inputs(entry, case):
        pairs = zip(case.inputs, case.arrays, strict=True)
        case = _replace_where(case, [(array == 0) & (name in divisors) for name, array in pairs])
    result = entry.forward.result_dtype(case.dtype, case.attrs)
    narrows = case.domain == "float" and "int" in result
    if not entry.undefined and not narrows:
        return case
    floats = _with_out(entry, case)[1]
    undefined = within(floats.value, floats.shape, case.dtype, entry.undefined)
    case = replace(case, undefined=int(undefined.sum()))
    if narrows:
        out, info = floats.variables["out"], np.iinfo(result)
        undefined |= ~((np.trunc(out) >= info.min) & (out < info.max + 1.0))
    if undefined.size > 1 and undefined.all():
        return None
    return _replace_where(case, [summed_to(array.shape, undefined) > 0 for array in case.arrays])


def _replace_where(case: Case, masks: list[Array]) -> Case:
    if not any(mask.any() for mask in masks):
        return case
    pairs = zip(masks, case.arrays, strict=True)
    return case.with_arrays(np.where(mask, np.ones((), a.dtype), a) for mask, a in pairs)


def forward_reference(entry: Entry, case: Case) -> Reference:
    own, floats = _with_out(entry, case)
    root = entry.exact[own.domain].root
    scale = np.zeros(own.shape)
    if case.is_float:
        scale = stated_scale(floats.value, floats.shape, entry.contract)
    return Reference(
        exact=own.exact(root, scale, cross_check=case.is_measured and not case.is_harsh),
        scale=scale,
        bound=entry.contract.accuracy.ulp,
        finite=_finite(case, own.shape),
        tied=own.ties(root),
        differs=within(floats.value, floats.shape, case.dtype, entry.contract.differs),
        mixes_parts=_mixes_parts(root),
        stated_scale=scale,
        error_scale=own.error_scale(root),
    )


def gradient_reference(
    entry: Entry, case: Case, output: Output, out: Array, dout: Array
) -> Reference:
    """The definition's exact derivative, with the error scale of the gradient's formula."""
    contract = entry.gradient_contract
    assert contract and output.of
    own, floats = _with_out(entry, case, **{DOUT: dout})
    covered_by = partial(within, floats.value, floats.shape, case.dtype, of=output.of)
    scale_of = partial(stated_scale, floats.value, floats.shape)
    stated = output.formulas[own.domain].root
    reads_out = "out" in output.variables()
    is_narrow = out.itemsize == 2
    # A gradient that is given `out` inherits its error.
    size_of_out = size_of(out)
    inherited = np.maximum(size_of_out, scale_of(entry.contract)) + TINY
    given = own.variables | {"out": flushed(out)}
    formula = Evaluation(given, case.dtype, {} if is_narrow else {"out": inherited})
    convention = np.broadcast_to(Float32Steps(given, case.dtype).value(stated), own.shape)
    scale = np.maximum(formula.error_scale(stated), scale_of(contract))

    derivative = differentiate(entry.exact[own.domain], output.of).root
    # A 16-bit `out` has lost too much for the exact derivative to be reached from it.
    exact = (
        formula.exact(stated, scale) if is_narrow and reads_out else own.exact(derivative, scale)
    )
    finite = _finite(case, own.shape)
    out_is_flushed = is_subnormal(floats.variables["out"]) & reads_out
    tied = own.ties(derivative, even_exact=True) | formula.overflows(stated)
    tied |= ~finite | ~np.isfinite(size_of_out) | np.isnan(exact) | out_is_flushed
    tied |= covered_by(contract.convention)
    differs = covered_by(contract.differs)
    weight = np.maximum(size_of(dout), 1)

    reference = Reference(
        exact=exact,
        scale=scale,
        bound=contract.accuracy.ulp,
        finite=finite,
        tied=tied,
        differs=differs,
        other_out=out_is_flushed,
        convention=convention,
        weight=weight,
        mixes_parts=_mixes_parts(stated),
        stated_scale=scale_of(contract),
        error_scale=formula.error_scale(stated),
    )
    shape = np.shape(own.variables[output.of])
    if shape == own.shape:
        return reference
    sizes = summed_to(shape, np.abs(convention))
    return replace(
        reference,
        exact=summed_to(shape, exact),
        scale=summed_to(shape, scale) + sizes,
        finite=summed_to(shape, ~finite) == 0,
        tied=summed_to(shape, tied) > 0,
        differs=summed_to(shape, differs) > 0,
        other_out=summed_to(shape, out_is_flushed) > 0,
        convention=summed_to(shape, convention),
        weight=summed_to(shape, weight),
        summed=sizes,
        stated_scale=0.0,
        error_scale=0.0,
    )
