#include "yoke/partitioners/detail/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

constexpr double kLeastSeconds = 1e-7;  // keeps rates finite when a clock reads 0
constexpr double kTaskSeconds = 30e-6;  // a task costs about this, some of it outside the time that is measured
// A larger fixed cost is more likely a change in the cost of items. A CPU launches nothing, so its limit is low.
constexpr double kMostCpuFixedSeconds = 100e-6;
constexpr double kMostDeviceFixedSeconds = 0.05;
constexpr double kJitter = 0.1;  // the relative noise of a time on a shared core
constexpr double kFading = 0.5;  // the weight that history keeps at each new chunk
// A chunk this many times slower or faster than foreseen is a change and not jitter, so history is dropped.
constexpr double kSurprise = 2;
// When the fixed cost dominates, the cost of items is a small difference of noisy times. It gets this part at least.
constexpr double kLeastItemPart = 0.25;

// A rate is known once the largest chunk has lasted this long, and this many times what may be a fixed cost.
constexpr double kTellingSeconds = 300e-6;
constexpr double kTellingFixedCosts = 2;
// One stall must not drop a side from the batches that follow. So a remembered cost rises by at most this factor a
// batch, unless the worker computed for long.
constexpr double kMostRise = 1.5;
constexpr double kLongBatchSeconds = 0.05;

double cost_of_an_item(double items, double seconds, double fixed_seconds) {
  return std::max(seconds - fixed_seconds, kLeastItemPart * seconds) / items;
}

}  // namespace

CostModel::CostModel(const Worker& worker, const SideCosts& earlier)
    : earlier_(earlier),
      fixed_limit_(worker.is_device() ? kMostDeviceFixedSeconds : kMostCpuFixedSeconds),
      measurements_(earlier.measurements),
      largest_chunk_(earlier.largest_chunk),
      is_rate_known_(earlier.is_rate_known),
      shortest_(earlier.shortest),
      most_fixed_(fixed_limit_),
      possible_fixed_(earlier.possible_fixed),
      fixed_(earlier.fixed),
      per_item_(earlier.per_item),
      in_{earlier.in},
      out_{earlier.out} {
  if (measurements_ < 2) return;
  // The earlier bounds on the fixed cost count as one estimate of it.
  const double mean = (fixed_ + possible_fixed_) / 2;
  const double error = std::max({(possible_fixed_ - fixed_) / 2, kJitter * mean, kLeastSeconds});
  intercept_weight_ = 1 / (error * error);
  intercept_sum_ = mean * intercept_weight_;
}

void CostModel::computed(std::size_t items, double seconds, double wait_seconds) {
  const Measurement chunk{static_cast<double>(items), std::max(seconds, kLeastSeconds)};
  const double whole = chunk.seconds + wait_seconds;
  shortest_ = measurements_ == 0 ? whole : std::min(shortest_, whole);
  if (measurements_ != 0 && items >= largest_chunk_ &&
      whole >= std::max(kTellingSeconds, kTellingFixedCosts * std::min(shortest_, fixed_limit_))) {
    is_rate_known_ = true;
  }
  largest_chunk_ = std::max(largest_chunk_, items);
  learn_fixed(chunk);
  learn_per_item(chunk);
  const double keep = measurements_ <= 1 ? 0 : 1;
  batch_ = {keep * batch_.items + chunk.items, keep * batch_.seconds + chunk.seconds};
  batch_chunks_ = keep * batch_chunks_ + 1;
  last_ = chunk;
  ++measurements_;
}

// Successive chunks lie close together and run at one speed, so the line through two of unlike size meets the axis at
// the fixed cost. Short chunks fix it best. A fit through all chunks would mistake costlier items for it.
void CostModel::learn_fixed(Measurement chunk) {
  const auto [small, large] = std::minmax(last_, chunk, [](Measurement a, Measurement b) { return a.items < b.items; });
  if (small.items != 0 && large.items >= 2 * small.items) {
    const double run = large.items - small.items;
    const double intercept = (small.seconds * large.items - large.seconds * small.items) / run;
    const double error = kJitter * std::hypot(small.seconds * large.items, large.seconds * small.items) / run;
    intercept_sum_ += intercept / (error * error);
    intercept_weight_ += 1 / (error * error);
  }
  possible_fixed_ = most_fixed_ = std::min(most_fixed_, chunk.seconds);
  fixed_ = kTaskSeconds;
  if (intercept_weight_ == 0) return;
  const double mean = intercept_sum_ / intercept_weight_;
  const double error = 1 / std::sqrt(intercept_weight_);
  possible_fixed_ = std::min(most_fixed_, mean + error);
  // One standard error is taken off, or the jitter of long chunks would pass for a fixed cost.
  fixed_ = std::max(kTaskSeconds, std::min(most_fixed_, mean - error));
}

void CostModel::learn_per_item(Measurement chunk) {
  const double ratio = chunk.seconds / (fixed_ + per_item_ * chunk.items);
  // A first chunk also pays for cold caches and for a driver's own compiling, so the second replaces it.
  const double keep = measurements_ <= 1 || ratio > kSurprise || ratio < 1 / kSurprise ? 0 : kFading;
  recent_ = {keep * recent_.items + chunk.items, keep * recent_.seconds + chunk.seconds};
  recent_chunks_ = keep * recent_chunks_ + 1;
  per_item_ = cost_of_an_item(recent_.items, recent_.seconds, fixed_ * recent_chunks_);
}

double CostModel::possible_fixed() const {
  return std::max({possible_fixed_, in_.least.shortest, out_.least.shortest});
}

double CostModel::least_per_item() const {
  return measurements_ == 0 ? 0 : std::max(0.0, per_item_ - fixed_limit_ / static_cast<double>(largest_chunk_));
}

SideCosts CostModel::summary() const {
  SideCosts side{.measurements = std::min<std::size_t>(measurements_, 2),
                 .largest_chunk = largest_chunk_,
                 .is_rate_known = is_rate_known_,
                 .fixed = fixed_,
                 .possible_fixed = possible_fixed_,
                 .per_item = cost_of_an_item(batch_.items, batch_.seconds, fixed_ * batch_chunks_),
                 .entry = std::max(0.0, first_wait_.seconds - in_per_item() * first_wait_.items),
                 .shortest = shortest_,
                 .in = in_.summary(),
                 .out = out_.summary()};
  // The very first chunk also waited for memory to be allocated.
  if (earlier_.measurements == 0) side.entry /= 2;
  if (earlier_.measurements < 2) return side;
  side.entry = std::min(side.entry, kMostRise * earlier_.entry + kTaskSeconds);
  const double ratio = side.per_item / earlier_.per_item;
  if (ratio < kSurprise && ratio > 1 / kSurprise) side.per_item = std::lerp(side.per_item, earlier_.per_item, kFading);
  if (batch_.seconds < kLongBatchSeconds) side.per_item = std::min(side.per_item, kMostRise * earlier_.per_item);
  return side;
}

void CostModel::Link::learn(std::size_t items, double seconds) {
  seconds = std::max(kLeastSeconds, seconds);
  const LinkCosts copy{seconds / static_cast<double>(items), seconds};
  const auto lesser = [&](LinkCosts other) {
    return LinkCosts{std::min(other.per_item, copy.per_item), std::min(other.shortest, copy.shortest)};
  };
  least = least.shortest == 0 ? copy : lesser(least);
  lately = lesser(lately.value_or(copy));
}

LinkCosts CostModel::Link::summary() const {
  return lately ? LinkCosts{std::min(lately->per_item, kMostRise * least.per_item), least.shortest} : least;
}

}  // namespace yoke::detail
