// Appends a chain to the extern shader that computes one of its inputs.
//
// The kernel's own source stays as it is: its schedule calls the functions that
// are written here. See shader/epilogue.metal.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "program/fused_source.h"

namespace program {

// An input whose element for output `index` is at index / inner % count. That
// covers a scalar, a dense tensor, and a value for each channel.
struct Repetition {
  uint32_t inner;
  uint32_t count;
};

inline std::optional<Repetition> RepetitionOf(const View& view,
                                              const Extents& shape) {
  const Operand operand = view.Over(shape);
  if (!operand.IsDense(shape)) return std::nullopt;
  Repetition repetition = {1, 1};
  bool has_ended = false;
  for (size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) continue;
    if (operand.strides[d] != 0) {
      if (has_ended) return std::nullopt;
      repetition.count *= shape[d];
    } else if (repetition.count == 1) {
      repetition.inner *= shape[d];
    } else {
      has_ended = true;
    }
  }
  return repetition;
}

class ChainEpilogue {
 public:
  ChainEpilogue(const Chain& chain, const View& result)
      : chain_(chain), result_(result) {}

  bool is_appended() const { return is_appended_; }

  // It leaves the dispatch alone if the chain does not fit.
  void Append(ExternDispatch* dispatch) {
    if (!Fits(*dispatch)) return;
    LaunchArgs& launch = dispatch->launch;
    const size_t own_inputs = launch.input_count();
    const size_t own_outputs = launch.output_count;
    const size_t params_bytes = CeilDiv(launch.attributes.size(), 8) * 8;

    std::string arguments;
    std::vector<Repetition> repetitions;
    for (const View& input : chain_.inputs()) {
      if (input.memory == result_.memory) {
        arguments += "value, ";
        continue;
      }
      const Repetition repetition = *RepetitionOf(input, chain_.shape());
      arguments += Numbered("memory.in", launch.input_count()) + "[" +
                   Offset(repetition, repetitions.size(), *dispatch) + "], ";
      repetitions.push_back(repetition);
      AddOperand(input, /*is_output=*/false, dispatch);
    }
    std::string stores;
    bool keeps_value = true;
    for (size_t i = 0; i < chain_.outputs().size(); ++i) {
      const View& output = chain_.outputs()[i];
      const bool is_in_place = output.data() == result_.data();
      stores +=
          Numbered("  memory.out", is_in_place ? 0 : launch.output_count) +
          Numbered("[index] = finished.results.of", i) + ";\n";
      if (!is_in_place) AddOperand(output, /*is_output=*/true, dispatch);
      keeps_value &= !is_in_place;
    }
    if (keeps_value) stores += "  memory.out0[index] = finished.value;\n";

    // The epilogue's parameters follow the kernel's own.
    repetitions.push_back({1, 1});
    launch.attributes.resize(params_bytes);
    for (const auto& bytes : {AsBytes(repetitions), ChainAttributes(chain_)})
      launch.attributes.insert(
          launch.attributes.end(), bytes.begin(), bytes.end());

    const std::string function =
        "#define HAS_EPILOGUE\n#define EACH_KERNEL_INPUT(X)" +
        Repeated(own_inputs, " X(#)") + "\n#define EACH_KERNEL_OUTPUT(X)" +
        Repeated(own_outputs, " X(#)") +
        "\nstruct Repetition { uint inner, count; };\n"
        "struct EpilogueParams {\n" +
        Numbered("  char kernel_params[", params_bytes) + "];\n" +
        Numbered("  Repetition of[", repetitions.size()) + "];\n" +
        "  ChainAttributes attrs;\n};\n"
        "struct Finished { RESULT0 value; Results results; };\n"
        "static Finished finish(Memory memory, constant Attributes& params, "
        "RESULT0 value, uint index, uint plane) {\n"
        "  constant EpilogueParams& p = "
        "*reinterpret_cast<constant EpilogueParams*>(&params);\n"
        "  return Finished{value, evaluate_chain(" +
        arguments +
        "p.attrs)};\n}\n"
        "static void store(Memory memory, Finished finished, uint index) {\n" +
        stores + "}\n";
    // ChainSource ends by restoring this launch's macros, so they are in its
    // key.
    Extents key = Joined(SourceKey(chain_), launch.config);
    key.push_back(std::hash<std::string>()(function));
    for (const Operand& operand : launch.operands)
      key.push_back(static_cast<int64_t>(operand.dtype));
    source_ = CachedSource(
        key, [&] { return ChainSource(chain_, launch) + function; });
    launch.config.push_back(source_->hash);
    std::vector<const char*>& after = dispatch->schedule.after;
    after.insert(after.begin(), source_->text.c_str());
    is_appended_ = true;
  }

 private:
  bool Fits(const ExternDispatch& dispatch) const {
    const LaunchArgs& launch = dispatch.launch;
    bool fits = launch.dtype == DataType::BFLOAT16 || !UsesBFloat16(chain_);
    for (const View& input : chain_.inputs())
      fits &= RepetitionOf(input, chain_.shape()).has_value();
    for (const View& output : chain_.outputs()) fits &= output.IsDense();
    return fits;
  }

  // Divisions are slow, so the usual cases do without, or share one.
  std::string Offset(const Repetition& repetition,
                     size_t number,
                     const ExternDispatch& dispatch) const {
    const std::string own = Numbered("p.of[", number) + "]";
    if (repetition.count == 1) return "0";
    if (repetition.count == Product(chain_.shape())) return "index";
    if (repetition.inner == dispatch.plane_size)
      return "plane % " + own + ".count";
    return "index / " + own + ".inner % " + own + ".count";
  }

  static void AddOperand(const View& view,
                         bool is_output,
                         ExternDispatch* dispatch) {
    LaunchArgs& launch = dispatch->launch;
    const size_t at = is_output ? launch.operands.size() : launch.input_count();
    const DataType dtype = view.memory->dtype;
    launch.operands.insert(launch.operands.begin() + at,
                           {view.data(), dtype, {1}});
    launch.output_count += is_output;
    dispatch->ranges.insert(
        dispatch->ranges.begin() + at,
        {view.data(), view.Span() * BytesOf(dtype), !is_output, is_output});
  }

  const Chain& chain_;
  const View result_;
  std::shared_ptr<const FusedSource> source_;
  bool is_appended_ = false;
};

}  // namespace program
