#include "yoke/study/simulate/simulated_worker.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <utility>

namespace yoke::study {

ItemCosts::ItemCosts(const JobModel& job) : items_(static_cast<double>(job.items)) {
  if (job.costs.empty()) return;
  sums_.push_back(0);
  for (const double cost : job.costs) sums_.push_back(sums_.back() + cost);
  const double total = sums_.back();
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(job.costs) < 0) {
    throw std::invalid_argument("the item costs of '" + job.label + "' must be finite, 0 or more, and not all 0");
  }
  for (double& sum : sums_) sum /= total;
}

double ItemCosts::before(std::size_t item) const {
  const double place = static_cast<double>(item) / items_ * static_cast<double>(sums_.size() - 1);
  const std::size_t slice = std::min(static_cast<std::size_t>(place), sums_.size() - 2);
  return items_ * std::lerp(sums_[slice], sums_[slice + 1], place - static_cast<double>(slice));
}

double ItemCosts::mean(Range items) const {
  return sums_.empty() ? 1 : (before(items.end) - before(items.begin)) / static_cast<double>(items.size());
}

SimulatedWorker::SimulatedWorker(const WorkerModel& model, std::uint64_t seed) : model_(model), random_(seed) {
  const auto require = [&](bool holds, const std::string& rule) {
    if (!holds) throw std::invalid_argument("simulated worker '" + model.worker.name + "': " + rule);
  };
  const auto not_negative = [&](double value, const std::string& name) {
    require(std::isfinite(value) && value >= 0, name + " must be finite, and 0 or more");
  };
  require(std::isfinite(model.per_second) && model.per_second > 0, "per_second must be finite, and above 0");
  require(std::isfinite(model.changes_to) && model.changes_to > 0, "changes_to must be finite, and above 0");
  require(model.changes_at >= 0, "changes_at must be 0 or more");
  require(model.worker.min_chunk != 0, "min_chunk must be 1 or more");
  not_negative(model.launch_seconds, "launch_seconds");
  not_negative(model.bytes_per_second, "bytes_per_second");
  not_negative(model.copy_seconds, "copy_seconds");
  not_negative(model.jitter, "jitter");
  not_negative(model.first_chunk_seconds, "first_chunk_seconds");
  not_negative(model.ready_at, "ready_at");
}

double SimulatedWorker::copy(double& free_at, double ready, std::size_t bytes) const {
  if (bytes == 0) return ready;
  const double moving = model_.bytes_per_second == 0 ? 0 : static_cast<double>(bytes) / model_.bytes_per_second;
  return free_at = std::max(free_at, ready) + model_.copy_seconds + moving;
}

// Returns a factor for a chunk's time. It is log-normal with a mean of 1, so that no time is negative. The normal value
// comes from the Box-Muller transform.
double SimulatedWorker::jitter() {
  if (model_.jitter == 0) return 1;
  const double variance = std::log1p(model_.jitter * model_.jitter);
  const double radius = std::sqrt(-2 * std::log(1 - uniform(random_)));
  const double normal = radius * std::cos(2 * std::numbers::pi * uniform(random_));
  return std::exp(std::sqrt(variance) * normal - variance / 2);
}

double SimulatedWorker::compute(double ready, std::size_t items, double mean_cost) {
  const double factor = jitter();
  const double first = std::exchange(started_, true) ? 0 : model_.first_chunk_seconds;
  const double start = std::max(free_at_, ready) + first + factor * model_.launch_seconds;
  const double work =
      factor * mean_cost * static_cast<double>(round_up(items, model_.worker.min_chunk)) / model_.per_second;
  const double before_change = std::max(0.0, std::min(work, model_.changes_at - start));
  return free_at_ = start + before_change + (work - before_change) / model_.changes_to;
}

}  // namespace yoke::study
