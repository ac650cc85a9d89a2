#include "yoke/runtime/detail/schedule/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <typeinfo>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/runtime/detail/schedule/launch_checks.hpp"

namespace yoke::detail {
namespace {

bool has_function(const Launch& launch, WorkerKind kind) {
  if (kind == WorkerKind::cpu) return static_cast<bool>(launch.cpu);
  return static_cast<bool>(kind == WorkerKind::opencl ? launch.opencl : launch.cuda);
}

// Throws std::runtime_error if the device cannot hold all the items at once.
void require_room_for_task(const Worker& device, const Launch& launch, std::size_t items) {
  const std::size_t most = most_items_on(device, launch);
  if (most >= items) return;
  throw std::runtime_error(fmt::format("codelet '{}' must not be split, and {} has the memory for {} of its {} items",
                                       launch.label, device.name, most, items));
}

}  // namespace

Report report_for(const std::vector<Worker>& workers, const RuntimeOptions& options) {
  Report report;
  report.memory = options.memory;
  for (const Worker& worker : workers) report.workers.push_back({worker});
  return report;
}

// Adaptive has nothing to decide about one item but its worker. A class that is derived from it may have.
bool runs_as_task(const Launch& launch, const Partitioner& partitioner, std::size_t items) {
  return launch.is_one_task || (items == 1 && typeid(partitioner) == typeid(Adaptive));
}

JobState::JobState(Argument use) { launch.arguments.push_back(std::move(use)); }

JobState::JobState(Launch given, std::shared_ptr<Partitioner> policy, const std::vector<Worker>& workers,
                   const RuntimeOptions& options, UnifiedMemory* memory, Range spared)
    : launch(std::move(given)),
      partitioner(std::move(policy)),
      batch{launch.label, count_items(launch), {}, options.placement},
      allowed(workers.size()),
      tallies(workers.size()),
      runtime_has_device(workers.back().is_device()),
      unified(memory) {
  if (!partitioner) throw std::invalid_argument("the partitioner is null");
  is_task = runs_as_task(launch, *partitioner, batch.items);
  for (const std::string& name : launch.workers) {
    if (std::ranges::count(workers, name, &Worker::name) == 0) {
      throw std::invalid_argument(fmt::format("codelet '{}': the runtime has no worker '{}'", launch.label, name));
    }
  }
  std::optional<std::string> misfit;  // why a device was left out of a launch that must not be split
  for (const Worker& each : workers) {
    const bool is_named = launch.workers.empty() || std::ranges::count(launch.workers, each.name) != 0;
    if (!is_named || !has_function(launch, each.kind) || (each.index >= spared.begin && each.index < spared.end))
      continue;
    const bool copies = each.is_device() && unified == nullptr;
    if (copies && launch.is_one_task) {
      if (auto why = failure_of([&] { require_room_for_task(each, launch, batch.items); })) {
        misfit = std::move(why);
        continue;
      }
    }
    allowed[each.index] = 1;
    if (is_task && !each.is_device() && !worker_states.empty()) continue;
    const std::size_t most = copies ? most_items_on(each, launch) : std::numeric_limits<std::size_t>::max();
    worker_states.emplace(each.index, WorkerState{batch.workers.size(), most});
    if (is_task && !runtime_has_device) continue;  // only recovery and reruns read a task's batch
    Worker& worker = batch.workers.emplace_back(each);
    if (!is_task)
      worker.min_chunk = std::clamp<std::size_t>(launch.min_chunk ? launch.min_chunk(each) : each.min_chunk, 1, most);
    worker.index = batch.workers.size() - 1;
  }
  if (worker_states.empty() && misfit) throw std::runtime_error(*misfit);
  if (worker_states.empty()) {
    throw std::runtime_error(fmt::format("codelet '{}' has no function for any of the chosen workers", launch.label));
  }
  if (!launch.is_one_task && launch.needs_one_side() && count_sides(batch.workers) > 1) {
    throw std::invalid_argument(
        fmt::format("codelet '{}' writes a buffer anywhere, so keep it to the CPU workers or to one device with on()",
                    launch.label));
  }
  for (const Argument& argument : launch.arguments) {
    // A managed page travels to its writer, whatever it holds.
    if (argument.access != Access::write || unified != nullptr) batch.bytes_in += argument.item_bytes;
    if (argument.copy_back) batch.bytes_out += argument.item_bytes;
  }
  batch.exact_pieces = unified == nullptr;
  report.memory = options.memory;
  report.workload = launch.label;
  report.items = batch.items;
  report.partitioner = partitioner->name();
  is_flexible = is_task || (!partitioner->waits_for_devices() && partitioner->dispatch() == Dispatch::dealt);
  priority = launch.priority;
}

JobChooser::Job JobState::for_chooser() const {
  // One label may serve keys of several lengths, which the items' sizes tell apart.
  std::size_t item_bytes = 0;
  for (const Argument& argument : launch.arguments) item_bytes += argument.item_bytes;
  std::vector<std::size_t> min_chunks(allowed.size());
  for (const auto& [index, state] : worker_states) min_chunks[index] = batch.workers[state.index].min_chunk;
  return {run(), fmt::format("{} {}", launch.label, item_bytes), priority, std::move(min_chunks)};
}

void JobState::complete_report(const std::vector<Worker>& workers) const {
  if (!report.workers.empty()) return;
  report.phases["compute"] = report.seconds;
  report.workers.reserve(workers.size());
  for (const Worker& worker : workers) {
    const WorkerTally& done = tallies[worker.index];
    report.workers.push_back({worker, done.items, done.chunks, done.busy_seconds, done.bytes_in, done.bytes_out});
  }
}

}  // namespace yoke::detail
