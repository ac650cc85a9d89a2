// Scheduler starts jobs in order, deals their chunks to the workers, and keeps their reports.
#pragma once

#include <list>
#include <unordered_map>
#include <utility>

#include "yoke/runtime/detail/schedule/cost_records.hpp"
#include "yoke/runtime/detail/schedule/readiness.hpp"
#include "yoke/runtime/detail/schedule/recovery.hpp"
#include "yoke/runtime/detail/schedule/tasks/ready_tasks.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

/// Takes jobs from submission to their end, and hands their chunks to the worker threads that ask. Every call is made
/// under the engine's mutex.
class Scheduler {
 public:
  Scheduler(const std::vector<std::unique_ptr<WorkerThread>>& threads, const RuntimeOptions& options)
      : threads_(threads),
        timeline_(options.timeline),
        recovery_(threads, options),
        readiness_(threads),
        cost_records_(options.remembers_costs) {}

  /// Starts the job, now or when the earlier jobs that conflict with it have ended.
  void add(const std::shared_ptr<JobState>& job);

  /// Ends a job, and starts those that were waiting only for it.
  void end(const std::shared_ptr<JobState>& job);

  /// Fails a job that has not ended, so that no more of it is dealt. It ends when it has no chunk out.
  void cancel(const std::shared_ptr<JobState>& job);

  /// Leaves a device that could not be opened out of every job, now and later.
  void lose_device(WorkerThread& thread, const std::string& error) {
    recovery_.device_failed(thread, {error}, running_);
  }

  /// Records the worker's computed chunks, releases its settled ones, and gives it new ones. Returns true if its thread
  /// must keep stepping, and false if it may sleep.
  bool schedule(WorkerThread& thread);

  /// Wakes the devices whose memory nodes are in `nodes`, so that they send what others have asked for.
  void wake_devices(std::uint64_t nodes = ~std::uint64_t{0}) const;

  /// Has the workers that claim from a shared counter stop at their next claim.
  void stop_claims() const;

  /// Ends every job with this error. The worker threads must have stopped.
  void fail_all(const std::string& reason);

  /// Ended jobs hold the user's objects, whose destructors may call the runtime. The caller must let go of them on a
  /// user's thread, outside the mutex.
  std::vector<std::shared_ptr<JobState>> take_ended();

  /// Takes one of them, or none. The next job can then have the memory that it frees, while that is still in the cache.
  std::shared_ptr<JobState> take_one_ended();
  std::size_t count_ended() const { return ended_.size(); }

  /// Asks for news when only this many jobs are outstanding. Of several requests, the largest counts.
  void announce_at(std::size_t jobs) { announced_at_ = std::max(announced_at_, jobs); }
  /// Returns true if, since the last call, an awaited job or the last one has ended, a host job has started, or the
  /// jobs have become as few as was asked. The caller must then wake the threads that wait for such things.
  bool take_news() { return std::exchange(has_news_, false); }

  std::size_t outstanding() const { return dependencies_.outstanding(); }
  bool idle() const { return running_.empty(); }
  const std::list<std::shared_ptr<JobState>>& running() const { return running_; }
  double busy_seconds() const;

