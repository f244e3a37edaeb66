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

// Compiled Metal source, kept in a bounded cache that any thread may use.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"
#include "paddle/phi/kernels/mps/mpsgen/runtime/lru_cache.h"

namespace phi::mpsgen {

struct LibrarySource {
  std::string text;
  std::map<std::string, std::string> macros;
};

inline NSString* Text(const std::string& text) {
  return [NSString stringWithUTF8String:text.c_str()];
}

// The default is fast math, under which NaN and infinity mean nothing.
inline void ChooseSafeMath(MTLCompileOptions* options) {
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 150000
  if (@available(macOS 15.0, *)) {
    [options setMathMode:MTLMathModeSafe];
    [options
        setMathFloatingPointFunctions:MTLMathFloatingPointFunctionsPrecise];
    return;
  }
#endif
  [options setFastMathEnabled:false];
}

inline MTLLanguageVersion LanguageFor(const LaunchArgs& launch) {
  bool has_bfloat = launch.dtype == DataType::BFLOAT16;
  for (const Operand& operand : launch.operands)
    has_bfloat |= operand.dtype == DataType::BFLOAT16;
  if (!has_bfloat) return MTLLanguageVersion2_4;
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  if (@available(macOS 14.0, *)) {
    return MTLLanguageVersion3_1;
  }
#endif
  ThrowNeedsMacOS(launch.kernel, DataType::BFLOAT16, "14.0");
}

class ShaderCache {
 public:
  // The number of Metal libraries. Each has a few pipelines.
  static constexpr size_t kCapacity = 1024;

  static ShaderCache& Instance() {
    static auto& cache = *new ShaderCache;
    return cache;
  }

  // The pipeline of one kernel function, which lives at least until the
  // autorelease pool drains. The key identifies the library. `source` is called
  // only if that library is not in the cache.
  id<MTLComputePipelineState> Find(
      const LaunchArgs& launch,
      Extents key,
      const char* function,
      const std::function<LibrarySource()>& source) {
    key.push_back(reinterpret_cast<intptr_t>(launch.device));
    const std::lock_guard<std::mutex> lock(mutex_);
    Entry* entry = entries_.Find(key);
    if (!entry)
      entry = entries_.Insert(key, {Retained(Compile(launch, source())), {}});
    std::shared_ptr<void>& pipeline = entry->pipelines[function];
    if (!pipeline) {
      pipeline = Retained(MakePipeline(
          launch, static_cast<id>(entry->library.get()), function));
    }
    return [[static_cast<id>(pipeline.get()) retain] autorelease];
  }

  void Clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    entries_.Clear();
  }

 private:
  struct Entry {
    std::shared_ptr<void> library;
    std::map<std::string, std::shared_ptr<void>> pipelines;
  };

  static id<MTLLibrary> Compile(const LaunchArgs& launch,
                                const LibrarySource& source) {
    NSMutableDictionary<NSString*, NSObject*>* macros =
        [NSMutableDictionary dictionary];
    for (const auto& [name, value] : source.macros)
      [macros setObject:Text(value) forKey:Text(name)];
    MTLCompileOptions* options = [[[MTLCompileOptions alloc] init] autorelease];
    ChooseSafeMath(options);
    [options setLanguageVersion:LanguageFor(launch)];
    [options setPreprocessorMacros:macros];
    NSError* error = nil;
    id<MTLLibrary> library =
        [DeviceOf(launch) newLibraryWithSource:Text(source.text)
                                       options:options
                                         error:&error];
    if (!library)
      ThrowUnavailable(launch.kernel,
                       "its shader did not compile: " + Describe(error));
    return [library autorelease];
  }

  static id<MTLComputePipelineState> MakePipeline(const LaunchArgs& launch,
                                                  id<MTLLibrary> library,
                                                  const char* name) {
    id<MTLFunction> function =
        [[library newFunctionWithName:Text(name)] autorelease];
    if (!function)
      ThrowInvalid(launch.kernel,
                   std::string("its shader has no variant ") + name +
                       " for these shapes");
    NSError* error = nil;
    id<MTLComputePipelineState> pipeline =
        [DeviceOf(launch) newComputePipelineStateWithFunction:function
                                                        error:&error];
    if (!pipeline)
      ThrowUnavailable(launch.kernel,
                       "Metal made no pipeline: " + Describe(error));
    return [pipeline autorelease];
  }

  std::mutex mutex_;
  LruCache<Entry> entries_{kCapacity};
};

}  // namespace phi::mpsgen
