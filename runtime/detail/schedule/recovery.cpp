#include "yoke/runtime/detail/schedule/recovery.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/runtime/detail/compile_errors.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {
namespace {

// Leaves a job only the workers whose indices in the runtime pass the test.
template <class Test>
void keep_job_to(JobState& job, const Test& is_kept) {
  decltype(job.worker_states) worker_states;
  std::vector<Worker> workers;
  for (const auto& [index, state] : job.worker_states) {
    if (!is_kept(index)) continue;
    workers.push_back(job.batch.workers[state.index]);
    workers.back().index = workers.size() - 1;
    worker_states.emplace(index, WorkerState{workers.back().index, state.most_items, state.limit});
  }
  job.worker_states = std::move(worker_states);
  job.batch.workers = std::move(workers);
}

}  // namespace

Recovery::~Recovery() {
  for (const std::string& message : CompileErrors::of_process().finish()) give_warning(options_, message);
}

Recovery::DeviceFailure* Recovery::failure_for(std::size_t worker, const JobState& job) {
  const auto found = std::ranges::find_if(
      failures_, [&](const DeviceFailure& each) { return each.worker == worker && each.affects(job); });
  return found == failures_.end() ? nullptr : &*found;
}

DeviceFault& Recovery::entry_for(JobState& job, std::size_t worker, const std::string& error) const {
  const std::string& name = threads_[worker]->worker().name;
  std::vector<DeviceFault>& faults = job.report.faults;
  const auto found = std::ranges::find(faults, name, &DeviceFault::worker);
  return found != faults.end() ? *found : faults.emplace_back(DeviceFault{name, job.batch.label, error});
}

// The warning comes only when work moves to other workers, since a job that fails says why itself.
void Recovery::warn_once(DeviceFailure& known, JobState& job) {
  if (std::exchange(known.warned, true)) return;
  const DeviceFault& entry = entry_for(job, known.worker, known.error);
  give_warning(options_, fmt::format("{} failed, so the other workers take over its {}: {}", entry.worker,
                                     known.label ? "part of '" + *known.label + "'" : "work", known.error));
}

void Recovery::wake_workers(JobState& job) const {
  for (auto& [index, state] : job.worker_states) {
    state.declined = false;
    threads_[index]->wakeup()->notify();
  }
}

// A label does not tell whether the source has been corrected since. With no other worker to finish it, the job waits
// for the compiler, and fails only if its own kernel does.
bool Recovery::keep_to_failing_compiler(JobState& job) {
  if (job.launch.origin != Origin::program) return false;
  for (const std::size_t device : CompileErrors::of_process().failing_workers(job.batch.label)) {
    if (!job.worker_states.contains(device) || failure_for(device, job) != nullptr) continue;
    keep_job_to(job, [&](std::size_t worker) { return worker == device; });
    return true;
  }
  return false;
}

bool Recovery::exclude_failed_devices(JobState& job) {
  if (keep_to_failing_compiler(job)) return true;
  if (failures_.empty()) return false;
  const auto has_failed = [&](const auto& entry) { return failure_for(entry.first, job) != nullptr; };
  if (std::ranges::none_of(job.worker_states, has_failed) || std::ranges::all_of(job.worker_states, has_failed))
    return false;
  for (const auto& [index, state] : job.worker_states) {
    if (DeviceFailure* known = failure_for(index, job)) warn_once(*known, job);
  }
  keep_job_to(job, [&](std::size_t worker) { return failure_for(worker, job) == nullptr; });
  return true;
}

void Recovery::device_failed(const WorkerThread& device, const Backend::Failure& failure,
                             const std::list<std::shared_ptr<JobState>>& running) {
  const std::size_t worker = device.worker().index;
  auto known = std::ranges::find_if(
      failures_, [&](const DeviceFailure& each) { return each.worker == worker && each.label == failure.label; });
  if (known == failures_.end()) known = failures_.insert(known, {worker, failure.label, failure.error});

  for (const std::shared_ptr<JobState>& job : running) {
    const auto state = job->worker_states.find(worker);
    if (!job->source || job->error || !known->affects(*job) || state == job->worker_states.end()) continue;
    if (state->second.exclusion_reason || job->active_workers() == 1) continue;
    // The partitioner's plan counts on the device, so another source deals the rest. Under a shared counter there is no
    // plan.
    if (!job->counter) job->source = make_recovery_source(*job, job->source->rest());
    state->second.exclusion_reason = failure.error;
    job->failed_nodes |= std::uint64_t{1} << device.starpu().memory_node;
    entry_for(*job, worker, failure.error);
    warn_once(*known, *job);
    wake_workers(*job);
  }
}

std::optional<std::string> Recovery::why_no_retry(const WorkerThread& device, const Chunk& chunk) const {
  if (!chunk.job->worker_states.at(device.worker().index).exclusion_reason) return "no other worker can run the job";
  if (chunk.inputs_intact()) return std::nullopt;
  return chunk.job->counter ? "it is not known which of the items that it claimed are done"
                            : "it had begun to change their data in place, so the items cannot be run again";
}

void Recovery::reschedule(const WorkerThread& device, const Chunk& chunk) {
  JobState& job = *chunk.job;
  if (job.counter) return;  // a chunk that can be retried under a counter has claimed nothing
  const Range range = chunk.ranges().front();
  entry_for(job, device.worker().index, "").items += range.size();
  std::vector<Range> rest = job.source->rest();
  rest.push_back(range);
  job.source = make_recovery_source(job, std::move(rest));
  wake_workers(job);
}

}  // namespace yoke::detail
