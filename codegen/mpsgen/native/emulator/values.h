// Tensors while a graph runs, and what each operation makes of them.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace emulator {

enum class Type {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kHalf,
  kBFloat,
  kFloat,
  kComplex
};

using Shape = std::vector<int64_t>;

int64_t BytesOf(Type type);
int64_t Count(const Shape& shape);
// A size of -1 is not yet known.
Shape Broadcast(const Shape& a, const Shape& b);
// Refuses what MPSGraph would abort on.
void CheckSize(const Shape& shape, Type type);

struct Value {
  Shape shape;
  Type type;
  std::shared_ptr<char[]> bytes;

  static Value Fresh(const Shape& shape, Type type);

  // In bytes.
  int64_t size() const { return Count(shape) * BytesOf(type); }

  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(bytes.get());
  }
};

Value Expanded(const Value& value, const Shape& shape);
Value Cast(const Value& value, Type type);
Value Scalar(double value, Type type);

// An elementwise operation, for arguments of one shape.
struct Elementwise {
  Type result;
  void (*run)(const Value* args, Value* out);
};

// By Apple's name. Refuses types for which the operation is not known to work.
Elementwise FindElementwise(const std::string& name,
                            const std::vector<Type>& types);

}  // namespace emulator
