#include "yoke/partitioners/task_costs.hpp"

#include <algorithm>

namespace yoke {
namespace {

// A device needs about this long to start a kernel and report its end, so it is not tried on shorter tasks.
constexpr double kLeastDeviceTaskSeconds = 50e-6;
// A device that has not been timed counts as this many times slower than the fastest side.
constexpr double kUntimedDeviceFactor = 4;
// The others must have worked this many times as long as a side's task lasts before it is timed again. The factor is
// smaller for its first two tasks, since the first is often slow for its cold caches and its allocations.
constexpr double kWorkBetweenTrials = 50;
constexpr double kWorkBeforeFirstTrials = 2;
constexpr double kLeastSecondsBetweenTrials = 0.005;

}  // namespace

double TaskCosts::copy_seconds(std::size_t bytes) {
  constexpr double kLatencySeconds = 10e-6;
  constexpr double kBytesPerSecond = 10e9;
  return bytes == 0 ? 0 : kLatencySeconds + static_cast<double>(bytes) / kBytesPerSecond;
}

void TaskCosts::finished(std::size_t side, std::size_t items, double seconds) {
  constexpr double kNewWeight = 0.25;
  constexpr double kLeastItemSeconds = 1e-18;  // 0 would mean that the side has not been timed
  Side& own = sides_[side];
  --own.running;
  if (items == 0) return;
  for (Side& each : sides_) each.others_seconds += seconds;
  own.others_seconds = 0;
  // A busy machine only ever makes a task slower, so a faster time is believed at once, and a slower by steps.
  const double item_seconds = std::max(seconds / static_cast<double>(items), kLeastItemSeconds);
  const bool is_believed = own.measurements++ == 0 || 2 * item_seconds < own.item_seconds;
  own.item_seconds = is_believed ? item_seconds : own.item_seconds + kNewWeight * (item_seconds - own.item_seconds);
}

double TaskCosts::expected_seconds(std::size_t side, std::size_t items, double best) const {
  if (sides_[side].measurements != 0) return measured_seconds(side, items);
  return side == 0 ? best : kUntimedDeviceFactor * best + kLeastDeviceTaskSeconds;
}

bool TaskCosts::is_due_for_trial(std::size_t side, std::size_t items, double best) const {
  const Side& own = sides_[side];
  if (own.running != 0 || (side != 0 && best < kLeastDeviceTaskSeconds)) return false;
  const double factor = own.measurements < 2 ? kWorkBeforeFirstTrials : kWorkBetweenTrials;
  return own.others_seconds >= std::max(kLeastSecondsBetweenTrials, factor * expected_seconds(side, items, best));
}

bool TaskCosts::should_take(std::size_t items, const Candidate& own, std::span<const Candidate> others,
                            std::size_t ahead) const {
  double best = measured_seconds(own.side, items);
  for (const Candidate& other : others) {
    const double seconds = measured_seconds(other.side, items);
    if (best == 0 || (seconds != 0 && seconds < best)) best = seconds;
  }
  // With nothing timed, the CPUs go first, since a task may be far too short for a device.
  if (best == 0) return own.side == 0 || std::ranges::count(others, 0, &Candidate::side) == 0;

  const auto finish = [&](const Candidate& each, std::size_t queued) {
    const std::size_t turns = 1 + queued / each.workers;
    const double seconds = expected_seconds(each.side, items, best);
    // A trial stands for one task, and says nothing of those behind it.
    if (turns == 1 && is_due_for_trial(each.side, items, best)) return each.busy_seconds;
    return each.busy_seconds + each.copy_seconds + static_cast<double>(turns) * seconds;
  };
  const double own_finish = finish(own, 0);
  return std::ranges::all_of(others, [&](const Candidate& other) { return own_finish <= finish(other, ahead); });
}

}  // namespace yoke
