// The scheduler's record of one job, and of each worker's part in it.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <mutex>

#include "yoke/partitioners/job_chooser.hpp"
#include "yoke/partitioners/shared_pages.hpp"
#include "yoke/partitioners/task_costs.hpp"
#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/memory/reduction_total.hpp"
#include "yoke/runtime/detail/schedule/chunk_source.hpp"
#include "yoke/runtime/detail/schedule/chunk_times.hpp"
#include "yoke/runtime/detail/schedule/counter.hpp"
#include "yoke/runtime/detail/schedule/job_dependencies.hpp"
#include "yoke/runtime/detail/schedule/kernel_limit.hpp"
#include "yoke/runtime/launch.hpp"
#include "yoke/runtime/report.hpp"

namespace yoke::detail {

class JoinedCopy;
struct TaskLane;

/// Returns a report of no work, with an entry for each worker.
Report report_for(const std::vector<Worker>& workers, const RuntimeOptions& options);

/// Returns true if the launch is a task: one chunk, whose worker the runtime chooses with no partitioner.
bool runs_as_task(const Launch& launch, const Partitioner& partitioner, std::size_t items);

/// What a worker has done in a job. The members are WorkerReport's.
struct WorkerTally {
  std::size_t items = 0;
  std::size_t chunks = 0;
  double busy_seconds = 0;
  std::size_t bytes_in = 0;
  std::size_t bytes_out = 0;
};

/// A worker's part in a job.
struct WorkerState {
  std::size_t index;                              ///< the worker's index in the batch
  std::size_t most_items;                         ///< the most items that fit its memory at once
  KernelLimit* limit = nullptr;                   ///< set for a device whose driver ends long kernels
  bool declined = false;                          ///< it was given nothing, and no chunk has finished since
  ChunkTimes::Mean* mean = nullptr;               ///< its mean time for an item; set only under dmda
  std::optional<std::string> exclusion_reason{};  ///< the failure for which it gets no more of the job
  /// These three are brought up to date before a chunk is dealt. The first two are those of Load.
  bool is_preparing = false;
  double busy_elsewhere = 0;
  std::size_t fair_items = std::numeric_limits<std::size_t>::max();  ///< see JobChooser::most_items

  std::size_t most_in_next_task() const {
    return limit != nullptr ? std::min(most_items, limit->most_items()) : most_items;
  }
};

/// A submitted launch, or a host job, which stands for the host's own access to a buffer and has no chunks. The
/// engine's mutex guards it.
struct JobState : std::enable_shared_from_this<JobState> {
  /// Makes a host job.
  explicit JobState(Argument use);

  /// Checks the launch and picks its workers. Throws std::invalid_argument for a launch that makes no sense, and
  /// std::runtime_error when the workers cannot run it. The `spared` workers take no part.
  JobState(Launch given, std::shared_ptr<Partitioner> policy, const std::vector<Worker>& workers,
           const RuntimeOptions& options, UnifiedMemory* memory, Range spared);

  void fail(const std::string& reason) {
    if (!error) error = reason;
    failed = true;
  }

  /// Runs a step that calls the user's code, a partitioner or a reduction's operator, and fails the job if it throws.
  template <class Step>
  void guard(const Step& step) {
    if (const auto why = failure_of(step)) fail("job '" + batch.label + "' failed: " + *why);
  }

  /// Returns the number of workers that are not excluded, which is never 0 for a launch.
  std::size_t active_workers() const {
    return std::ranges::count_if(worker_states, [](const auto& entry) { return !entry.second.exclusion_reason; });
  }

  /// Returns true if it has ended, and has no place in the order any more.
  bool has_left() const { return started && ended; }
  bool allows(std::size_t worker) const { return allowed[worker] != 0; }
  /// Returns the state of a worker that takes part.
  const WorkerState& state_of(std::size_t worker) const {
    const auto own = worker_states.find(worker);
    return (own != worker_states.end() ? own : worker_states.begin())->second;
  }

