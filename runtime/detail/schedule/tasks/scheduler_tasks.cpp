// The part of Scheduler that gives tasks to workers. A task is a job that is one chunk, whose worker no partitioner
// chooses.
#include <algorithm>
#include <bit>
#include <utility>

#include "yoke/runtime/detail/schedule/scheduler.hpp"

namespace yoke::detail {
namespace {

// Returns the bytes that a task must first get into this worker's memory.
std::size_t missing_bytes(const JobState& task, const WorkerThread& thread) {
  std::size_t missing = 0;
  for (const Argument& argument : task.launch.arguments) {
    if (argument.access == Access::write || argument.access == Access::reduce) continue;
    const Footprint bytes = footprint_of(argument);
    const bool is_held = thread.worker().is_device() ? argument.storage->is_on(thread.starpu().memory_node, bytes)
                                                     : argument.storage->is_current_on_host(bytes);
    if (!is_held) missing += bytes.size();
  }
  return missing;
}

std::size_t side_for_tasks(const Worker& worker) { return worker.is_device() ? worker.index + 1 : 0; }

}  // namespace

// One label may serve tasks of many sizes, so those within a factor of two are a kind.
std::shared_ptr<TaskCosts> Scheduler::costs_for(const JobState& task) {
  constexpr std::size_t kMostKinds = 4096;  // a program may make up labels for ever
  std::size_t bytes = 0;
  for (const Argument& argument : task.launch.arguments) bytes += footprint_of(argument).size();
  if (task_costs_.size() >= kMostKinds) task_costs_.clear();
  std::shared_ptr<TaskCosts>& costs =
      task_costs_[{task.batch.label, std::bit_width(task.batch.items), std::bit_width(bytes)}];
  if (!costs) costs = std::make_shared<TaskCosts>(threads_.size() + 1);
  return costs;
}

void Scheduler::queue_task(JobState& task, double now) {
  if (!task.costs && task.worker_states.size() > 1) task.costs = costs_for(task);
  tasks_->push(task, now);
  // Any device may hold the task's data. Waking one costs more than a short task does, and once awake it looks now and
  // then by itself.
  for (auto device = threads_.rbegin(); device != threads_.rend() && (*device)->worker().is_device(); ++device) {
    WorkerThread& thread = **device;
    if (!std::exchange(thread.is_stepping, true) || suits(task, thread, task.lane->ready.size() - 1, now))
      thread.wakeup()->notify();
  }
}

bool Scheduler::suits(const JobState& task, const WorkerThread& thread, std::size_t ahead, double now) {
  const std::size_t worker = thread.worker().index;
  // Recovery may have taken the worker's side out of the task, whose lane stays the same.
  const auto own_state = thread.worker().is_device() ? task.worker_states.find(worker) : task.worker_states.begin();
  if (own_state == task.worker_states.end() || own_state->second.exclusion_reason) return false;
  if (threads_[own_state->first]->worker().is_device() != thread.worker().is_device()) return false;
  if (thread.worker().is_device() && readiness_.is_preparing(worker, task)) return false;
  if (!task.costs || task.error) return true;

  // The others may be kept by other jobs, so the time for which nobody has served the lane counts against them.
  const double neglect = now - task.lane->served_at;
  const auto busy_seconds = [&](std::size_t each) { return chooser_->busy_seconds(each, now); };
  TaskCosts::Candidate own{.side = side_for_tasks(thread.worker()), .busy_seconds = busy_seconds(worker)};
  std::vector<TaskCosts::Candidate> others;
  std::vector<const WorkerThread*> other_threads;
  for (const auto& [index, state] : task.worker_states) {
    const std::size_t side = side_for_tasks(threads_[index]->worker());
    if (side == own.side || state.exclusion_reason || readiness_.is_preparing(index, task)) continue;
    TaskCosts::Candidate& other = others.emplace_back(TaskCosts::Candidate{side, 1, busy_seconds(index)});
    if (side == 0) {
      other.workers = task.lane->team().cpus.size();
      for (const std::size_t cpu : task.lane->team().cpus)
        other.busy_seconds = std::min(other.busy_seconds, busy_seconds(cpu));
    }
    other.busy_seconds += neglect;
    other_threads.push_back(threads_[index].get());
  }

  // Finding where the data lies is the costly part, so it is left out when it cannot change the answer.
  const auto should_take = [&] { return task.costs->should_take(task.batch.items, own, others, ahead); };
  std::size_t all_bytes = 0;
  for (const Argument& argument : task.launch.arguments) all_bytes += footprint_of(argument).size();
  own.copy_seconds = TaskCosts::copy_seconds(all_bytes);
  if (should_take()) return true;
  for (TaskCosts::Candidate& other : others) other.copy_seconds = own.copy_seconds;
  own.copy_seconds = 0;
  if (!should_take()) return false;
  own.copy_seconds = TaskCosts::copy_seconds(missing_bytes(task, thread));
  for (std::size_t i = 0; i < others.size(); ++i)
    others[i].copy_seconds = TaskCosts::copy_seconds(missing_bytes(task, *other_threads[i]));
  return should_take();
}

// The oldest tasks are the likeliest to be waited for. A worker that suits none of them may still finish the newest
// before the others would reach it.
JobState* Scheduler::pick_task(const TaskLane& lane, const WorkerThread& thread, double now) {
  constexpr std::size_t kOldestSeen = 8;
  std::size_t ahead = 0;
  for (const auto& [number, task] : lane.ready) {
    if (ahead == kOldestSeen) {
      JobState* newest = lane.ready.rbegin()->second;
      return suits(*newest, thread, lane.ready.size() - 1, now) ? newest : nullptr;
    }
    if (suits(*task, thread, ahead++, now)) return task;
  }
  return nullptr;
}

std::shared_ptr<JobState> Scheduler::deal_task(const TaskLane& lane, WorkerThread& thread, double now) {
  JobState* picked = pick_task(lane, thread, now);
  if (picked == nullptr) return nullptr;
  std::shared_ptr<JobState> task = picked->shared_from_this();
  tasks_->take(*task, now);
  if (task->error) return task;
  if (task->costs && thread.worker().is_device())
    task->copy_seconds = TaskCosts::copy_seconds(missing_bytes(*task, thread));
  task->guard([&] {
    if (const std::optional<ChunkPlan> plan = task->source->take(task->state_of(thread.worker().index), 0))
      give_chunk(task, thread, *plan);
  });
  if (task->costs && task->chunks_out != 0) task->costs->dealt(side_for_tasks(thread.worker()));
  return task;
}

// A wait beyond the copies that were foreseen is part of what a task costs on that side.
void Scheduler::record_task(const JobState& task, const Worker& worker, std::size_t items, double seconds,
                            double wait) {
  if (!task.costs) return;
  const double copying = worker.is_device() ? std::min(wait, task.copy_seconds) : wait;
  task.costs->finished(side_for_tasks(worker), items, seconds - copying);
}

}  // namespace yoke::detail
