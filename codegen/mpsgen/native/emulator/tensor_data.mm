// Buffers seen as arrays of a shape and a type.

#include "graph.h"

using namespace emulator;

namespace {

struct Descriptor : ShapedType {
  bool is_packed = false;
};

// Releases the object if it refuses, as a failing init must.
id InitArray(id object, const std::function<Array()>& view) {
  const Retained held = Retain(object);
  [object release];
  StateOf<Array>(object) = view();
  return [object retain];
}

Array View(id<MTLBuffer> buffer, size_t offset, const Shape& shape, Type type) {
  const Memory& memory = StateOf<Memory>(buffer);
  CheckSize(shape, type);
  Require(offset % BytesOf(type) == 0, "an array's offset is misaligned");
  Require(offset + Count(shape) * BytesOf(type) <= memory.length,
          "a buffer is too short");
  Require(memory.length >= 64, "an array's buffer is under 64 bytes");
  Array array;
  array.value = {shape, type, {memory.bytes, memory.bytes.get() + offset}};
  array.buffer = Retain(buffer);
  return array;
}

}  // namespace

@implementation MPSNDArrayDescriptor
+ (instancetype)descriptorWithDataType:(MPSDataType)type
                                 shape:(NSArray<NSNumber*>*)shape {
  MPSNDArrayDescriptor* descriptor = [[self new] autorelease];
  StateOf<Descriptor>(descriptor).shape = ShapeFor(shape);
  StateOf<Descriptor>(descriptor).type = TypeFor(type);
  return descriptor;
}

- (void)setPreferPackedRows:(BOOL)packed {
  RequireMacOS(150, "preferPackedRows");
  StateOf<Descriptor>(self).is_packed = packed;
}
@end

@implementation MPSNDArray
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer
                        offset:(NSUInteger)offset
                    descriptor:(MPSNDArrayDescriptor*)descriptor {
  return InitArray(self, [&] {
    RequireMacOS(150, "initWithBuffer:offset:descriptor:");
    const Descriptor& wanted = StateOf<Descriptor>(descriptor);
    Require(wanted.is_packed,
            "rows may be padded unless preferPackedRows is set");
    return View(buffer, offset, wanted.shape, wanted.type);
  });
}
@end

@implementation MPSGraphTensorData
- (instancetype)initWithMTLBuffer:(id<MTLBuffer>)buffer
                            shape:(MPSShape*)shape
                         dataType:(MPSDataType)type {
  return InitArray(
      self, [&] { return View(buffer, 0, ShapeFor(shape), TypeFor(type)); });
}

- (instancetype)initWithMPSNDArray:(MPSNDArray*)array {
  return InitArray(self, [&] { return StateOf<Array>(array); });
}
@end
