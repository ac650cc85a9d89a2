// A stencil's steps on an OpenCL or CUDA device.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "yoke/codelets/stencil/blocking.hpp"

namespace yoke::stencil {

/// A kernel with one update and one blocking written into it. The steps, the sizes and a program's numbers are
/// arguments, so a job compiles one kernel, and most grids share it.
class BlockedKernel {
 public:
  /// Fits the blocking to the device and the grid, and throws as fitted() does.
  BlockedKernel(const Worker& device, Update update, const Blocking& blocking);

  const Blocking& blocking() const { return blocking_; }
  const Kernel& kernel() const { return kernel_; }

  /// Queues a pass of 1 to blocking().steps steps. The arrays start at multiples of 16 bytes, as buffers do. It sets
  /// marks if both the update and the pass are watched.
  template <class T>
  void run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const;

 private:
  Update update_;
  Blocking blocking_;
  Kernel kernel_;
};

/// Gives each device the kernel with its own blocking. Its calls may come from any thread.
template <class T>
class DeviceStencil {
 public:
  /// `most_steps` caps the steps in a launch, and is 1 or more.
  DeviceStencil(const Operator& step, std::size_t most_steps);

  std::size_t most_steps(const Worker& device) const;
  void run(Device& device, const Pass& pass, const PassArrays<DeviceSpan, T>& arrays) const;

 private:
  Update update_;
  Update watched_;  // Weights have a second kernel that sets marks, so that their usual one pays nothing for them.
  std::int64_t most_steps_;
  mutable std::mutex mutex_;
  // The key is a worker's name, and whether the kernel sets marks.
  mutable std::map<std::pair<std::string, bool>, std::shared_ptr<const BlockedKernel>> kernels_;
};

}  // namespace yoke::stencil
