#include "arithmetic.h"

#include <cmath>

#include "control.h"
#include "language/narrow_floats.h"

namespace emulator {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;
uint64_t ReadControl() { return __builtin_ia32_stmxcsr(); }
void WriteControl(uint64_t bits) { __builtin_ia32_ldmxcsr(bits); }
#else
constexpr uint64_t kFlushBits = 1 << 24;
uint64_t ReadControl() { return __builtin_arm_rsr64("fpcr"); }
void WriteControl(uint64_t bits) { __builtin_arm_wsr64("fpcr", bits); }
#endif

// Correctly rounded; or, in harsh mode, anywhere within the bound, and at its
// edge for half of all inputs. The choice depends on the input alone.
float Rounded(double exact, int ulp, float input) {
  const float nearest = static_cast<float>(exact);
  if (ulp == 0 || !settings.harsh.load(std::memory_order_relaxed))
    return nearest;
  // Metal fixes the results of special cases, such as exp(0) and pow(-1, y).
  if (!std::isnormal(nearest) || std::fabs(exact) == 1) return nearest;
  const uint64_t hash =
      (narrow::Bits<uint32_t>(input) + 1) * 0x9E3779B97F4A7C15;
  const double share = std::fmax(-1, std::fmin(1, (hash >> 48) / 16384.0 - 2));
  const double unit = std::ldexp(1, std::ilogb(exact) - 23);
  float moved = static_cast<float>(exact + share * ulp * unit);
  if (std::fabs(moved - exact) > ulp * unit)
    moved = std::nextafter(moved, nearest);
  return moved;
}

// Keeps the compiler from using float functions, which do not flush.
double Widened(float x) {
  volatile double wide = x;
  return wide;
}

double rsqrt(double x) { return 1 / std::sqrt(x); }

}  // namespace

FlushSubnormals::FlushSubnormals() : saved_(ReadControl()) {
  WriteControl(saved_ | kFlushBits);
}
FlushSubnormals::~FlushSubnormals() { WriteControl(saved_); }

float Erf(float x) { return Rounded(std::erf(Widened(x)), 4, x); }

#define DEFINE_UNARY(name, ulp)               \
  extern "C" float metal_##name(float x) {    \
    return Rounded(name(Widened(x)), ulp, x); \
  }
#define DEFINE_BINARY(name, ulp)                              \
  extern "C" float metal_##name(float x, float y) {           \
    return Rounded(name(Widened(x), Widened(y)), ulp, x + y); \
  }
METAL_UNARY_FUNCTIONS(DEFINE_UNARY)
METAL_BINARY_FUNCTIONS(DEFINE_BINARY)

extern "C" float metal_fma(float x, float y, float z) {
  return std::fma(x, y, z);
}

}  // namespace emulator