 private:
  double now() const { return last_read_ = since_epoch(std::chrono::steady_clock::now()); }
  /// Returns a time since this call of the scheduler began. Reading the clock is a fiftieth of a task's cost.
  double lately() const { return last_read_; }
  double since_epoch(std::chrono::steady_clock::time_point time) const;
  /// Raises the jobs that this one waits for to its priority.
  void lend_priority(const JobState& job);
  /// Returns false if the job has nothing to do.
  bool start(const std::shared_ptr<JobState>& job, double now);
  /// Ends the job as end() does, but wakes no CPU worker for the tasks that start.
  void finish(const std::shared_ptr<JobState>& job);
  void start_source(JobState& job, bool has_exclusions);
  /// Combines the job's reductions, marks its buffers if it failed, and completes its report.
  void finalize(JobState& job);
  double started_at(const WorkerThread& thread, const Chunk& chunk) const;
  /// `ranges` is the number that the worker claimed, under a shared counter.
  void add_to_report(JobState& job, std::size_t worker, ChunkReport chunk, std::size_t ranges = 1) const;
  /// Adds a computed chunk to the report, and tells the job's source of its time.
  void record_computed(WorkerThread& thread, Chunk& chunk);
  /// Takes a chunk out of the report, when it was computed but its results did not reach the host.
  void undo_record(const WorkerThread& thread, const Chunk& chunk);
  /// Releases the buffers of a chunk whose copies have arrived, and deals its items again if it is unfinished.
  void settle(WorkerThread& thread, Chunk& chunk);
  /// Submits a chunk for which StarPU's dmda chooses the worker.
  void leave_to_starpu(const std::shared_ptr<JobState>& job, const ChunkPlan& plan);
  /// Has the job's workers that were given nothing ask again.
  void ask_again(JobState& job) const;
  /// Does so for the jobs whose partitioners may answer otherwise, now that this worker has more or less of another.
  void reconsider(const WorkerThread& thread) const;
  void update_hindrances(JobState& job) const;
  /// Returns Progress::following.
  std::size_t items_following(const JobState& job) const;
  /// Asks the job for this worker's next chunk, and submits it. Returns its items, or 0 if the worker got none.
  std::size_t deal(const std::shared_ptr<JobState>& job, WorkerThread& thread);
  void give_chunk(const std::shared_ptr<JobState>& job, WorkerThread& thread, ChunkPlan plan);
  /// Gives the worker up to this many chunks. Returns true if it is being kept free, and must soon ask again.
  bool fill(WorkerThread& thread, std::size_t chunks);
  void end_if_over(const std::shared_ptr<JobState>& job);

  std::shared_ptr<TaskCosts> costs_for(const JobState& task);
  /// Queues a task that has started, or that a device has given back.
  void queue_task(JobState& task, double now);
  /// Returns true if the worker may run the task, and would finish it first. `ahead` tasks come before it in its lane.
  bool suits(const JobState& task, const WorkerThread& thread, std::size_t ahead, double now);
  JobState* pick_task(const TaskLane& lane, const WorkerThread& thread, double now);
  /// Gives the worker one of the lane's tasks, and returns that, or null. A task that has failed gets no chunk.
  std::shared_ptr<JobState> deal_task(const TaskLane& lane, WorkerThread& thread, double now);
  /// Learns from a task's chunk, and does nothing for another job's. `items` is 0 if it was not run.
  static void record_task(const JobState& task, const Worker& worker, std::size_t items, double seconds, double wait);

  /// Starts a rerun of each of the device's chunks that is late, and overtakes those whose rerun is complete.
  void review_late_chunks(WorkerThread& device);
  /// Gives an idle CPU worker a piece of a rerun, if there is one.
  void help_late_chunk(WorkerThread& cpu);
  void settle_piece(WorkerThread& cpu, Chunk& piece);
  /// Takes the results of the chunk's rerun, so that its job need not wait for the device.
  void overtake(WorkerThread& device, Chunk& chunk);
  /// Deals no more pieces of the chunk's rerun, if it has one.
  void end_rerun(Chunk& chunk);

  const std::vector<std::unique_ptr<WorkerThread>>& threads_;
  bool timeline_;
  Recovery recovery_;
  Readiness readiness_;
  CostRecords cost_records_;
  std::chrono::steady_clock::time_point epoch_ = std::chrono::steady_clock::now();
  JobDependencies dependencies_;
  ChunkTimes chunk_times_;
  std::unique_ptr<JobChooser> chooser_;  // made for the first job, since the workers come after the scheduler
  std::unordered_map<JobChooser::Id, std::shared_ptr<JobState>> chooser_jobs_;  // those that are not tasks
  std::unique_ptr<ReadyTasks> tasks_;                                           // made with the chooser
  // The costs are keyed by a label, and by the bit widths of the numbers of items and of bytes.
  std::map<std::tuple<std::string, std::size_t, std::size_t>, std::shared_ptr<TaskCosts>> task_costs_;
  std::list<Chunk> unassigned_;                   // dmda's chunks, until some worker has launched them
  std::vector<const Chunk*> late_chunks_;         // those that have a rerun
  std::list<std::shared_ptr<JobState>> running_;  // oldest first
  std::vector<std::shared_ptr<JobState>> ended_;
  std::optional<std::string> fatal_;                      // the error of every job, after fail_all()
  int least_priority_ = std::numeric_limits<int>::max();  // of the launches since there was no job
  bool has_news_ = false;
  std::size_t announced_at_ = 0;
  mutable double last_read_ = 0;  // what now() last returned
  double busy_since_ = 0;
  double busy_before_ = 0;  // seconds in which jobs ran, up to busy_since_
};

}  // namespace yoke::detail
