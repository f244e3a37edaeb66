// Matrix products, through the BLAS that the host program provides.

#include <algorithm>

#include "control.h"
#include "products.h"

namespace emulator {
namespace {

// Fortran's sgemm, whose matrices are column-major.
using Sgemm = void (*)(const char*,
                       const char*,
                       const int*,
                       const int*,
                       const int*,
                       const float*,
                       const float*,
                       const int*,
                       const float*,
                       const int*,
                       const float*,
                       float*,
                       const int*);
Sgemm sgemm = nullptr;

}  // namespace

void Multiply(const float* a,
              bool is_transposed,
              const float* b,
              float* c,
              int rows,
              int inner,
              int columns) {
  Require(sgemm, "no BLAS was lent for matrix products");
  const float one = 1;
  const float zero = 0;
  sgemm("N",
        is_transposed ? "T" : "N",
        &columns,
        &rows,
        &inner,
        &one,
        b,
        &columns,
        a,
        is_transposed ? &rows : &inner,
        &zero,
        c,
        &columns);
}

NodeRef MatrixProduct(const NodeRef& x, const NodeRef& y) {
  RequireSupported(x->type == Type::kFloat && y->type == Type::kFloat,
                   "a matrix product is only known to work on float32");
  const size_t rank = x->shape.size();
  RequireSupported(
      rank >= 2 && rank <= 4 && y->shape.size() == rank,
      "a matrix product is only known to work at one rank from 2 to 4");
  const int64_t rows = x->shape[rank - 2];
  const int64_t inner = x->shape[rank - 1];
  const int64_t columns = y->shape[rank - 1];
  RequireSupported(std::min({rows, inner, columns}) > 0,
                   "a matrix product of open sizes is not emulated");
  Require(inner == y->shape[rank - 2], "the matrices' inner sizes differ");
  Require(inner < 32767 || std::min(rows, columns) < 16,
          "a matrix product this long reads past its operands");
  Require(settings.macos >= 144 || std::max({rows, inner, columns}) <= 32768,
          "before macOS 14.4, a matrix this large gives wrong values");
  const auto with_batch = [](Shape batch, int64_t height, int64_t width) {
    batch.insert(batch.end(), {height, width});
    return batch;
  };
  const Shape batch = Broadcast(Shape(x->shape.begin(), x->shape.end() - 2),
                                Shape(y->shape.begin(), y->shape.end() - 2));
  const auto compute = [=](const std::vector<Value>& values) {
    // A single matrix is read for the whole batch, and never copied.
    const bool shares_a = Count(values[0].shape) == rows * inner;
    const bool shares_b = Count(values[1].shape) == inner * columns;
    const Value a = shares_a
                        ? values[0]
                        : Expanded(values[0], with_batch(batch, rows, inner));
    const Value b =
        shares_b ? values[1]
                 : Expanded(values[1], with_batch(batch, inner, columns));
    Value out = Value::Fresh(with_batch(batch, rows, columns), Type::kFloat);
    for (int64_t i = 0; i < Count(batch); ++i) {
      Multiply(a.as<float>() + (shares_a ? 0 : i * rows * inner),
               false,
               b.as<float>() + (shares_b ? 0 : i * inner * columns),
               out.as<float>() + i * rows * columns,
               rows,
               inner,
               columns);
    }
    return out;
  };
  return Make(
      {{x, y}, with_batch(batch, rows, columns), Type::kFloat, compute});
}

}  // namespace emulator

EMULATOR_EXPORT void EmulatorUseBlas(emulator::Sgemm sgemm) {
  emulator::sgemm = sgemm;
}
