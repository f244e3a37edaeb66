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

struct Compilation : State {
  MPSGraphOptimization level = MPSGraphOptimizationLevel1;
};

struct Execution : State {
  std::shared_ptr<void> completion_handler;
};

struct Executable : State {
  Retained feeds;
  Retained targets;
  std::vector<NodeRef> target_nodes;
  std::vector<NodeRef> order;
  std::mutex in_use;
  // Apple specialises for each set of input shapes, and may keep them all.
  std::map<std::vector<Shape>, std::vector<char>> specialisations;
};

constexpr size_t kSpecialisationBytes = 4096;

// The value is an array's Value, or a ShapedType.
void CheckFits(const auto& value, const Node& node) {
  Require(value.type == node.type,
          "an array's data type differs from its tensor's");
  Require(value.shape.size() == node.shape.size(),
          "an array's rank differs from its tensor's");
  for (size_t d = 0; d < node.shape.size(); ++d) {
    Require(node.shape[d] == -1 || node.shape[d] == value.shape[d],
            "an array's shape differs from its tensor's");
  }
}

// Runs the nodes, and writes each target's value into its array.
void Compute(const std::vector<NodeRef>& order,
             const std::vector<NodeRef>& targets,
             const std::map<const Node*, Value>& fed,
             const std::vector<Value>& arrays) {
  const std::vector<Value> computed = Evaluate(order, targets, fed);
  for (size_t i = 0; i < arrays.size(); ++i) {
    Require(computed[i].shape == arrays[i].shape,
            "the result array has the wrong shape");
    std::memmove(
        arrays[i].bytes.get(), computed[i].bytes.get(), arrays[i].size());
  }
}

void CheckOverlap(const Value& input,
                  const Value& result,
                  const Executable& executable) {
  const auto end = [](const Value& value) {
    return value.bytes.get() + value.size();
  };
  if (end(input) <= result.bytes.get() || end(result) <= input.bytes.get())
    return;
  Require(input.bytes == result.bytes && input.shape == result.shape &&
              input.type == result.type,
          "a result partly overlaps an input");
  RequireSupported(executable.target_nodes.size() == 1,
                   "the order in which results are written is unknown");
  for (const NodeRef& node : executable.order)
    Require(!node->elementwise.empty(),
            "only elementwise work may run in place");
}

std::vector<Use> UsesOf(NSArray<MPSGraphTensorData*>* inputs,
                        NSArray<MPSGraphTensorData*>* results) {
  std::vector<Use> uses;
  for (NSArray<MPSGraphTensorData*>* arrays : {inputs, results}) {
    for (MPSGraphTensorData* array in arrays)
      uses.push_back(StateOf<Array>(array).AsUse());
  }
  return uses;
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

- (void)runWithMTLCommandQueue:(id<MTLCommandQueue>)queue
                         feeds:(MPSGraphTensorDataDictionary*)feeds
              targetOperations:(NSArray<MPSGraphOperation*>*)operations
             resultsDictionary:(MPSGraphTensorDataDictionary*)results {
  RequireSupported([operations count] == 0, "only target tensors are emulated");
  std::map<const Node*, Value> fed;
  for (MPSGraphTensor* tensor in [feeds allKeys]) {
    const NodeRef feed = NodeIn(self, tensor);
    CheckFits(
        fed[feed.get()] = StateOf<Array>([feeds objectForKey:tensor]).value,
        *feed);
  }
  std::vector<NodeRef> targets;
  std::vector<Value> arrays;
  for (MPSGraphTensor* tensor in [results allKeys]) {
    const NodeRef& target = targets.emplace_back(NodeIn(self, tensor));
    const Value& array = arrays.emplace_back(
        StateOf<Array>([results objectForKey:tensor]).value);
    RequireSupported(
        array.shape == target->shape ||
            Count(array.shape) != Count(target->shape),
        "whether a result may go into an array of another shape is unknown");
    CheckFits(array, *target);
  }
  const std::vector<NodeRef> order = InOrder(targets);
  for (const NodeRef& node : order)
    Require(node->compute || fed.count(node.get()),
            "a placeholder has no feed");
  ++counts.graphs_compiled;
  id<MTLCommandBuffer> commands = [queue commandBuffer];
  Encode(commands, UsesOf([feeds allValues], [results allValues]), [=] {
    Compute(order, targets, fed, arrays);
  });
  [commands commit];
  [commands waitUntilCompleted];
}

- (MPSGraphExecutable*)
        compileWithDevice:(MPSGraphDevice*)device
                    feeds:(MPSGraphTensorShapedTypeDictionary*)feeds
            targetTensors:(NSArray<MPSGraphTensor*>*)targets
         targetOperations:(NSArray<MPSGraphOperation*>*)operations
    compilationDescriptor:(MPSGraphCompilationDescriptor*)descriptor {
  RequireSupported(
      settings.macos < 123 ||
          (descriptor && StateOf<Compilation>(descriptor).level ==
                             MPSGraphOptimizationLevel0),
      "optimization level 1 may leave the GPU, with unknown results");
  RequireSupported([targets count] > 0 && [operations count] == 0,
                   "only target tensors are emulated");
  MPSGraphExecutable* object = [[MPSGraphExecutable new] autorelease];
  Executable& executable = StateOf<Executable>(object);
  // Apple says only that targetTensors gives the order of the results.
  NSMutableArray<MPSGraphTensor*>* backwards = [NSMutableArray array];
  for (NSUInteger i = [targets count]; i-- > 0;) {
    [backwards addObject:[targets objectAtIndex:i]];
    const NodeRef node = NodeIn(self, [targets objectAtIndex:i]);
    Require(node->compute != nullptr, "the target is a placeholder");
    executable.target_nodes.push_back(node);
  }
  executable.targets = Retain(backwards);
  executable.order = InOrder(executable.target_nodes);

  // Backwards, since a dictionary promises no order.
  NSMutableArray<MPSGraphTensor*>* order = [NSMutableArray array];
  std::set<NodeRef> fed;
  for (const Retained& held : StateOf<Graph>(self).tensors) {
    MPSGraphShapedType* type = [feeds objectForKey:Object(held)];
    if (!type) continue;
    const NodeRef node = NodeIn(self, Object(held));
    CheckFits(StateOf<ShapedType>(type), *node);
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
- (NSArray<MPSGraphTensor*>*)targetTensors {
  return Object(StateOf<Executable>(self).targets);
}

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
  const std::vector<NodeRef>& targets = executable.target_nodes;
  Require([inputs count] == [feeds count] && [results count] == targets.size(),
          "the number of arrays is wrong");
  std::vector<Value> arrays;
  for (NSUInteger i = 0; i < [results count]; ++i) {
    arrays.push_back(StateOf<Array>([results objectAtIndex:i]).value);
    CheckFits(arrays.back(), *targets[i]);
  }
  std::map<const Node*, Value> values;
  std::vector<Shape> shapes;
  for (NSUInteger i = 0; i < [feeds count]; ++i) {
    const Node& feed = *StateOf<Tensor>([feeds objectAtIndex:i]).node;
    const Value& input = values[&feed] =
        StateOf<Array>([inputs objectAtIndex:i]).value;
    CheckFits(input, feed);
    for (const Value& array : arrays) CheckOverlap(input, array, executable);
    shapes.push_back(input.shape);
  }
  executable.specialisations[shapes].resize(kSpecialisationBytes);

  Encode(commands,
         UsesOf(inputs, results),
         [order = executable.order, targets, values, arrays] {
           Compute(order, targets, values, arrays);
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
