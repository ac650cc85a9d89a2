#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "yoke/workloads/workload.hpp"

namespace yoke {

struct RunOptions {
  PartitionerFactory partitioner = [] { return std::make_shared<Adaptive>(); };
  std::vector<std::string> workers{};  ///< empty for all
  /// Hears of the running job's items. If it throws, the job is stopped and the operation throws the same.
  ProgressCallback progress{};
  /// Work that is done in parts, such as a matrix product, needs about this much beside its operands.
  std::size_t working_bytes = std::size_t{512} << 20;
};

/// Runs jobs to their end, keeps a partitioner for each label, and adds up their reports. Any thread may use it.
class JobRunner {
 public:
  /// A launch whose chunks give up once the flag is set.
  using MakeLaunch = std::function<Launch(std::shared_ptr<const std::atomic<bool>> cancelled)>;

  explicit JobRunner(Runtime& runtime, RunOptions options = {});

  Runtime& runtime() const { return runtime_; }
  const RunOptions& options() const { return options_; }

  void run_job(std::size_t items, const MakeLaunch& make);

  /// The work since the last call. Its "compute" phase and its seconds are the sum over jobs, and its items 0.
  Report take_report();

 private:
  Runtime& runtime_;
  RunOptions options_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Partitioner>> partitioners_;
  Report report_;
};

}  // namespace yoke
