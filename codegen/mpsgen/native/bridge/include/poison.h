#pragma once

// The byte that fills memory which nobody has written. As a float32 it is
// 1.3e36, which no tolerance forgives.
constexpr int kPoison = 0x7B;
