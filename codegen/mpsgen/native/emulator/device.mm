// The device and its buffers.

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "objects.h"

using namespace emulator;

// Metal does not survive a fork. Once a process has used it, a child may
// neither make an object nor release one, and so can start no work.
static void RequireNoFork() {
  static bool is_forked_child = false;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  Require(!is_forked_child, "Metal was used in a forked child");
}

@implementation EmulatedObject
+ (id)allocWithZone:(NSZone*)zone {
  RequireNoFork();
  ++counts.objects_made;
  ++counts.objects_alive;
  return [super allocWithZone:zone];
}

- (void)dealloc {
  RequireNoFork();
  --counts.objects_alive;
  delete static_cast<State*>(_state);
  [super dealloc];
}
@end

@interface EmulatedBuffer : EmulatedObject <MTLBuffer>
@end

@implementation EmulatedBuffer
- (void*)contents {
  RequireNoFork();
  // The host asks for this in order to copy the buffer in or out.
  counts.bytes_copied += StateOf<Memory>(self).length;
  return StateOf<Memory>(self).bytes.get();
}

- (NSUInteger)length {
  return StateOf<Memory>(self).length;
}
@end

static id<MTLBuffer> NewBuffer(std::shared_ptr<char[]> bytes,
                               NSUInteger length,
                               MTLResourceOptions options) {
  Require(length > 0, "a buffer is empty");
  RequireSupported(options == MTLResourceStorageModeShared,
                   "only shared storage is emulated");
  EmulatedBuffer* buffer = [EmulatedBuffer new];
  StateOf<Memory>(buffer).bytes = bytes;
  StateOf<Memory>(buffer).length = length;
  return buffer;
}

@interface EmulatedDevice : EmulatedObject <MTLDevice>
@end

@implementation EmulatedDevice
- (NSString*)name {
  RequireNoFork();
  return @"CPU emulator";
}

- (id<MTLCommandQueue>)newCommandQueue {
  return NewQueue();
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(MTLResourceOptions)options {
  if (settings.out_of_memory) return nil;
  ++counts.buffers_allocated;
  counts.buffer_bytes_alive += length;
  // As in Metal, it shares no page with the host's own memory.
  const size_t page = getpagesize();
  void* pages = std::aligned_alloc(page, (length + page - 1) / page * page);
  std::shared_ptr<char[]> bytes(static_cast<char*>(pages), [length](char* own) {
    counts.buffer_bytes_alive -= length;
    std::free(own);
  });
  std::memset(bytes.get(), kPoison, length);
  return NewBuffer(bytes, length, options);
}

- (id<MTLBuffer>)newBufferWithBytes:(const void*)bytes
                             length:(NSUInteger)length
                            options:(MTLResourceOptions)options {
  id<MTLBuffer> buffer = [self newBufferWithLength:length options:options];
  if (!buffer) return nil;
  std::memcpy([buffer contents], bytes, length);
  return buffer;
}

- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)bytes
                                   length:(NSUInteger)length
                                  options:(MTLResourceOptions)options
                              deallocator:
                                  (void (^)(void*, NSUInteger))deallocator {
  RequireSupported(!deallocator, "deallocators are not emulated");
  const bool is_aligned =
      (reinterpret_cast<uintptr_t>(bytes) | length) % getpagesize() == 0;
  if (!is_aligned || settings.declines_no_copy) return nil;
  ++counts.buffers_wrapped;
  return NewBuffer({static_cast<char*>(bytes), [](char*) {}}, length, options);
}

- (id<MTLLibrary>)newLibraryWithSource:(NSString*)source
                               options:(MTLCompileOptions*)options
                                 error:(NSError**)error {
  return NewLibrary(source, options, error);
}

- (id<MTLComputePipelineState>)
    newComputePipelineStateWithFunction:(id<MTLFunction>)function
                                  error:(NSError**)error {
  return NewPipeline(function);
}
@end

EMULATOR_EXPORT id<MTLDevice> MTLCreateSystemDefaultDevice(void) {
  RequireNoFork();
  static EmulatedDevice* const device = [EmulatedDevice new];
  return [device retain];
}

NSError* emulator::ErrorWith(const std::string& message) {
  NSDictionary* details = [NSDictionary
      dictionaryWithObject:[NSString stringWithUTF8String:message.c_str()]
                    forKey:NSLocalizedDescriptionKey];
  return [NSError errorWithDomain:@"Emulator" code:1 userInfo:details];
}
