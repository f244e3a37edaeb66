"""Metal's expression for each pointwise primitive. The others use their decompositions."""

from mpsgen.families.pointwise import decompositions

_UNARY_AS_IN_C = (
    *("isnan", "isinf", "isfinite", "signbit", "floor", "ceil", "rint", "trunc", "sqrt", "rsqrt"),
    *("exp", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)

EXPRESSIONS = {
    **{name: f"{name}({{0}})" for name in _UNARY_AS_IN_C},
    **{name: f"{name}({{0}}, {{1}})" for name in ("fmod", "pow", "copysign", "atan2")},
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "_quotient": "{0} / {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "logical_and": "{0} && {1}",
    "logical_or": "{0} || {1}",
    "logical_xor": "{0} != {1}",
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "shift_left": "{0} << {1}",
    "shift_right": "{0} >> {1}",
    "negative": "-{0}",
    "logical_not": "!{0}",
    "bitwise_not": "~{0}",
    "where": "{0} ? {1} : {2}",
    "fma": "fma({0}, {1}, {2})",
    "abs": "fabs({0})",
    "complex": "float2({0}, {1})",
    "real": "{0}.x",
    "imag": "{0}.y",
    "_neighbour": "neighbour({0}, {1})",
}

# A shader keeps the order of its sums and has a true fma, so some decompositions are shorter there.
DECOMPOSITIONS = {
    "floor_divide": decompositions.FLOOR_DIVIDE_WITH_FMA,
    "log1p": decompositions.LOG1P_IN_ORDER,
    "gaussian": decompositions.GAUSSIAN_WITH_FMA,
}
