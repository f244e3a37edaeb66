// The C++ state behind the emulator's Objective-C objects.

#pragma once

#import <MetalPerformanceShadersGraph/MetalPerformanceShadersGraph.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "control.h"
#include "values.h"

namespace emulator {

struct State {
  virtual ~State() = default;
};

template <typename S>
S& StateOf(id object) {
  Require(object != nil, "an argument is nil");
  void*& state = static_cast<EmulatedObject*>(object)->_state;
  if (!state) state = static_cast<State*>(new S);
  S* typed = dynamic_cast<S*>(static_cast<State*>(state));
  Require(typed, "an argument is of the wrong class");
  return *typed;
}

// Holds one reference to an object.
using Retained = std::shared_ptr<void>;

inline Retained Retain(id object) {
  return Retained([object retain],
                  [](void* held) { [static_cast<id>(held) release]; });
}

inline id Object(const Retained& held) { return static_cast<id>(held.get()); }

// What a buffer holds. It outlives the buffer while commands still use it.
struct Memory : State {
  std::shared_ptr<char[]> bytes;
  size_t length = 0;
};

Type TypeFor(MPSDataType type);
Shape ShapeFor(MPSShape* shape);
NSError* ErrorWith(const std::string& message);

// A buffer that some work reads or writes, and the first byte that it is given.
struct Use {
  Retained buffer;
  const char* start;
};

// Adds work to a command buffer. Nothing runs until someone waits.
void Encode(id<MTLCommandBuffer> commands,
            const std::vector<Use>& uses,
            std::function<void()> work);
// Commits what has been encoded, and goes on in a new underlying buffer.
void CommitAndContinue(id<MTLCommandBuffer> commands,
                       std::function<void(NSError*)> on_completion);
void SetEncoding(id<MTLCommandBuffer> commands, bool is_encoding);

id<MTLCommandQueue> NewQueue();
id<MTLComputeCommandEncoder> MakeEncoder(id<MTLCommandBuffer> commands);
id<MTLLibrary> NewLibrary(NSString* source,
                          MTLCompileOptions* options,
                          NSError** error);
id<MTLComputePipelineState> NewPipeline(id<MTLFunction> function);

}  // namespace emulator
