// MPSGraph's elementwise operations, with the known quirks of Apple's.

#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "arithmetic.h"
#include "control.h"
#include "language/narrow_floats.h"
#include "values.h"

namespace emulator {
namespace {

using Bool = uint8_t;
struct Complex {
  float real, imaginary;
};

template <typename T>
constexpr Type kType = Type::kBool;
template <>
constexpr Type kType<float> = Type::kFloat;
template <>
constexpr Type kType<int32_t> = Type::kInt32;
template <>
constexpr Type kType<int64_t> = Type::kInt64;
template <>
constexpr Type kType<Complex> = Type::kComplex;

template <typename Function, typename Out, typename... In>
void Loop(Out* __restrict out, int64_t count, const In*... in) {
  for (int64_t i = 0; i < count; ++i) out[i] = Function{}(in[i]...);
}

class Table {
 public:
  template <typename... In, typename Function>
  void Add(const char* name, Function) {
    AddIndexed<Function, In...>(name, std::index_sequence_for<In...>{});
  }

  // The function takes one operand, or two of one type.
  template <typename T, typename Function>
  void AddFor(const char* name, Function function) {
    if constexpr (std::is_invocable_v<Function, T>) {
      Add<T>(name, function);
    } else {
      Add<T, T>(name, function);
    }
  }

  void AddForIntegers(const char* name, auto function) {
    AddFor<int32_t>(name, function);
    AddFor<int64_t>(name, function);
  }

  void AddForNumbers(const char* name, auto function) {
    AddFor<float>(name, function);
    AddForIntegers(name, function);
  }

  std::map<std::pair<std::string, std::vector<Type>>, Elementwise> rows;

 private:
  template <typename Function, typename... In, size_t... index>
  void AddIndexed(const char* name, std::index_sequence<index...>) {
    using Out = decltype(Function{}(In{}...));
    Insert(name, {kType<In>...}, kType<Out>, [](const Value* args, Value* out) {
      Loop<Function>(out->as<Out>(),
                     Count(out->shape),
                     args[index].template as<const In>()...);
    });
  }

