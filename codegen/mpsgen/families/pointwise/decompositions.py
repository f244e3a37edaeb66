"""Functions that a back end lacks, written once in the formula language.

They stay accurate whether or not multiply-adds are fused, and none relies on a sum such as
(1 + x) - 1 surviving an optimiser. `tools/fit_polynomials.py` gives the coefficients.
"""

EXPM1 = """
series = x * polynomial(x, 1, 0.5, 0.16666664, 0.04166599, 0.008333651, 0.0013975762, 0.00019812488)
where(abs(x) < 0.5, series, exp(x) - 1)
"""

# With s = x / (2 + x), log(1 + x) is 2 atanh(s), and 2s is x - sx.
LOG1P = """
s = x / (2 + x)
s2 = s * s
tail = s2 * polynomial(s2, 0.6666667, 0.39999545, 0.28597626, 0.21643144, 0.23478654)
where(x >= -0.5 and x <= 1, fma(-s, x - tail, x), log(1 + x))
"""

# A shader's sums keep their order, so it can add back what 1 + x lost, times about 1 / (1 + x).
LOG1P_IN_ORDER = """
whole = 1 + x
kept = whole - 1
log(whole) + where(abs(kept) <= 1, (x - kept) * polynomial(kept, 1, -1, 0.55), 0)
"""

# For log1p(exp(-abs(z))), the heart of softplus, whose argument is known to lie in [0, 1].
LOG1P_OF_FRACTION = """
tail = polynomial(x, -0.49999997, 0.33332825, -0.24986103, 0.19850601, -0.15833709, 0.11532374,
                  -0.06641165, 0.025012683, -0.004413774)
fma(x * x, tail, x)
"""

SIGMOID = """
decay = exp(-abs(x))
where(x < 0, decay, 1) / (1 + decay)
"""

# MPSGraph's tanh is (t - 1) / (t + 1), which gives 0 for 1e-20 and 1 for NaN.
TANH = """
size = abs(x)
square = x * x
tail = polynomial(square, -0.3333333, 0.13333149, -0.053932678, 0.021601977, -0.007909503,
                  0.0018934949)
near = fma(size * square, tail, size)
copysign(where(size < 0.75, near, 1 - 2 / (exp(2 * size) + 1)), x)
"""

# MPSGraph's other hyperbolics were measured to be accurate near 0 and 1. Nothing is known of large
# arguments, where a textbook formula overflows before its result does.
SINH = """
root = exp(0.5 * abs(x))
where(abs(x) > 64, where(x < 0, -0.5, 0.5) * root * root, _sinh(x))
"""

COSH = """
root = exp(0.5 * abs(x))
where(abs(x) > 64, 0.5 * root * root, _cosh(x))
"""

ASINH = """
size = abs(x)
copysign(where(size > 1e9, log(size) + 0.6931471805599453, _asinh(size)), x)
"""

ACOSH = "where(x < 1, nan, where(x > 1e9, log(x) + 0.6931471805599453, _acosh(x)))"

# Scaling by a power of two is exact, and keeps both squares in range.
HYPOT = """
larger = fmax(abs(x), abs(y))
scale = where(larger > 1e18, 2**-70, where(larger < 1e-12, 2**90, 1))
unscale = where(larger > 1e18, 2**70, where(larger < 1e-12, 2**-90, 1))
a = x * scale
b = y * scale
where(larger == inf, inf, sqrt(fma(a, a, b * b)) * unscale)
"""

ERF = """
near = x * polynomial(x * x, 1.1283791, -0.37612465, 0.11282329, -0.026811559, 0.0051189656,
                      -0.00074621465, 6.184928e-05)
exponent = polynomial(minimum(abs(x), 4) - 1, 1.8496056, 2.638963, 0.84314966, 0.041427188,
                      -0.009848568, 0.001868585, -0.00023887439, 1.4728352e-05)
where(abs(x) < 1, near, copysign(1 - exp(-exponent), x))
"""

