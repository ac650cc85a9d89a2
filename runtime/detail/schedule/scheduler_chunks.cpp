// The part of Scheduler that gives chunks to the workers, and records and settles them.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "yoke/runtime/detail/schedule/scheduler.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t kMostJobsCompared = 16;  // the oldest; otherwise n running jobs would cost n squared

}  // namespace

// A device holds two chunks, so a chunk's time starts when the worker finished the one before it.
double Scheduler::started_at(const WorkerThread& thread, const Chunk& chunk) const {
  return std::max(since_epoch(chunk.submitted_at), thread.last_computed_at);
}

void Scheduler::add_to_report(JobState& job, std::size_t worker, ChunkReport chunk, std::size_t ranges) const {
  WorkerTally& share = job.tallies[worker];
  share.items += chunk.range.size();
  share.chunks += ranges;
  share.busy_seconds += chunk.end - chunk.start;
  if (!timeline_ && !job.launch.timeline) return;
  chunk.job = job.name();
  job.report.timeline.push_back(std::move(chunk));
}

void Scheduler::record_computed(WorkerThread& thread, Chunk& chunk) {
  JobState& job = *chunk.job;
  const Worker& worker = thread.worker();
  end_rerun(chunk);
  const double start = started_at(thread, chunk);
  const double end = thread.last_computed_at = std::max(start, since_epoch(chunk.computed_at));
  const double wait = std::clamp(since_epoch(chunk.launched_at) - start, 0.0, end - start);
  const double compiling = std::min(chunk.compile_seconds, end - start - wait);
  chunk.reported_at = end;
  const std::vector<Range> ranges = chunk.unfinished ? std::vector<Range>{} : chunk.ranges();
  std::size_t items = 0;
  for (const Range range : ranges) items += range.size();
  // A failed job's chunks may have been skipped, so their times mean nothing.
  const std::size_t timed_items = job.error || chunk.error ? 0 : items;
  if (const auto id = job.chooser_id) {
    chooser_->finished(*id, worker.index, job.is_task ? std::min<std::size_t>(timed_items, 1) : timed_items,
                       end - start - compiling, lately());
  }
  record_task(job, worker, timed_items, end - start - compiling, wait);
  reconsider(thread);
  if (chunk.is_taken_back()) return readiness_.add_load(worker.index, job, chunk.awaited_load);
  if (chunk.unfinished) {
    const std::optional<std::string> why_no_retry = recovery_.why_no_retry(thread, chunk);
    if (why_no_retry && chunk.error) job.fail(*chunk.error + "; " + *why_no_retry);
    return;
  }

  const Range span = job.counter ? Range{0, items} : ranges.front();
  add_to_report(job, worker.index, {worker.name, span, start, end, wait + compiling}, ranges.size());
  if (!job.counter || worker.is_device()) job.items_done += items;  // a CPU counts each claim as it goes

  if (chunk.error) job.fail(*chunk.error);
  // An OpenCL queue may drain past a kernel that failed.
  if (const std::string fault = worker.kind == WorkerKind::opencl ? thread.backend()->fault() : ""; !fault.empty()) {
    job.fail(fmt::format("{} was lost: {}", worker.name, fault));
  }
  if (job.error) return;
  const WorkerState& own = job.state_of(worker.index);
  if (own.limit != nullptr) own.limit->measured(items, end - start - compiling - wait);
  job.guard([&] { job.source->finish(own, end - job.started_at, {span, end - start - compiling, wait}); });
  ask_again(job);
}

// With nothing to deal, they stay marked as declined, so that a chunk which is taken back later wakes them.
void Scheduler::ask_again(JobState& job) const {
  if (job.source->remaining() == 0) return;
  for (auto& [index, state] : job.worker_states) {
    if (std::exchange(state.declined, false)) threads_[index]->wakeup()->notify();
  }
}

// One CPU worker's load says little to another, so those are left asleep.
void Scheduler::reconsider(const WorkerThread& thread) const {
  if (running_.size() < 2 || chooser_jobs_.empty()) return;
  const Worker& changed = thread.worker();
  for (const std::shared_ptr<JobState>& job : running_ | std::views::take(kMostJobsCompared)) {
    if (!job->is_flexible || !job->source || job->source->remaining() == 0) continue;
    if (!job->worker_states.contains(changed.index)) continue;
    for (auto& [index, state] : job->worker_states) {
      const bool concerns = changed.is_device() || index == changed.index || threads_[index]->worker().is_device();
      if (concerns && std::exchange(state.declined, false)) threads_[index]->wakeup()->notify();
    }
  }
}