  /// Returns the name under which the job shares a turn with others.
  const std::string& run() const { return launch.run.empty() ? launch.label : launch.run; }
  /// Returns ChunkReport::job.
  std::string name() const { return launch.run.empty() ? launch.label : launch.run + ": " + launch.label; }
  /// Returns the job as the JobChooser sees it.
  JobChooser::Job for_chooser() const;
  /// Gives the report of a job that has ended its workers and its phases, once. Most tasks' reports are never read.
  void complete_report(const std::vector<Worker>& workers) const;

  Launch launch;
  std::shared_ptr<Partitioner> partitioner;  ///< null for a host job
  Batch batch;
  /// By the runtime's worker index. In a task the first CPU worker stands for all, here and in the batch.
  std::map<std::size_t, WorkerState> worker_states;
  std::vector<std::uint8_t> allowed;  ///< by the same index, 1 for each worker that the launch may use
  std::vector<WorkerTally> tallies;   ///< by the same index
  bool runtime_has_device = false;
  UnifiedMemory* unified = nullptr;  ///< null in explicit memory, and when the runtime has no device
  std::unique_ptr<Counter> counter;  ///< set only for Dispatch::shared_counter
  /// Under a shared counter, the first chunk to run clears the preferred location of the buffers that the job writes.
  std::once_flag locations_cleared;
  std::unique_ptr<ChunkSource> source;  ///< set from the job's start to its end

  bool is_task = false;              ///< see runs_as_task()
  TaskLane* lane = nullptr;          ///< set from a task's start to its end
  std::shared_ptr<TaskCosts> costs;  ///< set for a task that has started, if it has several sides to choose from
  double copy_seconds = 0;           ///< the copies that were foreseen when a device took the task

  /// It is a task, or its partitioner deals the chunks and does not wait for devices. So it allows for chunks that are
  /// taken back or cut short, and for workers that are busy elsewhere.
  bool is_flexible = false;
  /// The highest of its own priority and those of the jobs that wait for it. A host job has none of its own.
  int priority = std::numeric_limits<int>::min();
  std::optional<JobChooser::Id> chooser_id;  ///< set while workers may ask for its chunks; a task has its lane's

  std::uint64_t number = 0;  ///< jobs count from 1 in the order of their submission
  std::vector<JobDependencies::Use> uses;
  std::list<std::shared_ptr<JobState>>::iterator place;  ///< among the running jobs, once it has started
  std::vector<std::weak_ptr<JobState>> predecessors;     ///< the jobs that it waits for, until it starts
  std::size_t blockers = 0;                              ///< earlier jobs that must end first
  std::vector<std::shared_ptr<JobState>> dependents;     ///< later jobs that wait for this one

  std::size_t items_following = 0;  ///< see Progress::following; brought up to date before a chunk is dealt
  std::size_t chunks_out = 0;       ///< submitted, and not settled
  std::map<std::size_t, ReductionTotal> totals;  ///< each reduction's total so far, by argument
  /// The joined copies of the buffers that the job reads whole, by buffer and memory node. A device's first chunk fills
  /// each.
  std::map<std::pair<const Storage*, unsigned>, std::shared_ptr<JoinedCopy>> joined_copies;
  double started_at = 0;
  bool started = false;
  bool ended = false;  ///< a job that is cancelled while it waits ends at once, and keeps its place in the order
  mutable bool awaited = false;  ///< some thread waits for it, so its end must notify
  std::atomic<std::size_t> items_done = 0;
  std::optional<std::string> error;
  std::atomic<bool> failed = false;  ///< mirrors `error`, for chunks that start outside the mutex
  /// A bit for the memory node of each device that has failed in this job. Chunks read it outside the mutex.
  std::atomic<std::uint64_t> failed_nodes = 0;
  /// A bit for each device memory whose pool has been told of the job's size.
  std::uint64_t announced_nodes = 0;
  Writers writers;        ///< kept only when a device shares the batch
  mutable Report report;  ///< see complete_report()
};

}  // namespace yoke::detail
