#include "yoke/runtime/detail/schedule/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "yoke/runtime/detail/schedule/launch_checks.hpp"

namespace yoke::detail {
namespace {

bool has_function(const Launch& launch, WorkerKind kind) {
  if (kind == WorkerKind::cpu) return static_cast<bool>(launch.cpu);
  return static_cast<bool>(kind == WorkerKind::opencl ? launch.opencl : launch.cuda);
}

}  // namespace

Report report_for(const std::vector<Worker>& workers, const RuntimeOptions& options) {
  Report report;
  report.memory = options.memory;
  for (const Worker& worker : workers) report.workers.push_back({worker});
  return report;
}

JobState::JobState(Argument use) { launch.arguments.push_back(std::move(use)); }

JobState::JobState(Launch given, std::shared_ptr<Partitioner> policy, const std::vector<Worker>& workers,
                   const RuntimeOptions& options, UnifiedMemory* memory)
    : launch(std::move(given)),
      partitioner(std::move(policy)),
      batch{launch.label, count_items(launch), {}, options.placement},
      unified(memory),
      report(report_for(workers, options)) {
  if (!partitioner) throw std::invalid_argument("the partitioner is null");
  for (const std::string& name : launch.workers) {
    if (std::ranges::count(workers, name, &Worker::name) == 0) {
      throw std::invalid_argument(fmt::format("codelet '{}': the runtime has no worker '{}'", launch.label, name));
    }
  }
  for (Worker worker : workers) {
    const bool allowed = launch.workers.empty() || std::ranges::count(launch.workers, worker.name) != 0;
    if (!allowed || !has_function(launch, worker.kind)) continue;
    const bool copies = worker.is_device() && unified == nullptr;
    const std::size_t most = copies ? most_items_on(worker, launch) : std::numeric_limits<std::size_t>::max();
    worker_states.emplace(worker.index, WorkerState{batch.workers.size(), most});
    worker.min_chunk = std::clamp<std::size_t>(launch.min_chunk ? launch.min_chunk(worker) : worker.min_chunk, 1, most);
    worker.index = batch.workers.size();
    batch.workers.push_back(std::move(worker));
  }
  if (worker_states.empty()) {
    throw std::runtime_error(fmt::format("codelet '{}' has no function for any of the chosen workers", launch.label));
  }
  if (launch.needs_one_side() && count_sides(batch.workers) > 1) {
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
  report.workload = launch.label;
  report.items = batch.items;
  report.partitioner = partitioner->name();
  is_flexible = !partitioner->waits_for_devices() && partitioner->dispatch() == Dispatch::dealt;
  priority = launch.priority;
}

JobChooser::Job JobState::for_chooser() const {
  // One label may serve keys of several lengths, which the items' sizes tell apart.
  std::size_t item_bytes = 0;
  for (const Argument& argument : launch.arguments) item_bytes += argument.item_bytes;
  std::vector<std::size_t> min_chunks(report.workers.size());
  for (const auto& [index, state] : worker_states) min_chunks[index] = batch.workers[state.index].min_chunk;
  return {launch.run.empty() ? launch.label : launch.run, fmt::format("{} {}", launch.label, item_bytes), priority,
          std::move(min_chunks)};
}

}  // namespace yoke::detail
