#pragma once

#include <vector>

#include "nodes.h"
#include "objects.h"

namespace emulator {

struct Tensor : State {
  NodeRef node;
  const void* graph;
};

// A graph owns its tensors.
struct Graph : State {
  std::vector<Retained> tensors;
};

inline NodeRef NodeIn(MPSGraph* graph, MPSGraphTensor* tensor) {
  Require(StateOf<Tensor>(tensor).graph == graph,
          "a tensor belongs to another graph");
  return StateOf<Tensor>(tensor).node;
}

inline MPSGraphTensor* Add(MPSGraph* graph, const NodeRef& node) {
  MPSGraphTensor* tensor = [MPSGraphTensor new];
  StateOf<Tensor>(tensor).node = node;
  StateOf<Tensor>(tensor).graph = graph;
  StateOf<Graph>(graph).tensors.push_back(Retain(tensor));
  [tensor release];
  return tensor;
}

struct ShapedType : State {
  Shape shape;
  Type type;
};

// An array in a buffer.
struct Array : State {
  Value value;
  Retained buffer;

  Use AsUse() const { return {buffer, value.bytes.get()}; }
};

}  // namespace emulator
