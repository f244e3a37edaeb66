// Libraries, pipelines and the compute encoder.

#include <cstring>

#include "grid.h"
#include "objects.h"

using namespace emulator;

namespace {

constexpr NSUInteger kMaxInlineBytes = 4096;
constexpr NSUInteger kMaxThreadgroupBytes = 32 * 1024;

struct Options : State {
  std::map<std::string, std::string> macros;
  bool has_fast_arithmetic = true;
  bool has_fast_functions = true;
  int language = 240;
};

struct Library : State {
  std::shared_ptr<Shader> shader;
};

struct Function : State {
  std::shared_ptr<Shader> shader;
  std::string name;
};

struct Encoder : State {
  Retained commands;
  Grid grid;
  std::map<NSUInteger, Retained> buffers;
};

Encoder& OpenEncoder(id object) {
  Require(StateOf<Encoder>(object).commands != nullptr,
          "the encoder has ended");
  return StateOf<Encoder>(object);
}

void Bind(id encoder, NSUInteger index, const Bound& bound) {
  Require(index < kBufferSlots, "a buffer index is above 30");
  OpenEncoder(encoder).grid.buffers[index] = bound;
  OpenEncoder(encoder).buffers.erase(index);
}

std::vector<Use> UsesOf(const Encoder& encoder) {
  std::vector<Use> uses;
  for (const auto& [index, buffer] : encoder.buffers)
    uses.push_back({buffer, encoder.grid.buffers.at(index).bytes.get()});
  return uses;
}

}  // namespace

@implementation MTLCompileOptions
- (void)setPreprocessorMacros:(NSDictionary<NSString*, NSObject*>*)macros {
  for (NSString* name in [macros allKeys]) {
    StateOf<Options>(self).macros[[name UTF8String]] =
        [[[macros objectForKey:name] description] UTF8String];
  }
}

- (void)setFastMathEnabled:(BOOL)enabled {
  StateOf<Options>(self).has_fast_arithmetic = enabled;
  // From macOS 15 the functions have a setting of their own.
  if (settings.macos < 150) StateOf<Options>(self).has_fast_functions = enabled;
}

- (void)setMathMode:(MTLMathMode)mode {
  RequireMacOS(150, "mathMode");
  StateOf<Options>(self).has_fast_arithmetic = mode != MTLMathModeSafe;
}

- (void)setMathFloatingPointFunctions:(MTLMathFloatingPointFunctions)functions {
  RequireMacOS(150, "mathFloatingPointFunctions");
  StateOf<Options>(self).has_fast_functions =
      functions != MTLMathFloatingPointFunctionsPrecise;
}

- (void)setLanguageVersion:(MTLLanguageVersion)version {
  if (version == MTLLanguageVersion3_1)
    RequireMacOS(140, "MTLLanguageVersion3_1");
  StateOf<Options>(self).language =
      (version >> 16) * 100 + (version & 0xFFFF) * 10;
}
@end

@interface EmulatedFunction : EmulatedObject <MTLFunction>
@end

@implementation EmulatedFunction
@end

@interface EmulatedLibrary : EmulatedObject <MTLLibrary>
@end

@implementation EmulatedLibrary
- (id<MTLFunction>)newFunctionWithName:(NSString*)name {
  const std::shared_ptr<Shader>& shader = StateOf<Library>(self).shader;
  if (!shader->plain().count([name UTF8String])) return nil;
  EmulatedFunction* function = [EmulatedFunction new];
  StateOf<Function>(function).shader = shader;
  StateOf<Function>(function).name = [name UTF8String];
  return function;
}
@end

@interface EmulatedPipeline : EmulatedObject <MTLComputePipelineState>
@end

@implementation EmulatedPipeline
- (NSUInteger)maxTotalThreadsPerThreadgroup {
  return settings.threadgroup_limit;
}

- (NSUInteger)threadExecutionWidth {
  return kSimdWidth;
}
@end

@interface EmulatedEncoder : EmulatedObject <MTLComputeCommandEncoder>
@end

@implementation EmulatedEncoder
- (void)setComputePipelineState:(id<MTLComputePipelineState>)pipeline {
  OpenEncoder(self).grid.shader = StateOf<Function>(pipeline).shader;
  OpenEncoder(self).grid.function = StateOf<Function>(pipeline).name;
}

