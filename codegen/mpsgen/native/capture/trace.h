// What a recording has learnt of a model: its launches, and the memory between
// them.

#pragma once

#include <cstring>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "paddle/phi/core/allocator.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/stream.h"

namespace capture {

namespace mpsgen = phi::mpsgen;

// One range of memory. A replay gives it a place in a buffer.
struct Block {
  enum Kind {
    // Launches write it.
    kComputed,
    kInput,
    // Bytes that the host made, and that are the same on every call.
    kConstant,
    // A tensor from outside the model's call. It is read where it lies.
    kWeight,
  };

  Kind kind;
  int64_t bytes;
  // Where it lay during the recording. A weight still lies there.
  char* data = nullptr;
  // For messages: "an input", or "a result of relu".
  std::string name = "";
  // Whether its values depend on an input or a weight.
  bool varies = false;
  // Whether op by op it would share its memory with another block.
  bool is_apart = false;
  bool is_made_eagerly = false;
  bool takes_offset = true;
  // Whether the host reads it after a replay.
  bool is_result = false;
  std::string contents = "";
  std::shared_ptr<phi::Allocation> holder = nullptr;
};

// Part of a block.
struct Slice {
  Block* block = nullptr;
  int64_t offset = 0;
  int64_t bytes = 0;
};

struct Step {
  mpsgen::Command command;
  // One for each of the launch's ranges.
  std::vector<Slice> slices;
};

// Memory whose values went into the trace. If they change, the trace is stale.
struct Watch {
  const char* data;
  std::string contents;
  std::shared_ptr<phi::Allocation> holder;

  bool HasChanged() const {
    return std::memcmp(data, contents.data(), contents.size()) != 0;
  }
};

struct Trace {
  std::deque<Block> blocks;
  std::vector<Step> steps;
  // An empty tensor has no block.
  std::vector<Slice> inputs;
  std::vector<Slice> outputs;
  // An int32 that a bad index or divisor sets. Null if nothing is checked.
  Block* alarm = nullptr;
  std::vector<Watch> watches;
};

}  // namespace capture
