// The version of the StarPU that yoke is linked with, and the limits that it was built with.
#pragma once

#include <cstddef>
#include <string>

namespace yoke::detail {

/// Returns a version such as "1.4.7".
std::string version_of_starpu();

std::size_t most_cpu_workers();
std::size_t most_opencl_devices();
std::size_t most_cuda_devices();

/// Returns true for a StarPU with CUDA that scripts/starpu did not build. It starts CUDA whatever its workers are.
bool cuda_starts_with_starpu();
/// Tells any other StarPU how many CUDA devices to assume at its next start, so that it need not ask.
void assume_cuda_devices(unsigned count);

/// Returns the memory that StarPU allows on a card of this size, under RuntimeOptions::device_memory_mib.
std::size_t cuda_memory_limit(std::size_t card_bytes, std::size_t limit_mib);

}  // namespace yoke::detail