  [[gnu::noinline]] void Insert(const char* name,
                                std::initializer_list<Type> types,
                                Type result,
                                void (*run)(const Value*, Value*)) {
    rows[{name, types}] = {result, run};
  }
};

// By bits, so that a subnormal passes through.
float Choose(bool first, float a, float b) {
  const uint32_t mask = first ? ~0u : 0u;
  return narrow::Bits<float>((narrow::Bits<uint32_t>(a) & mask) |
                             (narrow::Bits<uint32_t>(b) & ~mask));
}

float Maximum(float a, float b) { return Choose(a >= b || b != b, a, b); }
float Minimum(float a, float b) { return Choose(a <= b || b != b, a, b); }
float PlusZero(float x) { return x == 0 ? 0.0f : x; }

// Measured: some odd functions return a subnormal argument as it is.
template <float (*function)(float)>
float KeepingSubnormals(float x) {
  return Choose(x == 0, x, function(x));
}

// Measured: this is the fast formula, and a NaN or infinity gives 1.
float Tanh(float x) {
  const float t = metal_exp(2 * Minimum(x, 44));
  return (t - 1) / (t + 1);
}

// The hyperbolics were measured to be accurate up to about 1. Nothing is known
// of large arguments, so there they overflow as the textbook formulas would.
float Sinh(float x) {
  return std::isinf(metal_exp(std::fabs(x))) ? x * INFINITY : metal_sinh(x);
}
float Cosh(float x) {
  return std::isinf(metal_exp(std::fabs(x))) ? INFINITY : metal_cosh(x);
}
float Asinh(float x) {
  const bool is_unknown = std::isfinite(x) && (x < -2 || std::isinf(x * x));
  return is_unknown ? metal_log(x + metal_sqrt(x * x + 1)) : metal_asinh(x);
}
float Acosh(float x) {
  const bool is_unknown = std::isfinite(x) && (x < -2 || std::isinf(x * x));
  return is_unknown ? metal_log(x + metal_sqrt(x * x - 1)) : metal_acosh(x);
}

// Apple does not say which way a negative quotient rounds.
template <typename T>
T Divide(T a, T b) {
  Require(b != 0, "an integer is divided by zero");
  Require(b != -1 || a != std::numeric_limits<T>::min(),
          "an integer division overflows");
  return a / b - (settings.harsh && a % b != 0 && (a < 0) != (b < 0));
}

template <typename T>
T CheckedShift(T count) {
  RequireSupported(count >= 0 && count < static_cast<T>(8 * sizeof(T)),
                   "a shift past the integer's width is unknown");
  return count;
}

void AddArithmetic(Table* table) {
  table->AddForNumbers("addition", [](auto a, auto b) { return a + b; });
  table->AddForNumbers("subtraction", [](auto a, auto b) { return a - b; });
  table->AddForNumbers("multiplication", [](auto a, auto b) { return a * b; });
  table->Add<float, float>("division", [](float a, float b) { return a / b; });
  table->AddForIntegers("division",
                        [](auto a, auto b) { return Divide(a, b); });
  table->AddForIntegers("modulo", [](auto a, auto b) {
    RequireSupported(a >= 0 && b > 0,
                     "the modulo of negative integers is unknown");
    return a % b;
  });
  table->Add<float, float>("divisionNoNaN",
                           [](float a, float b) { return b == 0 ? 0 : a / b; });
  table->Add<float, float>("floorModulo", [](float a, float b) {
    return b == 0 ? 0 : a - metal_floor(a / b) * b;
  });
  table->Add<float, float, float>(
      "fused", [](float a, float b, float c) { return metal_fma(a, b, c); });
  table->AddForNumbers("negative", [](auto x) { return -x; });
  table->AddForIntegers("absolute", [](auto x) { return x < 0 ? -x : x; });
  table->Add<float>("absolute", [](float x) { return std::fabs(x); });
  table->Add<float>(
      "sign", [](float x) { return static_cast<float>((x > 0) - (x < 0)); });
  table->AddForIntegers("bitwiseAND", [](auto a, auto b) { return a & b; });
  table->AddForIntegers("bitwiseOR", [](auto a, auto b) { return a | b; });
  table->AddForIntegers("bitwiseXOR", [](auto a, auto b) { return a ^ b; });
  table->AddForIntegers("bitwiseLeftShift",
                        [](auto a, auto b) { return a << CheckedShift(b); });
  table->AddForIntegers("bitwiseRightShift", [](auto a, auto b) {
    RequireSupported(a >= 0, "what a right shift makes of the sign is unknown");
    return a >> CheckedShift(b);
  });
  table->AddForIntegers("bitwiseNOT", [](auto x) { return ~x; });
  table->Add<float, float>("complex",
                           [](float a, float b) { return Complex{a, b}; });
  table->Add<Complex>("real", [](Complex z) { return z.real; });
  table->Add<Complex>("imaginary", [](Complex z) { return z.imaginary; });
}

void AddFunctions(Table* table) {
#define UNARY(name, function) \
  table->Add<float>(name, [](float x) { return function(x); })
#define BINARY(name, function)   \
  table->Add<float, float>(name, \
                           [](float x, float y) { return function(x, y); })
  UNARY("floor", metal_floor);
  UNARY("ceil", metal_ceil);
  UNARY("rint", metal_rint);
  UNARY("truncate", metal_trunc);
  UNARY("squareRoot", metal_sqrt);
  UNARY("exponent", metal_exp);
  UNARY("logarithm", metal_log);
  UNARY("logarithmBase2", metal_log2);
  UNARY("logarithmBase10", metal_log10);
  UNARY("sin", KeepingSubnormals<metal_sin>);
  UNARY("cos", metal_cos);
  UNARY("tan", metal_tan);
  UNARY("asin", KeepingSubnormals<metal_asin>);
  UNARY("acos", metal_acos);
  UNARY("sinh", KeepingSubnormals<Sinh>);
  UNARY("cosh", Cosh);
  UNARY("asinh", KeepingSubnormals<Asinh>);
  UNARY("acosh", Acosh);
  UNARY("atanh", KeepingSubnormals<metal_atanh>);
  UNARY("erf", Erf);
  // Measured: a subnormal dividend comes back as it is.
  table->Add<float, float>("modulo", [](float x, float y) {
    const float rest = metal_fmod(x, y);
    return Choose(x == 0 && rest == 0, x, rest);
  });
  BINARY("power", metal_pow);
  BINARY("atan2", metal_atan2);
  table->Add<float>("round", [](float x) { return PlusZero(metal_round(x)); });
  table->Add<float>("atan", [](float x) { return PlusZero(metal_atan(x)); });
  UNARY("tanh", Tanh);
}

void AddChoices(Table* table) {
  BINARY("maximum", Maximum);
  BINARY("minimum", Minimum);
  table->AddForIntegers("maximum",
                        [](auto a, auto b) { return a > b ? a : b; });
  table->AddForIntegers("minimum",
                        [](auto a, auto b) { return a < b ? a : b; });
  table->Add<float, float>("maximumWithNaNPropagation", [](float a, float b) {
    return Choose(a >= b || a != a, a, b);
  });
  table->Add<float, float>("minimumWithNaNPropagation", [](float a, float b) {
    return Choose(a <= b || a != a, a, b);
  });
  table->Add<float>("reLU", [](float x) { return Choose(x > 0, x, 0); });
  table->Add<float, float, float>("clamp", [](float x, float low, float high) {
    return Minimum(Maximum(x, low), high);
  });
  const auto select = [](Bool first, auto a, auto b) { return first ? a : b; };
  table->Add<Bool, float, float>("select", select);
  table->Add<Bool, int32_t, int32_t>("select", select);
  table->Add<Bool, int64_t, int64_t>("select", select);
  table->Add<Bool, Bool, Bool>("select", select);
  table->Add<Bool, Complex, Complex>("select", select);
}

void AddConditions(Table* table) {
#define COMPARISON(name, op) \
  table->AddForNumbers(name, [](auto a, auto b) -> Bool { return a op b; })
#define LOGICAL(name, op)      \
  table->Add<Bool, Bool>(name, \
                         [](Bool a, Bool b) -> Bool { return !!a op !!b; })
  COMPARISON("lessThan", <);
  COMPARISON("lessThanOrEqualTo", <=);
  COMPARISON("greaterThan", >);
  COMPARISON("greaterThanOrEqualTo", >=);
  COMPARISON("equal", ==);
  COMPARISON("notEqual", !=);
  LOGICAL("equal", ==);
  LOGICAL("notEqual", !=);
  LOGICAL("logicalAND", &);
  LOGICAL("logicalOR", |);
  LOGICAL("logicalXOR", !=);
  table->Add<Bool>("not", [](Bool x) -> Bool { return !x; });
  table->Add<float>("isNaN", [](float x) -> Bool { return std::isnan(x); });
  table->Add<float>("isInfinite",
                    [](float x) -> Bool { return std::isinf(x); });
  table->Add<float>("isFinite",
                    [](float x) -> Bool { return std::isfinite(x); });
  // Measured: unlike the others, this one returns its operand's type.
  table->Add<float>("signbit",
                    [](float x) -> float { return std::signbit(x); });
}

}  // namespace

Elementwise FindElementwise(const std::string& name,
                            const std::vector<Type>& types) {
  static const Table& table = *[] {
    auto* made = new Table;
    for (auto add : {AddArithmetic, AddFunctions, AddChoices, AddConditions})
      add(made);
    return made;
  }();
  const auto found = table.rows.find({name, types});
  if (found == table.rows.end())
    RefuseUnsupported(name + " is not known to work on these data types");
  return found->second;
}

}  // namespace emulator
