// Small uses and misuses of Apple's API, for test_emulator_facts.py.

#include <functional>
#include <map>
#include <string>
#include <vector>

using phi::mpsgen::AutoreleasePool;
using phi::mpsgen::Extents;
using phi::mpsgen::GraphShape;

namespace {

constexpr auto kShared = MTLResourceStorageModeShared;

id<MTLDevice> Gpu() {
  static const id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  return device;
}

id<MTLBuffer> Buffer(std::vector<float> values, size_t least = 16) {
  values.resize(std::max(values.size(), least));
  return [[Gpu() newBufferWithBytes:values.data()
                             length:4 * values.size()
                            options:kShared] autorelease];
}

float First(id<MTLBuffer> buffer) {
  return *static_cast<float*>([buffer contents]);
}

MPSGraphTensorData* Data(id<MTLBuffer> buffer,
                         const Extents& shape,
                         MPSDataType type = MPSDataTypeFloat32) {
  return [[[MPSGraphTensorData alloc] initWithMTLBuffer:buffer
                                                  shape:GraphShape(shape)
                                               dataType:type] autorelease];
}

MPSGraphTensorData* DataAt(id<MTLBuffer> buffer,
                           NSUInteger offset,
                           bool packed) {
  MPSNDArrayDescriptor* descriptor =
      [MPSNDArrayDescriptor descriptorWithDataType:MPSDataTypeFloat32
                                             shape:GraphShape({2})];
  [descriptor setPreferPackedRows:packed];
  MPSNDArray* array =
      [[[MPSNDArray alloc] initWithBuffer:buffer
                                   offset:offset
                               descriptor:descriptor] autorelease];
  return [[[MPSGraphTensorData alloc] initWithMPSNDArray:array] autorelease];
}

MPSCommandBuffer* Commands() {
  return [MPSCommandBuffer
      commandBufferFromCommandQueue:[[Gpu() newCommandQueue] autorelease]];
}

using Build = std::function<MPSGraphTensor*(MPSGraph*, MPSGraphTensor*)>;

MPSGraphTensor* Negate(MPSGraph* graph, MPSGraphTensor* x) {
  return [graph negativeWithTensor:x name:nil];
}

// Commits a graph of one float32 vector, and does not wait.
MPSCommandBuffer* Commit(
    const Build& build,
    MPSGraphTensorData* in,
    MPSGraphTensorData* out,
    MPSGraphOptimization level = MPSGraphOptimizationLevel0) {
  MPSGraph* graph = [[MPSGraph new] autorelease];
  MPSGraphTensor* x = [graph placeholderWithShape:GraphShape({-1})
                                         dataType:MPSDataTypeFloat32
                                             name:nil];
  id type =
      [[[MPSGraphShapedType alloc] initWithShape:[x shape]
                                        dataType:[x dataType]] autorelease];
  MPSGraphCompilationDescriptor* descriptor =
      [[MPSGraphCompilationDescriptor new] autorelease];
  [descriptor setOptimizationLevel:level];
  MPSGraphExecutable* executable = [graph
          compileWithDevice:nil
                      feeds:[NSDictionary dictionaryWithObject:type forKey:x]
              targetTensors:[NSArray arrayWithObject:build(graph, x)]
           targetOperations:nil
      compilationDescriptor:descriptor];
  MPSCommandBuffer* commands = Commands();
  [executable encodeToCommandBuffer:commands
                        inputsArray:[NSArray arrayWithObject:in]
                       resultsArray:[NSArray arrayWithObject:out]
                executionDescriptor:nil];
  [commands commit];
  return commands;
}

float Run(const Build& build, const std::vector<float>& values) {
  id<MTLBuffer> out = Buffer({0});
  [Commit(build, Data(Buffer(values), {int64_t(values.size())}), Data(out, {1}))
      waitUntilCompleted];
  return First(out);
}

MPSGraphTensor* Constant(MPSGraph* graph,
                         float value,
                         MPSDataType type = MPSDataTypeFloat32) {
  MPSGraphTensor* number = [graph constantWithData:[NSData dataWithBytes:&value
                                                                  length:4]
                                             shape:GraphShape({1})
                                          dataType:MPSDataTypeFloat32];
  return [graph castTensor:number toType:type name:nil];
}

float Misuse(MPSGraphTensorData* in,
             MPSGraphTensorData* out,
             const Build& build = Negate) {
  [Commit(build, in, out) waitUntilCompleted];
  return 0;
}

using G = MPSGraph*;
using T = MPSGraphTensor*;

T SumAll(G g, T x) { return [g reductionSumWithTensor:x axis:0 name:nil]; }

float Rounded(float value, MPSDataType type) {
  return Run(
      [type](G g, T x) {
        return [g castTensor:[g castTensor:x toType:type name:nil]
                      toType:MPSDataTypeFloat32
                        name:nil];
      },
      {value});
}

using Experiments = std::map<std::string, std::function<float()>>;

Experiments experiments = {
    {"fresh buffer",
     [] {
       return First([[Gpu() newBufferWithLength:4
                                        options:kShared] autorelease]);
     }},
    {"not waited for",
     [] {
       id<MTLBuffer> out = Buffer({7});
       Commit(Negate, Data(Buffer({1}), {1}), Data(out, {1}));
       return First(out);
     }},
    {"short buffer", [] { return Misuse(Data(Buffer({1}), {17}), nil); }},
    {"tiny buffer", [] { return Misuse(Data(Buffer({1}, 15), {1}), nil); }},
    {"status of the last buffer",
     [] {
       MPSCommandBuffer* commands =
           Commit(Negate, Data(Buffer({1}), {1}), Data(Buffer({7}), {1}));
       [commands waitUntilCompleted];
       return float([commands status] == MTLCommandBufferStatusCompleted);
     }},
    {"signbit as a condition",
     [] {
       return Run(
           [](G g, T x) {
             return [g notWithTensor:[g signbitWithTensor:x name:nil] name:nil];
           },
           {-1});
     }},
    {"empty", [] { return Misuse(Data(Buffer({1}), {0}), nil); }},
    {"complex parts of two shapes",
     [] {
       return Run(
           [](G g, T x) {
             return [g complexTensorWithRealTensor:x
                                   imaginaryTensor:Constant(g, 0)
                                              name:nil];
           },
           {1});
     }},
    {"rank 17", [] { return Misuse(Data(Buffer({1}), Extents(17, 1)), nil); }},
    {"2^31 elements",
     [] {
       return Misuse(Data(Buffer({1}), {1LL << 31}, MPSDataTypeInt8), nil);
     }},
    {"2^32 bytes", [] { return Misuse(Data(Buffer({1}), {1LL << 30}), nil); }},
    {"wrong type",
     [] {
       return Misuse(Data(Buffer({1}), {1}, MPSDataTypeInt32),
                     Data(Buffer({1}), {1}));
     }},
    {"wrong rank",
     [] { return Misuse(Data(Buffer({1}), {1, 1}), Data(Buffer({1}), {1})); }},
    {"wrong shape",
     [] { return Misuse(Data(Buffer({1, 2}), {2}), Data(Buffer({1}), {1})); }},
    {"partial overlap",
     [] {
       id<MTLBuffer> both = Buffer({1, 2, 3});
       return Misuse(Data(both, {2}), DataAt(both, 4, true));
     }},
    {"padded rows",
     [] { return Misuse(DataAt(Buffer({1, 2, 3}), 4, false), nil); }},
    {"level 1",
     [] {
       Commit(Negate, nil, nil, MPSGraphOptimizationLevel1);
       return 0.0f;
     }},
    {"bfloat16", [] { return Rounded(257, MPSDataTypeBFloat16); }},
    {"float16", [] { return Rounded(2049, MPSDataTypeFloat16); }},
    {"subnormal float16", [] { return Rounded(0x1p-24, MPSDataTypeFloat16); }},
    {"clamp",
     [] {
       return Run(
           [](G g, T x) {
             return [g clampWithTensor:x
                        minValueTensor:Constant(g, 2)
                        maxValueTensor:Constant(g, 3)
                                  name:nil];
           },
           {NAN});
     }},
    {"row maximum",
     [] {
       return Run(
           [](G g, T x) {
             return [g reductionMaximumWithTensor:x axis:0 name:nil];
           },
           {1, NAN, 2});
     }},
    {"sum of four", [] { return Run(SumAll, {1e8, 1, -1e8, 1}); }},
    {"sum of six", [] { return Run(SumAll, {1e8, 1, 0, -1e8, 1, 0}); }},
    {"sum outside the last four axes",
     [] {
       return Run(
           [](G g, T x) {
             return SumAll(g,
                           [g broadcastTensor:x
                                      toShape:GraphShape({2, 1, 1, 1, 1})
                                         name:nil]);
           },
           {1});
     }},
    {"sum of float16",
     [] {
       return Run(
           [](G g, T x) {
             return SumAll(g,
                           [g castTensor:x toType:MPSDataTypeFloat16 name:nil]);
           },
           {1});
     }},
    {"broadcast to an unequal extent",
     [] {
       return Run(
           [](G g, T x) {
             return SumAll(
                 g, [g broadcastTensor:x toShape:GraphShape({3}) name:nil]);
           },
           {1, 2});
     }},
    {"broadcast to nothing",
     [] {
       return Run(
           [](G g, T x) {
             return [g broadcastTensor:x toShape:GraphShape({0}) name:nil];
           },
           {1});
     }},
    {"transpose out of range",
     [] {
       return Run(
           [](G g, T x) {
             return [g transposeTensor:x dimension:0 withDimension:1 name:nil];
           },
           {1});
     }},
    {"adding 0",
     [] {
       return Run(
           [](G g, T x) {
             return Negate(
                 g,
                 [g additionWithPrimaryTensor:x
                              secondaryTensor:
                                  [g constantWithScalar:0
                                               dataType:MPSDataTypeFloat32]
                                         name:nil]);
           },
           {-0.0f});
     }},
    {"NaN scalar",
     [] {
       return Run(
           [](G g, T) {
             return [g constantWithScalar:NAN dataType:MPSDataTypeFloat32];
           },
           {0});
     }},
    {"multiply-add",
     [] {
       return Run(
           [](G g, T x) {
             return [g subtractionWithPrimaryTensor:
                           [g multiplicationWithPrimaryTensor:x
                                              secondaryTensor:x
                                                         name:nil]
                                    secondaryTensor:Constant(g, 16785408)
                                               name:nil];
           },
           {4097});
     }},
};

bool AddExperiments(Experiments more) {
  experiments.merge(more);
  return true;
}

const char* Attempt(const std::function<float()>& experiment, float* result) {
  static std::string refusal;
  const AutoreleasePool pool;
  try {
    *result = experiment();
    return nullptr;
  } catch (const std::runtime_error& error) {
    return (refusal = error.what()).c_str();
  }
}

}  // namespace

