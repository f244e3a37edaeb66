// Convolution as a matrix product over patches of the source.

#include <algorithm>
#include <vector>

#include "control.h"
#include "products.h"

namespace emulator {
namespace {

// One group of one image, in the layouts NCHW and OIHW.
struct Patches {
  Shape source, weights, result;
  Convolution c;

  int64_t plane() const { return source[2] * source[3]; }
  int64_t pixels() const { return result[2] * result[3]; }
  int64_t taps() const { return weights[1] * weights[2] * weights[3]; }
  int64_t outputs() const { return weights[0] / c.groups; }

  // Calls visit(offset in the source, offset in the patches) for each pixel
  // that a tap reads. The patches are a matrix with a row for each tap.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (int64_t tap = 0; tap < taps(); ++tap) {
      const int64_t channel = tap / weights[3] / weights[2];
      const int64_t top =
          tap / weights[3] % weights[2] * c.dilations[0] - c.before[0];
      const int64_t left = tap % weights[3] * c.dilations[1] - c.before[1];
      const int64_t step = c.strides[1];
      const int64_t first = left < 0 ? (step - 1 - left) / step : 0;
      const int64_t end =
          std::min(result[3], (source[3] - left + step - 1) / step);
      for (int64_t y = 0; y < result[2]; ++y) {
        const int64_t row = top + y * c.strides[0];
        if (row < 0 || row >= source[2]) continue;
        const int64_t from = channel * plane() + row * source[3] + left;
        const int64_t to = tap * pixels() + y * result[3];
        for (int64_t x = first; x < end; ++x) visit(from + x * step, to + x);
      }
    }
  }
};

Patches Checked(const Shape& source,
                const Shape& w,
                const std::vector<NodeRef>& operands,
                const Convolution& c) {
  for (const NodeRef& operand : operands)
    RequireSupported(operand->type == Type::kFloat,
                     "a convolution is only known to work on float32");
  Require(source.size() == 4 && w.size() == 4, "a convolution takes rank 4");
  RequireSupported(std::ranges::min(source) > 0 && std::ranges::min(w) > 0,
                   "a convolution of open sizes is not emulated");
  Require(c.groups > 0 && source[1] == w[1] * c.groups && w[0] % c.groups == 0,
          "a convolution whose channels do not match aborts");
  Require(settings.macos >= 151 || std::max(w[0], source[1]) <= 65536,
          "before macOS 15.1, more than 65,536 channels give wrong values");
  Require(std::max(w[2], w[3]) < 256,
          "a filter side of 256 or more gives wrong values");
  Require(source[0] < 65536, "a batch of 65,536 or more may give wrong values");
  Shape result = {source[0], w[0], 0, 0};
  for (int d : {0, 1}) {
    Require(c.strides[d] > 0 && c.dilations[d] > 0,
            "a stride or a dilation is 0");
    const int64_t room = source[2 + d] + c.before[d] + c.after[d] -
                         c.dilations[d] * (w[2 + d] - 1) - 1;
    Require(room >= 0, "a filter is larger than its padded source");
    result[2 + d] = room / c.strides[d] + 1;
  }
  return {source, w, result, c};
}

}  // namespace

NodeRef Convolved(const NodeRef& source,
                  const NodeRef& weights,
                  const Convolution& c) {
  const Patches p =
      Checked(source->shape, weights->shape, {source, weights}, c);
  const auto compute = [p](const std::vector<Value>& values) {
    Value out = Value::Fresh(p.result, Type::kFloat);
    // Every group leaves the same elements unwritten, which are the padding.
    std::vector<float> patches(p.taps() * p.pixels());
    for (int64_t group = 0; group < p.source[0] * p.c.groups; ++group) {
      const float* from =
          values[0].as<float>() + group * p.weights[1] * p.plane();
      float* to = patches.data();
      p.ForEach([=](int64_t s, int64_t t) { to[t] = from[s]; });
      Multiply(
          values[1].as<float>() + group % p.c.groups * p.outputs() * p.taps(),
          false,
          to,
          out.as<float>() + group * p.outputs() * p.pixels(),
          p.outputs(),
          p.taps(),
          p.pixels());
    }
    return out;
  };
  return Make({{source, weights}, p.result, Type::kFloat, compute});
}

NodeRef ConvolutionDataGradient(const NodeRef& gradient,
                                const NodeRef& weights,
                                const Shape& source,
                                const Convolution& c) {
  const Patches p = Checked(source, weights->shape, {gradient, weights}, c);
  Require(p.result == gradient->shape,
          "the output shape does not lead to the gradient's");
  for (int d : {0, 1}) {
    const int64_t covered = (p.result[2 + d] - 1) * c.strides[d] +
                            c.dilations[d] * (p.weights[2 + d] - 1) + 1;
    const bool is_depthwise = c.groups > 1 && p.outputs() == 1;
    Require(!is_depthwise || source[2 + d] + c.before[d] <= covered,
            "a depthwise output padding above the padding aborts");
  }
  const auto compute = [p](const std::vector<Value>& values) {
    Value out = Value::Fresh(p.source, Type::kFloat);
    std::fill_n(out.as<float>(), Count(p.source), 0);
    std::vector<float> patches(p.taps() * p.pixels());
    for (int64_t group = 0; group < p.source[0] * p.c.groups; ++group) {
      Multiply(
          values[1].as<float>() + group % p.c.groups * p.outputs() * p.taps(),
          true,
          values[0].as<float>() + group * p.outputs() * p.pixels(),
          patches.data(),
          p.taps(),
          p.outputs(),
          p.pixels());
      float* to = out.as<float>() + group * p.weights[1] * p.plane();
      const float* from = patches.data();
      p.ForEach([=](int64_t s, int64_t t) { to[s] += from[t]; });
    }
    return out;
  };
  return Make({{gradient, weights}, source, Type::kFloat, compute});
}

NodeRef ConvolutionWeightsGradient(const NodeRef& gradient,
                                   const NodeRef& source,
                                   const Shape& weights,
                                   const Convolution& c) {
  const Patches p = Checked(source->shape, weights, {gradient, source}, c);
  Require(p.result == gradient->shape,
          "the output shape does not lead to the gradient's");
  const auto compute = [p](const std::vector<Value>& values) {
    Value out = Value::Fresh(p.weights, Type::kFloat);
    std::fill_n(out.as<float>(), Count(p.weights), 0);
    const int64_t taps = p.taps(), pixels = p.pixels();
    // Transposed: a row for each output pixel.
    std::vector<float> patches(pixels * taps), partial(p.outputs() * taps);
    for (int64_t group = 0; group < p.source[0] * p.c.groups; ++group) {
      const float* from =
          values[1].as<float>() + group * p.weights[1] * p.plane();
      float* to = patches.data();
      p.ForEach([=](int64_t s, int64_t t) {
        to[t % pixels * taps + t / pixels] = from[s];
      });
      Multiply(values[0].as<float>() + group * p.outputs() * pixels,
               false,
               to,
               partial.data(),
               p.outputs(),
               pixels,
               taps);
      float* total = out.as<float>() + group % p.c.groups * partial.size();
      for (size_t i = 0; i < partial.size(); ++i) total[i] += partial[i];
    }
    return out;
  };
  return Make({{gradient, source}, weights, Type::kFloat, compute});
}

}  // namespace emulator
