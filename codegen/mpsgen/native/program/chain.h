// How the elementwise steps of one launch are wired to each other.

#pragma once

#include <algorithm>
#include <vector>

#include "program/step.h"

namespace program {

// Values are numbered: first the chain's inputs, then each step's outputs.
class Chain {
 public:
  struct Link {
    const Stage* stage;
    Formula formula;
    std::vector<size_t> arguments;
    size_t first_result;
    // Its position among the attributes of all steps.
    size_t first_attribute;
  };

  explicit Chain(const Launch& launch) : shape_(launch.shape()) {
    Views results;
    for (const Step& step : launch.chain) {
      for (const View& input : step.inputs()) {
        if (!IsAmong(results, input) && IndexOf(inputs_, input) == kAbsent)
          inputs_.push_back(input);
      }
      for (const View& output : step.outputs()) results.push_back(output);
    }
    values_ = inputs_;
    for (const Step& step : launch.chain) AddLink(step);
    for (const View& view : launch.stored) {
      if (!IsAmong(results, view)) continue;
      outputs_.push_back(view);
      output_values_.push_back(IndexOf(values_, view));
    }
  }

  const Extents& shape() const { return shape_; }
  const Views& inputs() const { return inputs_; }
  const Views& outputs() const { return outputs_; }
  const std::vector<size_t>& output_values() const { return output_values_; }
  const std::vector<Link>& links() const { return links_; }
  DataType dtype_of(size_t value) const { return values_[value].memory->dtype; }

  // A launch passes all attributes in one type.
  bool has_one_attribute_type() const { return has_one_attribute_type_; }
  DataType attribute_type() const { return attribute_type_; }
  const std::vector<char>& attributes() const { return attributes_; }

  // One step's own dtypes, which its formula is written for.
  LaunchArgs SignatureOf(const Link& link, const char* kernel) const {
    LaunchArgs launch{kernel, nullptr, link.stage->dtype()};
    for (size_t value : link.arguments)
      launch.operands.push_back({nullptr, dtype_of(value)});
    launch.output_count = link.stage->outputs().size();
    for (size_t i = 0; i < launch.output_count; ++i)
      launch.operands.push_back({nullptr, dtype_of(link.first_result + i)});
    return launch;
  }

  // Chains with one key compile to the same code. It holds no size, and no
  // attribute's value.
  Extents Key() const {
    Extents key = {static_cast<int64_t>(inputs_.size()),
                   static_cast<int64_t>(links_.size())};
    for (const Link& link : links_) {
      key.push_back(link.formula.graph);
      key.push_back(reinterpret_cast<intptr_t>(link.formula.shader));
      key.push_back(static_cast<int64_t>(link.stage->dtype()));
      key.insert(key.end(), link.arguments.begin(), link.arguments.end());
    }
    for (const View& value : values_)
      key.push_back(static_cast<int64_t>(value.memory->dtype));
    key.insert(key.end(), output_values_.begin(), output_values_.end());
    return key;
  }

  // The whole chain, as one elementwise launch. Every view has its data by now.
  LaunchArgs Arguments(const char* kernel, void* device) const {
    LaunchArgs launch{kernel, device, attribute_type_, Joined({1}, shape_)};
    for (const Views* views : {&inputs_, &outputs_}) {
      for (const View& view : *views)
        launch.operands.push_back(view.Over(launch.shape));
    }
    launch.attributes = attributes_;
    launch.output_count = outputs_.size();
    return Squeezed(launch);
  }

 private:
  static constexpr size_t kAbsent = -1;

  static bool IsAmong(const Views& results, const View& view) {
    return std::any_of(results.begin(), results.end(), [&](const View& each) {
      return each.memory == view.memory;
    });
  }

  size_t IndexOf(const Views& views, const View& view) const {
    for (size_t i = 0; i < views.size(); ++i) {
      if (HasSameElements(views[i], view, shape_)) return i;
    }
    return kAbsent;
  }

  void AddLink(const Step& step) {
    const Stage* stage = step.stage();
    if (!stage->attributes().empty()) {
      has_one_attribute_type_ &=
          attributes_.empty() || attribute_type_ == stage->number();
      attribute_type_ = stage->number();
    }
    Link link{stage, step.formula, {}, values_.size()};
    link.first_attribute = attributes_.size() / BytesOf(attribute_type_);
    attributes_.insert(attributes_.end(),
                       stage->attributes().begin(),
                       stage->attributes().end());
    for (const View& input : step.inputs())
      link.arguments.push_back(IndexOf(values_, input));
    for (const View& output : step.outputs()) values_.push_back(output);
    links_.push_back(link);
  }

  Extents shape_;
  Views inputs_;
  Views values_;
  Views outputs_;
  std::vector<size_t> output_values_;
  std::vector<Link> links_;
  DataType attribute_type_ = DataType::FLOAT32;
  bool has_one_attribute_type_ = true;
  std::vector<char> attributes_;
};

}  // namespace program