# erfinv(x) / x is smooth in w = -log(1 - x^2) near 0, and in sqrt(w) in the tails.
ERFINV = """
w = -log((1 - x) * (1 + x))
centre = polynomial(w - 2.5, 1.5014094, 0.2466403, -0.0041775, -0.0012527597, 0.00021841053,
                    -4.9532982e-06, -3.476942e-06, 4.6406169e-07, 2.4252822e-08, -8.643e-09)
tail = polynomial(sqrt(w) - 3, 2.8329768, 1.0016751, 0.009445347, -0.0076398007, 0.005684607,
                  -0.0035859875, 0.0014934855, -7.737632e-05, -0.0003173538, 0.00012895449)
x * where(w < 5, centre, tail)
"""

# exp() would magnify the rounding of x * x, so square a 12-bit head of x exactly.
GAUSSIAN = """
size = minimum(abs(x), 15)
head = floor(size * 256) * 0.00390625
rest = (head - size) * (head + size) * 0.5
bulk = exp(head * head * -0.5)
fma(bulk, rest * polynomial(rest, 1, 0.5, 0.16666667, 0.041666668), bulk)
"""

GAUSSIAN_WITH_FMA = """
size = minimum(abs(x), 15)
square = size * size
bulk = exp(square * -0.5)
fma(bulk, fma(size, size, -square) * -0.5, bulk)
"""

NORMAL_CDF = """
size = minimum(abs(x), 15)
inverse = 1 / (size + 3)
ratio = polynomial((size - 3) * inverse, 0.7290837, -0.5093322, 0.23001707, -0.047258027,
                   -0.010457959, 0.0069378708, 0.0010050851, -0.0009515298, -0.00019271031,
                   5.9096546e-05)
tail = gaussian(x) * (ratio * inverse)
where(x < 0, tail, 1 - tail)
"""

# A tiny divisor is scaled up, or its remainder would be flushed to zero before its sign is seen.
REMAINDER = """
is_tiny = abs(y) < 1e-30
scale = 2**24
divisor = where(is_tiny, y * scale, y)
dividend = where(is_tiny, fmod(x, divisor) * scale, x)
rest = fmod(dividend, divisor)
has_wrong_sign = rest != 0 and (rest < 0) != (divisor < 0)
scaled = where(has_wrong_sign, rest + divisor, rest)
unscale = where(is_tiny, 2**-24, 1)
scaled * unscale
"""

# Tiny operands are scaled up, or their remainder would be flushed to zero.
_FLOOR_DIVIDE_STEPS = """
is_tiny = abs(y) < 1e-30 and abs(x) < 1e18
scale = where(is_tiny, 16777216, 1)
dividend = x * scale
divisor = y * scale
rest = fmod(dividend, divisor)
truncated = (dividend - rest) / divisor
is_too_high = rest != 0 and (rest < 0) != (divisor < 0)
quotient = where(is_too_high, truncated - 1, truncated)
whole = floor(quotient)
fraction = quotient - whole
nearest = where(fraction > 0.5, whole + 1, whole)
general = where(y == 0, x / y, nearest)
"""
FLOOR_DIVIDE = _FLOOR_DIVIDE_STEPS + "general"

# A modest quotient, floored, is right or one too high, and a fused remainder tells which.
FLOOR_DIVIDE_WITH_FMA = (
    _FLOOR_DIVIDE_STEPS
    + """
guess = floor(x / y)
left = fma(-guess, y, x)
is_modest = abs(guess) < 2**21 and abs(y) > 1e-30 and abs(y) < inf
where(is_modest, where(where(y < 0, -left, left) < 0, guess - 1, guess), general)
"""
)

