// Behind mps_utils.h. The stock wheel's memory is not Metal's, so a kernel gets
// a staging buffer, which is copied back when it returns. Until then the tensor
// points at that buffer, since the host may read a result at once.

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "paddle/phi/core/kernel_registry.h"
#include "paddle/phi/kernels/mps/mps_utils.h"

namespace bridge {
namespace {

struct StagingBuffer {
  std::shared_ptr<phi::Allocation> memory;
  id<MTLBuffer> buffer;
  // A buffer that the GPU did not change must not undo the host's writes.
  std::vector<char> initial_bytes;
};

struct Staging {
  MPSGraph* graph = nil;
  std::map<void*, StagingBuffer> by_address;
};

Staging& ThreadStaging() {
  static thread_local Staging staging;
  return staging;
}

}  // namespace

void ReleaseStagingBuffers(bool keeps_writes) {
  Staging& staging = ThreadStaging();
  for (const auto& [address, staged] : staging.by_address) {
    const void* now = staged.memory->ptr();
    staged.memory->set_ptr(address);
    if (keeps_writes &&
        std::memcmp(
            now, staged.initial_bytes.data(), staged.initial_bytes.size()) != 0)
      std::memcpy(address, now, staged.initial_bytes.size());
    [staged.buffer release];
  }
  [staging.graph release];
  staging = {};
}

}  // namespace bridge

void* phi::MPSContext::AllocStaged(TensorBase* base, DataType dtype) const {
  void* data = Alloc(base, dtype);
  auto* tensor = static_cast<DenseTensor*>(base);
  return backends::mps::GetMTLBuffer(*tensor) ? tensor->data() : data;
}

namespace phi::backends::mps {

MPSGraph* GetMPSGraph(const MPSContext&) {
  MPSGraph*& graph = bridge::ThreadStaging().graph;
  return graph = graph ? graph : [[MPSGraph alloc] init];
}

id<MTLBuffer> GetMTLBuffer(const DenseTensor& tensor) {
  const std::shared_ptr<Allocation>& memory = tensor.Holder();
  if (!memory || !memory->ptr() || memory->size() == 0) return nil;
  auto& buffers = bridge::ThreadStaging().by_address;
  void* address = memory->ptr();
  for (const auto& [own_address, staged] : buffers) {
    if (staged.memory == memory || own_address == address) return staged.buffer;
  }
  const char* bytes = static_cast<const char*>(memory->ptr());
  // The fork's pool hands out no block that is smaller.
  const size_t length = std::max<size_t>(memory->size(), 4096);
  id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  id<MTLBuffer> buffer =
      [device newBufferWithLength:length options:MTLResourceStorageModeShared];
  [device release];
  if (!buffer) return nil;
  buffers[address] = {memory, buffer, {bytes, bytes + memory->size()}};
  memory->set_ptr(std::memcpy([buffer contents], bytes, memory->size()));
  return buffer;
}

MPSDataType GetMPSDataType(DataType dtype) {
  static const std::map<DataType, MPSDataType> kTypes = {
      {DataType::FLOAT16, MPSDataTypeFloat16},
      {DataType::INT8, MPSDataTypeInt8},
      {DataType::INT16, MPSDataTypeInt16},
      {DataType::INT32, MPSDataTypeInt32},
      {DataType::INT64, MPSDataTypeInt64},
      {DataType::UINT8, MPSDataTypeUInt8},
      {DataType::BOOL, MPSDataTypeBool}};
#if __MAC_OS_X_VERSION_MAX_ALLOWED >= 140000
  if (@available(macOS 14.0, *)) {
    if (dtype == DataType::BFLOAT16) return MPSDataTypeBFloat16;
    if (dtype == DataType::COMPLEX64) return MPSDataTypeComplexFloat32;
  }
#endif
  return kTypes.count(dtype) ? kTypes.at(dtype) : MPSDataTypeFloat32;
}

MPSGraphTensor* CreateMPSGraphTensorWithShape(MPSGraph* graph,
                                              const DenseTensor& like,
                                              const std::string&) {
  NSMutableArray<NSNumber*>* shape = [NSMutableArray array];
  for (int d = 0; d < like.dims().size(); ++d)
    [shape addObject:[NSNumber numberWithLongLong:like.dims()[d]]];
  return [graph placeholderWithShape:shape
                            dataType:GetMPSDataType(like.dtype())
                                name:nil];
}

MPSGraphTensor* CreateMPSGraphTensor(MPSGraph* graph,
                                     const DenseTensor& like,
                                     const std::string& name) {
  if (!GetMTLBuffer(like))
    PADDLE_THROW(
        common::errors::InvalidArgument("The tensor %s has no memory.", name));
  return CreateMPSGraphTensorWithShape(graph, like, name);
}

void ExecuteMPSGraph(MPSGraph*,
                     NSArray<MPSGraphTensor*>*,
                     NSArray<MPSGraphTensor*>*,
                     const MPSContext&) {
  PADDLE_THROW(
      common::errors::Unavailable("The fork's ExecuteMPSGraph always throws."));
}

}  // namespace phi::backends::mps
