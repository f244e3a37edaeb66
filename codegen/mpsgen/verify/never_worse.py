"""The rule that a declared difference from Paddle's CPU kernel is never for the worse.

`verify` and `run --compare` both apply it. An entry's own formula is no evidence here, since a
wrong formula and a `differs` region over its mistake would agree with each other.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mpsgen.arrays import Array, cast, is_float, is_same, size_of, widened
from mpsgen.catalogue.records import Op

MESSAGE = "'differs' covers values on which no independent reference prefers ours to Paddle's"
ADVICE = "follow the CPU there, or leave such calls to it with 'declines'"


def _power(x: Array, y: Any) -> Any:
    """NumPy refuses negative powers of integers, and a float exponent would lose its parity."""
    if np.asarray(y).dtype.kind != "i":
        return np.power(x, y)
    return np.power(size_of(x), y) * np.where((x < 0) & (y % 2 == 1), -1, 1)


# Functions that NumPy names differently, or that are no ufunc.
_OTHER_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "cast": cast,
    "pow": _power,
    "isclose": np.isclose,
    "round": np.round,
}


def library_result(op: Op, inputs: Sequence[Array], attrs: Iterable[Any]) -> Array | None:
    """The result of NumPy's or SciPy's elementwise function that has the op's name, if any."""
    import scipy.special

    arguments = [*(widened(each) if is_float(each) else each for each in inputs), *attrs]
    for name in (op.name, (op.api or "").rpartition(".")[2]):
        ufuncs = (vars(module).get(name) for module in (np, scipy.special))
        function = _OTHER_FUNCTIONS.get(name) or next(
            (each for each in ufuncs if isinstance(each, np.ufunc)), None
        )
        if not function or getattr(function, "nin", len(arguments)) != len(arguments):
            continue
        try:
            with np.errstate(all="ignore"):
                return np.asarray(function(*arguments))
        except (TypeError, ValueError):
            # It does not take these arguments.
            continue
    return None


def is_close(first: Array, second: Array, allowed: Array | float) -> Array:
    """Both finite and at most `allowed` apart; or the same infinity, or both NaN."""
    first, second = widened(first), widened(second)
    are_finite = np.isfinite(first) & np.isfinite(second)
    are_same = is_same(first, second)
    if first.dtype.kind == "c":
        are_same |= ~np.isfinite(first) & ~np.isfinite(second)
    with np.errstate(all="ignore"):
        return np.asarray(are_same | (are_finite & (size_of(first - second) <= allowed)))


def is_worse(
    ours: Array,
    cpu: Array,
    *,
    allowed: Array | float,
    has_nan_input: Array,
    float64: Array | None = None,
    library: Array | None = None,
) -> Array:
    """Where ours is more than `allowed` from the CPU's, and nothing shows that it is better.

    The independent references are Paddle's `float64` kernel and the `library` function.
    """
    is_accepted = is_close(ours, cpu, allowed)
    ours_wide, cpu_wide = widened(ours), widened(cpu)
    for reference in (each for each in (float64, library) if each is not None):
        # In our dtype, a reference may rightly overflow.
        rounded = widened(cast(reference, ours.dtype.name) if is_float(ours) else reference)
        with np.errstate(all="ignore"):
            is_nearer = size_of(ours_wide - rounded) < size_of(cpu_wide - rounded)
        is_accepted |= is_close(ours, rounded, allowed) | (is_nearer & np.isfinite(cpu_wide))

    # Ours may keep a NaN that the CPU drops, or give its index.
    is_accepted |= has_nan_input & (np.isnan(ours_wide) | (ours.dtype.kind == "i"))

    # Where the CPU overflows or gives NaN and no reference has a value, ours may be the limit.
    # It may not hide an input's NaN, or turn an infinity into NaN.
    if library is None:
        has_no_value = ~np.isfinite(cpu_wide)
        if float64 is not None:
            has_no_value &= ~np.isfinite(widened(float64))
        is_accepted |= has_no_value & ~has_nan_input & ~np.isnan(ours_wide)
    return np.asarray(~is_accepted)
