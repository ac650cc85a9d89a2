// The part of Scheduler that takes jobs from their submission to their end.
#include "yoke/runtime/detail/schedule/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "yoke/runtime/detail/schedule/loop_cut.hpp"
#include "yoke/runtime/detail/starpu/residency.hpp"

namespace yoke::detail {

double Scheduler::since_epoch(std::chrono::steady_clock::time_point time) const {
  return std::chrono::duration<double>(time - epoch_).count();
}

double Scheduler::busy_seconds() const { return busy_before_ + (idle() ? 0 : now() - busy_since_); }

void Scheduler::wake_devices(std::uint64_t nodes) const {
  for (const auto& thread : threads_) {
    if (thread->worker().is_device() && (nodes >> thread->starpu().memory_node & 1) != 0) thread->wakeup()->notify();
  }
}

std::vector<std::shared_ptr<JobState>> Scheduler::take_ended() {
  for (const std::shared_ptr<JobState>& job : ended_) dependencies_.forget_partitioner(*job);
  return std::exchange(ended_, {});
}

std::shared_ptr<JobState> Scheduler::take_one_ended() {
  if (ended_.empty()) return nullptr;
  std::shared_ptr<JobState> job = std::move(ended_.back());
  ended_.pop_back();
  dependencies_.forget_partitioner(*job);
  return job;
}

void Scheduler::add(const std::shared_ptr<JobState>& job) {
  if (!chooser_) {
    std::vector<Worker> workers;
    workers.reserve(threads_.size());
    for (const auto& thread : threads_) workers.push_back(thread->worker());
    chooser_ = std::make_unique<JobChooser>(workers);
    tasks_ = std::make_unique<ReadyTasks>(threads_, *chooser_);
  }
  if (idle()) least_priority_ = std::numeric_limits<int>::max();
  if (job->partitioner) least_priority_ = std::min(least_priority_, job->priority);
  dependencies_.add(job);
  if (job->priority > least_priority_) lend_priority(*job);
  if (job->blockers == 0 && !start(job, now())) finish(job);
  tasks_->call_workers();
}

void Scheduler::lend_priority(const JobState& job) {
  for (std::vector next = job.predecessors; !next.empty();) {
    const std::shared_ptr<JobState> earlier = next.back().lock();
    next.pop_back();
    if (!earlier || earlier->priority >= job.priority) continue;
    earlier->priority = job.priority;
    if (earlier->is_task) {
      tasks_->update_priority(*earlier, now());
    } else if (const auto id = earlier->chooser_id) {
      chooser_->set_priority(*id, job.priority);
    }
    next.insert(next.end(), earlier->predecessors.begin(), earlier->predecessors.end());
  }
}

bool Scheduler::start(const std::shared_ptr<JobState>& job, double now) {
  job->started = true;
  job->predecessors.clear();
  job->started_at = now;
  if (idle()) busy_since_ = now;
  job->place = running_.insert(running_.end(), job);
  if (fatal_) job->fail(*fatal_);
  if (!job->partitioner) {
    has_news_ = true;
    return !fatal_;
  }

  for (const Argument& argument : job->launch.arguments) {
    if (const auto& error = argument.storage->error; error && argument.access != Access::write) job->fail(*error);
    argument.storage->before_job(argument.access != Access::read);
  }
  // A card that could not be opened was taken from the launch at its submission.
  const auto is_left_out = [](const auto& thread) { return thread->stage == WorkerThread::Stage::left_out; };
  const bool has_exclusions = job->runtime_has_device && !job->ended &&
                              (recovery_.exclude_failed_devices(*job) || std::ranges::any_of(threads_, is_left_out));
  if (!job->error) job->guard([&] { start_source(*job, has_exclusions); });
  if (job->error || job->batch.items == 0) return false;
  if (job->is_task) {
    queue_task(*job, now);
    return true;
  }
  const JobChooser::Id id = chooser_->add(job->for_chooser(), now);
  job->chooser_id = id;
  chooser_jobs_.emplace(id, job);
  // Devices that take no part in the job wake too, since they may hold the job's data.
  if (!job->launch.arguments.empty()) wake_devices();
  for (const auto& [index, state] : job->worker_states) threads_[index]->wakeup()->notify();
  return true;
}

void Scheduler::start_source(JobState& job, bool has_exclusions) {
  if (!job.is_task) {
    for (const auto& [index, state] : job.worker_states) {
      const WorkerThread& thread = *threads_[index];
      job.batch.resident.push_back(thread.worker().is_device() ? resident_items(job.launch, thread.starpu().memory_node)
                                                               : std::vector<Range>{});
    }
    LoopCut::apply(job);
    job.batch.remembered = cost_records_.recall(job.batch, *job.partitioner);
  }
  try {
    job.source = make_chunk_source(job, chunk_times_);
  } catch (const std::exception&) {
    // A partitioner may have been made for all of the workers, as static's weights are.
    if (!has_exclusions || job.counter) throw;
    job.source = make_recovery_source(job, {{0, job.batch.items}});
  }
}

void Scheduler::finalize(JobState& job) {
  if (job.counter && job.items_done != job.batch.items) {
    job.fail(fmt::format("codelet '{}' claimed {} items, where the batch has {}", job.batch.label,
                         job.items_done.load(), job.batch.items));
  }
  for (const auto& entry : job.totals) {
    const Argument& target = job.launch.arguments[entry.first];
    const Range bytes{0, target.storage->bytes()};
    if (const std::optional<std::string> cause = target.storage->lost_ranges.cause(bytes)) {
      job.fail(fmt::format("job '{}' failed: what it adds to is lost: {}", job.batch.label, *cause));
    }
    target.storage->touch(bytes);
    if (!job.error) job.guard([&] { entry.second.finish(*target.reduction, target.storage->host()); });
  }
  for (const Argument& argument : job.launch.arguments) {
    const auto covers_all = [&] { return footprint_of(argument).size() == argument.storage->bytes(); };
    if (argument.access != Access::read && (job.error || (argument.storage->error && covers_all())))
      argument.storage->error = job.error;
    if (!threads_.back()->worker().is_device()) continue;
    if (argument.access != Access::read && argument.item_bytes != 0 && !job.ended) {
      job.report.shared_pages +=
          job.writers.shared_pages([&](Range items) { return footprint_of(argument, items).extent(); });
    }
    for (const auto& thread : threads_) {
      if (!thread->worker().is_device()) continue;
      const std::size_t in = argument.storage->traffic.in[thread->starpu().memory_node].exchange(0);
      const std::size_t out = argument.storage->traffic.out[thread->starpu().memory_node].exchange(0);
      if (!job.partitioner) continue;  // the host's own copies belong to no report
      job.tallies[thread->worker().index].bytes_in += in;
      job.tallies[thread->worker().index].bytes_out += out;
    }
  }
  // Any job but a task that has just run may have been long in the user's code, or have come here by another way.
  const double time = job.is_task && !job.error && job.totals.empty() ? lately() : now();
  if (!job.ended) job.report.seconds = time - job.started_at;
  if (job.source && !job.error && !job.is_task) job.guard([&] { cost_records_.keep(job.batch, *job.partitioner); });
  if (job.source && !job.error && !job.is_task) LoopCut::record(job);
  job.ended = true;
  // A Job may be kept for long, and these hold memory that the next one can use.
  job.source.reset();
  job.counter.reset();
  job.totals.clear();
  job.joined_copies.clear();
}

void Scheduler::end(const std::shared_ptr<JobState>& job) {
  finish(job);
  tasks_->call_workers();
}

void Scheduler::finish(const std::shared_ptr<JobState>& job) {
  // This keeps a list and does not recurse, since a failure can run down a chain of jobs of any length.
  std::vector<std::shared_ptr<JobState>> over;
  for (std::shared_ptr<JobState> ending = job; ending;) {
    finalize(*ending);
    const double time = lately();
    dependencies_.remove(*ending);
    running_.erase(ending->place);
    TaskLane* lane = tasks_->remove(*ending);
    if (const auto id = std::exchange(ending->chooser_id, std::nullopt)) {
      chooser_->remove(*id, time);
      chooser_jobs_.erase(*id);
    }
    if (idle()) busy_before_ += time - busy_since_;
    for (const auto& next : ending->dependents) {
      if (--next->blockers == 0 && !start(next, time)) over.push_back(next);
    }
    ending->dependents.clear();
    tasks_->release(lane, time);  // only now, since the tasks that have just started may keep the lane
    has_news_ = has_news_ || idle() || ending->awaited;
    if (outstanding() <= announced_at_ && std::exchange(announced_at_, 0) != 0) has_news_ = true;
    ended_.push_back(std::exchange(ending, nullptr));
    if (over.empty()) break;
    ending = std::move(over.back());
    over.pop_back();
  }
}

void Scheduler::cancel(const std::shared_ptr<JobState>& job) {
  if (job->ended) return;
  job->fail(fmt::format("job '{}' was cancelled", job->batch.label));
  if (job->counter) job->counter->stop();
  if (job->started) {
    end_if_over(job);
    return tasks_->call_workers();
  }
  // Later jobs may count on this one to keep them behind its predecessors, so it still starts in its turn, to fail.
  job->ended = true;
  has_news_ = true;
}

void Scheduler::stop_claims() const {
  for (const std::shared_ptr<JobState>& job : running_) {
    if (job->counter) job->counter->stop();
  }
}

void Scheduler::fail_all(const std::string& reason) {
  fatal_ = reason;
  while (!idle()) {
    const std::shared_ptr<JobState> job = running_.front();
    job->fail(reason);
    end(job);
  }
}

void Scheduler::end_if_over(const std::shared_ptr<JobState>& job) {
  if (job->chunks_out != 0 || !job->source) return;
  const std::size_t remaining = job->source->remaining();
  // A device that is preparing has not declined, so the job waits for it if every other worker has.
  const auto gets_none = [](const auto& entry) { return entry.second.declined || entry.second.exclusion_reason; };
  if (remaining != 0 && std::ranges::all_of(job->worker_states, gets_none)) {
    job->fail(fmt::format("partitioner '{}' left {} of {} items to no worker", job->report.partitioner, remaining,
                          job->batch.items));
  }
  if (remaining == 0 || job->error) finish(job);
}

}  // namespace yoke::detail
