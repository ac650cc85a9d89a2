#include "yoke/runtime/detail/schedule/job.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace yoke::detail {
namespace {

std::size_t count_items(const Launch& launch) {
  std::optional<std::size_t> items = launch.items;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const Argument& argument = launch.arguments[i];
    const auto refuse = [&](const std::string& why) {
      return std::invalid_argument(fmt::format("codelet '{}': buffer {} {}", launch.label, i + 1, why));
    };
    if (!argument.storage || argument.storage->closed) throw refuse("was moved from or destroyed");
    if (argument.access != Access::read &&
        std::ranges::count(launch.arguments, argument.storage, &Argument::storage) > 1) {
      throw refuse("is written, so it can be passed only once; use inout");
    }
    for (const Argument& other : launch.arguments) {
      if (other.storage != argument.storage || &other == &argument) continue;
      if (other.item_bytes == argument.item_bytes && !other.tiling && !argument.tiling) continue;
      throw refuse("is passed twice, cut in different ways; pass it once as whole(), and index it from range.begin");
    }
    if (argument.item_bytes == 0) continue;
    const std::size_t bytes = argument.storage->bytes();
    const std::optional<Tiling>& tiling = argument.tiling;
    if (tiling && tiling->elements().end > bytes / argument.element_bytes) throw refuse("ends before its tiling does");
    if (!tiling && bytes % argument.item_bytes != 0) throw refuse("is not a whole number of items");
    const std::size_t own = tiling ? tiling->items() : bytes / argument.item_bytes;
    if (items && *items != own) throw refuse(fmt::format("holds {} items, where the job has {}", own, *items));
    items = own;
  }
  if (!items) {
    throw std::invalid_argument(
        fmt::format("codelet '{}' splits no buffer, so give the number of items with over()", launch.label));
  }
  return *items;
}

bool has_function(const Launch& launch, WorkerKind kind) {
  if (kind == WorkerKind::cpu) return static_cast<bool>(launch.cpu);
  return static_cast<bool>(kind == WorkerKind::opencl ? launch.opencl : launch.cuda);
}

// Returns the most items that a chunk on this device may have. StarPU hangs on a task that is larger than the device's
// memory, and aborts on a buffer past OpenCL's largest.
std::size_t most_items_on(const Worker& device, const Launch& launch) {
  std::size_t shared = 0;
  std::size_t per_item = 0;
  std::size_t most = std::numeric_limits<std::size_t>::max();
  for (const Argument& argument : launch.arguments) {
    const std::size_t piece = argument.item_bytes != 0 ? argument.item_bytes : argument.storage->bytes();
    if (piece > device.max_allocation_bytes) {
      throw std::runtime_error(fmt::format("codelet '{}' needs {} bytes in one piece, and {} allocates at most {}",
                                           launch.label, piece, device.name, device.max_allocation_bytes));
    }
    if (argument.item_bytes != 0) most = std::min(most, device.max_allocation_bytes / piece);
    per_item += argument.item_bytes;
    if (argument.item_bytes == 0) shared += argument.access == Access::reduce ? 3 * piece : piece;
  }
  // Three chunks are there at once: one arriving, one running and one leaving.
  const std::size_t least = shared + 3 * per_item;
  if (least > device.memory_bytes) {
    throw std::runtime_error(fmt::format("codelet '{}' needs {} bytes of device memory, and {} has {}", launch.label,
                                         least, device.name, device.memory_bytes));
  }
  return per_item == 0 ? most : std::min(most, (device.memory_bytes - shared) / (3 * per_item));
}

}  // namespace

Report report_for(const std::vector<Worker>& workers, const RuntimeOptions& options) {
  Report report;
  report.memory = options.memory;
  for (const Worker& worker : workers) report.workers.push_back({worker});
  return report;
}

void add_to_reduction(const Argument& reduction, std::shared_ptr<Storage>& total,
                      const std::shared_ptr<Storage>& part) {
  if (total) {
    reduction.combine(total->host(), part->host(), part->bytes());
  } else {
    total = part;
  }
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
