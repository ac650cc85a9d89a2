#include "yoke/partitioners/detail/side_choice.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace yoke::detail {
namespace {

// A side must shorten a batch by these seconds and this part of it, since forecasts are no better than that.
constexpr double kLeastGainSeconds = 100e-6;
constexpr double kLeastGain = 0.01;
// Results that stay on two sides must be brought together later, at a cost that this batch does not see. A side must
// then gain this part more, up to these seconds.
constexpr double kScatteringCost = 0.1;
constexpr double kMostScatteringSeconds = 5e-3;

// A compute unit of an H200 does the modexp of 2.6 Xeon cores with AVX-512 IFMA. A device in the host's memory is
// slower than a core for each unit, since it has no SIMD path of its own, and it shares the cores' memory or the cores.
constexpr double kCoresInGpuUnit = 2.5;
constexpr double kCoresInHostUnit = 0.125;
// A GPU's wave lasts no longer than this many of a CPU's minimum chunks. For modexp on an H200 it is 3 to 11.
constexpr double kMostCpuChunksInWave = 16;
constexpr double kGpuBytesPerSecond = 25e9;
constexpr double kHostBytesPerSecond = 2e9;  // a copy by one thread, into pages that are new
// A first chunk allocates memory and wakes a driver.
constexpr double kGpuFirstLaunchSeconds = 1e-3;
constexpr double kHostFirstLaunchSeconds = 4e-3;
constexpr double kMostBlindCopySeconds = 1e-3;
// With more items than this for each CPU worker, one item is a negligible part of the batch even beside a fast GPU.
constexpr double kManyItems = 5000;

bool is_discrete(const Worker& device) { return device.is_accelerator() && !device.shares_host_memory; }

// Returns the time of one wave, in items that one CPU worker computes meanwhile.
double wave_in_cpu_items(const Batch& batch, const Worker& device) {
  const double cores = static_cast<double>(std::max<std::size_t>(1, device.compute_units)) *
                       (is_discrete(device) ? kCoresInGpuUnit : kCoresInHostUnit);
  const double items = static_cast<double>(device.min_chunk) / cores;
  const auto cpu = std::ranges::find(batch.workers, WorkerKind::cpu, &Worker::kind);
  if (!device.is_accelerator() || cpu == batch.workers.end()) return items;
  return std::min(items, kMostCpuChunksInWave * static_cast<double>(cpu->min_chunk));
}

double probe_copy_seconds(const Batch& batch, const Worker& device) {
  const double bytes = static_cast<double>(std::min(device.min_chunk, batch.items)) *
                       static_cast<double>(batch.bytes_in + batch.bytes_out);
  return bytes / (is_discrete(device) ? kGpuBytesPerSecond : kHostBytesPerSecond);
}

}  // namespace

std::vector<std::optional<double>> needless_sides(std::span<const SideForecast> sides, const Batch& batch,
                                                  const Progress& progress) {
  const auto items = static_cast<double>(progress.remaining);
  double committed = 0;  // the batch lasts until the chunks that have been dealt end, whoever joins
  std::vector<std::pair<double, std::size_t>> ranking;
  std::vector<Forecast> all;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    const double alone = finish_in_min_chunks(sides[side].workers, items);
    if (!std::isfinite(alone)) continue;
    ranking.emplace_back(sides[side].has_begun ? 0 : alone + sides[side].handicap, side);
    if (sides[side].has_begun)
      committed = std::max(committed, std::ranges::min(sides[side].workers, {}, &Forecast::lead).lead);
    all.insert(all.end(), sides[side].workers.begin(), sides[side].workers.end());
  }
  std::ranges::sort(ranking);

  std::vector<std::optional<double>> needless(sides.size());
  std::vector<Forecast> faster;
  std::optional<double> enough;
  for (const auto& [alone, side] : ranking) {
    if (!enough && !faster.empty()) {
      const double seconds = finish_in_min_chunks(faster, items);
      const double whole = progress.now + seconds;
      const double scattering = batch.bytes_out == 0 ? std::min(kScatteringCost * whole, kMostScatteringSeconds) : 0;
      const double aim = seconds - kLeastGainSeconds - kLeastGain * whole - scattering - sides[side].handicap;
      if (aim < committed || items_within(all, aim) < items) enough = seconds;
    }
    needless[side] = enough;
    faster.insert(faster.end(), sides[side].workers.begin(), sides[side].workers.end());
  }
  return needless;
}

double guess_probe_seconds(const Batch& batch, const Worker& device, double cpu_per_item) {
  return (device.is_accelerator() ? kGpuFirstLaunchSeconds : kHostFirstLaunchSeconds) +
         probe_copy_seconds(batch, device) + wave_in_cpu_items(batch, device) * cpu_per_item;
}

// Waiting for a CPU's first chunk costs nothing when that is one quick item. It may cost milliseconds when a codelet
// fills a CPU's lanes with long arithmetic, or when few items fill the device. A launch is then negligible, so the
// count of items can decide.
bool can_probe_at_once(const Batch& batch, const Worker& device) {
  const auto cpu = std::ranges::find(batch.workers, WorkerKind::cpu, &Worker::kind);
  if (cpu == batch.workers.end()) return true;
  const double items_each =
      static_cast<double>(batch.items) / static_cast<double>(batch.workers.size() - count_devices(batch.workers));
  const bool may_be_long = cpu->min_chunk > 1 || (batch.items >= device.min_chunk && items_each <= kManyItems);
  return is_discrete(device) && may_be_long && probe_copy_seconds(batch, device) <= kMostBlindCopySeconds &&
         wave_in_cpu_items(batch, device) <= items_each;
}

}  // namespace yoke::detail
