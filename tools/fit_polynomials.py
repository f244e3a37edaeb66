"""Fit the polynomials in `decompositions.py` and in `op_defs/`, and print their coefficients.

Each is a least-squares fit of the relative error at Chebyshev nodes, which is close to minimax.
Coefficients are rounded to float32 one at a time, and the rest refitted to make up for it.
"""

import mpmath as mp
import numpy as np

mp.mp.dps = 40


def fit(name, function, low, high, degree):
    nodes = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(400) + 0.5) / 400)
    values = np.array([float(function(mp.mpf(node))) for node in nodes])
    basis = np.vander(nodes, degree + 1, increasing=True) / values[:, None]
    left = np.ones_like(nodes)
    coefficients = []
    for power in range(degree + 1):
        coefficients.append(np.float32(np.linalg.lstsq(basis[:, power:], left, rcond=None)[0][0]))
        left = left - basis[:, power] * float(coefficients[-1])
    print(f"{name} (relative error {abs(left).max():.1e}):", ", ".join(map(str, coefficients)))


def normal_tail_ratio(t):
    a = 3 * (1 + t) / (1 - t)
    return mp.ncdf(-a) * mp.exp(a * a / 2) * (a + 3)


def erfinv_ratio(w):
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def tanh_shrink_denominator(s):
    x = mp.sqrt(s)
    return (x**3 / (x - mp.tanh(x)) - 3) / s


def log1p_tail(s2):
    s = mp.sqrt(s2)
    return (2 * mp.atanh(s) / s - 2) / s2


fit("expm1", lambda x: (mp.expm1(x) / x - 1) / x, -0.5, 0.5, 5)
fit("log1p", log1p_tail, 0, 1 / 9, 4)
fit("log1p of a fraction", lambda x: (mp.log1p(x) / x - 1) / x, 0, 1, 8)
fit("erf, near", lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s), 0, 1, 6)
fit("erf, far", lambda u: -mp.log(mp.erfc(u + 1)), 0, 3, 7)
fit("erfinv, centre", lambda u: erfinv_ratio(u + 2.5), -2.5, 2.5, 9)
fit("erfinv, tail", lambda u: erfinv_ratio((u + 3) ** 2), 5**0.5 - 3, 1.0, 9)
fit("normal_cdf", normal_tail_ratio, -1, 11.5 / 17.5, 9)
fit("tanh_shrink", tanh_shrink_denominator, 0, 2.25, 4)
fit("lgamma, near 1", lambda t: mp.loggamma(1 + t) / t, -0.5, 0.5, 11)
fit("lgamma, near 2", lambda u: mp.loggamma(2 + u) / u, -0.5, 1, 9)
fit("lgamma, from 3", lambda u: mp.loggamma(4 + u), -1, 3, 9)
fit("tanh", lambda s: (mp.tanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s, 0, 0.5625, 5)
