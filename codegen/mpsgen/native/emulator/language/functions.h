// The shading language's float functions that the emulator computes, each with
// its error bound in ULP from the specification's table for precise math.

#pragma once

// clang-format off
#define METAL_UNARY_FUNCTIONS(X)                                 \
  X(floor, 0) X(ceil, 0) X(rint, 0) X(round, 0) X(trunc, 0)      \
  X(sqrt, 0) X(rsqrt, 0)                                         \
  X(exp, 4) X(exp2, 4) X(log, 4) X(log2, 4) X(log10, 4)          \
  X(sin, 4) X(cos, 4) X(tan, 6) X(asin, 4) X(acos, 4) X(atan, 5) \
  X(sinh, 4) X(cosh, 4) X(tanh, 5) X(asinh, 4) X(acosh, 4) X(atanh, 5)

#define METAL_BINARY_FUNCTIONS(X) \
  X(fmod, 0) X(fmax, 0) X(fmin, 0) X(pow, 16) X(atan2, 6)
// clang-format on

extern "C" {
#define METAL_DECLARE_UNARY(name, ulp) float metal_##name(float);
#define METAL_DECLARE_BINARY(name, ulp) float metal_##name(float, float);
METAL_UNARY_FUNCTIONS(METAL_DECLARE_UNARY)
METAL_BINARY_FUNCTIONS(METAL_DECLARE_BINARY)
float metal_fma(float, float, float);
}
