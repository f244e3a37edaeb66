// What runtime/capture/native.py calls.

#include <exception>
#include <string>

#include "capture/recording.h"
#include "capture/replay.h"

namespace capture {
namespace {

thread_local std::string text;

}  // namespace

// For this thread. The listener and the recorder go to each kernel library.
BRIDGE_EXPORT Recording* CaptureStart(const bridge::Slots* slots,
                                      bridge::Listener** listener,
                                      mpsgen::Recorder** recorder) {
  auto* recording = new Recording(slots);
  bridge::ActiveListener() = recording;
  *listener = recording;
  *recorder = recording;
  return recording;
}

BRIDGE_EXPORT void CaptureEnd(Recording* recording) {
  const mpsgen::AutoreleasePool pool;
  bridge::ActiveListener() = nullptr;
  delete recording;
}

BRIDGE_EXPORT void CaptureAddInput(Recording* recording,
                                   char* data,
                                   int64_t bytes) {
  recording->AddInput(data, bytes);
}

BRIDGE_EXPORT void CaptureAddOutput(Recording* recording,
                                    char* data,
                                    int64_t bytes) {
  recording->AddOutput(data, bytes);
}

BRIDGE_EXPORT bool CaptureWatch(Recording* recording,
                                const char* data,
                                int64_t bytes) {
  return recording->Watch(data, bytes);
}

BRIDGE_EXPORT bool CaptureIsWeight(Recording* recording, const char* data) {
  return recording->tracer().IsWeight(data);
}

BRIDGE_EXPORT const char* CaptureCause(const Recording* recording) {
  return (text = recording->Cause()).c_str();
}

BRIDGE_EXPORT bool CaptureHasLostWrite(const Recording* recording) {
  return recording->HasLostWrite();
}

BRIDGE_EXPORT const char* CaptureKept(const Recording* recording) {
  const Block* block = recording->Kept();
  return block ? block->name.c_str() : "";
}

// After a call that has failed.
BRIDGE_EXPORT const char* CaptureError() { return text.c_str(); }

// Null if it fails. Only CaptureEnd may follow.
BRIDGE_EXPORT Record* CaptureNewRecord(Recording* recording, Figures* figures) {
  try {
    auto* record = new Record(recording->TakeTrace());
    *figures = record->figures;
    figures->op_by_op_mapping_seconds = recording->mapping_seconds();
    return record;
  } catch (const std::exception& error) {
    text = error.what();
    return nullptr;
  }
}

BRIDGE_EXPORT bool CaptureIsStale(const Record* record) {
  return record->IsStale();
}

BRIDGE_EXPORT Replayed CaptureReplay(Record* record,
                                     const char* const* inputs,
                                     char* const* outputs) {
  try {
    return record->Replay(inputs, outputs);
  } catch (const std::exception& error) {
    text = error.what();
    return Replayed::kFailed;
  }
}

BRIDGE_EXPORT void CaptureDeleteRecord(Record* record) {
  const mpsgen::AutoreleasePool pool;
  delete record;
}

}  // namespace capture
