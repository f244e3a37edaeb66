// What kernel libraries have freed lately. A buffer that wraps host memory does
// not keep that memory alive.

#pragma once

#include <vector>

namespace emulator {

bool WasAnyFreed(const std::vector<const char*>& addresses);

}  // namespace emulator
