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

// Shader source to pipelines, compiled once for each combination of dtypes.

#pragma once

#include <map>
#include <mutex>
#include <string>

#include "paddle/phi/kernels/mps/mpsgen/runtime/device.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/source.h"

namespace phi::mpsgen {

inline NSString* Text(const char* text) {
  return [NSString stringWithUTF8String:text];
}

inline NSDictionary<NSString*, NSObject*>* MacroDictionary(
    const LaunchArgs& launch) {
  NSMutableDictionary<NSString*, NSObject*>* macros =
      [NSMutableDictionary dictionary];
  for (const auto& [name, value] : ShaderMacros(launch))
    [macros setObject:Text(value.c_str()) forKey:Text(name.c_str())];
  return macros;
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

// Needs no bound: there are only so many shaders, dtypes and variants.
class ShaderCache {
 public:
  static ShaderCache& Instance() {
    static auto& cache = *new ShaderCache;
    return cache;
  }

  // The pipeline lives at least until the pool drains.
  id<MTLComputePipelineState> Find(const LaunchArgs& launch,
                                   const Schedule& schedule,
                                   const char* formula,
                                   const char* variant) {
    const Variant* apart = CompiledApart(schedule, variant);
    Extents key = {reinterpret_cast<intptr_t>(formula),
                   apart ? apart - schedule.variants.data() : -1,
                   static_cast<int64_t>(schedule.variants.size()),
                   reinterpret_cast<intptr_t>(launch.device),
                   static_cast<int64_t>(launch.dtype)};
    for (const Operand& operand : launch.operands)
      key.push_back(static_cast<int64_t>(operand.dtype));
    key.insert(key.end(), launch.config.begin(), launch.config.end());
    const std::lock_guard<std::mutex> lock(mutex_);
    Entry& entry = entries_[key];
    if (!entry.library)
      entry.library = NewLibrary(
          launch, ShaderSource(launch, schedule, formula, apart).c_str());
    id<MTLComputePipelineState>& pipeline = entry.pipelines[variant];
    if (!pipeline) pipeline = NewPipeline(launch, entry.library, variant);
    return [[pipeline retain] autorelease];
  }

  void Clear() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto& [key, entry] : entries_) {
      for (const auto& [variant, pipeline] : entry.pipelines)
        [pipeline release];
      [entry.library release];
    }
    entries_.clear();
  }

 private:
  struct Entry {
    id<MTLLibrary> library = nil;
    std::map<std::string, id<MTLComputePipelineState>> pipelines;
  };

  static id<MTLLibrary> NewLibrary(const LaunchArgs& launch,
                                   const char* source) {
    MTLCompileOptions* options = [[[MTLCompileOptions alloc] init] autorelease];
    ChooseSafeMath(options);
    [options setLanguageVersion:LanguageFor(launch)];
    [options setPreprocessorMacros:MacroDictionary(launch)];
    NSError* error = nil;
    id<MTLLibrary> library = [DeviceOf(launch) newLibraryWithSource:Text(source)
                                                            options:options
                                                              error:&error];
    if (!library)
      ThrowUnavailable(launch.kernel,
                       "its shader did not compile: " + Describe(error));
    return library;
  }

  static id<MTLComputePipelineState> NewPipeline(const LaunchArgs& launch,
                                                 id<MTLLibrary> library,
                                                 const char* variant) {
    id<MTLFunction> function =
        [[library newFunctionWithName:Text(variant)] autorelease];
    if (!function)
      ThrowInvalid(launch.kernel,
                   std::string("its shader has no variant ") + variant +
                       " for these shapes");
    NSError* error = nil;
    id<MTLComputePipelineState> pipeline =
        [DeviceOf(launch) newComputePipelineStateWithFunction:function
                                                        error:&error];
    if (!pipeline)
      ThrowUnavailable(launch.kernel,
                       "Metal made no pipeline: " + Describe(error));
    return pipeline;
  }

  std::mutex mutex_;
  std::map<Extents, Entry> entries_;
};

}  // namespace phi::mpsgen
