// Plans the memory of a segment's launches, encodes them, and waits once.

#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "program/epilogue.h"
#include "program/fused_graph.h"
#include "program/fused_shader.h"
#include "program/fuser.h"
#include "program/submission.h"

namespace program {

// A value that must end up in a tensor's memory.
struct Delivery {
  View view;
  char* target;
  // Whether the target holds a value that launches may still have to read.
  bool overwrites;
  // Whether the target outlives the program, as batch norm's statistics do.
  bool is_state;

  MemoryRange range() const {
    return {target, Product(view.shape) * BytesOf(view.dtype())};
  }
};

// What one segment took, for `show --model` and the benchmarks.
struct Figures {
  // For each launch, the kernels in it.
  std::vector<std::string> launches;
  int64_t temporary_bytes = 0;
  int64_t most_alive_bytes = 0;
  double mapping_seconds = 0;
  double waiting_seconds = 0;
};

// It keeps its buffers for the next segment.
class Executor {
 public:
  // `allocations` holds all of Paddle's memory that the steps use.
  Figures Run(std::vector<Step> steps,
              std::vector<Delivery> deliveries,
              std::vector<Holder> allocations,
              void* device) {
    std::vector<View*> results;
    for (Delivery& delivery : deliveries) results.push_back(&delivery.view);
    DropDeadSteps(results, &steps);
    ForwardCopies(results, &steps);
    DropDeadSteps(results, &steps);
    const std::vector<Launch> launches =
        Fuser(steps, MemoriesOf(results)).TakeLaunches();
    figures_ = {};
    if (launches.empty()) return figures_;

    const AutoreleasePool pool;
    const LaunchArgs origin = {launches.back().steps().back()->kernel, device};
    const std::vector<Mapping> mappings = Map(origin, std::move(allocations));
    MemorySet state;
    for (const Delivery& delivery : deliveries) {
      if (!CanWriteDirectly(delivery, launches)) continue;
      delivery.view.memory->data = delivery.target;
      if (delivery.is_state) state.insert(delivery.view.memory.get());
    }
    PlaceTemporaries(origin, launches, deliveries);

    Stream stream(origin.kernel, device, [&](const auto& commands) {
      Submit(commands, mappings);
    });
    try {
      for (const Launch& launch : launches) {
        // After a bad index, op by op leaves all later state as it was.
        if (stream.has_error_flags() && Stores(launch, state))
          stream.Synchronize();
        Enqueue(launch, device);
      }
    } catch (...) {
      // Op by op, the steps before the failing one have run.
      stream.Synchronize();
      throw;
    }
    for (const Delivery& delivery : deliveries) {
      if (delivery.view.data() == delivery.target) continue;
      if (stream.has_error_flags() && delivery.is_state) stream.Synchronize();
      const DataType dtype = delivery.view.dtype();
      CopyElements({Product(delivery.view.shape)},
                   {delivery.view.data(), dtype, {1}},
                   {delivery.target, dtype, {1}});
    }
    stream.Synchronize();
    return figures_;
  }

 private:
  class Stopwatch {
   public:
    explicit Stopwatch(double* total) : total_(*total) {}
    ~Stopwatch() {
      total_ += std::chrono::duration<double>(Clock::now() - start_).count();
    }

   private:
    using Clock = std::chrono::steady_clock;
    double& total_;
    const Clock::time_point start_ = Clock::now();
  };

  std::vector<Mapping> Map(const LaunchArgs& origin, std::vector<Holder> all) {
    const Stopwatch stopwatch(&figures_.mapping_seconds);
    const auto is_small = [](const Holder& allocation) {
      return allocation->size() < kSmallestMappedBytes;
    };
    all.erase(std::remove_if(all.begin(), all.end(), is_small), all.end());
    std::sort(all.begin(), all.end(), [](const Holder& a, const Holder& b) {
      return std::pair(a->ptr(), a.get()) < std::pair(b->ptr(), b.get());
    });
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return MappingCache::Instance().Map(origin, all);
  }

  static bool Stores(const Launch& launch, const MemorySet& memories) {
    for (const View& view : launch.stored) {
      if (memories.count(view.memory.get())) return true;
    }
    return false;
  }

  // The target's old value must have been read by the time it is written. A
  // lone stage or chain may do both: its runner deals with the overlap.
  static bool CanWriteDirectly(const Delivery& delivery,
                               const std::vector<Launch>& launches) {
    if (!delivery.overwrites) return true;
    bool is_written = false;
    for (const Launch& launch : launches) {
      const bool writes = Stores(launch, {delivery.view.memory.get()});
      const bool may_alias =
          !is_written && (!launch.head || launch.head->stage());
      is_written |= writes;
      if (!is_written || may_alias) continue;
      for (const Step* step : launch.steps()) {
        for (const View& input : step->inputs()) {
          const bool is_given = input.memory->count < 0 && input.memory->data;
          if (is_given && SpanOf(input.shape, input.Over(input.shape))
                              .Overlaps(delivery.range()))
            return false;
        }
      }
    }
    return true;
  }

