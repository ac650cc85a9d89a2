// ReadyTasks holds the tasks that wait only for a worker, and wakes as many CPU workers as they need.
#pragma once

#include <map>
#include <tuple>

#include "yoke/partitioners/job_chooser.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"

namespace yoke::detail {

/// The workers that some tasks may use.
struct TaskTeam {
  std::vector<std::size_t> cpus;
  std::size_t ready = 0;  ///< the tasks that wait for one of the workers
  std::size_t lanes = 0;
};

/// Up to 256 tasks that have one run, priority and team. The JobChooser sees them as one job, whose items they are.
struct TaskLane {
  using Key = std::tuple<int, TaskTeam*, std::string>;

  const Key* key = nullptr;
  JobChooser::Id id = 0;
  std::map<std::uint64_t, JobState*> ready;  ///< by their numbers, so oldest first
  std::size_t tasks = 0;                     ///< ready or running
  std::size_t admitted = 0;                  ///< those that have joined it after the first
  double served_at = 0;                      ///< when a worker last took a task, or it came to have one ready

  TaskTeam& team() const { return *std::get<TaskTeam*>(*key); }
};

/// A `worker` is an index into the runtime's workers. Every call is made under the engine's mutex.
class ReadyTasks {
 public:
  /// Every CPU worker must be idle.
  ReadyTasks(const WorkerThreads& threads, JobChooser& chooser);

  /// Queues a task that has started, or that a device has given back.
  void push(JobState& task, double now);
  /// Takes a task out of the queue, for a worker.
  void take(JobState& task, double now);
  /// Takes a task out of the queue, if it is there, and out of its lane. Pass the result to release().
  TaskLane* remove(JobState& task);
  /// Ends the lane if it has no task. It does nothing for null.
  void release(TaskLane* lane, double now);
  /// Moves a queued task to the lane of its present priority.
  void update_priority(JobState& task, double now);

  /// Returns the lane that the chooser knows by this id, or null.
  TaskLane* find(JobChooser::Id id) const;
  bool has_lanes() const { return !lanes_.empty(); }

  /// Records that a CPU worker has come to look for work.
  void arrive(std::size_t worker) { set_state(worker, CpuState::called); }
  /// Records that it has a chunk.
  void occupy(std::size_t worker) { set_state(worker, CpuState::busy); }
  /// Records that it found none. Returns true if it has left a task to another worker, and so must look again soon.
  bool rest(std::size_t worker);
  /// Wakes an idle CPU worker for each queued task that none is coming for.
  void call_workers();

 private:
  enum class CpuState : std::uint8_t {
    busy,
    idle,
    called,    // it was woken for a task, or is looking for one
    watching,  // it has seen the tasks, and looks again now and then
  };

  TaskTeam& team_for(const JobState& task);
  TaskLane& lane_for(const JobState& task, double now);
  void set_state(std::size_t worker, CpuState state);

  const WorkerThreads& threads_;
  JobChooser& chooser_;
  // By JobState::allowed, as text, since GCC 12 warns wrongly about the order of vectors of bytes.
  std::map<std::string, TaskTeam, std::less<>> teams_;
  std::multimap<TaskLane::Key, TaskLane, std::less<>> lanes_;
  std::map<JobChooser::Id, TaskLane*> lanes_by_id_;
  std::size_t ready_ = 0;
  std::vector<CpuState> cpus_;  // by worker
  std::size_t idle_ = 0;
  std::size_t watching_ = 0;
};

}  // namespace yoke::detail
