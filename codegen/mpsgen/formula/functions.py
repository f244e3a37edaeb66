"""The one table of functions: what each means to MPSGraph, to a shader and to a gradient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from mpsgen.formula import recipes

Lowering = Literal["graph", "shader"]
LOWERINGS: tuple[Lowering, ...] = ("graph", "shader")

SAME = "same"


@dataclass(frozen=True)
class Function:
    name: str
    params: tuple[str, ...]
    doc: str
    # One letter for each parameter, '>', and one for the result: n number, c condition,
    # z complex, a axis, e either a number or complex. An e result is complex if any argument is.
    kinds: str
    # The MPSGraph selector and the shader expression. A lowering with neither uses a recipe.
    graph: str = ""
    shader: str = ""
    recipe: str = ""
    shader_recipe: str = ""
    # On integers: SAME, a recipe, or nothing if the function is for floats only.
    integer: str = ""
    boolean: str = ""
    complex_recipe: str = ""
    # The derivative by each parameter, where `out` is the result. Empty means zero.
    partials: tuple[str, ...] = ()
    macos: float = 12.0
    # Metal's documented error bound in ULP, for those that are not correctly rounded.
    metal_ulp: int = 0

    @property
    def is_reduction(self) -> bool:
        return "a" in self.kinds

    @property
    def has_kernel(self) -> bool:
        return bool(self.graph or self.recipe)


def _function(signature: str, doc: str, kinds: str = "", **fields: Any) -> Function:
    name, *params = signature.split()
    return Function(name, tuple(params), doc, kinds or "n" * len(params) + ">n", **fields)


def _unary(name: str, selector: str, partial: str, ulp: int = 0, **fields: Any) -> Function:
    fields = {"doc": "As in C.", "shader": f"{name}({{0}})", **fields}
    partials = (partial,) if partial else ()
    graph = f"{selector}WithTensor:"
    return _function(f"{name} x", graph=graph, partials=partials, metal_ulp=ulp, **fields)


def _hyperbolic(name: str, recipe: str, partial: str, ulp: int) -> Function:
    """A shader has these with a bound. MPSGraph's own are safe only for some arguments."""
    return _function(
        f"{name} x",
        "As in C.",
        shader=f"{name}({{0}})",
        recipe=recipe,
        partials=(partial,),
        metal_ulp=ulp,
    )


def _binary(name: str, selector: str, shader: str, doc: str, **fields: Any) -> Function:
    graph = f"{selector}WithPrimaryTensor:secondaryTensor:"
    return _function(f"{name} x y", doc, graph=graph, shader=shader, **fields)


def _operator(name: str, selector: str, symbol: str, kinds: str, **fields: Any) -> Function:
    fields = {"integer": SAME, "doc": f"`x {symbol} y`", **fields}
    return _binary(name, selector, f"{{0}} {symbol} {{1}}", kinds=kinds, **fields)


def _bitwise(name: str, symbol: str) -> Function:
    doc = f"Bitwise {name}, for integers."
    return _operator(f"bitwise_{name}", f"bitwise{name.upper()}", symbol, "nn>n", doc=doc, macos=13)


def _tie(order: str) -> tuple[str, str]:
    return (
        f"where(y {order} x, 0, where(x == y, 0.5, 1))",
        f"where(x {order} y, 0, where(x == y, 0.5, 1))",
    )


def _first_if(condition: str) -> tuple[str, str]:
    return f"where({condition}, 1, 0)", f"where({condition}, 0, 1)"


