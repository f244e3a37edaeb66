// Calls a kernel on arrays, for what Paddle's Python API cannot reach.

#include <cstring>
#include <deque>
#include <string>

#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

// These two match their namesakes in harness/library.py.
struct Array {
  void* data;
  int64_t bytes;
  const char* dtype;
  int64_t rank;
  const int64_t* shape;
  const int64_t* strides;
};

struct Attribute {
  double real;
  int64_t integer;
  bool is_integer;
  const char* dtype;
};

phi::DataType DataTypeNamed(const std::string& name) {
  for (int code = 1; code <= static_cast<int>(phi::DataType::BFLOAT16);
       ++code) {
    if (phi::DataTypeToString(static_cast<phi::DataType>(code)) == name)
      return static_cast<phi::DataType>(code);
  }
  throw std::invalid_argument("Paddle has no dtype " + name);
}

phi::DenseTensor TensorOver(const Array& array) {
  const int rank = static_cast<int>(array.rank);
  return {std::make_shared<phi::Allocation>(
              array.data, array.bytes, phi::CPUPlace()),
          phi::DenseTensorMeta(DataTypeNamed(array.dtype),
                               phi::DDim(array.shape, rank),
                               phi::DDim(array.strides, rank))};
}

phi::Attribute Converted(const Attribute& value, phi::AttributeType type) {
  switch (type) {
    case phi::AttributeType::BOOL:
      return value.integer != 0;
    case phi::AttributeType::INT32:
      return static_cast<int>(value.integer);
    case phi::AttributeType::INT64:
      return value.integer;
    case phi::AttributeType::FLOAT32:
      return static_cast<float>(value.real);
    case phi::AttributeType::FLOAT64:
      return value.real;
    case phi::AttributeType::DATA_TYPE:
      return DataTypeNamed(value.dtype);
    default:
      return value.is_integer ? phi::Scalar(value.integer)
                              : phi::Scalar(value.real);
  }
}

const phi::Kernel& Find(const std::string& name,
                        phi::DataType dtype,
                        bool ours) {
  for (const Registered& each : Registry()) {
    if (ours && each.name == name && each.key.dtype() == dtype)
      return each.direct;
  }
  const phi::Kernel& kernel = phi::KernelFactory::Instance().SelectKernel(
      name, {phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype});
  if (ours || !kernel.IsValid())
    throw std::invalid_argument(name + " has no kernel for " +
                                phi::DataTypeToString(dtype));
  return kernel;
}

void Call(const phi::Kernel& kernel,
          const Array* inputs,
          const Attribute* attributes,
          const Array* outputs) {
  const phi::KernelArgsDef& args = kernel.args_def();
  phi::KernelContext context(
      phi::DeviceContextPool::Instance().Get(phi::CPUPlace()));
  std::deque<phi::DenseTensor> tensors;
  for (size_t i = 0; i < args.input_defs().size(); ++i)
    context.EmplaceBackInput(&tensors.emplace_back(TensorOver(inputs[i])));
  for (size_t i = 0; i < args.attribute_defs().size(); ++i)
    context.EmplaceBackAttr(
        Converted(attributes[i], args.attribute_defs()[i].type_index));
  std::vector<phi::DenseTensor*> results;
  for (size_t i = 0; i < args.output_defs().size(); ++i) {
    results.push_back(outputs[i].dtype
                          ? &tensors.emplace_back(TensorOver(outputs[i]))
                          : nullptr);
    context.EmplaceBackOutput(results.back());
  }
  kernel(&context);
  // A CPU kernel may have given its output other memory.
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] && outputs[i].bytes > 0 &&
        results[i]->data() != outputs[i].data) {
      std::memcpy(outputs[i].data, results[i]->data(), outputs[i].bytes);
    }
  }
}

}  // namespace

// Returns null, or the error. An output without a dtype is passed as absent.
BRIDGE_EXPORT const char* BridgeCall(const char* name,
                                     const char* dtype,
                                     bool ours,
                                     const Array* inputs,
                                     const Attribute* attributes,
                                     const Array* outputs) {
  static thread_local std::string error;
  try {
    Call(Find(name, DataTypeNamed(dtype), ours), inputs, attributes, outputs);
    return nullptr;
  } catch (const std::exception& raised) {
    return (error = raised.what()).c_str();
  }
}

}  // namespace bridge
