// Keeps arithmetic on shapes, and on loop counters, on the host.
//
// Paddle reads such values as soon as they are computed, so on the GPU each
// would cost a wait.

#pragma once

#include <cmath>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "listener.h"
#include "program/lazy_allocation.h"

namespace program {

class HostValues {
 public:
  // The rank of a tensor, or a list of paddings, is no more than this.
  static constexpr int64_t kMaxElements = 18;
  // The host fills a page sooner than it encodes a launch.
  static constexpr int64_t kMaxFilledElements = 4096;

  // True for a small constant, for a call on a few integers that are ready, and
  // for one on fractions that come from such a call.
  bool ShouldCompute(const bridge::KernelCall& call) const {
    // The GPU replaces a subnormal attribute with the smallest normal number.
    for (const bridge::Attribute& attribute : call.arguments.attributes()) {
      if (std::fpclassify(static_cast<float>(attribute.real)) == FP_SUBNORMAL)
        return false;
    }
    if (IsFill(call)) {
      const phi::DenseTensor& out = *call.arguments.outputs()[0][0];
      return IsPlain(call.dtype) && out.numel() >= 0 &&
             out.numel() <= kMaxFilledElements;
    }
    if (call.is_eager || !HasExactResults(call)) return false;
    bool has_fraction = false;
    bool follows_host_call = false;
    for (const auto& parameter : call.arguments.inputs()) {
      for (const phi::DenseTensor* input : parameter) {
        if (!input) continue;
        if (!IsShort(*input) || IsPending(input->Holder())) return false;
        has_fraction |= input->dtype() == phi::DataType::FLOAT32;
        follows_host_call |= fractions_.count(input->Holder());
      }
    }
    for (const auto& parameter : call.arguments.outputs()) {
      for (const phi::DenseTensor* output : parameter) {
        if (output && !IsShort(*output)) return false;
      }
    }
    return !has_fraction || follows_host_call;
  }

  // Before the host computes a call. No callback follows the kernel, so its
  // outputs get their memory now.
  void NoteFractions(const bridge::KernelCall& call) {
    if (IsFill(call)) return;
    for (auto each = fractions_.begin(); each != fractions_.end();)
      each = each->expired() ? fractions_.erase(each) : std::next(each);
    for (const auto& parameter : call.arguments.outputs()) {
      for (const phi::DenseTensor* output : parameter) {
        if (!output || output->dtype() != phi::DataType::FLOAT32) continue;
        if (!output->has_allocation())
          HostContext().Alloc<float>(const_cast<phi::DenseTensor*>(output));
        fractions_.insert(output->Holder());
      }
    }
  }

 private:
  static bool IsFill(const bridge::KernelCall& call) {
    return std::string_view(call.kernel) == "full";
  }

  // The host gives the same bits as the GPU for these. They move values, or
  // round as IEEE 754 says.
  static bool HasExactResults(const bridge::KernelCall& call) {
    constexpr std::string_view kAnyDtype =
        " add add_raw assign assign_raw cast ceil concat divide equal expand "
        "flatten floor gather greater_equal greater_than less_equal less_than "
        "multiply multiply_raw not_equal reshape slice split split_with_num "
        "squeeze stack strided_slice subtract unsqueeze where scale ";
    constexpr std::string_view kIntegersOnly =
        " abs all any floor_divide logical_and logical_not logical_or max "
        "maximum min minimum prod remainder sum ";
    std::string name = call.kernel;
    name = " " + name.substr(0, name.find("_with_xshape")) + " ";
    return kAnyDtype.find(name) != kAnyDtype.npos ||
           (call.dtype != phi::DataType::FLOAT32 &&
            kIntegersOnly.find(name) != kIntegersOnly.npos);
  }

  static bool IsPlain(phi::DataType dtype) {
    return dtype == phi::DataType::INT32 || dtype == phi::DataType::INT64 ||
           dtype == phi::DataType::BOOL || dtype == phi::DataType::FLOAT32;
  }

  // The second output of an old reshape has no elements, but a higher rank.
  static bool IsShort(const phi::DenseTensor& tensor) {
    return tensor.numel() == 0 ||
           (IsPlain(tensor.dtype()) && tensor.dims().size() <= 1 &&
            tensor.numel() > 0 && tensor.numel() <= kMaxElements);
  }

  std::set<std::weak_ptr<phi::Allocation>, std::owner_less<>> fractions_;
};

}  // namespace program
