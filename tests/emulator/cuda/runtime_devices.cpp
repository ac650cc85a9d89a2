// The calls of libcudart for devices and errors.
#include <map>
#include <utility>

#include "yoke/tests/emulator/cuda/device.hpp"
#include "yoke/tests/emulator/cuda/runtime_call.hpp"

using namespace yoke::stand_in;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorString(cudaError_t code) { return error_text(code); }

cudaError_t cudaGetLastError() {
  const cudaError_t last = std::exchange(last_error, cudaSuccess);
  return last != cudaSuccess || context() == nullptr ? last : guard([] { context()->check(); });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return call([&] { *version = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] {
    *count = device_count();
    find_device(0);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  return call([&] { *properties = find_device(number).properties; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int number) {
  return call([&] {
    const cudaDeviceProp& is = find_device(number).properties;
    const bool fast_doubles = is.minor == 0 && is.major >= 8 && is.major <= 10;
    const std::map<cudaDeviceAttr, int> known{
        {cudaDevAttrComputeMode, cudaComputeModeDefault},
        {cudaDevAttrKernelExecTimeout, setting("YOKE_STAND_IN_DISPLAY", 0)},
        {cudaDevAttrClockRate, 1000},  // in kHz: nominal, and too low to be taken for a GPU's
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, fast_doubles   ? 2
                                                      : is.major < 8 ? 32
                                                                     : 64},
        {cudaDevAttrComputeCapabilityMajor, is.major},
        {cudaDevAttrComputeCapabilityMinor, is.minor},
        {cudaDevAttrMultiProcessorCount, is.multiProcessorCount},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, static_cast<int>(is.sharedMemPerBlockOptin)},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, static_cast<int>(is.sharedMemPerMultiprocessor)}};
    require(known.contains(attribute), cudaErrorNotSupported, "the stand-in does not know this attribute of a device");
    *value = known.at(attribute);
  });
}

cudaError_t cudaSetDevice(int number) {
  return call([&] {
    require(number != setting("YOKE_STAND_IN_BUSY", -1), cudaErrorDevicesUnavailable,
            "CUDA-capable device(s) is/are busy or unavailable");
    context() = &find_device(number).open();
  });
}

cudaError_t cudaGetDevice(int* number) {
  return call([&] { *number = context() == nullptr ? 0 : context()->number; });
}

// The flags are only kept: a wait always sleeps here.
cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call([&] { current_device().flags = flags; });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return call([&] { *flags = current_device().flags; });
}

cudaError_t cudaDeviceSynchronize() {
  return call([] { current_device().synchronize(); });
}

// Clears a fault, so that one process can test several. Unlike CUDA's, it frees nothing.
cudaError_t cudaDeviceReset() {
  last_error = cudaSuccess;
  return call([] { (context() != nullptr ? *context() : find_device(0)).reset(); });
}

// Peers can copy to each other. Their kernels still cannot share memory, since many pairs of cards cannot.
cudaError_t cudaDeviceCanAccessPeer(int* can, int number, int peer) {
  return call([&] { *can = &find_device(number) != &find_device(peer) ? 1 : 0; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return call([&] {
    require(&find_device(peer) != &current_device(), cudaErrorInvalidDevice, "a device is not its own peer");
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
