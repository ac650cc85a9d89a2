#include "yoke/runtime/detail/schedule/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "yoke/runtime/detail/starpu/residency.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t kMostJobsCompared = 16;  // the oldest; otherwise n running jobs would cost n squared

}  // namespace

double Scheduler::since_epoch(std::chrono::steady_clock::time_point time) const {
  return std::chrono::duration<double>(time - epoch_).count();
}

double Scheduler::busy_seconds() const { return busy_before_ + (idle() ? 0 : now() - busy_since_); }

void Scheduler::wake_devices(std::uint64_t nodes) const {
  for (const auto& thread : threads_) {
    if (thread->worker().is_device() && (nodes >> thread->starpu().memory_node & 1) != 0) thread->wakeup()->notify();
  }
}

void Scheduler::add(const std::shared_ptr<JobState>& job) {
  dependencies_.add(job);
  lend_priority(*job);
  if (job->blockers == 0 && !start(job)) end(job);
}

void Scheduler::lend_priority(const JobState& job) {
  for (std::vector next = job.predecessors; !next.empty();) {
    const std::shared_ptr<JobState> earlier = next.back().lock();
    next.pop_back();
    if (!earlier || earlier->priority >= job.priority) continue;
    earlier->priority = job.priority;
    if (const auto id = earlier->chooser_id) chooser_->set_priority(*id, job.priority);
    next.insert(next.end(), earlier->predecessors.begin(), earlier->predecessors.end());
  }
}

// Returns false if the job has nothing to do.
bool Scheduler::start(const std::shared_ptr<JobState>& job) {
  job->started = true;
  job->predecessors.clear();
  job->started_at = now();
  if (idle()) busy_since_ = job->started_at;
  running_.push_back(job);
  if (fatal_) job->fail(*fatal_);
  if (!job->partitioner) {
    changed_.notify_all();
    return !fatal_;
  }

  for (const Argument& argument : job->launch.arguments) {
    if (const auto& error = argument.storage->error; error && argument.access != Access::write) job->fail(*error);
    argument.storage->before_job(argument.access != Access::read);
  }
  // A card that could not be opened was taken from the launch at its submission.
  const auto is_left_out = [](const auto& thread) { return thread->stage == WorkerThread::Stage::left_out; };
  const bool has_exclusions = recovery_.exclude_failed_devices(*job) || std::ranges::any_of(threads_, is_left_out);
  for (const auto& [index, state] : job->worker_states) {
    const WorkerThread& thread = *threads_[index];
    job->batch.resident.push_back(thread.worker().is_device() ? resident_items(job->launch, thread.starpu().memory_node)
                                                              : std::vector<Range>{});
  }
  if (!job->error) job->guard([&] { start_source(*job, has_exclusions); });
  if (job->error || job->batch.items == 0) return false;
  if (!chooser_) {
    std::vector<Worker> workers;
    workers.reserve(threads_.size());
    for (const WorkerReport& share : job->report.workers) workers.push_back(share.worker);
    chooser_ = std::make_unique<JobChooser>(workers);
  }
  const JobChooser::Id id = chooser_->add(job->for_chooser(), now());
  job->chooser_id = id;
  chooser_jobs_.emplace(id, job);
  // Devices that take no part in the job wake too, since they may hold the job's data.
  if (!job->launch.arguments.empty()) wake_devices();
  for (const auto& [index, state] : job->worker_states) threads_[index]->wakeup()->notify();
  return true;
}

void Scheduler::start_source(JobState& job, bool has_exclusions) {
  job.batch.remembered = cost_records_.recall(job.batch, *job.partitioner);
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
    const bool covers_all = footprint_of(argument).size() == argument.storage->bytes();
    if (argument.access != Access::read && (job.error || covers_all)) argument.storage->error = job.error;
    if (argument.access != Access::read && argument.item_bytes != 0) {
      job.report.shared_pages +=
          job.writers.shared_pages([&](Range items) { return footprint_of(argument, items).extent(); });
    }
    for (const auto& thread : threads_) {
      if (!thread->worker().is_device()) continue;
      const std::size_t in = argument.storage->traffic.in[thread->starpu().memory_node].exchange(0);
      const std::size_t out = argument.storage->traffic.out[thread->starpu().memory_node].exchange(0);
      if (!job.partitioner) continue;  // the host's own copies belong to no report
      job.report.workers[thread->worker().index].bytes_in += in;
      job.report.workers[thread->worker().index].bytes_out += out;
    }
  }
  job.report.seconds = job.report.phases["compute"] = now() - job.started_at;
  if (job.source && !job.error) job.guard([&] { cost_records_.keep(job.batch, *job.partitioner); });
  job.ended = true;
  // A Job may be kept for long, and these hold memory that the next one can use.
  job.source.reset();
  job.counter.reset();
  job.totals.clear();
  job.joined_copies.clear();
}