# fmt: off
_TABLE = (
    _operator("add", "addition", "+", "ee>e", partials=("1", "1"),
              complex_recipe="complex(real(x) + real(y), imag(x) + imag(y))"),
    _operator("subtract", "subtraction", "-", "ee>e", partials=("1", "-1"),
              complex_recipe="complex(real(x) - real(y), imag(x) - imag(y))"),
    _operator("multiply", "multiplication", "*", "ee>e", partials=("y", "x"),
              complex_recipe=recipes.COMPLEX_MULTIPLY),
    _operator("divide", "division", "/", "ee>e", doc="`x / y`; integers truncate.",
              integer=recipes.INTEGER_DIVIDE, complex_recipe=recipes.COMPLEX_DIVIDE,
              partials=("1 / y", "-out / y")),
    _function("floor_divide x y", "`x // y`, from the exact remainder.",
              recipe=recipes.FLOOR_DIVIDE, shader_recipe=recipes.FLOOR_DIVIDE_WITH_FMA,
              integer=recipes.INTEGER_FLOOR_DIVIDE),
    _function("remainder x y", "`x % y`, exact, with the sign of y.", recipe=recipes.REMAINDER,
              integer=recipes.INTEGER_REMAINDER, partials=("1", "-(x // y)")),
    _binary("fmod", "modulo", "fmod({0}, {1})", "The exact remainder, with the sign of x.",
            partials=("1", "-trunc(x / y)")),
    _binary("pow", "power", "pow({0}, {1})", "`x ** y`", integer=recipes.INTEGER_POWER,
            partials=("where(y == 0, 0, y * x ** (y - 1))",
                      "where(x == 0 and y >= 0, 0, out * log(x))"), metal_ulp=16),
    _unary("negative", "negative", "-1", doc="`-x`", shader="-{0}", integer="0 - x",
           kinds="e>e", complex_recipe="complex(-real(x), -imag(x))"),
    _function("fma x y z", "`x * y + z`, rounded once in a shader.", shader="fma({0}, {1}, {2})",
              recipe="x * y + z", integer="x * y + z", partials=("y", "x", "1")),

    _operator("less", "lessThan", "<", "nn>c"),
    _operator("less_equal", "lessThanOrEqualTo", "<=", "nn>c"),
    _operator("greater", "greaterThan", ">", "nn>c"),
    _operator("greater_equal", "greaterThanOrEqualTo", ">=", "nn>c"),
    _operator("equal", "equal", "==", "nn>c"),
    _operator("not_equal", "notEqual", "!=", "nn>c"),
    _operator("logical_and", "logicalAND", "&&", "cc>c", doc="`x and y`"),
    _operator("logical_or", "logicalOR", "||", "cc>c", doc="`x or y`"),
    _operator("logical_xor", "logicalXOR", "!=", "cc>c", doc="`x != y`, of two conditions."),
    _unary("logical_not", "not", "", doc="`not x`", shader="!{0}", kinds="c>c", integer=SAME),
    _function("where condition x y", "x where the condition holds, else y.", "cee>e",
              graph="selectWithPredicateTensor:truePredicateTensor:falsePredicateTensor:",
              shader="{0} ? {1} : {2}", integer=SAME, complex_recipe=recipes.COMPLEX_WHERE),
    _unary("isnan", "isNaN", "", kinds="n>c", integer="False"),
    _unary("isinf", "isInfinite", "", kinds="n>c", integer="False"),
    _unary("isfinite", "isFinite", "", kinds="n>c", integer="True"),
    # MPSGraph's own gives 0 or 1 in its operand's type.
    _function("signbit x", "As in C.", "n>c", shader="signbit({0})", recipe="_signbit(x) != 0",
              integer="x < 0"),

    _unary("abs", "absolute", "where(x == 0, 0, sign(x))", doc="The size of x.",
           shader="fabs({0})", integer="where(x < 0, -x, x)"),
    _function("sign x", "-1, 0 or 1; NaN stays NaN.", integer=SAME,
              recipe="where(x > 0, 1, where(x < 0, -1, where(x == 0, 0, x)))"),
    _function("copysign x y", "The size of x with the sign of y.", shader="copysign({0}, {1})",
              recipe="where(signbit(y), -abs(x), abs(x))", integer="where(y < 0, -abs(x), abs(x))",
              partials=("where(x == 0, 0, sign(x) * copysign(1, y))", "0")),
    _binary("maximum", "maximumWithNaNPropagation", "", "The larger; NaN if either is NaN.",
            recipe="where(x > y or isnan(x), x, y)", integer="where(x > y, x, y)",
            partials=_tie(">")),
    _binary("minimum", "minimumWithNaNPropagation", "", "The smaller; NaN if either is NaN.",
            recipe="where(x < y or isnan(x), x, y)", integer="where(x < y, x, y)",
            partials=_tie("<")),
    _function("fmax x y", "The larger, skipping a NaN.", recipe="where(x > y or isnan(y), x, y)",
              integer=SAME, partials=_first_if("x >= y or isnan(y)")),
    _function("fmin x y", "The smaller, skipping a NaN.", recipe="where(x < y or isnan(y), x, y)",
              integer=SAME, partials=_first_if("x <= y or isnan(y)")),
    _function("clamp x low high", "x within the bounds; NaN stays NaN.", integer=SAME,
              recipe="minimum(maximum(x, low), high)",
              partials=("where(x > low and x < high, 1, 0)", "where(x <= low <= high, 1, 0)",
                        "where(x >= high or low > high, 1, 0)")),
    _unary("floor", "floor", "", integer="x"),
    _unary("ceil", "ceil", "", integer="x"),
    _unary("rint", "rint", "", doc="The nearest whole number; ties go to even.", integer="x"),
    _function("round_to x decimals", "`rint(x * 10**decimals) / 10**decimals`; integers stay.",
              recipe=recipes.ROUND_TO, integer="x"),
    # MPSGraph's own truncate needs macOS 13.
    _function("trunc x", "As in C.", shader="trunc({0})", integer="x",
              recipe="where(x < 0, ceil(x), floor(x))"),
    _function("nextafter x y", "The next value after x towards y, in the tensor's own dtype.",
              recipe=recipes.NEXTAFTER),

    _unary("sqrt", "squareRoot", "0.5 / out"),
    # MPSGraph's own is deprecated in macOS 15, and its replacement needs 15.
    _function("rsqrt x", "`1 / sqrt(x)`", shader="rsqrt({0})", recipe="1 / sqrt(x)",
              partials=("-0.5 * out * out * out",)),
    _function("hypot x y", "`sqrt(x*x + y*y)` without overflow.", recipe=recipes.HYPOT,
              partials=("where(out == 0, 0, x / out)", "where(out == 0, 0, y / out)")),
    _unary("exp", "exponent", "out", 4),
    _function("expm1 x", "`exp(x) - 1`, accurate near zero.", recipe=recipes.EXPM1,
              partials=("exp(x)",)),
    _unary("log", "logarithm", "1 / x", 4),
    _unary("log2", "logarithmBase2", "1.4426950408889634 / x", 4),
    _unary("log10", "logarithmBase10", "0.4342944819032518 / x", 4),
    _function("log1p x", "`log(1 + x)`, accurate near zero.", recipe=recipes.LOG1P,
              shader_recipe=recipes.LOG1P_IN_ORDER, partials=("1 / (1 + x)",)),
    _function("sigmoid x", "`1 / (1 + exp(-x))`, accurate in both tails.", recipe=recipes.SIGMOID,
              partials=("out * sigmoid(-x)",)),
    _unary("sin", "sin", "cos(x)", 4),
    _unary("cos", "cos", "-sin(x)", 4),
    _unary("tan", "tan", "1 + out * out", 6),
    _unary("asin", "asin", "rsqrt((1 - x) * (1 + x))", 4),
    _unary("acos", "acos", "-rsqrt((1 - x) * (1 + x))", 4),
    _unary("atan", "atan", "1 / (1 + x * x)", 5),
    _binary("atan2", "atan2", "atan2({0}, {1})", "The angle of (y, x): x is the numerator.",
            partials=("y / hypot(x, y) / hypot(x, y)", "-x / hypot(x, y) / hypot(x, y)"),
            metal_ulp=6),
    _hyperbolic("sinh", recipes.SINH, "cosh(x)", 4),
    _hyperbolic("cosh", recipes.COSH, "sinh(x)", 4),
    _hyperbolic("tanh", recipes.TANH, "1 - out * out", 5),
    _hyperbolic("asinh", recipes.ASINH, "1 / hypot(x, 1)", 4),
    _hyperbolic("acosh", recipes.ACOSH, "rsqrt(x - 1) * rsqrt(x + 1)", 4),
    _unary("atanh", "atanh", "1 / ((1 - x) * (1 + x))", 5),
    # Metal has no erf and so no bound for it; 4 is our assumption for MPSGraph's.
    _unary("erf", "erf", "1.1283791670955126 * gaussian(x) ** 2", 4, shader="",
           recipe=recipes.ERF),
    _function("erfinv x", "The inverse of erf.", recipe=recipes.ERFINV,
              partials=("0.886226925452758 * exp(out * out)",)),
    _function("gaussian x", "`exp(-x*x / 2)`, accurate in the tails.", recipe=recipes.GAUSSIAN,
              shader_recipe=recipes.GAUSSIAN_WITH_FMA, partials=("-x * out",)),
    _function("normal_cdf x", "The standard normal distribution function.",
              recipe=recipes.NORMAL_CDF, partials=("0.3989422804014327 * gaussian(x)",)),

    _bitwise("and", "&"),
    _bitwise("or", "|"),
    _bitwise("xor", "^"),
    _unary("bitwise_not", "bitwiseNOT", "", doc="Bitwise not, for integers.", shader="~{0}",
           integer=SAME, boolean="1 - x", macos=13),

    _function("complex x y", "`x + iy`", "nn>z", shader="float2({0}, {1})", macos=14,
              graph="complexTensorWithRealTensor:imaginaryTensor:"),
    _function("real z", "The real part.", "z>n", graph="realPartOfTensor:", shader="{0}.x",
              macos=14),
    _function("imag z", "The imaginary part.", "z>n", graph="imaginaryPartOfTensor:",
              shader="{0}.y", macos=14),
    _function("conj z", "The conjugate; a real number is its own.", "e>e", recipe="z", integer="z",
              complex_recipe="complex(real(z), -imag(z))", partials=("1",)),

    _function("reduce_sum x axis", "The sum along an `int` attribute's axis.", "na>n",
              graph="reductionSumWithTensor:axis:", shader="Sum"),
    _function("reduce_max x axis", "The largest value along the axis; NaN if there is one.",
              "na>n", graph="reductionMaximumPropagateNaNWithTensor:axis:", shader="Largest"),

    # No lowering has these, so they serve only in `exact`, regions and scales.
    _function("lgamma x", "The logarithm of the size of the gamma function.",
              partials=("digamma(x)",)),
    _function("digamma x", "The derivative of lgamma.", partials=("_trigamma(x)",)),
    _function("i0 x", "The modified Bessel function of order 0.", partials=("i1(x)",)),
    _function("i1 x", "The modified Bessel function of order 1.",
              partials=("where(x == 0, 0.5, i0(x) - out / x)",)),
    _function("erfc x", "`1 - erf(x)`", partials=("-1.1283791670955126 * gaussian(x) ** 2",)),
    _function("_trigamma x", ""),

    # For recipes only.
    *(_function(f"_{name} x", "", graph=f"{name}WithTensor:")
      for name in ("signbit", "sinh", "cosh", "asinh", "acosh")),
    _operator("_quotient", "division", "/", "nn>n"),
    _function("_neighbour x outward", "", "nc>n", graph="args->Neighbour",
              shader="neighbour({0}, {1})", macos=13.2),
)
# fmt: on

FUNCTIONS = {function.name: function for function in _TABLE}
PUBLIC = {name: function for name, function in FUNCTIONS.items() if not name.startswith("_")}
REDUCTIONS = tuple(name for name, function in FUNCTIONS.items() if function.is_reduction)

# Expanded as it is parsed, because it takes any number of arguments.
POLYNOMIAL = "polynomial"
