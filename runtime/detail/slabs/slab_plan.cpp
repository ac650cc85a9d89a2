#include "yoke/runtime/detail/slabs/slab_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace yoke::detail {
namespace {

// A job's arrays may take a third of a device, and its edges and halos come on top.
std::size_t most_rows_on(const Worker& device, const GridLayout& layout) {
  const std::size_t widest = std::max({layout.row_size, layout.constants_per_row, layout.notes_per_row});
  return std::min(device.memory_bytes / 4 / bytes_per_row(layout),
                  device.max_allocation_bytes / (widest * sizeof(SlabWord)));
}

}  // namespace

std::size_t ranks_with_rows(std::size_t rows, std::size_t halo, std::size_t ranks) {
  return std::clamp<std::size_t>(rows / std::max<std::size_t>(halo, 1), 1, ranks);
}

std::size_t bytes_per_row(const GridLayout& layout) {
  return (2 * layout.row_size + layout.constants_per_row + layout.notes_per_row) * sizeof(SlabWord);
}

std::vector<Side> sides_for(const SlabContext& context, const std::vector<std::string>& names) {
  const HaloCodelet<SlabWord>& codelet = *context.codelet;
  for (const std::string& name : names) {
    if (std::ranges::count(context.runtime.workers(), name, &Worker::name) != 0) continue;
    throw std::invalid_argument(fmt::format("codelet '{}': the runtime has no worker '{}'", codelet.name, name));
  }
  std::vector<Side> sides;
  for (const Worker& worker : context.runtime.workers()) {
    if (!names.empty() && std::ranges::count(names, worker.name) == 0) continue;
    if (worker.is_device() ? !codelet.device : !codelet.cpu) continue;
    if (worker.is_device() || sides.empty()) sides.emplace_back();
    Side& side = sides.back();
    side.workers.push_back(worker);
    side.most_steps = codelet.most_steps ? std::max<std::size_t>(codelet.most_steps(worker), 1) : 1;
    if (const Side& cpus = sides.front();
        worker.is_device() && !cpus.is_device() && cpus.most_steps >= side.most_steps) {
      side.fallback_worker = cpus.workers.front().name;
    }
    side.most_rows =
        worker.is_device() ? most_rows_on(worker, context.layout) : std::numeric_limits<std::size_t>::max();
    if (const std::size_t least = std::max<std::size_t>(4 * codelet.halo, 1); side.most_rows < least) {
      throw std::runtime_error(
          fmt::format("{} has room for slabs of {} rows, and codelet '{}' needs {}; leave that device out, or make the "
                      "first axis the longest",
                      worker.name, side.most_rows, codelet.name, least));
    }
  }
  if (sides.empty())
    throw std::invalid_argument(
        fmt::format("codelet '{}' has no function for any of the chosen workers", codelet.name));
  return sides;
}

StepLimits step_limits(const SlabContext& context, const std::vector<Side>& sides, std::size_t rows,
                       std::size_t asked) {
  constexpr std::size_t kStreamingSteps = 32;  // a slab that streams crosses the bus in every interval
  const std::size_t halo = context.codelet->halo;
  StepLimits limits{asked, std::numeric_limits<std::size_t>::max()};
  for (const Side& side : sides) {
    const bool may_stream = side.is_device() && rows > side.workers[0].memory_bytes / bytes_per_row(context.layout);
    if (asked == 0) limits.wanted = std::max({limits.wanted, side.most_steps, may_stream ? kStreamingSteps : 1});
    if (halo != 0) limits.most = std::min(limits.most, side.most_rows / ((asked == 0 ? 8 : 4) * halo));
  }
  // Unless the caller chose the depth, halos stay a small part of the memory and of the work.
  if (halo != 0 && rows != 0) limits.most = std::min(limits.most, rows / ((asked == 0 ? 16 : 1) * halo));
  limits.most = std::max<std::size_t>(limits.most, 1);
  return limits;
}

}  // namespace yoke::detail
