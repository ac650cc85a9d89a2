#include "yoke/workloads/chai/detail/frontier_costs.hpp"

#include <bit>
#include <cmath>

namespace yoke::chai {
namespace {

// These estimates need only be right within a small factor, since measured runs scale them.
constexpr double kCoreEdgeSeconds = 5e-9;
constexpr double kGpuUnitEdgeSeconds = 30e-9;  // on one multiprocessor
constexpr double kCpuRunSeconds = 100e-6;
constexpr double kDeviceRunSeconds = 200e-6;
constexpr double kCpuLevelSeconds = 50e-6;  // a job on all cores, or a launch on a device that is the CPU
constexpr double kGpuLevelSeconds = 10e-6;  // a launch, and a chain of a dozen memory accesses

// A move is not measured, since it lies within a run.
constexpr double kMoveSetUpSeconds = 500e-6;
constexpr double kMoveBytesPerSecond = 20e9;
// A run that moves the state may spend this many times the move's estimate on that, and on a first allocation.
constexpr double kSlowMove = 10;

// A device that is the CPU has the same cores as the CPU workers, so it can win only with more of them.
bool can_win(const FrontierCosts::Search& search, std::size_t cpus, const Worker& device) {
  if (device.is_host_cpu && device.compute_units <= cpus) return false;
  const std::size_t largest_buffer = std::max(search.graph_bytes, search.state_bytes);
  return search.graph_bytes + search.state_bytes <= device.memory_bytes &&
         largest_buffer <= device.max_allocation_bytes;
}

}  // namespace

FrontierCosts::FrontierCosts(const Search& search, std::size_t cpus, const Worker& device)
    : search_(search), is_usable_(can_win(search, cpus, device)) {
  // Fetching a vertex costs about as much as following an edge.
  const double edges = 1 + static_cast<double>(search.edges) / std::max(1.0, static_cast<double>(search.vertices));
  const double on_core = edges * kCoreEdgeSeconds;
  const double on_unit = device.is_host_cpu ? on_core : edges * kGpuUnitEdgeSeconds;
  costs_ = {Cost{kCpuRunSeconds, 0, on_core},
            Cost{kCpuRunSeconds, kCpuLevelSeconds, on_core / static_cast<double>(cpus)},
            Cost{kDeviceRunSeconds, device.is_host_cpu ? kCpuLevelSeconds : kGpuLevelSeconds,
                 on_unit / static_cast<double>(device.compute_units)}};
}

double FrontierCosts::level_seconds(Expander expander, std::size_t size) const {
  const Cost& cost = cost_of(expander);
  return cost.scale() * (cost.level + cost.vertex * static_cast<double>(size));
}

double FrontierCosts::move_seconds() const {
  const std::size_t bytes = search_.state_bytes + (moves_ == 0 ? search_.graph_bytes : 0);
  return kMoveSetUpSeconds + static_cast<double>(bytes) / kMoveBytesPerSecond;
}

// A search that revisits vertices has no such bound, so it is taken to be half done at most.
std::size_t FrontierCosts::vertices_left() const {
  const std::size_t unvisited = search_.vertices - std::min(search_.vertices, expanded_);
  return search_.revisits ? std::max(unvisited, expanded_) : unvisited;
}

bool FrontierCosts::prefers_device(std::size_t size) const {
  const double gain = level_seconds(size < kSmall ? Expander::one_core : Expander::all_cores, size) -
                      level_seconds(Expander::device, size);
  const double levels_left = std::max(1.0, static_cast<double>(vertices_left()) / static_cast<double>(size));
  // Each visit to the device must promise twice as much as the last, or frontiers that swell and shrink would move the
  // state for ever.
  const std::size_t visits_ended = moves_ / 2;
  const double price = move_seconds() * std::exp2(static_cast<double>(visits_ended));
  if (moves_ % 2 == 0) return gain * levels_left > price;
  // Frontiers shrink at the end of most searches, so small ones are expected to last only as long as the search has.
  return -gain * std::min(levels_left, static_cast<double>(levels_)) <= price;
}

std::size_t FrontierCosts::threshold(std::size_t size) const {
  if (!is_usable_ || size == 0) return kNever;
  if (prefers_device(size)) {
    while (size > 1 && prefers_device(size / 2)) size /= 2;
    return (size + 1) / 2;  // A run that stopped at every slightly smaller frontier would cost a round trip a level.
  }
  for (size = std::bit_ceil(size + 1); size <= search_.vertices; size *= 2) {
    if (prefers_device(size)) return size;
  }
  return kNever;
}

void FrontierCosts::record(Expander expander, std::size_t levels, std::size_t vertices, double seconds) {
  levels_ += levels;
  expanded_ += vertices;
  seconds_ += seconds;
  if (expander == Expander::device) device_levels_ = std::min(2 * device_levels_, kMostDeviceLevels);
  Cost& cost = costs_.at(static_cast<std::size_t>(expander));
  const double estimate =
      cost.run + cost.level * static_cast<double>(levels) + cost.vertex * static_cast<double>(vertices);
  if ((expander == Expander::device) != (moves_ % 2 == 1)) {
    seconds = std::max(seconds - kSlowMove * move_seconds(), std::min(seconds, cost.scale() * estimate));
    ++moves_;
  }
  cost.measured = cost.measured / 2 + seconds;
  cost.estimated = cost.estimated / 2 + estimate;
}

double FrontierCosts::cpu_seconds_left() const {
  const Cost& cost = cost_of(Expander::all_cores);
  return std::max(seconds_, cost.scale() * cost.vertex * static_cast<double>(vertices_left()));
}

}  // namespace yoke::chai
