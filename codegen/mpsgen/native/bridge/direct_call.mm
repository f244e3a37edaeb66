// Calls a kernel on arrays, for what Paddle's Python API cannot reach.

#include <cstring>
#include <deque>
#include <string>

#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

phi::DataType DataTypeNamed(const std::string& name) {
  if (name == "undefined") return phi::DataType::UNDEFINED;
  for (int code = 1; code <= static_cast<int>(phi::DataType::BFLOAT16);
       ++code) {
    if (phi::DataTypeToString(static_cast<phi::DataType>(code)) == name)
      return static_cast<phi::DataType>(code);
  }
  throw std::invalid_argument("Paddle has no dtype " + name);
}

phi::DenseTensor TensorOver(const Array& array) {
  const int rank = static_cast<int>(array.rank);
  phi::DenseTensorMeta meta(DataTypeNamed(array.dtype),
                            phi::DDim(array.shape, rank),
                            phi::DDim(array.strides, rank));
  if (!array.data) return {std::shared_ptr<phi::Allocation>(), meta};
  meta.offset = array.offset;
  char* block = static_cast<char*>(array.data) - array.offset;
  return {std::make_shared<phi::Allocation>(
              block, array.offset + array.bytes, phi::CPUPlace()),
          meta};
}

phi::Attribute Converted(const Attribute& value, phi::AttributeType type) {
  const std::vector<int64_t> items(value.items, value.items + value.count);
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
      return DataTypeNamed(value.text);
    case phi::AttributeType::STRING:
      return std::string(value.text);
    case phi::AttributeType::INT32S:
      return std::vector<int>(items.begin(), items.end());
    case phi::AttributeType::INT64S:
      return items;
    case phi::AttributeType::FLOAT64S:
      return std::vector<double>(value.reals, value.reals + value.count);
    case phi::AttributeType::SCALARS:
      if (value.is_integer)
        return std::vector<phi::Scalar>(items.begin(), items.end());
      return std::vector<phi::Scalar>(value.reals, value.reals + value.count);
    case phi::AttributeType::INT_ARRAY:
      return phi::IntArray(items);
    default:
      return value.is_integer ? phi::Scalar(value.integer)
                              : phi::Scalar(value.real);
  }
}

const phi::Kernel& Find(const std::string& name,
                        phi::DataType dtype,
                        bool ours) {
  for (const Registered& each : KernelsNamed(name)) {
    if (each.key.dtype() != dtype) continue;
    if (ours) return each.direct;
    // While a generated kernel holds the slot, Paddle's own is behind it.
    if (DisplacedBy(each)) return *DisplacedBy(each);
  }
  const phi::Kernel& kernel = phi::KernelFactory::Instance().SelectKernel(
      name, {phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, dtype});
  if (ours || !kernel.IsValid())
    throw std::invalid_argument(name + " has no kernel for " +
                                phi::DataTypeToString(dtype));
  return kernel;
}

// What a call's outputs point into, until the thread's next call.
struct Held {
  std::deque<phi::DenseTensor> tensors;
  std::deque<std::string> names;

  template <typename Pointer>
  paddle::small_vector<Pointer> Add(const Tensors& parameter) {
    paddle::small_vector<Pointer> added;
    for (int64_t i = 0; i < parameter.count; ++i) {
      const Array& array = parameter.arrays[i];
      added.push_back(array.dtype ? &tensors.emplace_back(TensorOver(array))
                                  : nullptr);
    }
    return added;
  }

  void Return(const phi::DenseTensor& result, Array* array) {
    if (array->data) {
      // A CPU kernel may have given its output other memory.
      if (array->bytes > 0 && result.data() != array->data)
        std::memcpy(array->data, result.data(), array->bytes);
      return;
    }
    const bool is_written = result.numel() == 0 || result.initialized();
    array->dtype =
        is_written
            ? names.emplace_back(phi::DataTypeToString(result.dtype())).c_str()
            : nullptr;
    array->rank = result.dims().size();
    array->shape = result.dims().Get();
    array->bytes =
        is_written ? result.numel() * phi::SizeOf(result.dtype()) : 0;
    if (array->bytes > 0) array->data = const_cast<void*>(result.data());
  }
};

void Call(const phi::Kernel& kernel,
          const Tensors* inputs,
          const Attribute* attributes,
          const Tensors* outputs) {
  // Never destroyed: Paddle's allocator may be gone before the thread is.
  static thread_local Held& held = *new Held;
  held = {};
  const phi::KernelArgsDef& args = kernel.args_def();
  phi::KernelContext context(
      phi::DeviceContextPool::Instance().Get(phi::CPUPlace()));
  for (size_t i = 0; i < args.input_defs().size(); ++i)
    context.EmplaceBackInputs(held.Add<const phi::TensorBase*>(inputs[i]));
  for (size_t i = 0; i < args.attribute_defs().size(); ++i)
    context.EmplaceBackAttr(
        Converted(attributes[i], args.attribute_defs()[i].type_index));
  size_t next = held.tensors.size();
  for (size_t i = 0; i < args.output_defs().size(); ++i)
    context.EmplaceBackOutputs(held.Add<phi::TensorBase*>(outputs[i]));
  kernel(&context);
  for (size_t i = 0; i < args.output_defs().size(); ++i) {
    for (int64_t k = 0; k < outputs[i].count; ++k) {
      Array* array = &outputs[i].arrays[k];
      if (array->dtype) held.Return(held.tensors[next++], array);
    }
  }
}

}  // namespace

// Returns null, or the error. An output that the kernel allocates is described
// in its Array afterwards.
BRIDGE_EXPORT const char* BridgeCall(const char* name,
                                     const char* dtype,
                                     bool ours,
                                     const Tensors* inputs,
                                     const Attribute* attributes,
                                     const Tensors* outputs,
                                     bool* is_declined) {
  static thread_local std::string error;
  try {
    Call(Find(name, DataTypeNamed(dtype), ours), inputs, attributes, outputs);
    return nullptr;
  } catch (const common::enforce::EnforceNotMet& raised) {
    *is_declined = raised.code() == common::ErrorCode::UNIMPLEMENTED;
    return (error = raised.what()).c_str();
  } catch (const std::exception& raised) {
    return (error = raised.what()).c_str();
  }
}

}  // namespace bridge