  // If only the chain reads the head's result, the chain can work in place.
  static bool WorksInPlace(const Launch& launch) {
    if (!launch.head || launch.chain.empty() || launch.stored.size() != 1)
      return false;
    const Views& results = launch.head->outputs();
    const View& output = launch.stored[0];
    return results.size() == 1 && IsWhole(output) &&
           output.dtype() == results[0].dtype();
  }

  void PlaceTemporaries(const LaunchArgs& origin,
                        const std::vector<Launch>& launches,
                        const std::vector<Delivery>& deliveries) {
    std::map<Memory*, Lifetime> lifetimes;
    std::vector<Lifetime*> in_order;
    const auto use = [&](const View& view, size_t time, bool is_written) {
      Memory* memory = view.memory.get();
      if (memory->data || (!is_written && !lifetimes.count(memory))) return;
      const int64_t bytes = memory->count * BytesOf(memory->dtype);
      const auto [entry, is_new] = lifetimes.emplace(
          memory, Lifetime{std::max<int64_t>(bytes, 1), time, time});
      entry->second.last = std::max(entry->second.last, time);
      if (is_new) in_order.push_back(&entry->second);
    };
    const size_t end = launches.size();
    for (size_t time = 0; time < end; ++time) {
      const Launch& launch = launches[time];
      for (const Step* step : launch.steps()) {
        for (const View& input : step->inputs()) {
          // After the wait, the host reads a bad index again to name it.
          const bool may_be_index =
              !step->stage() && DomainOf(input.dtype()) == Domain::kInteger;
          use(input, may_be_index ? end : time, /*is_written=*/false);
        }
      }
      // Only a fused chain can leave an output out.
      const bool is_lone = launch.steps().size() == 1;
      if (is_lone || (launch.head && !WorksInPlace(launch))) {
        for (const View& output : launch.steps()[0]->outputs())
          use(output, time, /*is_written=*/true);
      }
      for (const View& output : launch.stored) use(output, time, true);
    }
    for (const Delivery& delivery : deliveries) use(delivery.view, end, false);

    const std::vector<int64_t> lengths = Pack(in_order, GraphTakesOffsets());
    arena_.Reserve(origin, lengths);
    for (const auto& [memory, lifetime] : lifetimes)
      memory->data = arena_.data(lifetime.buffer) + lifetime.offset;
    for (const Launch& launch : launches) {
      if (WorksInPlace(launch))
        launch.head->outputs()[0].memory->data = launch.stored[0].data();
    }
    for (int64_t length : lengths) figures_.temporary_bytes += length;
    figures_.most_alive_bytes = MostAlive(in_order);
  }

  void Enqueue(const Launch& launch, void* device) {
    const Step& first = *launch.steps()[0];
    RunningKernel() = first.kernel;
    figures_.launches.push_back(first.kernel);
    // A lone elementwise shader runs as a chain too, since the shader of a
    // chain does not depend on its size.
    const bool is_shader_chain = !launch.head && first.formula.shader;
    if (launch.steps().size() == 1 && !is_shader_chain)
      return first.node->Run(first.kernel, device);

    const Chain chain(launch);
    bool is_done = false;
    if (launch.head) {
      ChainEpilogue epilogue(chain, first.outputs()[0]);
      static_cast<const ExternKernel&>(*first.node)
          .Run(first.kernel,
               device,
               {first.outputs()[0],
                [&](ExternDispatch* dispatch) { epilogue.Append(dispatch); }});
      is_done = epilogue.is_appended();
      if (!is_done) figures_.launches.push_back(launch.chain[0].kernel);
    }
    for (size_t i = is_done ? 0 : 1; i < launch.chain.size(); ++i)
      figures_.launches.back() += std::string(" ") + launch.chain[i].kernel;
    if (is_done) return;
    const LaunchArgs arguments =
        chain.Arguments(launch.chain[0].kernel, device);
    if (launch.chain[0].formula.graph) return RunFusedGraph(chain, arguments);
    RunFusedShader(chain, arguments);
  }

  void Submit(const std::vector<Command>& commands,
              const std::vector<Mapping>& mappings) {
    const AutoreleasePool pool;
    const LaunchArgs& origin = Stream::Current()->origin();
    Submission submission(commands, arena_, mappings, &staging_);
    CommandBuffer buffer(GraphCommandBuffer(QueueOf(origin)));
    submission.Encode(&buffer);
    {
      const Stopwatch stopwatch(&figures_.waiting_seconds);
      buffer.Finish(origin);
    }
    submission.CopyBack();
  }

  BufferList arena_;
  BufferList staging_;
  Figures figures_;
};

}  // namespace program
