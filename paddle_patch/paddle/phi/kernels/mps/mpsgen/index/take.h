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

// Gathering from a tensor by index, and its adjoint, a scatter with addition.

#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "paddle/phi/kernels/mps/mpsgen/index/check.h"
#include "paddle/phi/kernels/mps/mpsgen/index/embedded_metal.h"
#include "paddle/phi/kernels/mps/mpsgen/index/tables.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/extern_kernel.h"

namespace phi::mpsgen {

inline MPSGraphTensor* TakeGraph(GraphArgs* args,
                                 const GraphTensors& inputs,
                                 const TakeParams&) {
  return args->Gather(inputs[0], inputs[1], /*axis=*/1);
}

// The second input holds the indices.
inline LaunchArgs IndicesOf(const ExternArgs& args) {
  const View& indices = args.inputs[1];
  const Operand operand{indices.data(), indices.dtype(), {1}};
  return {args.kernel,
          args.device,
          indices.dtype(),
          {Product(indices.shape)},
          {operand}};
}

// The last axis of the index holds coordinates, for the axes of x from axis on.
inline Extents TakenShape(const Extents& x,
                          const Extents& index,
                          int64_t axis) {
  const int64_t first = CheckedIndex(axis, Length(x), "axis");
  const int64_t end = first + Item(index, -1);
  Require(
      end <= Length(x),
      "shape " + Listed(x) + " has fewer axes than the index has coordinates");
  return Joined(Joined(Between(x, 0, first), Between(index, 0, -1)),
                From(x, end));
}

inline void CheckIndexType(const View& index) {
  Require(index.dtype() == DataType::INT32 || index.dtype() == DataType::INT64,
          "an index must be int32 or int64");
}

// A gather or a scatter in three dimensions, as TakeParams describes it.
struct Indexing {
  Extents indexed_shape, gathered_shape;
  TakeParams params;
  IndexCheck check;
};

inline Indexing IndexingOf(const Extents& x,
                           const Extents& index,
                           int64_t axis,
                           bool wraps) {
  const int64_t first = CheckedIndex(axis, Length(x), "axis");
  const Extents sizes = Between(x, first, first + Item(index, -1));
  const int64_t outer = Product(Between(x, 0, first));
  const int64_t inner = Product(From(x, first + Length(sizes)));
  const int64_t count = Product(Between(index, 0, -1));
  Indexing at = {{outer, Product(sizes), inner}, {outer, count, inner}};
  Require(sizes.size() <= std::size(at.check.sizes),
          "an index has too many coordinates");
  at.params.size = Product(sizes);
  at.params.inner = inner;
  at.params.count = at.check.count = count;
  at.check.depth = sizes.size();
  at.check.wraps = wraps;
  std::copy(sizes.begin(), sizes.end(), at.check.sizes);
  return at;
}

inline View Take(LaunchPlan* plan,
                 const View& x,
                 const View& index,
                 int64_t axis,
                 bool wraps,
                 bool value_error) {
  const Extents shape = TakenShape(x.shape, index.shape, axis);
  CheckIndexType(index);
  if (Product(shape) == 0) return Zeros(shape, x.dtype());
  Require(Product(x.shape) > 0, "an index is outside an empty axis");
  Indexing at = IndexingOf(x.shape, index.shape, axis, wraps);
  at.check.value_error = value_error;
  const Views inputs = {Dense(plan, x, at.indexed_shape), Dense(plan, index)};
  // MPSGraph was reported to gather integers through float32.
  const bool by_graph = IsFloat(x) && !plan->prefers_shaders();
  const View taken = Temporary(at.gathered_shape, x.dtype());
  AddExternKernel(plan, inputs, {taken}, [=](ExternArgs args) {
    args.inputs[1] = ScratchView({at.check.count},
                                 DataType::INT32,
                                 CheckIndices(IndicesOf(args), at.check));
    if (by_graph) return RunExternGraph(args, at.params, TakeGraph);
    RunPerElement(args, at.params, {kTakeSource, {kIndexParamsSource}});
  });
  return Reshape(plan, taken, shape);
}

// For each offset, a list of the terms that go there. The table starts with
// where each list begins in it, and where the last one ends.
inline std::vector<int32_t> TermsByOffset(const int32_t* offsets,
                                          int64_t count,
                                          int64_t size) {
  std::vector<int32_t> table(size + 1 + count);
  table[0] = size + 1;
  for (int64_t term = 0; term < count; ++term) ++table[offsets[term] + 1];
  std::partial_sum(table.begin(), table.begin() + size + 1, table.begin());
  std::vector<int32_t> next(table.begin(), table.begin() + size);
  for (int64_t term = 0; term < count; ++term)
    table[next[offsets[term]]++] = term;
  return table;
}

// The host sorts the terms, so it waits if the GPU computes the indices.
inline void RunScatterAdd(ExternArgs args,
                          const TakeParams& params,
                          const IndexCheck& check) {
  const LaunchArgs indices = IndicesOf(args);
  const std::shared_ptr<char[]> offsets = CheckIndicesOnHost(indices, check);
  const auto lists = std::make_shared<std::vector<int32_t>>(
      TermsByOffset(reinterpret_cast<const int32_t*>(offsets.get()),
                    params.count,
                    params.size));
  args.inputs[1] = ScratchView({static_cast<int64_t>(lists->size())},
                               DataType::INT32,
                               {lists, reinterpret_cast<char*>(lists->data())});
  RunPerElement(args, params, {kScatterAddSource, {kIndexParamsSource}});
}

// The adjoint of Take, for a tensor of that shape.
inline View ScatterAdd(LaunchPlan* plan,
                       const View& terms,
                       const View& index,
                       const Extents& shape,
                       int64_t axis,
                       bool wraps) {
  Require(TakenShape(shape, index.shape, axis) == terms.shape,
          "shape " + Listed(terms.shape) + " does not fit the index");
  CheckIndexType(index);
  if (Product(terms.shape) == 0 || Product(shape) == 0)
    return Zeros(shape, terms.dtype());
  const Indexing at = IndexingOf(shape, index.shape, axis, wraps);
  const Views inputs = {Dense(plan, terms, at.gathered_shape),
                        Dense(plan, index)};
  const View sums = Temporary(at.indexed_shape, NumberType(terms.dtype()));
  AddExternKernel(plan, inputs, {sums}, [=](const ExternArgs& args) {
    RunScatterAdd(args, at.params, at.check);
  });
  return Reshape(plan, sums, shape);
}

inline MPSGraphTensor* TakeGridGraph(GraphArgs* args,
                                     const GraphTensors& inputs,
                                     const TakeGridParams&) {
  MPSGraphTensor* columns = args->Gather(inputs[0], inputs[2], /*axis=*/2);
  return args->Gather(columns, inputs[1], /*axis=*/1);
}

inline View TableWithin(const Extents& indices, int64_t size) {
  for (int64_t index : indices)
    Require(index >= 0 && index < size, "an index lies outside its axis");
  return TableOf<int32_t>(indices);
}

// An image's pixels at some of its rows and some of its columns, in one pass.
inline View TakeGrid(LaunchPlan* plan,
                     const View& x,
                     const Extents& rows,
                     const Extents& columns) {
  const int64_t height = Item(x.shape, -2);
  const int64_t width = Item(x.shape, -1);
  const Extents shape =
      Joined(Between(x.shape, 0, -2), {Length(rows), Length(columns)});
  if (Product(shape) == 0) return Zeros(shape, x.dtype());
  const Views tables = {TableWithin(rows, height), TableWithin(columns, width)};
  const Views inputs = {
      Dense(plan, x, {-1, height, width}), tables[0], tables[1]};
  const int64_t planes = inputs[0].shape[0];
  // A graph holds every row of the image at its new width.
  CheckExternSize(planes * height * Length(columns));
  const bool by_graph = IsFloat(x) && !plan->prefers_shaders();
  TakeGridParams params;
  params.rows = rows.size();
  params.columns = columns.size();
  params.height = height;
  params.width = width;
  const View taken =
      Temporary({planes, Length(rows), Length(columns)}, x.dtype());
  AddExternKernel(plan, inputs, {taken}, [=](const ExternArgs& args) {
    if (by_graph) return RunExternGraph(args, params, TakeGridGraph);
    RunRegisterBlocked(args,
                       params,
                       {kTakeGridSource, {kIndexParamsSource}},
                       params.rows,
                       params.columns);
  });
  return Reshape(plan, taken, shape);
}

}  // namespace phi::mpsgen
