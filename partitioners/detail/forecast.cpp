#include "yoke/partitioners/detail/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace yoke::detail {
namespace {

constexpr double kUnending = std::numeric_limits<double>::infinity();

double finish_of_those_free_by(double seconds, std::span<const Forecast> workers, double items) {
  double rate = 0;
  for (const Forecast& worker : workers) {
    if (worker.lead > seconds) continue;
    rate += worker.rate;
    items += worker.rate * worker.lead;
  }
  return rate > 0 ? items / rate : seconds;
}

}  // namespace

double Forecast::items_within(double seconds) const {
  return std::floor(std::max(0.0, seconds - lead) * rate / min_chunk) * min_chunk;
}

double finish_if_even(std::span<const Forecast> workers, double items) {
  return finish_of_those_free_by(kUnending, workers, items);
}

double finish_together(std::span<const Forecast> workers, double items) {
  // Each pass leaves out the workers that are busy past the last pass's finish. A fourth would change little.
  const double second = finish_of_those_free_by(finish_if_even(workers, items), workers, items);
  return finish_of_those_free_by(second, workers, items);
}

double finish_in_min_chunks(std::span<const Forecast> workers, double items) {
  double enough = kUnending;
  for (const Forecast& worker : workers) {
    const double whole = std::ceil(items / worker.min_chunk) * worker.min_chunk;
    if (worker.rate > 0) enough = std::min(enough, worker.seconds_for(whole));
  }
  if (workers.size() == 1 || !std::isfinite(enough)) return enough;
  constexpr double kTolerance = 1e-3;
  constexpr int kMostHalvings = 40;
  double too_few = 0;
  for (int i = 0; i < kMostHalvings && enough - too_few > kTolerance * enough; ++i) {
    const double middle = (too_few + enough) / 2;
    (items_within(workers, middle) >= items ? enough : too_few) = middle;
  }
  return enough;
}

double items_within(std::span<const Forecast> workers, double seconds) {
  double items = 0;
  for (const Forecast& worker : workers) items += worker.items_within(seconds);
  return items;
}

}  // namespace yoke::detail
