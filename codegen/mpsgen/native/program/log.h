// A description of each segment that runs, kept only while somebody asks for
// it.

#pragma once

#include <mutex>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "program/executor.h"

namespace program {

class Log {
 public:
  static Log& Instance() {
    static auto& log = *new Log;
    return log;
  }

  void Start() {
    const std::lock_guard<std::mutex> lock(mutex_);
    text_ = "";
  }

  // One line for each segment, which runtime/programs/log.py reads.
  std::string Stop() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return std::exchange(text_, std::nullopt).value_or("");
  }

  void Add(const std::string& reason, const Figures& figures) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!text_ || figures.launches.empty()) return;
    std::ostringstream line;
    line << reason << '\t' << figures.temporary_bytes << '\t'
         << figures.most_alive_bytes << '\t' << figures.mapping_seconds << '\t'
         << figures.waiting_seconds;
    for (const std::string& launch : figures.launches) line << '\t' << launch;
    *text_ += line.str() + "\n";
  }

 private:
  std::mutex mutex_;
  std::optional<std::string> text_;
};

}  // namespace program
