// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// What a generated graph is built from: its inputs, attributes and constants.

#pragma once

#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"

namespace phi::mpsgen {

inline MPSDataType GraphType(const LaunchArgs& launch, DataType dtype) {
  switch (dtype) {
    case DataType::FLOAT32:
      return MPSDataTypeFloat32;
    case DataType::FLOAT16:
      return MPSDataTypeFloat16;
    case DataType::INT8:
      return MPSDataTypeInt8;
    case DataType::INT16:
      return MPSDataTypeInt16;
    case DataType::INT32:
      return MPSDataTypeInt32;
    case DataType::INT64:
      return MPSDataTypeInt64;
    case DataType::UINT8:
      return MPSDataTypeUInt8;
    case DataType::BOOL:
      return MPSDataTypeBool;
    default:
      break;
  }
  if (!IsDeviceType(dtype))
    ThrowInvalid(launch.kernel, "the GPU has no " + DataTypeToString(dtype));
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  if (@available(macOS 14.0, *)) {
    return dtype == DataType::BFLOAT16 ? MPSDataTypeBFloat16
                                       : MPSDataTypeComplexFloat32;
  }
#endif
  ThrowNeedsMacOS(launch.kernel, dtype, "14.0");
}

inline MPSShape* GraphShape(const Extents& extents) {
  NSMutableArray<NSNumber*>* shape = [NSMutableArray array];
  for (int64_t extent : extents)
    [shape addObject:[NSNumber numberWithLongLong:extent]];
  return shape;
}

// An operand's dimensions in the order of its memory, outermost first. Those
// with stride 0 keep their positions.
inline std::vector<size_t> MemoryOrder(const Operand& operand) {
  std::vector<size_t> order(operand.strides.size());
  std::iota(order.begin(), order.end(), 0);
  const Extents& strides = operand.strides;
  for (size_t a = 0; a < order.size(); ++a) {
    for (size_t b = a + 1; b < order.size(); ++b) {
      if (strides[order[a]] != 0 && strides[order[a]] < strides[order[b]])
        std::swap(order[a], order[b]);
    }
  }
  return order;
}

inline Extents InMemoryOrder(const Operand& operand, const Extents& extents) {
  Extents ordered;
  for (size_t d : MemoryOrder(operand)) ordered.push_back(extents[d]);
  return ordered;
}

enum class Reduction { kSum, kProduct, kMax, kMin };

class GraphArgs {
 public:
  // Gives the tensor for a slot: the inputs, then the attributes.
  using Source = std::function<MPSGraphTensor*(size_t slot)>;

  // One step of a fused graph has a source, and no placeholders of its own.
  GraphArgs(MPSGraph* graph, const LaunchArgs& launch, Source source = nullptr)
      : graph_(graph), launch_(launch), source_(std::move(source)) {}

  MPSGraph* graph() const { return graph_; }
  const LaunchArgs& launch() const { return launch_; }

  // An input, widened to the type of the arithmetic.
  MPSGraphTensor* Number(size_t index) {
    return Load(index, NumberType(launch_.dtype));
  }

  // An input as it is: a condition, or a complex number.
  MPSGraphTensor* Stored(size_t index) {
    return Load(index, launch_.operands[index].dtype);
  }

  // The placeholder for an input or an attribute, as it is stored.
  MPSGraphTensor* Feed(size_t slot, const Extents& shape, DataType dtype) {
    MPSGraphTensor*& feed = feeds_[slot];
    if (!feed)
      feed = [graph_ placeholderWithShape:GraphShape(shape)
                                 dataType:GraphType(launch_, dtype)
                                     name:nil];
    return feed;
  }

  // A graph that asks for a size serves only that size.
  int64_t Size(size_t d) {
    uses_sizes_ = true;
    return launch_.shape[d];
  }

  // A builder returns its last output, and stores the others here, in order.
  void Store(MPSGraphTensor* value) { stored_.push_back(value); }

  MPSGraphTensor* Attribute(size_t index) {
    const size_t slot = launch_.input_count() + index;
    return source_ ? source_(slot) : Feed(slot, {1}, NumberType(launch_.dtype));
  }

  MPSGraphTensor* Flag(size_t index) {
    return [graph_ notEqualWithPrimaryTensor:Attribute(index)
                             secondaryTensor:Constant(0)
                                        name:nil];
  }

