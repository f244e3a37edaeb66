// Collects the arguments of a kernel call, for a listener.

#include <algorithm>

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

bool IsInteger(const phi::Scalar& value) {
  const phi::DataType dtype = value.dtype();
  return dtype == phi::DataType::INT32 || dtype == phi::DataType::INT64 ||
         dtype == phi::DataType::BOOL;
}

}  // namespace

void CallArguments::Add(const phi::DenseTensor& input) {
  inputs_.push_back({&input});
}

void CallArguments::Add(const paddle::optional<phi::DenseTensor>& input) {
  inputs_.push_back({input.get_ptr()});
}

void CallArguments::Add(const std::vector<const phi::DenseTensor*>& inputs) {
  inputs_.push_back(inputs);
}

void CallArguments::Add(
    const paddle::optional<std::vector<const phi::DenseTensor*>>& inputs) {
  inputs_.push_back(inputs ? *inputs : Parameter{nullptr});
}

void CallArguments::Add(const std::vector<const phi::TensorBase*>& inputs) {
  Parameter& dense = inputs_.emplace_back();
  for (const phi::TensorBase* input : inputs) {
    dense.push_back(phi::DenseTensor::classof(input)
                        ? static_cast<const phi::DenseTensor*>(input)
                        : nullptr);
  }
}

void CallArguments::Add(phi::DenseTensor* output) {
  outputs_.push_back({output});
}

void CallArguments::Add(const std::vector<phi::DenseTensor*>& outputs) {
  outputs_.emplace_back(outputs.begin(), outputs.end());
}

void CallArguments::Add(const phi::Scalar& value) {
  const bool is_integer = IsInteger(value);
  attributes_.push_back(
      {value.to<double>(), is_integer ? value.to<int64_t>() : 0, is_integer});
}

void CallArguments::Add(const phi::IntArray& values) { Add(values.GetData()); }

void CallArguments::Add(const std::vector<int>& values) {
  Add(std::vector<int64_t>(values.begin(), values.end()));
}

void CallArguments::Add(const std::vector<int64_t>& values) {
  const int64_t* items = lists_.emplace_back(values).data();
  attributes_.push_back({0,
                         0,
                         false,
                         nullptr,
                         items,
                         nullptr,
                         static_cast<int64_t>(values.size())});
}

void CallArguments::Add(const std::vector<double>& values) {
  attributes_.push_back({0,
                         0,
                         false,
                         nullptr,
                         nullptr,
                         values.data(),
                         static_cast<int64_t>(values.size())});
}

void CallArguments::Add(const std::vector<phi::Scalar>& values) {
  if (std::all_of(values.begin(), values.end(), IsInteger)) {
    std::vector<int64_t> items;
    for (const phi::Scalar& each : values) items.push_back(each.to<int64_t>());
    Add(items);
    attributes_.back().is_integer = true;
    return;
  }
  std::vector<double>& reals = reals_.emplace_back();
  for (const phi::Scalar& each : values) reals.push_back(each.to<double>());
  Add(reals);
}

void CallArguments::Add(const std::string& text) {
  attributes_.push_back({0, 0, false, texts_.emplace_back(text).c_str()});
}

void CallArguments::Add(phi::DataType dtype) {
  Add(dtype == phi::DataType::UNDEFINED ? std::string("undefined")
                                        : phi::DataTypeToString(dtype));
}

}  // namespace bridge
