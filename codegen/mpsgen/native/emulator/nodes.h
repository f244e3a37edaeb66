// A graph's nodes, and the interpreter that runs them one by one.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "values.h"

namespace emulator {

struct Node;
using NodeRef = std::shared_ptr<const Node>;

struct Node {
  std::vector<NodeRef> args;
  Shape shape;
  Type type;
  // Empty for a placeholder.
  std::function<Value(const std::vector<Value>&)> compute;
  // The name of an elementwise operation. It is empty if an element of the
  // result depends on other indices of an argument.
  std::string elementwise = "";
};

inline NodeRef Make(Node node) {
  return std::make_shared<const Node>(std::move(node));
}

NodeRef Placeholder(const Shape& shape, Type type);
NodeRef Constant(const Value& value);
inline NodeRef Float(double x) { return Constant(Scalar(x, Type::kFloat)); }
NodeRef Apply(const std::string& name, const std::vector<NodeRef>& args);
NodeRef Converted(const NodeRef& x, Type type, bool keeps_bits);

// Every node that the targets need, each after its arguments.
std::vector<NodeRef> InOrder(const std::vector<NodeRef>& targets);
std::vector<Value> Evaluate(const std::vector<NodeRef>& order,
                            const std::vector<NodeRef>& targets,
                            std::map<const Node*, Value> values);

}  // namespace emulator