void Scheduler::end(const std::shared_ptr<JobState>& job) {
  // This keeps a list and does not recurse, since a failure can run down a chain of jobs of any length.
  for (std::vector over{job}; !over.empty();) {
    const std::shared_ptr<JobState> ending = std::move(over.back());
    over.pop_back();
    finalize(*ending);
    dependencies_.remove(*ending);
    running_.remove(ending);
    if (const auto id = std::exchange(ending->chooser_id, std::nullopt)) {
      chooser_->remove(*id, now());
      chooser_jobs_.erase(*id);
    }
    ended_.push_back(ending);
    if (idle()) busy_before_ += now() - busy_since_;
    if (idle() || ending->awaited) changed_.notify_all();
    for (const auto& next : std::exchange(ending->dependents, {})) {
      if (--next->blockers == 0 && !start(next)) over.push_back(next);
    }
  }
}

void Scheduler::cancel(const std::shared_ptr<JobState>& job) {
  if (job->ended) return;
  job->fail(fmt::format("job '{}' was cancelled", job->batch.label));
  if (job->counter) job->counter->stop();
  if (job->started) return end_if_over(job);
  // Later jobs may count on this one to keep them behind its predecessors, so it still starts in its turn, to fail.
  job->ended = true;
  changed_.notify_all();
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
  if (remaining == 0 || job->error) end(job);
}

// A device holds two chunks, so a chunk's time starts when the worker finished the one before it.
double Scheduler::started_at(const WorkerThread& thread, const Chunk& chunk) const {
  return std::max(since_epoch(chunk.submitted_at), thread.last_computed_at);
}

void Scheduler::add_to_report(JobState& job, std::size_t worker, ChunkReport chunk, std::size_t ranges) const {
  WorkerReport& share = job.report.workers[worker];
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
  if (const auto id = job.chooser_id)
    chooser_->finished(*id, worker.index, timed_items, end - start - compiling, now());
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
  const WorkerState& own = job.worker_states.at(worker.index);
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
  if (running_.size() < 2) return;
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
  WorkerReport& share = job.report.workers[thread.worker().index];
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
    const bool has_several_sides = job.batch.workers.size() > 1 && job.batch.workers.back().is_device();
    if (has_several_sides) {
      for (const Range range : chunk.ranges()) job.writers.add(range, worker.is_device() ? worker.index + 1 : 0);
    }
    if (job.counter || job.batch.bytes_out == 0 || !worker.is_device()) return;
    job.source->returned(job.worker_states.at(worker.index), chunk.ranges().front().size(),
                         now() - chunk.reported_at.value_or(0));
  });
  --job.chunks_out;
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
    plan->may_take_back = thread.worker().is_device() && readiness_.can_do_without(worker, *job);
    wake_devices(thread.chunks.emplace_back(job, *plan, std::vector{&thread}).submit(threads_));
    ++job->chunks_out;
    items = plan->range.size();
  });
  state.declined = items == 0;
  return items;
}

bool Scheduler::fill(WorkerThread& thread, std::size_t chunks) {
  if (chooser_jobs_.empty() || !thread.is_open()) return false;
  std::vector<std::shared_ptr<JobState>> refusing;  // they may be over, and cannot end while the chooser is choosing
  const JobChooser::Deal deal_from = [&](JobChooser::Id id) {
    const std::shared_ptr<JobState>& job = chooser_jobs_.at(id);
    const std::size_t items = deal(job, thread);
    if (items == 0 && job->chunks_out == 0) refusing.push_back(job);
    return items;
  };
  JobChooser::Outcome outcome = JobChooser::Outcome::dealt;
  for (; chunks != 0 && outcome == JobChooser::Outcome::dealt; --chunks) {
    outcome = chooser_->offer(thread.worker().index, now(), deal_from);
    if (outcome == JobChooser::Outcome::dealt) reconsider(thread);
  }
  for (const std::shared_ptr<JobState>& job : refusing) end_if_over(job);
  return outcome == JobChooser::Outcome::held;
}

bool Scheduler::schedule(WorkerThread& thread) {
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

  // A device holds a second chunk, whose data arrives while the first is computed.
  const std::size_t room = thread.worker().is_device() ? 2 : 1;
  const bool is_held = computing < room && fill(thread, room - computing);
  if (!is_held && thread.chunks.empty() && !thread.worker().is_device()) help_late_chunk(thread);
  return is_held || !thread.chunks.empty() || !unassigned_.empty() || (thread.worker().is_device() && !idle());
}

}  // namespace yoke::detail
