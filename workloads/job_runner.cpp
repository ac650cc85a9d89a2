#include "yoke/workloads/job_runner.hpp"

#include <utility>

namespace yoke {

JobRunner::JobRunner(Runtime& runtime, RunOptions options)
    : runtime_(runtime), options_(std::move(options)), report_(runtime.empty_report()) {}

void JobRunner::run_job(std::size_t items, const MakeLaunch& make) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  Launch launch = make(cancelled);
  std::unique_lock lock(mutex_);
  std::shared_ptr<Partitioner>& kept = partitioners_[launch.label];
  if (!kept) kept = options_.partitioner();
  const std::shared_ptr<Partitioner> partitioner = kept;
  lock.unlock();

  const Job job = runtime_.submit(std::move(launch).on(options_.workers), partitioner);
  try {
    // Also before the first wait, since an operation may be many short jobs.
    do {
      if (options_.progress) options_.progress(job.items_done(), items);
    } while (!job.wait_for(std::chrono::milliseconds(100)));
  } catch (...) {
    *cancelled = true;
    throw;
  }
  const Report done = job.wait();
  lock.lock();
  report_.add_work(done);
  report_.partitioner = done.partitioner;
  report_.seconds += done.seconds;
  report_.phases["compute"] += done.seconds;
}

Report JobRunner::take_report() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(report_, runtime_.empty_report());
}

}  // namespace yoke
