// Has a device compile a kernel while the CPU workers go on with other jobs.
#pragma once

#include "yoke/workloads/job_runner.hpp"

namespace yoke::chai {

/// A job that is kept to a device waits for its kernel to be compiled. This one offers the device a launch of one item
/// beside a CPU worker that never takes it, so the kernel is prepared in the background, and nothing waits for that.
class WarmUp {
 public:
  /// Submits the launch, whose buffers must outlive this object. The runner must have a CPU worker.
  WarmUp(JobRunner& runner, const Worker& device, Launch launch);
  WarmUp(const WarmUp&) = delete;
  WarmUp& operator=(const WarmUp&) = delete;
  /// Cancels the job.
  ~WarmUp();

  /// Returns true once the device has run the kernel, and never if it could not. It does not wait.
  bool is_ready();

 private:
  std::size_t device_index_;
  Job job_;
  std::optional<bool> has_run_;  // This is empty until the job has ended.
};

}  // namespace yoke::chai
