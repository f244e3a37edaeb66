// Compiling a graph, and encoding its runs.

#include <Block.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>

#include "graph.h"

using namespace emulator;

namespace {

struct ShapedType : State {
  Shape shape;
  Type type;
};

struct Compilation : State {
  MPSGraphOptimization level = MPSGraphOptimizationLevel1;
};

struct Execution : State {
  std::shared_ptr<void> completion_handler;
};

struct Executable : State {
  Retained feeds;
  std::vector<NodeRef> order;
  std::mutex in_use;
  // Apple specialises for each set of input shapes, and may keep them all.
  std::map<std::vector<Shape>, std::vector<char>> specialisations;
};

constexpr size_t kSpecialisationBytes = 4096;

void CheckFits(const Value& value, const Node& node) {
  Require(value.type == node.type,
          "an array's data type differs from its tensor's");
  Require(value.shape.size() == node.shape.size(),
          "an array's rank differs from its tensor's");
  for (size_t d = 0; d < node.shape.size(); ++d) {
    Require(node.shape[d] == -1 || node.shape[d] == value.shape[d],
            "an array's shape differs from its tensor's");
  }
}

void CheckOverlap(const Value& input,
                  const Value& result,
                  const std::vector<NodeRef>& order) {
  const auto end = [](const Value& value) {
    return value.bytes.get() + Count(value.shape) * BytesOf(value.type);
  };
  if (end(input) <= result.bytes.get() || end(result) <= input.bytes.get())
    return;
  Require(input.bytes == result.bytes && input.shape == result.shape &&
              input.type == result.type,
          "a result partly overlaps an input");
  for (const NodeRef& node : order)
    Require(node->name != "reduction",
            "only elementwise work may run in place");
}

}  // namespace

@implementation MPSGraphShapedType
- (instancetype)initWithShape:(MPSShape*)shape dataType:(MPSDataType)type {
  StateOf<ShapedType>(self).shape = ShapeFor(shape);
  StateOf<ShapedType>(self).type = TypeFor(type);
  return self;
}
@end

@implementation MPSGraphDevice
+ (instancetype)deviceWithMTLDevice:(id<MTLDevice>)device {
  Require(device != nil, "the device is nil");
  return [[self new] autorelease];
}
@end

@implementation MPSGraphCompilationDescriptor
- (void)setOptimizationLevel:(MPSGraphOptimization)level {
  RequireMacOS(123, "optimizationLevel");
  StateOf<Compilation>(self).level = level;
}
@end

@implementation MPSGraphExecutableExecutionDescriptor
- (void)setCompletionHandler:(MPSGraphExecutableCompletionHandler)handler {
  StateOf<Execution>(self).completion_handler.reset(
      _Block_copy(reinterpret_cast<const void*>(handler)), _Block_release);
}
@end

@implementation MPSGraph
- (instancetype)init {
  ++counts.graphs_built;
  return [super init];
}

- (MPSGraphExecutable*)
        compileWithDevice:(MPSGraphDevice*)device
                    feeds:(MPSGraphTensorShapedTypeDictionary*)feeds
            targetTensors:(NSArray<MPSGraphTensor*>*)targets
         targetOperations:(NSArray<MPSGraphOperation*>*)operations
    compilationDescriptor:(MPSGraphCompilationDescriptor*)descriptor {
  Require(settings.macos < 123 ||
              (descriptor && StateOf<Compilation>(descriptor).level ==
                                 MPSGraphOptimizationLevel0),
          "optimization level 1 may leave the GPU, with unknown results");
  Require([targets count] == 1 && [operations count] == 0,
          "only one target tensor is emulated");
  MPSGraphExecutable* object = [[MPSGraphExecutable new] autorelease];
  Executable& executable = StateOf<Executable>(object);
  executable.order = InOrder(NodeIn(self, [targets objectAtIndex:0]));
  Require(executable.order.back()->compute != nullptr,
          "the target is a placeholder");

  // Backwards, since a dictionary promises no order.
  NSMutableArray<MPSGraphTensor*>* order = [NSMutableArray array];
  std::set<NodeRef> fed;
  for (const Retained& held : StateOf<Graph>(self).tensors) {
    MPSGraphShapedType* type = [feeds objectForKey:Object(held)];
    if (!type) continue;
    const NodeRef node = NodeIn(self, Object(held));
    CheckFits({StateOf<ShapedType>(type).shape,
               StateOf<ShapedType>(type).type,
               nullptr},
              *node);
    fed.insert(node);
    [order insertObject:Object(held) atIndex:0];
  }
  for (const NodeRef& node : executable.order)
    Require(node->compute || fed.count(node), "a placeholder has no feed");
  executable.feeds = Retain(order);
  ++counts.graphs_compiled;
  return object;
}
@end

@implementation MPSGraphExecutable
- (NSArray<MPSGraphTensor*>*)feedTensors {
  return Object(StateOf<Executable>(self).feeds);
}

- (NSArray<MPSGraphTensorData*>*)
    encodeToCommandBuffer:(MPSCommandBuffer*)commands
              inputsArray:(NSArray<MPSGraphTensorData*>*)inputs
             resultsArray:(NSArray<MPSGraphTensorData*>*)results
      executionDescriptor:(MPSGraphExecutableExecutionDescriptor*)descriptor {
  Executable& executable = StateOf<Executable>(self);
  const std::unique_lock alone(executable.in_use, std::try_to_lock);
  Require(alone.owns_lock(), "two threads use one executable at once");
  std::this_thread::yield();

  NSArray<MPSGraphTensor*>* feeds = [self feedTensors];
  Require([inputs count] == [feeds count] && [results count] == 1,
          "the number of arrays is wrong");
  const Value result = StateOf<Array>([results objectAtIndex:0]).value;
  CheckFits(result, *executable.order.back());
  std::map<const Node*, Value> values;
  std::vector<Shape> shapes;
  for (NSUInteger i = 0; i < [feeds count]; ++i) {
    const Node& feed = *StateOf<Tensor>([feeds objectAtIndex:i]).node;
    const Value& input = values[&feed] =
        StateOf<Array>([inputs objectAtIndex:i]).value;
    CheckFits(input, feed);
    CheckOverlap(input, result, executable.order);
    shapes.push_back(input.shape);
  }
  executable.specialisations[shapes].resize(kSpecialisationBytes);

  Encode(commands, [order = executable.order, values, result] {
    const Value computed = Evaluate(order, values);
    Require(computed.shape == result.shape,
            "the result array has the wrong shape");
    std::memmove(result.bytes.get(),
                 computed.bytes.get(),
                 Count(result.shape) * BytesOf(result.type));
  });
  // Apple says that encoding may commit the buffer and start another. Here it
  // always does, so only the handler learns of the graph's error.
  const std::shared_ptr<void> handler =
      descriptor ? StateOf<Execution>(descriptor).completion_handler : nullptr;
  CommitAndContinue(commands, [handler](NSError* error) {
    if (handler)
      reinterpret_cast<MPSGraphExecutableCompletionHandler>(handler.get())(
          nil, error);
  });
  return results;
}
@end
