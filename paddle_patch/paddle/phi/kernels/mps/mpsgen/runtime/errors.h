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

#pragma once

#include <string>

#include "paddle/phi/common/data_type.h"
#include "paddle/phi/core/enforce.h"

namespace phi::mpsgen {

[[noreturn]] inline void ThrowInvalid(const char* kernel,
                                      const std::string& cause) {
  PADDLE_THROW(
      common::errors::InvalidArgument("MPS kernel %s: %s.", kernel, cause));
}

// In Python this is an IndexError, where ThrowInvalid is a ValueError.
[[noreturn]] inline void ThrowOutOfRange(const char* kernel,
                                         const std::string& cause) {
  PADDLE_THROW(common::errors::OutOfRange("MPS kernel %s: %s.", kernel, cause));
}

[[noreturn]] inline void ThrowUnavailable(const char* kernel,
                                          const std::string& cause) {
  PADDLE_THROW(
      common::errors::Unavailable("MPS kernel %s: %s.", kernel, cause));
}

// For a sound call that this GPU cannot serve. It must come before any output
// is written, so that a caller who has a CPU kernel may run that instead.
[[noreturn]] inline void Decline(const char* kernel, const std::string& cause) {
  PADDLE_THROW(common::errors::Unimplemented(
      "MPS kernel %s: %s. Run this op on the CPU.", kernel, cause));
}

[[noreturn]] inline void ThrowNeedsMacOS(const char* kernel,
                                         DataType dtype,
                                         const char* version) {
  Decline(kernel,
          DataTypeToString(dtype) + " needs macOS " + version +
              " or later, both to build and to run");
}

}  // namespace phi::mpsgen
