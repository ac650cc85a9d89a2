// Has a device compile a grid's kernels in the background, while the CPU workers make the steps.
#pragma once

#include <chrono>

#include "yoke/partitioners/balancer.hpp"
#include "yoke/runtime/detail/slabs/slab.hpp"

namespace yoke::detail {

/// Runs each kernel of a device's slab once, on a few rows of zeros. While a kernel is being compiled, a CPU worker
/// ends its job by doing nothing, so that neither the grid nor the process waits for it, and the job is tried again.
class KernelTrial {
 public:
  /// The device must be open. `steps` is those of the one call of the codelet.
  KernelTrial(const SlabContext& context, const Side& device, const Side& cpus, std::size_t steps);

  /// Returns the device's state without waiting, and starts the next try when that is due. Throws what the codelet
  /// threw.
  SideState poll();

 private:
  using Clock = std::chrono::steady_clock;
  class Policy;

  void start_try();

  const SlabContext& context_;
  std::size_t device_index_;
  std::shared_ptr<Policy> policy_;
  Buffer<SlabWord> cells_, next_, constants_, notes_, marks_;
  std::vector<Launch> launches_;  // those that the device has not run yet
  std::vector<Job> jobs_;         // one for each of them, or none between two tries
  Clock::time_point started_at_ = Clock::now();
  Clock::time_point next_try_at_;
  bool has_failed_ = false;
};

}  // namespace yoke::detail
