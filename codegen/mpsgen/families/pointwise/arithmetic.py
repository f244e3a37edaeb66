"""Arithmetic, on real and complex numbers."""

from __future__ import annotations

import operator
from typing import Any

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.precise import mp
from mpsgen.formula.primitive import SAME, ZERO, Pointwise


def _divide(x: Any, y: Any) -> Any:
    return x / y if y else x * mp.inf


def _floor_divide(x: Any, y: Any) -> Any:
    return mp.floor(_divide(mp.mpf(x), y))


def _remainder(x: Any, y: Any) -> Any:
    return x - mp.floor(mp.mpf(x) / y) * y


PRIMITIVES = (
    Pointwise(
        "add(x: NumberOrComplex, y: NumberOrComplex) -> NumberOrComplex",
        "`x + y`",
        exact=operator.add,
        derivatives={"x": "1", "y": "1"},
        symbol="+",
        cpp="{0} + {1}",
        noun="sum",
        integer=SAME,
        complex="complex(real(x) + real(y), imag(x) + imag(y))",
    ),
    Pointwise(
        "subtract(x: NumberOrComplex, y: NumberOrComplex) -> NumberOrComplex",
        "`x - y`",
        exact=operator.sub,
        derivatives={"x": "1", "y": "-1"},
        symbol="-",
        cpp="{0} - {1}",
        noun="difference",
        integer=SAME,
        complex="complex(real(x) - real(y), imag(x) - imag(y))",
    ),
    Pointwise(
        "multiply(x: NumberOrComplex, y: NumberOrComplex) -> NumberOrComplex",
        "`x * y`",
        exact=operator.mul,
        derivatives={"x": "y", "y": "x"},
        symbol="*",
        cpp="{0} * {1}",
        noun="product",
        integer=SAME,
        complex=decompositions.COMPLEX_MULTIPLY,
        may_overflow=True,
    ),
    Pointwise(
        "divide(x: NumberOrComplex, y: NumberOrComplex) -> NumberOrComplex",
        "`x / y`; integers truncate.",
        exact=_divide,
        derivatives={"x": "1 / y", "y": "-out / y"},
        symbol="/",
        noun="quotient",
        integer=decompositions.INTEGER_DIVIDE,
        complex=decompositions.COMPLEX_DIVIDE,
        divides=True,
        is_slow=True,
    ),
    Pointwise(
        "floor_divide(x: Number, y: Number) -> Number",
        "`x // y`, from the exact remainder.",
        exact=_floor_divide,
        derivatives={"x": ZERO, "y": ZERO},
        symbol="//",
        cpp="mpsgen::FloorDivide({0}, {1})",
        decomposition=decompositions.FLOOR_DIVIDE,
        integer=decompositions.INTEGER_FLOOR_DIVIDE,
        divides=True,
    ),
    Pointwise(
        "remainder(x: Number, y: Number) -> Number",
        "`x % y`, exact, with the sign of y.",
        exact=_remainder,
        derivatives={"x": "1", "y": "-(x // y)"},
        symbol="%",
        cpp="mpsgen::Remainder({0}, {1})",
        decomposition=decompositions.REMAINDER,
        integer=decompositions.INTEGER_REMAINDER,
        divides=True,
    ),
    Pointwise(
        "fmod(x: Number, y: Number) -> Number",
        "The exact remainder, with the sign of x.",
        exact=lambda x, y: mp.sign(x) * _remainder(abs(x), abs(y)),
        derivatives={"x": "1", "y": "-trunc(x / y)"},
        rounds=False,
        is_slow=True,
    ),
    Pointwise(
        "pow(x: Number, y: Number) -> Number",
        "`x ** y`",
        exact=lambda x, y: mp.inf if x == 0 and y < 0 else mp.power(x, y),
        derivatives={
            "x": "where(y == 0, 0, y * x ** (y - 1))",
            "y": "where(x == 0 and y >= 0, 0, out * log(x))",
        },
        noun="power",
        integer=decompositions.INTEGER_POWER,
        metal_ulp=16,
        may_overflow=True,
    ),
    Pointwise(
        "negative(x: NumberOrComplex) -> NumberOrComplex",
        "`-x`",
        exact=operator.neg,
        derivatives={"x": "-1"},
        symbol="-",
        cpp="-{0}",
        noun="negated",
        integer="0 - x",
        complex="complex(-real(x), -imag(x))",
        rounds=False,
    ),
    Pointwise(
        "fma(x: Number, y: Number, z: Number) -> Number",
        "`x * y + z`, rounded once in a shader.",
        exact=lambda x, y, z: x * y + z,
        derivatives={"x": "y", "y": "x", "z": "1"},
        noun="sum",
        decomposition="x * y + z",
        integer="x * y + z",
    ),
    Pointwise(
        "sqrt(x: Number) -> Number",
        "As in C.",
        exact=mp.sqrt,
        derivatives={"x": "0.5 / out"},
        is_slow=True,
    ),
    Pointwise(
        "rsqrt(x: Number) -> Number",
        "`1 / sqrt(x)`",
        exact=lambda x: _divide(mp.one, mp.sqrt(x)),
        derivatives={"x": "-0.5 * out * out * out"},
        decomposition="1 / sqrt(x)",
    ),
    Pointwise(
        "hypot(x: Number, y: Number) -> Number",
        "`sqrt(x*x + y*y)` without overflow.",
        exact=mp.hypot,
        derivatives={"x": "where(out == 0, 0, x / out)", "y": "where(out == 0, 0, y / out)"},
        decomposition=decompositions.HYPOT,
    ),
    Pointwise(
        "complex(x: Number, y: Number) -> Complex",
        "`x + iy`",
        exact=None,
        derivatives={"x": "real(dout)", "y": "imag(dout)"},
        rounds=False,
    ),
    Pointwise(
        "real(z: Complex) -> Number",
        "The real part.",
        exact=None,
        derivatives={"z": "complex(dout, 0)"},
        rounds=False,
    ),
    Pointwise(
        "imag(z: Complex) -> Number",
        "The imaginary part.",
        exact=None,
        derivatives={"z": "complex(0, dout)"},
        rounds=False,
    ),
    Pointwise(
        "conj(z: NumberOrComplex) -> NumberOrComplex",
        "The conjugate; a real number is its own.",
        exact=lambda z: z,
        derivatives={"z": "conj(dout)"},
        decomposition="z",
        integer="z",
        complex="complex(real(z), -imag(z))",
        rounds=False,
    ),
    Pointwise(
        "_quotient(x: Number, y: Number) -> Number",
        "The back end's own division of integers, which may floor or truncate.",
        exact=None,
        derivatives={"x": ZERO, "y": ZERO},
        symbol="/",
        noun="quotient",
        integer=SAME,
        for_floats=False,
        is_slow=True,
    ),
    Pointwise(
        "_divisor(x: Number) -> Number",
        "A count to divide by. As an integer it is never 0.",
        exact=lambda x: x,
        derivatives={"x": "1"},
        decomposition="x",
        integer="maximum(x, 1)",
        rounds=False,
    ),
)
