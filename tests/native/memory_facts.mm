// Uses and misuses of buffers over host memory. This follows facts.mm.

namespace {

float Wrap(size_t offset, size_t length) {
  alignas(65536) static char pages[2 * 65536];
  return [[Gpu() newBufferWithBytesNoCopy:pages + offset
                                   length:length
                                  options:kShared
                              deallocator:nil] autorelease] != nil;
}

id<MTLBuffer> Over(void* pages, size_t count) {
  return [[Gpu() newBufferWithBytesNoCopy:pages
                                   length:count * getpagesize()
                                  options:kShared
                              deallocator:nil] autorelease];
}

// A graph reads the first two pages, and writes from that page on.
float ReadTwoPagesAndWrite(size_t page) {
  alignas(65536) static char pages[3 * 65536] = {};
  id<MTLBuffer> out = Over(pages + page * getpagesize(), 1);
  [Commit(Negate, Data(Over(pages, 2), {1}), Data(out, {1}))
      waitUntilCompleted];
  return First(out);
}

float FreeTheInput(bool after_the_wait) {
  std::vector<float> memory(getpagesize(), 3);
  char* start = reinterpret_cast<char*>(memory.data());
  start += getpagesize() - phi::mpsgen::PageOffset(start);
  id<MTLBuffer> out = Buffer({7});
  MPSCommandBuffer* commands =
      Commit(Negate, Data(Over(start, 1), {1}), Data(out, {1}));
  if (!after_the_wait) memory = std::vector<float>();
  [commands waitUntilCompleted];
  return First(out);
}

const bool has_memory_experiments = AddExperiments({
    {"aligned no-copy", [] { return Wrap(0, 65536); }},
    {"no-copy off a page", [] { return Wrap(64, 65536); }},
    {"no-copy of part of a page", [] { return Wrap(0, 100); }},
    {"two buffers side by side", [] { return ReadTwoPagesAndWrite(2); }},
    {"two buffers over one page", [] { return ReadTwoPagesAndWrite(1); }},
    {"freed after the wait", [] { return FreeTheInput(true); }},
    {"freed before the wait", [] { return FreeTheInput(false); }},
});

}  // namespace
