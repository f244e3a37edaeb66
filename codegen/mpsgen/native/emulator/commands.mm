// Queues and command buffers. Committed work stays undone until a wait.

#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <vector>

#include "objects.h"

using namespace emulator;

namespace {

NSError* Fault() { return ErrorWith("emulated GPU fault"); }

// One underlying command buffer.
struct Batch {
  std::vector<std::function<void()>> work;
  std::function<void(NSError*)> on_completion;
  std::atomic<MTLCommandBufferStatus> status{MTLCommandBufferStatusNotEnqueued};
  // Kept for the batch's own wait, since another thread's wait may run it.
  std::exception_ptr refusal;

  void Run() {
    const bool faults = settings.gpu_fault && !work.empty();
    try {
      for (const auto& step : work) {
        if (!faults) step();
      }
    } catch (...) {
      refusal = std::current_exception();
    }
    work.clear();
    if (on_completion) on_completion(faults ? Fault() : nil);
    on_completion = nullptr;
    status = faults || refusal ? MTLCommandBufferStatusError
                               : MTLCommandBufferStatusCompleted;
  }
};

struct Queue : State {
  std::mutex mutex;
  std::deque<std::shared_ptr<Batch>> committed;
};

struct Commands : State {
  Retained queue;
  std::shared_ptr<Batch> batch = std::make_shared<Batch>();
  std::vector<std::shared_ptr<Batch>> earlier;
  bool is_encoding = false;
  // Every buffer that its work uses, by where the buffer's memory starts.
  std::map<const char*, Retained> buffers;

  // Metal tracks hazards for each buffer object, and cannot see through two.
  void Add(const Retained& buffer) {
    const Memory& memory = StateOf<Memory>(Object(buffer));
    const auto after = buffers.lower_bound(memory.bytes.get() + memory.length);
    if (after != buffers.begin()) {
      const auto& [start, other] = *std::prev(after);
      const char* end = start + StateOf<Memory>(Object(other)).length;
      Require(end <= memory.bytes.get() || Object(other) == Object(buffer),
              "two buffers of a command buffer lie over one range of memory");
    }
    buffers.emplace(memory.bytes.get(), buffer);
  }

  void RequireOpen() const {
    Require(batch->status == MTLCommandBufferStatusNotEnqueued,
            "the command buffer is already committed");
  }
};

}  // namespace

@interface EmulatedQueue : EmulatedObject <MTLCommandQueue>
@end

@implementation EmulatedQueue
- (id<MTLCommandBuffer>)commandBuffer {
  return [MPSCommandBuffer commandBufferFromCommandQueue:self];
}
@end

@implementation MPSCommandBuffer
+ (instancetype)commandBufferFromCommandQueue:(id<MTLCommandQueue>)queue {
  StateOf<Queue>(queue);
  MPSCommandBuffer* commands = [[self new] autorelease];
  StateOf<Commands>(commands).queue = Retain(queue);
  return commands;
}

- (id<MTLComputeCommandEncoder>)computeCommandEncoder {
  return MakeEncoder(self);
}

- (void)commit {
  const Commands& commands = StateOf<Commands>(self);
  commands.RequireOpen();
  Require(!commands.is_encoding, "a commit came before endEncoding");
  Queue& queue = StateOf<Queue>(Object(commands.queue));
  const std::lock_guard lock(queue.mutex);
  commands.batch->status = MTLCommandBufferStatusCommitted;
  queue.committed.push_back(commands.batch);
}

- (void)waitUntilCompleted {
  const Commands& commands = StateOf<Commands>(self);
  Require([self status] != MTLCommandBufferStatusNotEnqueued,
          "a wait without a commit never ends");
  ++counts.waits;
  Queue& queue = StateOf<Queue>(Object(commands.queue));
  const std::lock_guard lock(queue.mutex);
  for (;[self status] == MTLCommandBufferStatusCommitted;
       queue.committed.pop_front()) {
    queue.committed.front()->Run();
  }
  for (const auto& batch : commands.earlier) {
    if (batch->refusal) std::rethrow_exception(batch->refusal);
  }
  if (commands.batch->refusal) std::rethrow_exception(commands.batch->refusal);
}

- (MTLCommandBufferStatus)status {
  return StateOf<Commands>(self).batch->status;
}

- (NSError*)error {
  return [self status] == MTLCommandBufferStatusError ? Fault() : nil;
}
@end

id<MTLCommandQueue> emulator::NewQueue() {
  ++counts.queues_made;
  EmulatedQueue* queue = [EmulatedQueue new];
  StateOf<Queue>(queue);
  return queue;
}

void emulator::Encode(id<MTLCommandBuffer> object,
                      const std::vector<Use>& uses,
                      std::function<void()> work) {
  Commands& commands = StateOf<Commands>(object);
  commands.RequireOpen();
  std::vector<const char*> starts;
  for (const Use& use : uses) {
    commands.Add(use.buffer);
    starts.push_back(use.start);
  }
  if (IsWatched()) work = [] {};
  commands.batch->work.push_back([starts, work = std::move(work)] {
    Require(!WasAnyFreed(starts), "memory was freed before the work was done");
    work();
  });
  ++counts.dispatches;
}

void emulator::CommitAndContinue(id<MTLCommandBuffer> object,
                                 std::function<void(NSError*)> on_completion) {
  Commands& commands = StateOf<Commands>(object);
  commands.batch->on_completion = std::move(on_completion);
  [object commit];
  commands.earlier.push_back(commands.batch);
  commands.batch = std::make_shared<Batch>();
}

void emulator::SetEncoding(id<MTLCommandBuffer> object, bool is_encoding) {
  Commands& commands = StateOf<Commands>(object);
  commands.RequireOpen();
  Require(commands.is_encoding != is_encoding,
          "a command buffer has one encoder at a time");
  commands.is_encoding = is_encoding;
}
