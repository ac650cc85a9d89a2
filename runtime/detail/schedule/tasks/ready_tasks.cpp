#include "yoke/runtime/detail/schedule/tasks/ready_tasks.hpp"

#include <algorithm>
#include <utility>

namespace yoke::detail {

ReadyTasks::ReadyTasks(const WorkerThreads& threads, JobChooser& chooser)
    : threads_(threads), chooser_(chooser), cpus_(threads.size(), CpuState::busy) {
  for (const auto& thread : threads) {
    if (!thread->worker().is_device()) set_state(thread->worker().index, CpuState::idle);
  }
}

TaskTeam& ReadyTasks::team_for(const JobState& task) {
  constexpr std::size_t kMostTeamsKept = 64;
  const std::string_view allowed(reinterpret_cast<const char*>(task.allowed.data()), task.allowed.size());
  if (const auto known = teams_.find(allowed); known != teams_.end()) return known->second;
  if (teams_.size() >= kMostTeamsKept) std::erase_if(teams_, [](const auto& entry) { return entry.second.lanes == 0; });
  TaskTeam& team = teams_[std::string(allowed)];
  for (std::size_t worker = 0; worker < threads_.size(); ++worker) {
    if (task.allows(worker) && !threads_[worker]->worker().is_device()) team.cpus.push_back(worker);
  }
  return team;
}

TaskLane& ReadyTasks::lane_for(const JobState& task, double now) {
  TaskTeam* team = &team_for(task);
  const auto key = std::tie(task.priority, team, task.run());
  // A lane has the place of its first task among the run's jobs. So it closes in time, or younger jobs could starve.
  constexpr std::size_t kMostAdmitted = 256;
  if (const auto [first, end] = lanes_.equal_range(key); first != end) {
    TaskLane& newest = std::prev(end)->second;
    if (++newest.admitted < kMostAdmitted) return newest;
  }
  auto& [kept_key, lane] = *lanes_.emplace(key, TaskLane{});
  lane.key = &kept_key;
  lane.id = chooser_.add({.run = task.run(),
                          .kind = task.run(),
                          .priority = task.priority,
                          .min_chunks = {task.allowed.begin(), task.allowed.end()},
                          .is_queue = true},
                         now);
  lanes_by_id_.emplace(lane.id, &lane);
  ++team->lanes;
  return lane;
}

void ReadyTasks::push(JobState& task, double now) {
  // A task may have been lent a priority while a device held it.
  if (task.lane != nullptr && std::get<int>(*task.lane->key) != task.priority) release(remove(task), now);
  if (task.lane == nullptr) {
    task.lane = &lane_for(task, now);
    task.chooser_id = task.lane->id;
    ++task.lane->tasks;
  }
  TaskLane& lane = *task.lane;
  if (lane.ready.empty()) lane.served_at = now;
  lane.ready.emplace_hint(lane.ready.end(), task.number, &task);
  ++lane.team().ready;
  ++ready_;
  for (std::size_t worker = 0; watching_ != 0; ++worker) {
    if (cpus_[worker] == CpuState::watching) set_state(worker, CpuState::idle);
  }
}

void ReadyTasks::take(JobState& task, double now) {
  task.lane->ready.erase(task.number);
  task.lane->served_at = now;
  --task.lane->team().ready;
  --ready_;
}

TaskLane* ReadyTasks::remove(JobState& task) {
  if (task.lane == nullptr) return nullptr;
  if (task.lane->ready.contains(task.number)) take(task, task.lane->served_at);
  task.chooser_id.reset();
  return std::exchange(task.lane, nullptr);
}

void ReadyTasks::release(TaskLane* lane, double now) {
  if (lane == nullptr || --lane->tasks != 0) return;
  chooser_.remove(lane->id, now);
  lanes_by_id_.erase(lane->id);
  --lane->team().lanes;
  auto entry = lanes_.lower_bound(*lane->key);
  while (&entry->second != lane) ++entry;
  lanes_.erase(entry);
}

void ReadyTasks::update_priority(JobState& task, double now) {
  if (task.lane == nullptr || !task.lane->ready.contains(task.number)) return;
  release(remove(task), now);
  push(task, now);
}

TaskLane* ReadyTasks::find(JobChooser::Id id) const {
  const auto found = lanes_by_id_.find(id);
  return found == lanes_by_id_.end() ? nullptr : found->second;
}

void ReadyTasks::set_state(std::size_t worker, CpuState state) {
  const CpuState before = std::exchange(cpus_[worker], state);
  if (before == CpuState::idle) --idle_;
  if (before == CpuState::watching) --watching_;
  if (state == CpuState::idle) ++idle_;
  if (state == CpuState::watching) ++watching_;
}

bool ReadyTasks::rest(std::size_t worker) {
  const auto has_task = [&](const auto& entry) { return entry.second.ready != 0 && entry.first[worker] != 0; };
  const bool has_left_one = ready_ != 0 && std::ranges::any_of(teams_, has_task);
  set_state(worker, has_left_one ? CpuState::watching : CpuState::idle);
  return has_left_one;
}

// A worker that was called may take other work. This is called again after every worker's turn, and then wakes another.
void ReadyTasks::call_workers() {
  if (ready_ == 0 || idle_ == 0) return;
  const auto is_coming = [&](std::size_t cpu) {
    return cpus_[cpu] == CpuState::called || cpus_[cpu] == CpuState::watching;
  };
  for (const auto& [allowed, team] : teams_) {
    if (team.ready == 0) continue;
    auto coming = static_cast<std::size_t>(std::ranges::count_if(team.cpus, is_coming));
    for (auto cpu = team.cpus.begin(); cpu != team.cpus.end() && coming < team.ready; ++cpu) {
      if (cpus_[*cpu] != CpuState::idle) continue;
      set_state(*cpu, CpuState::called);
      threads_[*cpu]->wakeup()->notify();
      ++coming;
    }
  }
}

}  // namespace yoke::detail
