// A kernel's arguments in plain C, as Python passes and receives them.

#pragma once

#include <deque>
#include <string>
#include <vector>

#include "paddle/phi/common/int_array.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/utils/optional.h"

namespace bridge {

// These three match their namesakes in runtime/direct.py.
struct Array {
  // Null for an output that the kernel is to allocate.
  void* data;
  int64_t bytes;
  // Null for a tensor that is absent.
  const char* dtype;
  int64_t rank;
  const int64_t* shape;
  const int64_t* strides;
  // How far into a larger block of memory the data lies, in bytes.
  int64_t offset;
};

// One tensor parameter: a single array, or a list of them.
struct Tensors {
  Array* arrays;
  int64_t count;
};

struct Attribute {
  double real;
  int64_t integer;
  // For a list of Scalars, whether `items` holds them, and not `reals`.
  bool is_integer;
  const char* text;
  const int64_t* items;
  const double* reals;
  int64_t count;
};

// The arguments of one kernel call, whatever the kernel's signature.
class CallArguments {
 public:
  void Add(const phi::DenseTensor& input);
  void Add(const paddle::optional<phi::DenseTensor>& input);
  void Add(const std::vector<const phi::DenseTensor*>& inputs);
  void Add(
      const paddle::optional<std::vector<const phi::DenseTensor*>>& inputs);
  void Add(const std::vector<const phi::TensorBase*>& inputs);
  void Add(phi::DenseTensor* output);
  void Add(const std::vector<phi::DenseTensor*>& outputs);
  void Add(const phi::Scalar& value);
  void Add(const phi::IntArray& values);
  void Add(const std::vector<int>& values);
  void Add(const std::vector<int64_t>& values);
  void Add(const std::vector<double>& values);
  void Add(const std::vector<phi::Scalar>& values);
  void Add(const std::string& text);
  void Add(phi::DataType dtype);

  using Parameter = std::vector<const phi::DenseTensor*>;
  const std::vector<Parameter>& inputs() const { return inputs_; }
  const std::vector<Parameter>& outputs() const { return outputs_; }
  const std::vector<Attribute>& attributes() const { return attributes_; }

 private:
  std::vector<Parameter> inputs_;
  std::vector<Parameter> outputs_;
  std::vector<Attribute> attributes_;
  std::deque<std::vector<int64_t>> lists_;
  std::deque<std::vector<double>> reals_;
  std::deque<std::string> texts_;
};

}  // namespace bridge
