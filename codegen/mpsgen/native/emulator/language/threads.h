// What a compiled shader asks of the emulator while one of its threads runs.

#pragma once

extern "C" {
// The memory bound at an index, checked against the parameter that takes it.
void* metal_buffer(unsigned index,
                   unsigned long least_bytes,
                   unsigned long alignment,
                   bool writes);
void* metal_threadgroup_memory(unsigned index);
void metal_barrier();
unsigned metal_shuffle_xor(unsigned bits, unsigned mask);
}