void Scheduler::undo_record(const WorkerThread& thread, const Chunk& chunk) {
  JobState& job = *chunk.job;
  const Range range = chunk.ranges().front();
  WorkerTally& share = job.tallies[thread.worker().index];
  share.items -= range.size();
  --share.chunks;
  job.items_done -= range.size();
  std::erase_if(job.report.timeline, [&](const ChunkReport& each) { return each.range == range; });
}

void Scheduler::settle(WorkerThread& thread, Chunk& chunk) {
  JobState& job = *chunk.job;
  const Worker& worker = thread.worker();
  if (worker.is_device() && !job.error && !chunk.unfinished && chunk.results_lost()) {
    chunk.unfinished = true;
    undo_record(thread, chunk);
    if (const std::optional<std::string> why_no_retry = recovery_.why_no_retry(thread, chunk)) {
      job.fail(fmt::format("codelet '{}' failed on {}: {}; {}", job.batch.label, worker.name,
                           thread.backend()->last_error(), *why_no_retry));
    }
  }
  job.guard([&] {
    chunk.release();
    if (job.error) return;
    if (chunk.is_taken_back()) {
      job.source->take_back(job.worker_states.at(worker.index), chunk.ranges().front());
      return ask_again(job);
    }
    if (chunk.unfinished) {
      if (job.worker_states.at(worker.index).exclusion_reason)
        recovery_.reschedule(thread, chunk);  // if the worker is not excluded, another chunk fails the job
      return;
    }
    const bool has_several_sides = !job.is_task && job.batch.workers.size() > 1 && job.batch.workers.back().is_device();
    if (has_several_sides) {
      for (const Range range : chunk.ranges()) job.writers.add(range, worker.is_device() ? worker.index + 1 : 0);
    }
    if (job.counter || job.batch.bytes_out == 0 || !worker.is_device()) return;
    job.source->returned(job.worker_states.at(worker.index), chunk.ranges().front().size(),
                         now() - chunk.reported_at.value_or(0));
  });
  --job.chunks_out;
  if (job.is_task && !job.error && job.source->remaining() != 0) queue_task(job, now());
}

void Scheduler::leave_to_starpu(const std::shared_ptr<JobState>& job, const ChunkPlan& plan) {
  std::vector<WorkerThread*> candidates;
  candidates.reserve(job->worker_states.size());
  for (const auto& [index, state] : job->worker_states) candidates.push_back(threads_[index].get());
  wake_devices(unassigned_.emplace_back(job, plan, candidates).submit(threads_));
  ++job->chunks_out;
  for (const WorkerThread* each : candidates) each->wakeup()->notify();
}

void Scheduler::update_hindrances(JobState& job) const {
  const double time = now();
  bool has_changed = false;
  for (auto& [index, state] : job.worker_states) {
    const bool is_preparing = readiness_.is_preparing(index, job);
    has_changed = std::exchange(state.is_preparing, is_preparing) != is_preparing || has_changed;
    state.busy_elsewhere = chooser_->busy_elsewhere(job.chooser_id.value_or(0), index, time);
  }
  if (has_changed) ask_again(job);
}

std::size_t Scheduler::items_following(const JobState& job) const {
  std::size_t items = 0;
  bool is_later = false;
  for (const std::shared_ptr<JobState>& other : running_ | std::views::take(kMostJobsCompared)) {
    const bool is_alike = other->launch.run == job.launch.run && other->batch.label == job.batch.label &&
                          other->batch.bytes_in == job.batch.bytes_in && other->launch.workers == job.launch.workers;
    if (is_later && is_alike && other->source && !other->error) items += other->source->remaining();
    is_later = is_later || other.get() == &job;
  }
  return items;
}

void Scheduler::give_chunk(const std::shared_ptr<JobState>& job, WorkerThread& thread, ChunkPlan plan) {
  plan.may_take_back = thread.worker().is_device() && readiness_.can_do_without(thread.worker().index, *job);
  const std::uint64_t senders = thread.chunks.emplace_back(job, plan, std::vector{&thread}).submit(threads_);
  if (senders != 0) wake_devices(senders);
  ++job->chunks_out;
}

std::size_t Scheduler::deal(const std::shared_ptr<JobState>& job, WorkerThread& thread) {
  const std::size_t worker = thread.worker().index;
  WorkerState& state = job->worker_states.at(worker);
  if (state.declined || state.exclusion_reason || job->error) return 0;
  if (!job->counter && job->source->remaining() != 0) {
    update_hindrances(*job);
    job->items_following = items_following(*job);
  }
  if (state.is_preparing) return 0;
  if (job->is_flexible) state.fair_items = chooser_->most_items(job->chooser_id.value_or(0), worker, now());

  std::size_t items = 0;
  job->guard([&] {
    const auto take = [&] { return job->source->take(state, now() - job->started_at); };
    std::optional<ChunkPlan> plan = take();
    for (; plan && !plan->assigned; plan = take()) leave_to_starpu(job, *plan);
    if (!plan) return;
    give_chunk(job, thread, *plan);
    items = plan->range.size();
  });
  state.declined = items == 0;
  return items;
}

