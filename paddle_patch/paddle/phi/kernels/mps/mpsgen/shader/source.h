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

// A whole shader, put together from a kernel's formula and a schedule.

#pragma once

#include <map>
#include <string>
#include <utility>

#include "paddle/phi/kernels/mps/mpsgen/runtime/errors.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/dispatch_plan.h"
#include "paddle/phi/kernels/mps/mpsgen/shader/embedded_metal.h"

namespace phi::mpsgen {

inline const char* ShaderType(const LaunchArgs& launch, DataType dtype) {
  constexpr std::pair<DataType, const char*> kNames[] = {
      {DataType::FLOAT32, "float"},
      {DataType::FLOAT16, "half"},
      {DataType::BFLOAT16, "bfloat"},
      {DataType::INT8, "char"},
      {DataType::INT16, "short"},
      {DataType::INT32, "int"},
      {DataType::INT64, "long"},
      {DataType::UINT8, "uchar"},
      {DataType::BOOL, "bool"},
      {DataType::COMPLEX64, "float2"}};
  for (const auto& [type, name] : kNames) {
    if (type == dtype) return name;
  }
  ThrowInvalid(launch.kernel, "the GPU has no " + DataTypeToString(dtype));
}

inline std::map<std::string, std::string> ShaderMacros(
    const LaunchArgs& launch) {
  const char* const domains[] = {
      "FLOAT_DOMAIN", "INTEGER_DOMAIN", "BOOL_DOMAIN", "COMPLEX_DOMAIN"};
  std::map<std::string, std::string> macros = {
      {"ELEMENT", ShaderType(launch, launch.dtype)},
      {"NUMBER", ShaderType(launch, NumberType(launch.dtype))},
      {domains[static_cast<int>(DomainOf(launch.dtype))], "1"}};
  for (size_t i = 0; i < launch.input_count(); ++i)
    macros["INPUT" + std::to_string(i)] =
        ShaderType(launch, launch.operands[i].dtype);
  for (size_t i = 0; i < launch.output_count; ++i) {
    const DataType dtype = launch.out(i).dtype;
    macros["RESULT" + std::to_string(i)] = ShaderType(launch, dtype);
    macros["WIDE_RESULT" + std::to_string(i)] =
        ShaderType(launch, WideType(dtype));
  }
  for (size_t i = 0; i < launch.config.size(); ++i)
    macros["CONFIG" + std::to_string(i)] = std::to_string(launch.config[i]);
  return macros;
}

// The pattern once for each number below count, with # as that number.
inline std::string Repeated(size_t count, const std::string& pattern) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    for (char letter : pattern)
      text += letter == '#' ? std::to_string(i) : std::string(1, letter);
  }
  return text;
}

inline std::string Preamble(const LaunchArgs& launch) {
  const std::map<std::string, int64_t> constants = {
      {"kInputs", launch.input_count()},
      {"kOperands", launch.operands.size()},
      {"kMaxRank", kMaxRank},
      {"kLanes", kLanes},
      {"kVectorsPerThread", kVectorsPerThread},
      {"kPartialBytes", kPartialBytes},
      {"kSimd", kSimd}};
  std::string text = "#include <metal_stdlib>\nusing namespace metal;\n";
  for (const auto& [name, value] : constants)
    text += "enum { " + name + " = " + std::to_string(value) + " };\n";
  text +=
      "#define EACH_INPUT(X)" + Repeated(launch.input_count(), " X(#)") + "\n";
  text +=
      "#define EACH_OUTPUT(X)" + Repeated(launch.output_count, " X(#)") + "\n";
  if (launch.attributes.empty()) text += "struct Attributes { char none; };\n";
  return text;
}

// The buffers are bound in this order: operands, scratch, layout, attributes.
inline std::string EntryPoint(const LaunchArgs& launch,
                              const Variant& variant) {
  std::vector<std::string> buffers;
  for (size_t i = 0; i < launch.input_count(); ++i)
    buffers.push_back("device const INPUT" + std::to_string(i) + "* in" +
                      std::to_string(i));
  for (size_t i = 0; i < launch.output_count; ++i)
    buffers.push_back("device RESULT" + std::to_string(i) + "* out" +
                      std::to_string(i));
  if (variant.has_scratch) buffers.push_back("device char* scratch");
  buffers.push_back(variant.is_wide ? "constant Layout<ulong>& layout"
                                    : "constant Layout<uint>& layout");
  buffers.push_back("constant Attributes& attrs");

  std::string text = std::string("\nkernel void ") + variant.name + "(\n";
  for (size_t i = 0; i < buffers.size(); ++i)
    text += "    " + buffers[i] + " [[buffer(" + std::to_string(i) + ")]],\n";
  if (variant.has_shared_memory)
    text += "    threadgroup uint* shared [[threadgroup(0)]],\n";
  text +=
      "    uint group [[threadgroup_position_in_grid]],\n"
      "    uint group_size [[threads_per_threadgroup]],\n"
      "    uint tid [[thread_position_in_threadgroup]]) {\n";
  text += "  const Memory memory = {" +
          Repeated(launch.input_count(), "in#, ") +
          Repeated(launch.output_count, "out#, ") + "};\n";
  text += std::string("  const ThreadIds ids = {group, group_size, tid, ") +
          (variant.has_shared_memory ? "shared" : "nullptr") +
          (variant.has_scratch ? ", scratch};\n" : ", nullptr};\n");
  return text + "  " + variant.function + "(memory, layout, attrs, ids);\n}\n";
}

// Null if the variant is compiled with the schedule's others.
inline const Variant* SeparateVariant(const Schedule& schedule,
                                      const std::string& name) {
  for (const Variant& variant : schedule.variants) {
    if (variant.name == name && variant.own_source) return &variant;
  }
  return nullptr;
}

inline std::string ShaderSource(const LaunchArgs& launch,
                                const Schedule& schedule,
                                const char* formula,
                                const Variant* separate) {
  std::string text = Preamble(launch);
  for (const char* part : schedule.before) text += part;
  text += formula;
  text += kOperandsSource;
  for (const char* part : schedule.after) text += part;
  if (separate)
    return text + separate->own_source + EntryPoint(launch, *separate);
  for (const Variant& variant : schedule.variants) {
    if (!variant.own_source) text += EntryPoint(launch, variant);
  }
  return text;
}

}  // namespace phi::mpsgen
