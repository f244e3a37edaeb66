#include "nodes.h"

#include <set>

#include "arithmetic.h"
#include "control.h"

namespace emulator {
namespace {

bool IsZero(const NodeRef& node) {
  return node->elementwise == "constant" && node->type == Type::kFloat &&
         node->shape.empty() && *node->compute({}).as<float>() == 0;
}

// What MPSGraph is known to rewrite and, in harsh mode, what it might.
NodeRef Rewritten(const std::string& name, const std::vector<NodeRef>& args) {
  const bool adds = name == "addition";
  if ((!adds && name != "subtraction") || args[0]->type != Type::kFloat)
    return nullptr;
  for (int side : {0, 1}) {
    const NodeRef& term = args[side];
    const NodeRef& other = args[1 - side];
    if (adds && IsZero(term)) return other;
    if (!settings.harsh || term->elementwise != "multiplication") continue;
    std::vector<NodeRef> fused = {term->args[0], term->args[1], other};
    NodeRef& subtracted = fused[side == 0 ? 2 : 0];
    if (!adds) subtracted = Apply("negative", {subtracted});
    return Apply("fused", fused);
  }
  return nullptr;
}

// Arithmetic on a narrow type rounds, or wraps, after each operation.
NodeRef ThroughWiderType(const std::string& name, std::vector<NodeRef> args) {
  const Type narrow = args.back()->type;
  const bool is_float = narrow == Type::kHalf || narrow == Type::kBFloat;
  if (!is_float && (narrow < Type::kUInt8 || narrow > Type::kInt16))
    return nullptr;
  const Type wide = is_float ? Type::kFloat : Type::kInt32;
  for (NodeRef& arg : args) {
    Require(arg->type == narrow || arg->type == Type::kBool,
            "an operation on mixed data types aborts");
    if (arg->type == narrow) arg = Converted(arg, wide, false);
  }
  const NodeRef result = Apply(name, args);
  return result->type == wide ? Converted(result, narrow, false) : result;
}

}  // namespace

NodeRef Placeholder(const Shape& shape, Type type) {
  Require(shape.size() <= 16, "the rank is above 16");
  return Make({{}, shape, type, nullptr, "placeholder"});
}

NodeRef Constant(const Value& value) {
  const auto compute = [value](const std::vector<Value>&) { return value; };
  return Make({{}, value.shape, value.type, compute, "constant"});
}

NodeRef Apply(const std::string& name, const std::vector<NodeRef>& args) {
  if (name == "identity") {
    Require(args[0]->type != Type::kHalf,
            "on float16, identity was measured to lose NaN and -0");
    return Converted(args[0], args[0]->type, true);
  }
  if (NodeRef rounded = ThroughWiderType(name, args)) return rounded;
  Shape shape;
  std::vector<Type> types;
  for (const NodeRef& arg : args) {
    shape = Broadcast(shape, arg->shape);
    types.push_back(arg->type);
  }
  const Elementwise operation = FindElementwise(name, types);
  RequireSupported(name != "complex" || args[0]->shape == args[1]->shape,
                   "the parts of a complex tensor are not known to broadcast");
  if (NodeRef rewritten = Rewritten(name, args)) return rewritten;
  const auto compute = [operation](std::vector<Value> values) {
    Shape common;
    for (const Value& value : values) common = Broadcast(common, value.shape);
    for (Value& value : values) value = Expanded(value, common);
    Value out = Value::Fresh(common, operation.result);
    operation.run(values.data(), &out);
    return out;
  };
  return Make({args, shape, operation.result, compute, name});
}

NodeRef Converted(const NodeRef& x, Type type, bool keeps_bits) {
  if (keeps_bits && type != x->type) {
    RequireSupported(BytesOf(type) == BytesOf(x->type),
                     "reinterpreting to another size is not emulated");
    Require(!x->shape.empty(), "reinterpreting fails on rank 0");
  }
  const auto compute = [=](const std::vector<Value>& values) {
    const Value& value = values[0];
    return keeps_bits ? Value{value.shape, type, value.bytes}
                      : Cast(value, type);
  };
  return Make({{x}, x->shape, type, compute, "cast"});
}

std::vector<NodeRef> InOrder(const std::vector<NodeRef>& targets) {
  std::vector<NodeRef> order;
  std::set<NodeRef> seen;
  const std::function<void(const NodeRef&)> visit = [&](const NodeRef& node) {
    if (!seen.insert(node).second) return;
    for (const NodeRef& arg : node->args) visit(arg);
    order.push_back(node);
  };
  for (const NodeRef& target : targets) visit(target);
  return order;
}

std::vector<Value> Evaluate(const std::vector<NodeRef>& order,
                            const std::vector<NodeRef>& targets,
                            std::map<const Node*, Value> values) {
  const FlushSubnormals flush;
  std::map<const Node*, int> uses_left;
  for (const NodeRef& target : targets) ++uses_left[target.get()];
  for (const NodeRef& node : order) {
    for (const NodeRef& arg : node->args) ++uses_left[arg.get()];
  }
  for (const NodeRef& node : order) {
    if (!node->compute) continue;
    std::vector<Value> args;
    for (const NodeRef& arg : node->args) {
      args.push_back(values.at(arg.get()));
      if (--uses_left[arg.get()] == 0) values.erase(arg.get());
    }
    values[node.get()] = node->compute(args);
    counts.graph_nodes += !args.empty();
  }
  std::vector<Value> results;
  for (const NodeRef& target : targets)
    results.push_back(values.at(target.get()));
  return results;
}

}  // namespace emulator