bool Scheduler::fill(WorkerThread& thread, std::size_t chunks) {
  if (!tasks_ || (chooser_jobs_.empty() && !tasks_->has_lanes()) || !thread.is_open()) return false;
  struct {
    WorkerThread& thread;
    double now = 0;
    std::vector<std::shared_ptr<JobState>>
        refusing{};  // they may be over, and cannot end while the chooser is choosing
  } turn{thread};
  // With only two captures, the function needs no allocation.
  const JobChooser::Deal deal_from = [this, &turn](JobChooser::Id id) -> std::size_t {
    if (const TaskLane* lane = tasks_->find(id)) {
      while (const std::shared_ptr<JobState> task = deal_task(*lane, turn.thread, turn.now)) {
        if (task->chunks_out != 0 && !task->error) return 1;
        turn.refusing.push_back(task);
      }
      return 0;
    }
    const std::shared_ptr<JobState>& job = chooser_jobs_.at(id);
    const std::size_t items = deal(job, turn.thread);
    if (items == 0 && job->chunks_out == 0) turn.refusing.push_back(job);
    return items;
  };
  JobChooser::Outcome outcome = JobChooser::Outcome::dealt;
  for (; chunks != 0 && outcome == JobChooser::Outcome::dealt; --chunks) {
    turn.now = chooser_jobs_.empty() ? lately() : now();
    outcome = chooser_->offer(thread.worker().index, turn.now, deal_from);
    if (outcome == JobChooser::Outcome::dealt) reconsider(thread);
  }
  for (const std::shared_ptr<JobState>& job : turn.refusing) end_if_over(job);
  return outcome == JobChooser::Outcome::held;
}

bool Scheduler::schedule(WorkerThread& thread) {
  now();
  if (Backend* device = thread.backend()) {
    for (const Backend::Failure& failure : device->take_failures()) recovery_.device_failed(thread, failure, running_);
    thread.is_only_worker =
        device->failed_allocations != 0 && std::ranges::any_of(running_, [&](const auto& job) {
          const auto state = job->worker_states.find(thread.worker().index);
          return state != job->worker_states.end() && !state->second.exclusion_reason && job->active_workers() == 1;
        });
  }
  for (auto next = unassigned_.begin(); next != unassigned_.end();) {
    const auto chunk = next++;
    if (chunk->thread() == &thread) thread.chunks.splice(thread.chunks.end(), unassigned_, chunk);
  }

  std::size_t computing = 0;
  for (auto chunk = thread.chunks.begin(); chunk != thread.chunks.end();) {
    const bool settled = chunk->settled();  // read first, since a callback may end the chunk at any moment
    const bool is_piece = chunk->plan().piece_of != nullptr;
    if (chunk->computed() && !chunk->reported_at && !is_piece) record_computed(thread, *chunk);
    if (!settled && (!chunk->reported_at || chunk->is_overtaken())) ++computing;
    if (!settled) {
      ++chunk;
      continue;
    }
    const std::shared_ptr<JobState> job = chunk->job;
    if (chunk->is_overtaken()) {
      thread.last_computed_at = now();
      ended_.push_back(job);  // the chunk may have been the last to hold it
    } else if (is_piece) {
      settle_piece(thread, *chunk);
    } else {
      settle(thread, *chunk);
    }
    chunk = thread.chunks.erase(chunk);
    end_if_over(job);
  }
  if (thread.worker().is_device()) review_late_chunks(thread);

  // Others are called first, so that they wake while this worker takes its own task.
  const bool takes_tasks = tasks_ && !thread.worker().is_device();
  if (takes_tasks && thread.chunks.empty()) {
    tasks_->arrive(thread.worker().index);
    tasks_->call_workers();
  }
  // A device holds a second chunk, whose data arrives while the first is computed.
  const std::size_t room = thread.worker().is_device() ? 2 : 1;
  const bool is_held = computing < room && fill(thread, room - computing);
  if (!is_held && thread.chunks.empty() && !thread.worker().is_device()) help_late_chunk(thread);
  if (takes_tasks && !thread.chunks.empty()) tasks_->occupy(thread.worker().index);
  const bool is_watching = takes_tasks && thread.chunks.empty() && tasks_->rest(thread.worker().index);
  if (tasks_) tasks_->call_workers();
  thread.may_get_dmda_chunk = !unassigned_.empty();
  thread.is_stepping = is_held || is_watching || !thread.chunks.empty() || !unassigned_.empty() ||
                       (thread.worker().is_device() && !idle());
  return thread.is_stepping;
}

}  // namespace yoke::detail
