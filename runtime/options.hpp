#pragma once

#include <cstddef>
#include <string>

namespace yoke {

struct RuntimeOptions {
  /// "auto", or a list of cpu, opencl and cuda, a device optionally with an index: "cpu,cuda:1". "auto" takes the
  /// allowed cores and each real accelerator once. A device that is named and absent is an error.
  std::string devices = "auto";
  /// The number of CPU workers; 0 gives one for each core that the affinity mask and the cgroup allow.
  std::size_t cpus = 0;
  /// The most memory that buffers may take on each device, in MiB; 0 allows 90% of it.
  std::size_t device_memory_mib = 0;
  /// Record every chunk in Report::timeline.
  bool timeline = false;
};

}  // namespace yoke