- (void)setBuffer:(id<MTLBuffer>)buffer
           offset:(NSUInteger)offset
          atIndex:(NSUInteger)index {
  const Memory& memory = StateOf<Memory>(buffer);
  Require(offset < memory.length, "an offset is past the end of its buffer");
  Bind(self,
       index,
       {{memory.bytes, memory.bytes.get() + offset},
        memory.length - offset,
        true});
  OpenEncoder(self).buffers[index] = Retain(buffer);
}

- (void)setBytes:(const void*)bytes
          length:(NSUInteger)length
         atIndex:(NSUInteger)index {
  Require(length > 0 && length <= kMaxInlineBytes,
          "setBytes takes 1 to 4096 bytes");
  const std::shared_ptr<char[]> copy(new char[length]);
  std::memcpy(copy.get(), bytes, length);
  Bind(self, index, {copy, length, false});
}

- (void)setThreadgroupMemoryLength:(NSUInteger)length
                           atIndex:(NSUInteger)index {
  Require(length % 16 == 0 && length <= kMaxThreadgroupBytes,
          "threadgroup memory must be a multiple of 16 bytes, up to 32 KiB");
  OpenEncoder(self).grid.threadgroup_memory[index] = {
      std::shared_ptr<char[]>(new char[length]), length, true};
}

- (void)dispatchThreadgroups:(MTLSize)groups
       threadsPerThreadgroup:(MTLSize)threads {
  Encoder& encoder = OpenEncoder(self);
  Require(encoder.grid.shader != nullptr, "a dispatch has no pipeline");
  RequireSupported(
      groups.height * groups.depth * threads.height * threads.depth == 1,
      "only one-dimensional grids are emulated");
  Require(groups.width > 0 && threads.width > 0, "a dispatch is empty");
  Require(threads.width <= static_cast<NSUInteger>(settings.threadgroup_limit),
          "a threadgroup is larger than its pipeline allows");
  Require(groups.width * threads.width <= UINT32_MAX,
          "a grid has too many threads");
  NoteFunction(encoder.grid.function, true);
  encoder.grid.groups = groups.width;
  encoder.grid.group_size = threads.width;
  if (ShowToWatcher(encoder.grid)) return;
  Encode(Object(encoder.commands), UsesOf(encoder), [grid = encoder.grid] {
    RunGrid(grid);
  });
}

- (void)endEncoding {
  SetEncoding(Object(OpenEncoder(self).commands), false);
  StateOf<Encoder>(self).commands = nullptr;
}
@end

id<MTLComputeCommandEncoder> emulator::MakeEncoder(
    id<MTLCommandBuffer> commands) {
  SetEncoding(commands, true);
  EmulatedEncoder* encoder = [[EmulatedEncoder new] autorelease];
  StateOf<Encoder>(encoder).commands = Retain(commands);
  return encoder;
}

id<MTLLibrary> emulator::NewLibrary(NSString* source,
                                    MTLCompileOptions* object,
                                    NSError** error) {
  Options options = object ? StateOf<Options>(object) : Options();
  Require(!options.has_fast_arithmetic && !options.has_fast_functions,
          "fast math leaves NaN, infinity and accuracy undefined");
  options.macros["__METAL_VERSION__"] = std::to_string(options.language);
  const auto shader =
      std::make_shared<Shader>([source UTF8String], options.macros);
  if (!shader->error().empty()) {
    if (error) *error = ErrorWith(shader->error());
    return nil;
  }
  ++counts.shaders_compiled;
  for (const auto& [name, entry] : shader->plain()) NoteFunction(name, false);
  EmulatedLibrary* library = [EmulatedLibrary new];
  StateOf<Library>(library).shader = shader;
  return library;
}

id<MTLComputePipelineState> emulator::NewPipeline(id<MTLFunction> function) {
  const Function& compiled = StateOf<Function>(function);
  ++counts.pipelines_made;
  EmulatedPipeline* pipeline = [EmulatedPipeline new];
  StateOf<Function>(pipeline) = compiled;
  return pipeline;
}
