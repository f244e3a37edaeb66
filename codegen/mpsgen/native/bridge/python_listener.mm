// The listener that hands each call to Python, for `mpsgen run --compare`.

#include "paddle/phi/core/kernel_registry.h"

namespace bridge {
namespace {

using Callback = void (*)(const char* name,
                          const char* dtype,
                          bool has_run,
                          const Tensors* inputs,
                          const Attribute* attributes,
                          const Tensors* outputs);
std::atomic<Callback> callback{nullptr};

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

class PythonListener : public Listener {
 public:
  void Enter(const KernelCall& call) override { Show(call, /*has_run=*/false); }

  void Leave(const KernelCall& call, Outcome outcome) override {
    if (outcome == Outcome::kFinished) Show(call, /*has_run=*/true);
  }

 private:
  static void Show(const KernelCall& call, bool has_run) {
    const Callback show = callback;
    if (!show || !call.replaces_cpu_kernel) return;
    show(call.kernel,
         phi::DataTypeToString(call.dtype).c_str(),
         has_run,
         Described(call.arguments.inputs()).parameters(),
         call.arguments.attributes().data(),
         Described(call.arguments.outputs()).parameters());
  }
};

}  // namespace

// Null ends it.
BRIDGE_EXPORT void BridgeSetPythonListener(Callback show) {
  static Listener* const listener = new PythonListener;
  callback = show;
  GlobalListener() = show ? listener : nullptr;
}

}  // namespace bridge
