// Shows each call of a generated kernel to Python, for `mpsgen run --compare`.

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

using Observer = void (*)(const char* name,
                          const char* dtype,
                          bool has_run,
                          const Tensors* inputs,
                          const Attribute* attributes,
                          const Tensors* outputs);
std::atomic<Observer> observer{nullptr};

// Describes tensors, and owns what the descriptions point to.
class Described {
 public:
  explicit Described(
      const std::vector<std::vector<const phi::DenseTensor*>>& parameters) {
    for (const auto& tensors : parameters) {
      std::vector<Array>& arrays = arrays_.emplace_back();
      for (const phi::DenseTensor* tensor : tensors)
        arrays.push_back(ArrayOf(tensor));
      parameters_.push_back(
          {arrays.data(), static_cast<int64_t>(arrays.size())});
    }
  }

  const Tensors* parameters() const { return parameters_.data(); }

 private:
  Array ArrayOf(const phi::DenseTensor* tensor) {
    if (!tensor || tensor->dims().size() < 0 || tensor->numel() < 0) return {};
    const phi::DDim& dims = tensor->dims();
    const bool has_strides = tensor->strides().size() == dims.size();
    const phi::DDim& strides = strides_.emplace_back(
        has_strides ? tensor->strides()
                    : phi::DenseTensorMeta::calc_strides(dims));
    // Paddle frees an input of which a gradient needs only the shape.
    bool has_data = tensor->numel() > 0 && tensor->initialized();
    // A predictor gives an output the memory of an earlier, smaller tensor.
    if (has_data && tensor->meta().is_contiguous())
      has_data = tensor->numel() * phi::SizeOf(tensor->dtype()) <=
                 tensor->memory_size();
    return {has_data ? const_cast<void*>(tensor->data()) : nullptr,
            0,
            names_.emplace_back(phi::DataTypeToString(tensor->dtype())).c_str(),
            dims.size(),
            dims.Get(),
            strides.Get()};
  }

  std::deque<std::vector<Array>> arrays_;
  std::vector<Tensors> parameters_;
  std::deque<phi::DDim> strides_;
  std::deque<std::string> names_;
};

}  // namespace

bool ObservedCall::IsWanted() { return observer.load(); }

void ObservedCall::Add(const phi::DenseTensor& input) {
  inputs_.push_back({&input});
}

void ObservedCall::Add(const paddle::optional<phi::DenseTensor>& input) {
  inputs_.push_back({input.get_ptr()});
}

void ObservedCall::Add(const std::vector<const phi::DenseTensor*>& inputs) {
  inputs_.push_back(inputs);
}

void ObservedCall::Add(
    const paddle::optional<std::vector<const phi::DenseTensor*>>& inputs) {
  inputs_.push_back(inputs ? *inputs : Parameter{nullptr});
}

void ObservedCall::Add(const std::vector<const phi::TensorBase*>& inputs) {
  Parameter& dense = inputs_.emplace_back();
  for (const phi::TensorBase* input : inputs) {
    dense.push_back(phi::DenseTensor::classof(input)
                        ? static_cast<const phi::DenseTensor*>(input)
                        : nullptr);
  }
}

void ObservedCall::Add(phi::DenseTensor* output) {
  outputs_.push_back({output});
}

void ObservedCall::Add(const std::vector<phi::DenseTensor*>& outputs) {
  outputs_.emplace_back(outputs.begin(), outputs.end());
}

void ObservedCall::Add(const phi::Scalar& value) {
  const phi::DataType dtype = value.dtype();
  const bool is_integer = dtype == phi::DataType::INT32 ||
                          dtype == phi::DataType::INT64 ||
                          dtype == phi::DataType::BOOL;
  attributes_.push_back(
      {value.to<double>(), is_integer ? value.to<int64_t>() : 0, is_integer});
}

void ObservedCall::Add(const phi::IntArray& values) { Add(values.GetData()); }

void ObservedCall::Add(const std::vector<int>& values) {
  Add(std::vector<int64_t>(values.begin(), values.end()));
}

void ObservedCall::Add(const std::vector<int64_t>& values) {
  const int64_t* items = lists_.emplace_back(values).data();
  attributes_.push_back({0,
                         0,
                         false,
                         nullptr,
                         items,
                         nullptr,
                         static_cast<int64_t>(values.size())});
}

void ObservedCall::Add(const std::vector<double>& values) {
  attributes_.push_back({0,
                         0,
                         false,
                         nullptr,
                         nullptr,
                         values.data(),
                         static_cast<int64_t>(values.size())});
}

void ObservedCall::Add(const std::string& text) {
  attributes_.push_back({0, 0, false, texts_.emplace_back(text).c_str()});
}

void ObservedCall::Add(phi::DataType dtype) {
  Add(dtype == phi::DataType::UNDEFINED ? std::string("undefined")
                                        : phi::DataTypeToString(dtype));
}

void ObservedCall::Show(const char* name,
                        phi::DataType dtype,
                        bool has_run) const {
  if (const Observer show = observer) {
    show(name,
         phi::DataTypeToString(dtype).c_str(),
         has_run,
         Described(inputs_).parameters(),
         attributes_.data(),
         Described(outputs_).parameters());
  }
}

// Null ends it.
BRIDGE_EXPORT void BridgeObserve(Observer show) { observer = show; }

}  // namespace bridge