// Each returns null, or the emulator's refusal.

BRIDGE_EXPORT const char* Experiment(const char* name, float* result) {
  return Attempt(experiments.at(name), result);
}

// Any unary or binary selector, on operands cast to a type.
BRIDGE_EXPORT const char* Operation(
    const char* name, MPSDataType type, float x, float y, float* result) {
  const auto build = [=](G graph, T in) {
    const SEL selector = sel_registerName(name);
    const auto method = reinterpret_cast<T (*)(id, SEL, ...)>(
        [graph methodForSelector:selector]);
    T first = [graph castTensor:in toType:type name:nil];
    T out =
        method(graph,
               selector,
               first,
               std::strstr(name, "secondary") ? Constant(graph, y, type) : nil,
               nil);
    return [graph castTensor:out toType:MPSDataTypeFloat32 name:nil];
  };
  return Attempt([=] { return Run(build, {x}); }, result);
}

// One threadgroup of the function `k`, with 64 zeros at index 0.
BRIDGE_EXPORT const char* Shader(const char* source,
                                 int threads,
                                 bool safe,
                                 float* result) {
  return Attempt(
      [=] {
        MTLCompileOptions* options = [[MTLCompileOptions new] autorelease];
        if (safe) phi::mpsgen::ChooseSafeMath(options);
        NSError* error = nil;
        id<MTLLibrary> library =
            [[Gpu() newLibraryWithSource:phi::mpsgen::Text(source)
                                 options:options
                                   error:&error] autorelease];
        if (!library) throw std::runtime_error(phi::mpsgen::Describe(error));
        id<MTLFunction> function =
            [[library newFunctionWithName:@"k"] autorelease];
        id<MTLBuffer> buffer = Buffer(std::vector<float>(64));
        MPSCommandBuffer* commands = Commands();
        id<MTLComputeCommandEncoder> encoder = [commands computeCommandEncoder];
        [encoder setComputePipelineState:
                     [[Gpu() newComputePipelineStateWithFunction:function
                                                           error:nullptr]
                         autorelease]];
        [encoder setBuffer:buffer offset:0 atIndex:0];
        [encoder dispatchThreadgroups:MTLSizeMake(1, 1, 1)
                threadsPerThreadgroup:MTLSizeMake(threads, 1, 1)];
        [encoder endEncoding];
        [commands commit];
        [commands waitUntilCompleted];
        return First(buffer);
      },
      result);
}
