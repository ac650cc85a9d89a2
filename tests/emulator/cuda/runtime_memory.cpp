// The calls of libcudart for memory.
#include "yoke/tests/emulator/cuda/memory.hpp"
#include "yoke/tests/emulator/cuda/runtime_call.hpp"

using namespace yoke::stand_in;

namespace {

std::optional<Allocation> allocation_at(const void* address) {
  return find_allocation(reinterpret_cast<std::uintptr_t>(address));
}

void require_on(int device, const void* address) {
  const std::optional<Allocation> found = allocation_at(address);
  require(found && found->device == &find_device(device), cudaErrorInvalidValue,
          "a peer copy's address is not on the device that it names");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  return call([&] {
    fail_if_planned("allocate", cudaErrorMemoryAllocation);
    *address = allocate_on_device(current_device(), bytes);
  });
}

cudaError_t cudaFree(void* address) {
  return call([&] { release(address, Origin::device); });
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  return call([&] {
    current_device();
    *address = allocate_on_host(bytes, Origin::pinned);
  });
}

cudaError_t cudaFreeHost(void* address) {
  return call([&] { release(address, Origin::pinned); });
}

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned /*flags*/) {
  return call([&] {
    current_device();
    register_host_memory(address, bytes);
  });
}

cudaError_t cudaHostUnregister(void* address) {
  return call([&] { release(address, Origin::registered); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *total = current_device().properties.totalGlobalMem;
    *free = *total - current_device().allocated_bytes;
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return call([&] { copy(to, from, bytes, kind, *find_stream(nullptr), true); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&] { copy(to, from, bytes, kind, *find_stream(stream), false); });
}

// Each row counts as a copy.
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t row_bytes, std::size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&] {
    require(row_bytes <= to_pitch && row_bytes <= from_pitch, cudaErrorInvalidPitchValue, "a row passes its pitch");
    for (std::size_t row = 0; row < rows; ++row) {
      copy(static_cast<std::byte*>(to) + row * to_pitch, static_cast<const std::byte*>(from) + row * from_pitch,
           row_bytes, kind, *find_stream(stream), false);
    }
  });
}

cudaError_t cudaMemsetAsync(void* address, int value, std::size_t bytes, cudaStream_t stream) {
  return call([&] { fill(address, value, bytes, *find_stream(stream)); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                                cudaStream_t stream) {
  return call([&] {
    require_on(to_device, to);
    require_on(from_device, from);
    copy(to, from, bytes, cudaMemcpyDeviceToDevice, *find_stream(stream), false);
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
}

// StarPU links these, for mapped memory and its own strided data, and yoke uses neither.
#define UNSUPPORTED(name, ...)                                                             \
  cudaError_t name(__VA_ARGS__) {                                                          \
    return call([] { throw Error{cudaErrorNotSupported, "the stand-in has no " #name}; }); \
  }
UNSUPPORTED(cudaHostGetDevicePointer, void**, void*, unsigned)
UNSUPPORTED(cudaPointerGetAttributes, cudaPointerAttributes*, const void*)
UNSUPPORTED(cudaMemcpy2D, void*, size_t, const void*, size_t, size_t, size_t, cudaMemcpyKind)
UNSUPPORTED(cudaMemcpy3DPeer, const cudaMemcpy3DPeerParms*)
UNSUPPORTED(cudaMemcpy3DPeerAsync, const cudaMemcpy3DPeerParms*, cudaStream_t)

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
