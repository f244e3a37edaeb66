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

class CollectorWatch {
 public:
  // `signature` identifies the segment.
  void AwaitCollector(int64_t signature,
                      const std::function<size_t()>& count_alive) {
    size_t alive = count_alive();
    if (const size_t* expected = survivors_.Find({signature})) {
      const Clock::time_point limit = Clock::now() + kLongestWait;
      while (alive > *expected && Clock::now() < limit) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        alive = count_alive();
      }
    } else if (alive > 1) {
      // The first time, it waits until the count has stopped falling.
      for (size_t before = 0; alive != before; alive = count_alive()) {
        before = alive;
        std::this_thread::sleep_for(kFirstWait);
      }
    }
    survivors_.Insert({signature}, alive);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kFirstWait{2};
  static constexpr std::chrono::milliseconds kLongestWait{50};

  phi::mpsgen::LruCache<size_t> survivors_{1024};
};

}  // namespace program
