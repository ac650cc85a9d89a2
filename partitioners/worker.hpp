// Worker describes one CPU core or device, to partitioners, codelets and reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace yoke {

enum class WorkerKind : std::uint8_t { cpu, opencl, cuda };

constexpr std::string_view to_string(WorkerKind kind) {
  if (kind == WorkerKind::cpu) return "cpu";
  return kind == WorkerKind::opencl ? "opencl" : "cuda";
}

/// One CPU core, or one whole device.
struct Worker {
  std::size_t index = 0;  ///< position in the list it came from: the runtime's workers, or a batch's
  std::string name{};     ///< "cpu0", "opencl0", "cuda1"
  WorkerKind kind = WorkerKind::cpu;
  std::string model{};
  std::size_t min_chunk = 1;  ///< the minimum chunk: the fewest items that fill it; a codelet may set this
  std::size_t compute_units = 1;
  std::size_t memory_bytes = 0;          ///< a device's memory for buffers
  std::size_t max_allocation_bytes = 0;  ///< a device's largest single buffer
  std::size_t max_group_size = 1;        ///< a device's most threads in a group
  bool is_host_cpu = false;              ///< an OpenCL device that is this machine's CPU, such as PoCL
  std::string driver{};                  ///< the version of a device's driver
  int architecture = 0;                  ///< a CUDA device's: 90 for sm_90
  bool fast_doubles = false;             ///< a CUDA device whose FP64 has at least a quarter of its FP32 rate
  bool shares_host_memory = false;       ///< a device with no memory of its own, such as an integrated GPU
  std::size_t group_memory_bytes = 0;    ///< the most local memory that one group may have, which CUDA calls shared

  bool is_device() const { return kind != WorkerKind::cpu; }
  /// Returns true for a device that is not this machine's CPU.
  bool is_accelerator() const { return is_device() && !is_host_cpu; }
};

inline std::size_t count_devices(std::span<const Worker> workers) {
  return static_cast<std::size_t>(std::ranges::count_if(workers, &Worker::is_device));
}

}  // namespace yoke
