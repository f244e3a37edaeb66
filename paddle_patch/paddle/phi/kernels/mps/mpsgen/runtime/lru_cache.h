// Copyright (c) 2026 PaddlePaddle Authors. All Rights Reserved.
//
// Licensed under the Apache License, Version 2.0 (the "License");
// you may not use this file except in compliance with the License.
// You may obtain a copy of the License at
//
//     http://www.apache.org/licenses/LICENSE-2.0
//
// Unless required by applicable law or agreed to in writing, software
// distributed under the License is distributed on an "AS IS" BASIS,
// WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
// See the License for the specific language governing permissions and
// limitations under the License.

// A map of bounded size, which drops the entry that was used least recently.

#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "paddle/phi/kernels/mps/mpsgen/runtime/launch_args.h"

namespace phi::mpsgen {

// Its owner does the locking.
template <typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  // Null if the key is absent.
  Value* Find(const Extents& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.last_use = ++clock_;
    return &found->second.value;
  }

  // Replaces any value that the key already has.
  Value* Insert(const Extents& key, Value value) {
    entries_[key] = {std::move(value), ++clock_};
    if (entries_.size() > capacity_) {
      entries_.erase(std::min_element(
          entries_.begin(), entries_.end(), [](const auto& a, const auto& b) {
            return a.second.last_use < b.second.last_use;
          }));
    }
    return Find(key);
  }

  void Clear() { entries_.clear(); }

 private:
  struct Entry {
    Value value;
    uint64_t last_use;
  };

  size_t capacity_;
  std::map<Extents, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace phi::mpsgen
