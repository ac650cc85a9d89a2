// Lets a job go on after one of its devices has failed.
#pragma once

#include <list>

#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

/// Moves work away from devices that have failed. Such a device is excluded from every job that another worker can run,
/// and is tried again for one that no other can. Every call is made under the engine's mutex.
class Recovery {
 public:
  Recovery(const std::vector<std::unique_ptr<WorkerThread>>& threads, const RuntimeOptions& options)
      : threads_(threads), options_(options) {}
  Recovery(const Recovery&) = delete;
  Recovery& operator=(const Recovery&) = delete;
  /// Warns of the program's kernels that did not compile, if no job has reported them.
  ~Recovery();

  /// Takes failed devices out of a job's batch, before its partitioner starts. If a kernel of the program's own with
  /// this label has failed to compile for a device, it takes every other worker out. Returns true if it took any out.
  bool exclude_failed_devices(JobState& job);

  /// Excludes the device from the rest of each running job that the failure affects.
  void device_failed(const WorkerThread& device, const Backend::Failure& failure,
                     const std::list<std::shared_ptr<JobState>>& running);

  /// Returns why a chunk that the device did not finish cannot go to another worker, or nothing if it can.
  std::optional<std::string> why_no_retry(const WorkerThread& device, const Chunk& chunk) const;

  /// Deals an unfinished chunk's items again, and counts them in the report's entry for the fault.
  void reschedule(const WorkerThread& device, const Chunk& chunk);

 private:
  struct DeviceFailure {
    std::size_t worker;
    std::optional<std::string> label;  // the only codelet that it affects, or nothing for all
    std::string error;
    bool warned = false;

    bool affects(const JobState& job) const { return !label || *label == job.batch.label; }
  };

  bool keep_to_failing_compiler(JobState& job);
  DeviceFailure* failure_for(std::size_t worker, const JobState& job);
  void warn_once(DeviceFailure& known, JobState& job);
  DeviceFault& entry_for(JobState& job, std::size_t worker, const std::string& error) const;
  void wake_workers(JobState& job) const;

  const std::vector<std::unique_ptr<WorkerThread>>& threads_;
  const RuntimeOptions& options_;
  std::list<DeviceFailure> failures_;
};

}  // namespace yoke::detail
