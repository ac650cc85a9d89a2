#include "yoke/runtime/detail/steering/job_tally.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "yoke/runtime/common/report_files.hpp"

namespace yoke::detail {

JobTally::JobTally(Engine& engine, Report empty, bool keeps_timeline)
    : engine_(engine), keeps_timeline_(keeps_timeline), busy_before_(engine.busy_seconds()), total_(std::move(empty)) {
  total_.result = {{"jobs", 0}, {"own_jobs", 0}, {"verified_jobs", 0}};
}

void JobTally::add(std::shared_ptr<JobState> job, Origin origin) {
  std::vector<std::shared_ptr<JobState>> ended;  // they hold the user's objects, which are destroyed outside the lock
  const std::scoped_lock lock(mutex_);
  if (origin == Origin::program) ++total_.result["own_jobs"];
  pending_.push_back(std::move(job));
  while (!pending_.empty() && count_if_ended(*pending_.front())) {
    ended.push_back(std::move(pending_.front()));
    pending_.pop_front();
  }
  // A long job at the front would keep all that follow it.
  if (pending_.size() < next_search_at_) return;
  std::deque<std::shared_ptr<JobState>> left;
  for (std::shared_ptr<JobState>& each : pending_) {
    count_if_ended(*each) ? ended.push_back(std::move(each)) : left.push_back(std::move(each));
  }
  pending_ = std::move(left);
  next_search_at_ = 2 * pending_.size() + 16;
}

bool JobTally::count_if_ended(const JobState& job) {
  // Asking the engine takes its lock, so the job's atomic members are looked at first.
  if (job.items_done != job.batch.items && !job.failed) return false;
  if (!engine_.wait(job, std::chrono::milliseconds(0))) return false;
  count(job);
  return true;
}

void JobTally::count(const JobState& job) {
  constexpr std::size_t kMostPartitionerNames = 8;
  const Report& done = job.report;
  total_.add_work(done);
  const std::size_t most_chunks = keeps_timeline_ ? kMostTracedChunks : 0;
  if (total_.timeline.size() > most_chunks) {
    if (keeps_timeline_) total_.result["untraced_chunks"] += static_cast<double>(total_.timeline.size() - most_chunks);
    total_.timeline.resize(most_chunks);
  }
  for (const WorkerReport& share : done.workers) total_.items += share.items;
  ++total_.result["jobs"];
  if (done.verified.value_or(false)) ++total_.result["verified_jobs"];
  if (partitioners_.size() < kMostPartitionerNames && std::ranges::count(partitioners_, done.partitioner) == 0)
    partitioners_.push_back(done.partitioner);
  if (!error_) error_ = job.error;
}

Report JobTally::finish() {
  std::deque<std::shared_ptr<JobState>> last;
  const std::scoped_lock lock(mutex_);
  last.swap(pending_);
  for (const std::shared_ptr<JobState>& job : last) {
    engine_.wait(*job, std::nullopt);
    count(*job);
  }
  total_.partitioner = fmt::format("{}", fmt::join(partitioners_, ", "));
  total_.seconds = total_.phases["compute"] = engine_.busy_seconds() - busy_before_;
  return total_;
}

}  // namespace yoke::detail
