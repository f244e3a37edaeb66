"""Exponentials, trigonometry and special functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mpsgen.families.pointwise import decompositions
from mpsgen.formula.precise import mp
from mpsgen.formula.primitive import Pointwise


def _exp(x: Any) -> Any:
    # Far past any float, and a tower of exponentials would otherwise never finish.
    return mp.exp(x) if mp.isnan(x) or abs(x) < 1e40 else mp.inf if x > 0 else mp.zero


def _trigamma(x: Any) -> Any:
    return mp.psi(1, x) if x > 0 else (mp.pi / mp.sinpi(x)) ** 2 - mp.psi(1, 1 - x)


def _as_in_c(name: str, exact: Callable[..., Any], derivative: str, **more: Any) -> Pointwise:
    return Pointwise(
        f"{name}(x: Number) -> Number",
        "As in C.",
        exact=exact,
        derivatives={"x": derivative},
        **more,
    )


PRIMITIVES = (
    _as_in_c("exp", _exp, "out", metal_ulp=4, may_overflow=True),
    Pointwise(
        "expm1(x: Number) -> Number",
        "`exp(x) - 1`, accurate near zero.",
        exact=mp.expm1,
        derivatives={"x": "exp(x)"},
        decomposition=decompositions.EXPM1,
        may_overflow=True,
    ),
    _as_in_c("log", mp.log, "1 / x", metal_ulp=4),
    _as_in_c("log2", lambda x: mp.log(x, 2), "1.4426950408889634 / x", metal_ulp=4),
    _as_in_c("log10", mp.log10, "0.4342944819032518 / x", metal_ulp=4),
    Pointwise(
        "log1p(x: Number) -> Number",
        "`log(1 + x)`, accurate near zero.",
        exact=mp.log1p,
        derivatives={"x": "1 / (1 + x)"},
        decomposition=decompositions.LOG1P,
    ),
    Pointwise(
        "_log1p_of_fraction(x: Number) -> Number",
        "log1p, for x from 0 to 1.",
        exact=mp.log1p,
        derivatives={"x": "1 / (1 + x)"},
        decomposition=decompositions.LOG1P_OF_FRACTION,
    ),
    Pointwise(
        "sigmoid(x: Number) -> Number",
        "`1 / (1 + exp(-x))`, accurate in both tails.",
        exact=lambda x: 1 / (1 + _exp(-x)),
        derivatives={"x": "out * sigmoid(-x)"},
        decomposition=decompositions.SIGMOID,
    ),
    _as_in_c("sin", mp.sin, "cos(x)", metal_ulp=4),
    _as_in_c("cos", mp.cos, "-sin(x)", metal_ulp=4),
    _as_in_c("tan", mp.tan, "1 + out * out", metal_ulp=6),
    _as_in_c("asin", mp.asin, "rsqrt((1 - x) * (1 + x))", metal_ulp=4),
    _as_in_c("acos", mp.acos, "-rsqrt((1 - x) * (1 + x))", metal_ulp=4),
    _as_in_c("atan", mp.atan, "1 / (1 + x * x)", metal_ulp=5),
    Pointwise(
        "atan2(x: Number, y: Number) -> Number",
        "The angle of (y, x): x is the numerator.",
        exact=mp.atan2,
        derivatives={"x": "y / hypot(x, y) / hypot(x, y)", "y": "-x / hypot(x, y) / hypot(x, y)"},
        metal_ulp=6,
    ),
    _as_in_c(
        "sinh",
        mp.sinh,
        "cosh(x)",
        metal_ulp=4,
        decomposition=decompositions.SINH,
        may_overflow=True,
    ),
    _as_in_c(
        "cosh",
        mp.cosh,
        "sinh(x)",
        metal_ulp=4,
        decomposition=decompositions.COSH,
        may_overflow=True,
    ),
    _as_in_c("tanh", mp.tanh, "1 - out * out", metal_ulp=5, decomposition=decompositions.TANH),
    _as_in_c("asinh", mp.asinh, "1 / hypot(x, 1)", metal_ulp=4, decomposition=decompositions.ASINH),
    _as_in_c(
        "acosh",
        mp.acosh,
        "rsqrt(x - 1) * rsqrt(x + 1)",
        metal_ulp=4,
        decomposition=decompositions.ACOSH,
    ),
    _as_in_c("atanh", mp.atanh, "1 / ((1 - x) * (1 + x))", metal_ulp=5),
    # MPSGraph's own, which are safe only for some arguments.
    _as_in_c("_sinh", mp.sinh, "cosh(x)"),
    _as_in_c("_cosh", mp.cosh, "sinh(x)"),
    _as_in_c("_asinh", mp.asinh, "1 / hypot(x, 1)"),
    _as_in_c("_acosh", mp.acosh, "rsqrt(x - 1) * rsqrt(x + 1)"),
    # Metal has no erf and so no bound for it; 4 is our assumption for MPSGraph's.
    _as_in_c(
        "erf",
        mp.erf,
        "1.1283791670955126 * gaussian(x) ** 2",
        metal_ulp=4,
        decomposition=decompositions.ERF,
    ),
    Pointwise(
        "erfinv(x: Number) -> Number",
        "The inverse of erf.",
        exact=mp.erfinv,
        derivatives={"x": "0.886226925452758 * exp(out * out)"},
        decomposition=decompositions.ERFINV,
    ),
    Pointwise(
        "gaussian(x: Number) -> Number",
        "`exp(-x*x / 2)`, accurate in the tails.",
        exact=lambda x: _exp(-x * x / 2),
        derivatives={"x": "-x * out"},
        decomposition=decompositions.GAUSSIAN,
    ),
    Pointwise(
        "normal_cdf(x: Number) -> Number",
        "The standard normal distribution function.",
        exact=lambda x: mp.ncdf(x) if abs(x) < 1e4 else (mp.sign(x) + 1) / 2,
        derivatives={"x": "0.3989422804014327 * gaussian(x)"},
        decomposition=decompositions.NORMAL_CDF,
    ),
    # No lowering has these, so they serve only in `exact`, regions and scales.
    Pointwise(
        "lgamma(x: Number) -> Number",
        "The logarithm of the size of the gamma function.",
        exact=lambda x: mp.inf if x <= 0 and mp.isint(x) else mp.re(mp.loggamma(x)),
        derivatives={"x": "digamma(x)"},
        has_kernel=False,
    ),
    Pointwise(
        "digamma(x: Number) -> Number",
        "The derivative of lgamma.",
        exact=mp.digamma,
        derivatives={"x": "_trigamma(x)"},
        has_kernel=False,
    ),
    # It stands only in a derivative, which is not differentiated again.
    Pointwise(
        "_trigamma(x: Number) -> Number",
        "The derivative of digamma.",
        exact=_trigamma,
        derivatives={"x": "nan"},
        has_kernel=False,
    ),
    Pointwise(
        "i0(x: Number) -> Number",
        "The modified Bessel function of order 0.",
        exact=lambda x: mp.besseli(0, x),
        derivatives={"x": "i1(x)"},
        has_kernel=False,
    ),
    Pointwise(
        "i1(x: Number) -> Number",
        "The modified Bessel function of order 1.",
        exact=lambda x: mp.besseli(1, x),
        derivatives={"x": "where(x == 0, 0.5, i0(x) - out / x)"},
        has_kernel=False,
    ),
    Pointwise(
        "erfc(x: Number) -> Number",
        "`1 - erf(x)`",
        exact=lambda x: mp.erfc(x) if abs(x) < 1e4 else 1 - mp.sign(x),
        derivatives={"x": "-1.1283791670955126 * gaussian(x) ** 2"},
        has_kernel=False,
    ),
)
