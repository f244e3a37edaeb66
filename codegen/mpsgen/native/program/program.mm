// One run of a whole program on one thread: it sees each kernel call, and
// decides whether the call joins the segment or ends it.

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/api/ext/op_meta_info.h"
#include "program/host_values.h"
#include "program/segment.h"

namespace program {
namespace {

using Parameters = std::vector<bridge::CallArguments::Parameter>;

// Paddle calls a custom op with no hook. One that works in place could
// overwrite an input or a weight that pending work has yet to read.
bool IsInPlaceCustomOpLoaded() {
  for (const auto& [name, ops] : paddle::OpMetaInfoMap::Instance().GetMap()) {
    for (const paddle::OpMetaInfo& op : ops) {
      if (!paddle::OpMetaInfoHelper::GetInplaceMap(op).empty()) return true;
    }
  }
  return false;
}

class ProgramRun final : public bridge::Listener {
 public:
  void Start() { defers_ = !IsInPlaceCustomOpLoaded(); }

  bool RunsOnHost(const bridge::KernelCall& call) override {
    segment_.set_cpu_reader(nullptr);
    if (!host_values_.ShouldCompute(call)) return false;
    FinishBefore(call.kernel, call.arguments.inputs(), /*is_written=*/false);
    FinishBefore(call.kernel, call.arguments.outputs(), /*is_written=*/true);
    host_values_.NoteFractions(call);
    return true;
  }

  void Enter(const bridge::KernelCall& call) override {
    // Eager code expects results at once. Another library has its own runtime.
    if (!defers_ || call.is_eager || call.library != bridge::ThisLibrary())
      return segment_.Finish(std::string(call.kernel) + " runs op by op");
    FinishBefore(call.kernel, call.arguments.inputs(), /*is_written=*/false);
    ActiveRecorder() = &segment_;
  }

  void Leave(const bridge::KernelCall&, bridge::Outcome) override {
    ActiveRecorder() = nullptr;
  }

  void EnterCpu(const std::string& name, phi::KernelContext* context) override {
    if (!context) return segment_.Finish(name + " runs on the CPU");
    Parameters inputs(1);
    Parameters outputs(1);
    for (size_t i = 0; i < context->InputsSize(); ++i)
      inputs[0].push_back(AsDense(context->MutableInputAt(i)));
    for (size_t i = 0; i < context->OutputsSize(); ++i)
      outputs[0].push_back(AsDense(context->MutableOutputAt(i)));
    FinishBefore(name, inputs, /*is_written=*/false);
    FinishBefore(name, outputs, /*is_written=*/true);
    const bool reads_pending = std::any_of(
        inputs[0].begin(), inputs[0].end(), [](const DenseTensor* input) {
          return input && IsPending(input->Holder());
        });
    segment_.set_cpu_reader(reads_pending ? &name : nullptr);
  }

  void Finish() { segment_.Finish("the program ends"); }

  void ReleaseBuffers() { segment_.ReleaseBuffers(); }

 private:
  static const DenseTensor* AsDense(const phi::TensorBase* tensor) {
    const bool is_dense = tensor && DenseTensor::classof(tensor);
    return is_dense ? static_cast<const DenseTensor*>(tensor) : nullptr;
  }

  void FinishBefore(const std::string& kernel,
                    const Parameters& parameters,
                    bool is_written) {
    segment_.RaiseKeptError();
    for (const auto& parameter : parameters) {
      for (const DenseTensor* tensor : parameter) {
        if (tensor && segment_.HasHazardWith(*tensor, is_written))
          segment_.Finish(kernel + " shares memory with pending work");
      }
    }
  }

  bool defers_ = false;
  Segment segment_;
  HostValues host_values_;
};

// Runs are reused with their buffers, and never destroyed: another thread may
// be about to lock one through a LazyAllocation.
struct IdleRuns {
  std::mutex mutex;
  std::vector<ProgramRun*> runs;
};

IdleRuns& Idle() {
  static auto& idle = *new IdleRuns;
  return idle;
}

// The runs that this thread is in, with the listener from before each.
thread_local std::vector<std::pair<ProgramRun*, bridge::Listener*>> open_runs;

}  // namespace

BRIDGE_EXPORT void ProgramBegin(const bridge::Slots* slots) {
  const std::lock_guard<std::mutex> lock(Idle().mutex);
  std::vector<ProgramRun*>& idle = Idle().runs;
  if (idle.empty()) idle.push_back(new ProgramRun);
  bridge::Listener*& listener = bridge::ThreadListener(*slots);
  open_runs.emplace_back(idle.back(), listener);
  idle.back()->Start();
  listener = idle.back();
  idle.pop_back();
}

// Returns null, or the message of an error whose Paddle code is in `code`.
BRIDGE_EXPORT const char* ProgramEnd(const bridge::Slots* slots, int* code) {
  static thread_local std::string message;
  // Python may be interrupted just before it calls ProgramBegin.
  if (open_runs.empty()) return nullptr;
  const auto [run, outer] = open_runs.back();
  open_runs.pop_back();
  bridge::ThreadListener(*slots) = outer;
  message.clear();
  try {
    run->Finish();
  } catch (const common::enforce::EnforceNotMet& error) {
    *code = error.code();
    message = error.what();
  } catch (const std::exception& error) {
    *code = common::ErrorCode::RESOURCE_EXHAUSTED;
    message = error.what();
  }
  const std::lock_guard<std::mutex> lock(Idle().mutex);
  Idle().runs.push_back(run);
  return message.empty() ? nullptr : message.c_str();
}

BRIDGE_EXPORT void ProgramReleaseMemory() {
  const AutoreleasePool pool;
  const std::lock_guard<std::mutex> lock(Idle().mutex);
  for (ProgramRun* run : Idle().runs) run->ReleaseBuffers();
  MappingCache::Instance().Clear();
}

BRIDGE_EXPORT void ProgramStartLog() { Log::Instance().Start(); }

BRIDGE_EXPORT const char* ProgramStopLog() {
  static thread_local std::string text;
  return (text = Log::Instance().Stop()).c_str();
}

}  // namespace program
