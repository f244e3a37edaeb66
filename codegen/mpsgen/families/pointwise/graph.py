"""MPSGraph's selector for each pointwise primitive. The others use their decompositions.

Its truncate needs macOS 13, and its rsqrt is deprecated in 15, so those are left out.
"""

from __future__ import annotations

from mpsgen.families import Selector


def _unary(stem: str, macos: float = 12.0) -> Selector:
    return Selector(f"{stem}WithTensor:", macos)


def _binary(stem: str, macos: float = 12.0) -> Selector:
    return Selector(f"{stem}WithPrimaryTensor:secondaryTensor:", macos)


SELECTORS = {
    "add": _binary("addition"),
    "subtract": _binary("subtraction"),
    "multiply": _binary("multiplication"),
    "divide": _binary("division"),
    "_quotient": _binary("division"),
    "fmod": _binary("modulo"),
    "pow": _binary("power"),
    "less": _binary("lessThan"),
    "less_equal": _binary("lessThanOrEqualTo"),
    "greater": _binary("greaterThan"),
    "greater_equal": _binary("greaterThanOrEqualTo"),
    "equal": _binary("equal"),
    "not_equal": _binary("notEqual"),
    "logical_and": _binary("logicalAND"),
    "logical_or": _binary("logicalOR"),
    "logical_xor": _binary("logicalXOR"),
    "maximum": _binary("maximumWithNaNPropagation"),
    "minimum": _binary("minimumWithNaNPropagation"),
    "atan2": _binary("atan2"),
    "logical_not": _unary("not"),
    "isnan": _unary("isNaN"),
    "isinf": _unary("isInfinite"),
    "isfinite": _unary("isFinite"),
    "abs": _unary("absolute"),
    "sqrt": _unary("squareRoot"),
    "exp": _unary("exponent"),
    "log": _unary("logarithm"),
    "log2": _unary("logarithmBase2"),
    "log10": _unary("logarithmBase10"),
    "negative": _unary("negative"),
    "floor": _unary("floor"),
    "ceil": _unary("ceil"),
    "rint": _unary("rint"),
    "sin": _unary("sin"),
    "cos": _unary("cos"),
    "tan": _unary("tan"),
    "asin": _unary("asin"),
    "acos": _unary("acos"),
    "atan": _unary("atan"),
    "atanh": _unary("atanh"),
    "erf": _unary("erf"),
    "_signbit": _unary("signbit"),
    "_sinh": _unary("sinh"),
    "_cosh": _unary("cosh"),
    "_asinh": _unary("asinh"),
    "_acosh": _unary("acosh"),
    "bitwise_and": _binary("bitwiseAND", macos=13),
    "bitwise_or": _binary("bitwiseOR", macos=13),
    "bitwise_xor": _binary("bitwiseXOR", macos=13),
    "shift_left": _binary("bitwiseLeftShift", macos=13),
    "_shift_right": _binary("bitwiseRightShift", macos=13),
    "bitwise_not": _unary("bitwiseNOT", macos=13),
    "where": Selector("selectWithPredicateTensor:truePredicateTensor:falsePredicateTensor:"),
    "complex": Selector("complexTensorWithRealTensor:imaginaryTensor:", macos=14),
    "real": Selector("realPartOfTensor:", macos=14),
    "imag": Selector("imaginaryPartOfTensor:", macos=14),
    "_neighbour": Selector("args->Neighbour({0}, {1})", macos=13.2),
}

# For the reader of a short kernel file: why a function is built from several operations.
WHY_COMPOSED = {
    "expm1": "MPSGraph has no expm1, and exp(x) - 1 loses the digits of a small x. So a "
    "polynomial is used where |x| < 0.5.",
    "log1p": "MPSGraph has no log1p, and log(1 + x) loses the digits of a small x. So a "
    "polynomial is used near 0.",
    "sigmoid": "The sigmoid is built from exp(-|x|), which cannot overflow and keeps the digits "
    "of both tails.",
    "tanh": "MPSGraph's tanh was measured to give 0 for 1e-20 and 1 for NaN. So tanh is a "
    "polynomial near 0, and is built from exp elsewhere.",
    "sinh": "A large argument takes exp(|x| / 2) twice, which overflows only if the result does.",
    "cosh": "A large argument takes exp(|x| / 2) twice, which overflows only if the result does.",
    "asinh": "Above 1e9 the result is log(|x|) + log(2). MPSGraph's asinh may square x, which "
    "overflows.",
    "acosh": "Above 1e9 the result is log(x) + log(2). MPSGraph's acosh may square x, which "
    "overflows.",
    "trunc": "MPSGraph's truncate needs macOS 13, so floor and ceil are used.",
    "fmax": "Apple does not promise what MPSGraph's maximum does with a NaN.",
    "fmin": "Apple does not promise what MPSGraph's minimum does with a NaN.",
    "remainder": "The remainder takes the sign of y. The GPU flushes subnormals to 0, so a tiny y "
    "is scaled by 2^24 first, and the result is scaled back.",
    "floor_divide": "As on the CPU, the quotient comes from the exact remainder: floor(x / y) "
    "would give 10 for 1 // 0.1, where the answer is 9. The GPU flushes subnormals to 0, so tiny "
    "operands are scaled by 2^24 first.",
}
