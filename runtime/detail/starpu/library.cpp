#include "yoke/runtime/detail/starpu/library.hpp"

#include <fmt/format.h>
#include <starpu.h>

// scripts/lib/starpu-patches/unopened-devices.patch adds this, and its address is null without that.
extern "C" [[gnu::weak, gnu::visibility("default")]] void starpu_cuda_assume_device_count(unsigned count);

namespace yoke::detail {

std::string version_of_starpu() {
  int major = 0;
  int minor = 0;
  int release = 0;
  starpu_get_version(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

std::size_t most_cpu_workers() { return STARPU_MAXCPUS; }
std::size_t most_opencl_devices() { return STARPU_MAXOPENCLDEVS; }
std::size_t most_cuda_devices() { return STARPU_MAXCUDADEVS; }

bool cuda_starts_with_starpu() {
#ifdef STARPU_USE_CUDA
  return starpu_cuda_assume_device_count == nullptr;
#else
  return false;
#endif
}

void assume_cuda_devices(unsigned count) {
  if (starpu_cuda_assume_device_count != nullptr) starpu_cuda_assume_device_count(count);
}

std::size_t cuda_memory_limit(std::size_t card_bytes, std::size_t limit_mib) {
  return (limit_mib != 0 ? limit_mib : static_cast<std::size_t>(static_cast<double>(card_bytes >> 20) * 0.9)) << 20;
}

}  // namespace yoke::detail
