// Says whether a side is worth having in a batch, from its forecast or, for a device that never ran, from priors.
#pragma once

#include <optional>
#include <vector>

#include "yoke/partitioners/detail/forecast.hpp"
#include "yoke/partitioners/partitioner.hpp"

namespace yoke::detail {

/// A side's forecasts, one for each of its workers.
struct SideForecast {
  std::vector<Forecast> workers;
  double handicap = 0;  ///< seconds by which it must beat another side to count as the faster
  bool has_begun = false;
};

/// Ranks the sides by their times alone for the remaining items, after those that have begun. A side is needless if the
/// ones before it finish about as soon as all do; the result has their time for such a side, and nothing for any other.
/// The first side is never needless, nor is one that has not been measured.
std::vector<std::optional<double>> needless_sides(std::span<const SideForecast> sides, const Batch& batch,
                                                  const Progress& progress);

/// Returns a guess at the seconds of a device's first chunk, where a CPU worker needs `cpu_per_item` seconds an item.
double guess_probe_seconds(const Batch& batch, const Worker& device, double cpu_per_item);

/// Returns true if a device's first chunk is likely to end before the CPU workers could finish the batch, whatever an
/// item costs.
bool can_probe_at_once(const Batch& batch, const Worker& device);

}  // namespace yoke::detail
