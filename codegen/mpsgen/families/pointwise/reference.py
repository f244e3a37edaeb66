"""What each function means, in NumPy. No decomposition is used, so no lowering judges itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from mpsgen.arrays import Array, complex_of

Meaning = Callable[..., Any]


def _special(name: str) -> Meaning:
    def function(*args: Any) -> Any:
        # SciPy is slow to import, and most formulas do without it.
        import scipy.special

        return getattr(scipy.special, name)(*args)

    return function


def _sigmoid(x: Array) -> Any:
    decay = np.exp(-np.abs(x))
    return np.where(x < 0, decay, 1) / (1 + decay)


def _trigamma(x: Array) -> Any:
    # SciPy's time grows with the size of a negative argument, so that one is reflected.
    right = _special("polygamma")(1, np.where(x > 0, x, 1 - x))
    return np.where(x > 0, right, (np.pi / np.sin(np.pi * (x - np.rint(x)))) ** 2 - right)


def _round_to(x: Array, decimals: Array) -> Any:
    power = 10.0 ** np.abs(decimals)
    return np.where(decimals >= 0, np.rint(x * power) / power, np.rint(x / power) * power)


def _integer_power(x: Array, y: Array) -> Any:
    inverse = np.where(np.abs(x) == 1, np.where(y % 2, x, 1), 0)
    return np.where(y < 0, inverse, np.power(x, np.maximum(y, 0)))


def _truncated_quotient(x: Array, y: Array) -> Any:
    return (x - np.fmod(x, y)) // y


# NumPy has each of these under the same name.
_AS_IN_NUMPY = """
add subtract multiply divide floor_divide remainder fmod negative sqrt hypot real imag conj less
less_equal greater greater_equal equal not_equal logical_and logical_or logical_xor logical_not
where isnan isinf isfinite signbit abs sign copysign maximum minimum fmax fmin floor ceil rint
trunc exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh bitwise_and bitwise_or
bitwise_xor bitwise_not nextafter
"""

MEANINGS: dict[str, Meaning] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
    "_divisor": lambda x: x,
    "_nan_as_least": lambda x: np.where(np.isnan(x), -np.inf, x),
    "_reversed": np.negative,
    # NumPy takes a square root for an exponent of 0.5, which differs from C at -inf and -0.
    "pow": lambda x, y: np.power(np.where(y == 0.5, np.where(np.isinf(x), np.inf, x + 0.0), x), y),
    "fma": lambda x, y, z: x * y + z,
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "round_to": _round_to,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": _sigmoid,
    "gaussian": lambda x: np.exp(-x * x / 2),
    "erf": _special("erf"),
    # SciPy takes a hundred times as long to find an argument out of range.
    "erfinv": lambda x: _special("erfinv")(np.where(np.abs(x) > 1, np.nan, x)),
    "normal_cdf": _special("ndtr"),
    "lgamma": _special("gammaln"),
    "digamma": _special("digamma"),
    "_trigamma": _trigamma,
    "i0": lambda x: np.where(np.isinf(x), np.inf, _special("i0")(x)),
    "i1": lambda x: np.where(np.isinf(x), x, _special("i1")(x)),
    "erfc": _special("erfc"),
    "complex": complex_of,
}
_INTEGER: dict[str, Meaning] = {
    **MEANINGS,
    "_divisor": lambda x: np.maximum(x, 1),
    "_nan_as_least": lambda x: x,
    "_reversed": np.invert,
    "divide": _truncated_quotient,
    "pow": _integer_power,
    "copysign": lambda x, y: np.where(y < 0, -np.abs(x), np.abs(x)),
    "signbit": lambda x: x < 0,
    **dict.fromkeys(("floor", "ceil", "rint", "trunc", "round_to"), lambda x, *_: x),
}
_TABLES = {
    "float": MEANINGS,
    "complex": MEANINGS,
    "integer": _INTEGER,
    "bool": {**_INTEGER, "bitwise_not": lambda x: 1 - x},
}


def meaning(name: str, domain: str) -> Meaning:
    return _TABLES[domain][name]