  MPSGraphTensor* Constant(double value) {
    // Apple does not say what constantWithScalar makes of a NaN.
    if (std::isnan(value)) return Exactly<float>(NAN);
    return [graph_
        constantWithScalar:value
                  dataType:GraphType(launch_, NumberType(launch_.dtype))];
  }

  // A constant that a double cannot carry.
  template <typename T>
  MPSGraphTensor* Exactly(T value) {
    return Table(std::vector<T>{value}, {1});
  }

  template <typename T>
  MPSGraphTensor* Table(const std::vector<T>& values, const Extents& shape) {
    NSData* data = [NSData dataWithBytes:values.data()
                                  length:values.size() * sizeof(T)];
    return [graph_ constantWithData:data
                              shape:GraphShape(shape)
                           dataType:GraphType(launch_, DataTypeOf<T>())];
  }

  MPSGraphTensor* Swap(MPSGraphTensor* x, size_t a, size_t b) {
    return a == b ? x
                  : [graph_ transposeTensor:x
                                  dimension:a
                              withDimension:b
                                       name:nil];
  }

  // Calls reduce(x, axis) for dimension d. Some of MPSGraph's reductions abort
  // outside the last four axes, so an earlier one is moved to the end and back.
  template <typename Function>
  MPSGraphTensor* Along(size_t d, MPSGraphTensor* x, Function reduce) {
    const size_t rank = launch_.shape.size();
    const size_t axis = d + 4 < rank ? rank - 1 : d;
    return Swap(
        reduce(Swap(x, d, axis), static_cast<NSInteger>(axis)), d, axis);
  }

  // The plain maximum and minimum skip a NaN, and so serve only integers.
  MPSGraphTensor* Reduce(Reduction kind, MPSGraphTensor* x, NSInteger axis) {
    const bool is_float = [x dataType] == MPSDataTypeFloat32;
    if (kind == Reduction::kSum)
      return [graph_ reductionSumWithTensor:x axis:axis name:nil];
    if (kind == Reduction::kProduct)
      return [graph_ reductionProductWithTensor:x axis:axis name:nil];
    if (kind == Reduction::kMax && is_float)
      return [graph_ reductionMaximumPropagateNaNWithTensor:x
                                                       axis:axis
                                                       name:nil];
    if (kind == Reduction::kMax)
      return [graph_ reductionMaximumWithTensor:x axis:axis name:nil];
    if (is_float)
      return [graph_ reductionMinimumPropagateNaNWithTensor:x
                                                       axis:axis
                                                       name:nil];
    return [graph_ reductionMinimumWithTensor:x axis:axis name:nil];
  }

  // Along each of the launch's reduced dimensions.
  MPSGraphTensor* ReduceRows(Reduction kind, MPSGraphTensor* x) {
    const auto reduce = [&](MPSGraphTensor* terms, NSInteger axis) {
      return Reduce(kind, terms, axis);
    };
    for (size_t d = launch_.shape.size(); d-- > 0;) {
      if (launch_.IsReduced(d)) x = Along(d, x, reduce);
    }
    return x;
  }

  MPSGraphTensor* Add(MPSGraphTensor* a, MPSGraphTensor* b) {
    return [graph_ additionWithPrimaryTensor:a secondaryTensor:b name:nil];
  }

  MPSGraphTensor* Multiply(MPSGraphTensor* a, MPSGraphTensor* b) {
    return [graph_ multiplicationWithPrimaryTensor:a
                                   secondaryTensor:b
                                              name:nil];
  }

  MPSGraphTensor* Equal(MPSGraphTensor* a, MPSGraphTensor* b) {
    return [graph_ equalWithPrimaryTensor:a secondaryTensor:b name:nil];
  }

  MPSGraphTensor* Select(MPSGraphTensor* test,
                         MPSGraphTensor* a,
                         MPSGraphTensor* b) {
    return [graph_ selectWithPredicateTensor:test
                         truePredicateTensor:a
                        falsePredicateTensor:b
                                        name:nil];
  }

