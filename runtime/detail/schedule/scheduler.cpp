#include "yoke/runtime/detail/schedule/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace yoke::detail {
namespace {

// Runs a step that calls the user's code: a partitioner, or a reduction's operator.
template <class Step>
void guarded(JobState& job, const Step& step) {
  if (const auto why = failure_of(step)) job.fail(fmt::format("job '{}' failed: {}", job.batch.label, *why));
}

// Returns the items whose data the device holds, going by the first buffer that the job reads item by item.
std::vector<Range> resident_items(const Launch& launch, unsigned node) {
  std::vector<Range> items;
  for (const Argument& argument : launch.arguments) {
    if (argument.item_bytes == 0 || argument.access == Access::write || !items.empty()) continue;
    for (const Range held : argument.storage->resident(node)) {
      const Range inside = argument.items_within(held);
      const bool usable = argument.bytes_of(inside) == held || argument.storage->unified() != nullptr;
      if (!inside.empty() && usable) items.push_back(inside);
    }
  }
  return items;
}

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
  if (job->blockers == 0 && !start(job)) end(job);
}

// Returns false if the job has nothing to do.
bool Scheduler::start(const std::shared_ptr<JobState>& job) {
  job->started = true;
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
  const bool has_exclusions = recovery_.exclude_failed_devices(*job);
  for (const auto& [index, state] : job->worker_states) {
    const WorkerThread& thread = *threads_[index];
    job->batch.resident.push_back(thread.worker().is_device() ? resident_items(job->launch, thread.starpu().memory_node)
                                                              : std::vector<Range>{});
  }
  if (!job->error) guarded(*job, [&] { start_source(*job, has_exclusions); });
  if (job->error || job->batch.items == 0) return false;
  // Devices that take no part in the job wake too, since they may hold the job's data.
  wake_devices();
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
    const Storage* total = entry.second.get();
    if (const std::optional<std::string> cause = target.storage->lost_ranges.cause(target.extent())) {
      job.fail(fmt::format("job '{}' failed: what it adds to is lost: {}", job.batch.label, *cause));
    }
    target.storage->touch(target.extent());
    if (!job.error) guarded(job, [&] { target.combine(target.storage->host(), total->host(), total->bytes()); });
  }
  for (const Argument& argument : job.launch.arguments) {
    const bool covers_all = argument.extent().size() == argument.storage->bytes();
    if (argument.access != Access::read && (job.error || covers_all)) argument.storage->error = job.error;
    if (argument.access != Access::read && argument.item_bytes != 0) {
      job.report.shared_pages += job.writers.shared_pages([&](Range items) { return argument.bytes_of(items); });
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
  if (job.source && !job.error) guarded(job, [&] { cost_records_.keep(job.batch, *job.partitioner); });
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
  if (job->started) end_if_over(job);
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
  const auto gets_none = [](const auto& entry) { return entry.second.declined || entry.second.exclusion_reason; };
  if (remaining != 0 && std::ranges::all_of(job->worker_states, gets_none)) {
    job->fail(fmt::format("partitioner '{}' left {} of {} items to no worker", job->report.partitioner, remaining,
                          job->batch.items));
  }
  if (remaining == 0 || job->error) end(job);
}

void Scheduler::record_computed(WorkerThread& thread, Chunk& chunk) {
  JobState& job = *chunk.job;
  const Worker& worker = thread.worker();
  // A device holds two chunks, so a chunk's time starts when the worker finished the one before it.
  const double start = std::max(since_epoch(chunk.submitted_at), thread.last_computed_at);
  const double end = thread.last_computed_at = std::max(start, since_epoch(chunk.computed_at));
  const double wait = std::clamp(since_epoch(chunk.launched_at) - start, 0.0, end - start);
  const double compiling = std::min(chunk.compile_seconds, end - start - wait);
  chunk.reported_at = end;
  if (chunk.unfinished) {
    const std::optional<std::string> why_no_retry = recovery_.why_no_retry(thread, chunk);
    if (why_no_retry && chunk.error) job.fail(*chunk.error + "; " + *why_no_retry);
    return;
  }

  const std::vector<Range> ranges = chunk.ranges();
  std::size_t items = 0;
  for (const Range range : ranges) items += range.size();
  const Range span = job.counter ? Range{0, items} : ranges.front();
  WorkerReport& share = job.report.workers[worker.index];
  share.items += items;
  share.chunks += ranges.size();
  share.busy_seconds += end - start;
  if (timeline_ || job.launch.timeline)
    job.report.timeline.push_back({worker.name, span, start, end, wait + compiling});
  if (!job.counter || worker.is_device()) job.items_done += items;  // a CPU counts each claim as it goes

  if (chunk.error) job.fail(*chunk.error);
  // An OpenCL queue may drain past a kernel that failed.
  if (const std::string fault = worker.kind == WorkerKind::opencl ? thread.backend()->fault() : ""; !fault.empty()) {
    job.fail(fmt::format("{} was lost: {}", worker.name, fault));
  }
  if (job.error) return;
  const WorkerState& own = job.worker_states.at(worker.index);
  if (own.limit != nullptr) own.limit->measured(items, end - start - compiling - wait);
  guarded(job, [&] { job.source->finish(own, end - job.started_at, {span, end - start - compiling, wait}); });
  for (auto& [index, state] : job.worker_states) {
    if (std::exchange(state.declined, false) && job.source->remaining() != 0) threads_[index]->wakeup()->notify();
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
  guarded(job, [&] {
    chunk.release();
    if (job.error) return;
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
  wake_devices(unassigned_.emplace_back(job, plan, candidates).submit());
  ++job->chunks_out;
  for (const WorkerThread* each : candidates) each->wakeup()->notify();
}

// Asks the job for this worker's next chunk, and submits it. Returns true if the worker got one.
bool Scheduler::deal(const std::shared_ptr<JobState>& job, WorkerThread& thread) {
  const auto found = job->worker_states.find(thread.worker().index);
  if (found == job->worker_states.end() || found->second.declined || job->error || !job->source) return false;
  WorkerState& state = found->second;
  if (state.exclusion_reason) return false;

  state.declined = true;
  guarded(*job, [&] {
    const auto take = [&] { return job->source->take(state, now() - job->started_at); };
    std::optional<ChunkPlan> plan = take();
    for (; plan && !plan->assigned; plan = take()) leave_to_starpu(job, *plan);
    if (!plan) return;
    wake_devices(thread.chunks.emplace_back(job, *plan, std::vector{&thread}).submit());
    ++job->chunks_out;
    state.declined = false;
  });
  return !state.declined;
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
    if (chunk->computed() && !chunk->reported_at) record_computed(thread, *chunk);
    if (!chunk->reported_at) ++computing;
    if (!settled) {
      ++chunk;
      continue;
    }
    const std::shared_ptr<JobState> job = chunk->job;
    settle(thread, *chunk);
    chunk = thread.chunks.erase(chunk);
    end_if_over(job);
  }

  // A device holds a second chunk, whose data arrives while the first is computed.
  const std::size_t room = thread.worker().is_device() ? 2 : 1;
  for (auto next = running_.begin(); next != running_.end() && computing < room;) {
    const std::shared_ptr<JobState> job = *next++;
    while (computing < room && deal(job, thread)) ++computing;
    end_if_over(job);
  }
  return !thread.chunks.empty() || !unassigned_.empty() || (thread.worker().is_device() && !idle());
}

}  // namespace yoke::detail