# Powers of ten are built by multiplying, which is exact up to 1e10; pow() is not.
ROUND_TO = """
left5 = minimum(abs(decimals), 63)
left4 = where(left5 >= 32, left5 - 32, left5)
left3 = where(left4 >= 16, left4 - 16, left4)
left2 = where(left3 >= 8, left3 - 8, left3)
left1 = where(left2 >= 4, left2 - 4, left2)
large = where(left5 >= 32, 1e32, 1) * where(left4 >= 16, 1e16, 1) * where(left3 >= 8, 1e8, 1)
small = where(left1 >= 2, where(left1 >= 3, 1000, 100), where(left1 >= 1, 10, 1))
power = large * where(left2 >= 4, 1e4, 1) * small
places = where(isinf(x * power), x, rint(x * power) / power)
where(decimals == 0, rint(x), where(decimals > 0, places, rint(x / power) * power))
"""

NEXTAFTER = """
start = where(x == 0, copysign(0, y), x)
outward = x == 0 or (x < y) == (x > 0)
where(isnan(x) or isnan(y), x + y, where(x == y, y, _neighbour(start, outward)))
"""

COMPLEX_MULTIPLY = """
re = real(x) * real(y) - imag(x) * imag(y)
im = real(x) * imag(y) + imag(x) * real(y)
complex(re, im)
"""

# Smith's method, for (a + bi) / (c + di). Both are turned by a right angle if that makes c the
# divisor's larger part, and scaled so that no sum overflows or is flushed to zero.
COMPLEX_DIVIDE = """
size = abs(real(x)) + abs(imag(x)) + abs(real(y)) + abs(imag(y))
scale = where(size < 1e18, 2**40, 0.25)
turns = abs(imag(y)) > abs(real(y))
a = where(turns, imag(x), real(x)) * scale
b = where(turns, -real(x), imag(x)) * scale
c = where(turns, imag(y), real(y)) * scale
d = where(turns, -real(y), imag(y)) * scale
ratio = d / c
divisor = c + d * ratio
re = (a + b * ratio) / divisor
im = (b - a * ratio) / divisor
complex(re, im)
"""

COMPLEX_WHERE = "complex(where(condition, real(x), real(y)), where(condition, imag(x), imag(y)))"

# Right whether the back end's division floors or truncates. Dividing by -1 can overflow, so the
# callers take that case apart.
_INTEGER_DIVISION = """
divisor = where(y == -1, 1, y)
quotient = _quotient(x, divisor)
rest = x - quotient * divisor
"""
_OFF_BY_ONE = "off = rest != 0 and (rest < 0) != ({} < 0)\n"

INTEGER_FLOOR_DIVIDE = (
    _INTEGER_DIVISION
    + _OFF_BY_ONE.format("y")
    + "where(y == -1, -x, where(off, quotient - 1, quotient))"
)
INTEGER_REMAINDER = _INTEGER_DIVISION + _OFF_BY_ONE.format("y") + "where(off, rest + y, rest)"
INTEGER_DIVIDE = (
    _INTEGER_DIVISION
    + _OFF_BY_ONE.format("x")
    + "where(y == -1, -x, where(off, quotient + 1, quotient))"
)

# Square and multiply. Past an exponent of 63, only a base of -1, 0 or 1 has a result that fits.
INTEGER_POWER = """
odd = _quotient(y, 2) * 2 != y
left5 = where(y >= 32, y - 32, y)
left4 = where(left5 >= 16, left5 - 16, left5)
left3 = where(left4 >= 8, left4 - 8, left4)
left2 = where(left3 >= 4, left3 - 4, left3)
part5 = where(y >= 32, x, 1)
part4 = part5 * part5 * where(left5 >= 16, x, 1)
part3 = part4 * part4 * where(left4 >= 8, x, 1)
part2 = part3 * part3 * where(left3 >= 4, x, 1)
part1 = part2 * part2 * where(left2 >= 2, x, 1)
where(y < 0 and abs(x) != 1, 0, part1 * part1 * where(odd, x, 1))
"""

# Apple does not say whether MPSGraph's right shift keeps the sign.
SHIFT_RIGHT = """
shifted = _shift_right(where(x < 0, bitwise_not(x), x), y)
where(x < 0, bitwise_not(shifted), shifted)
"""