  MPSGraphTensor* Gather(MPSGraphTensor* x, MPSGraphTensor* at, size_t axis) {
    return [graph_ gatherWithUpdatesTensor:x
                             indicesTensor:at
                                      axis:axis
                           batchDimensions:0
                                      name:nil];
  }

  MPSGraphTensor* Truth(bool value) {
    return [graph_ constantWithScalar:value dataType:MPSDataTypeBool];
  }

  // c[0] + c[1] * x + ..., by Horner's rule.
  MPSGraphTensor* Polynomial(MPSGraphTensor* x, const std::vector<double>& c) {
    MPSGraphTensor* total = Constant(c.back());
    for (size_t i = c.size() - 1; i-- > 0;)
      total = Add(Multiply(total, x), Constant(c[i]));
    return total;
  }

  // The value, broadcast against a tensor that it does not depend on.
  MPSGraphTensor* BroadcastLike(MPSGraphTensor* value,
                                MPSGraphTensor* against) {
    return Select(Equal(against, against), value, value);
  }

#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 130200
  // The next value of the kernel's own dtype, away from zero or towards it.
  API_AVAILABLE(macos(13.2))
  MPSGraphTensor* Neighbour(MPSGraphTensor* x, MPSGraphTensor* outward) {
    const DataType bits_type =
        BytesOf(launch_.dtype) == 4 ? DataType::INT32 : DataType::INT16;
    MPSGraphTensor* bits =
        [graph_ reinterpretCastTensor:Cast(x, launch_.dtype)
                               toType:GraphType(launch_, bits_type)
                                 name:nil];
    MPSGraphTensor* step = Select(outward, Exactly(1), Exactly(-1));
    MPSGraphTensor* moved = Add(Cast(bits, DataType::INT32), step);
    MPSGraphTensor* next =
        [graph_ reinterpretCastTensor:Cast(moved, bits_type)
                               toType:GraphType(launch_, launch_.dtype)
                                 name:nil];
    return Cast(next, DataType::FLOAT32);
  }
#endif

  MPSGraphTensor* Cast(MPSGraphTensor* tensor, DataType dtype) {
    const MPSDataType type = GraphType(launch_, dtype);
    return [tensor dataType] == type
               ? tensor
               : [graph_ castTensor:tensor toType:type name:nil];
  }

  // By slot: the inputs, then the attributes. Unused ones are absent.
  const std::map<size_t, MPSGraphTensor*>& feeds() const { return feeds_; }
  const std::vector<MPSGraphTensor*>& stored() const { return stored_; }
  bool uses_sizes() const { return uses_sizes_; }

 private:
  MPSGraphTensor* Load(size_t index, DataType dtype) {
    if (source_) return Cast(source_(index), dtype);
    const Operand& input = launch_.operands[index];
    // Sizes are left open, so that one graph serves them all.
    const Extents open = input.Shape(Extents(launch_.shape.size(), -1));
    MPSGraphTensor* x = Cast(Feed(index, open, input.dtype), dtype);
    // A whole permutation in one call needs macOS 13, so pairs are swapped.
    std::vector<size_t> order = MemoryOrder(input);
    for (size_t d = 0; d < order.size(); ++d) {
      const size_t at =
          std::find(order.begin(), order.end(), d) - order.begin();
      x = Swap(x, d, at);
      std::swap(order[d], order[at]);
    }
    MPSGraphTensor* gaps = Unspanned();
    return gaps ? BroadcastLike(x, gaps) : x;
  }

  // A tensor over the dimensions along which all inputs are broadcast; nil if
  // none.
  MPSGraphTensor* Unspanned() {
    Extents shape(launch_.shape.size(), 1);
    for (size_t d = 0; d < shape.size(); ++d) {
      if (!launch_.IsSpanned(d)) shape[d] = Size(d);
    }
    if (Product(shape) == 1) return nil;
    return [graph_ broadcastTensor:Constant(0)
                           toShape:GraphShape(shape)
                              name:nil];
  }

  MPSGraph* graph_;
  const LaunchArgs& launch_;
  Source source_;
  std::map<size_t, MPSGraphTensor*> feeds_;
  std::vector<MPSGraphTensor*> stored_;
  bool uses_sizes_ = false;
};

using GraphBuilder = MPSGraphTensor* (*)(MPSGraph* graph, GraphArgs* args);

}  // namespace phi::mpsgen
