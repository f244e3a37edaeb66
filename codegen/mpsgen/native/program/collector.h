// Tells which results Paddle has dropped, although it frees them on a thread of
// its own.
//
// A result that is still queued there looks alive, and would be stored. That is
// safe, but the shaders would then differ from run to run. So a segment waits
// until as few of its results are alive as the last time that it ran.

#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "paddle/phi/kernels/mps/mpsgen/runtime/lru_cache.h"

namespace program {

// What identifies a segment: its kernels, and the tensors that they write. A
// tensor keeps its address from one run of a program to the next.
struct Signature {
  uint64_t kernels = 0;
  uint64_t tensors = 0;

  void Add(const char* kernel, const void* tensor) {
    kernels = kernels * 31 + reinterpret_cast<uintptr_t>(kernel);
    tensors = tensors * 31 + reinterpret_cast<uintptr_t>(tensor);
  }
};

class CollectorWatch {
 public:
  void AwaitCollector(const Signature& signature,
                      const std::function<size_t()>& count_alive) {
    const int64_t kernels = signature.kernels;
    const int64_t tensors = signature.tensors;
    size_t alive = count_alive();
    if (const size_t* expected = survivors_.Find({kernels, tensors})) {
      const Clock::time_point limit = Clock::now() + kLongestWait;
      while (alive > *expected && Clock::now() < limit) {
        std::this_thread::sleep_for(kPause);
        alive = count_alive();
      }
    } else if (alive > 1) {
      // It waits until the count has stopped falling. A program that gets new
      // tensors for each run must not pay the long pause each time.
      const auto pause = survivors_.Find({kernels}) ? kPause : kFirstPause;
      for (size_t before = 0; alive != before; alive = count_alive()) {
        before = alive;
        std::this_thread::sleep_for(pause);
      }
    }
    survivors_.Insert({kernels}, alive);
    survivors_.Insert({kernels, tensors}, alive);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kPause{50};
  static constexpr std::chrono::microseconds kFirstPause{20'000};
  static constexpr std::chrono::microseconds kLongestWait{100'000};

  phi::mpsgen::LruCache<size_t> survivors_{1024};
};

}  // namespace program
