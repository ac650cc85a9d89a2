// Sizes the steps of a job that saves checkpoints, and lets ranks agree on that size.
#pragma once

#include <algorithm>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/ranks.hpp"

namespace yoke {

/// Returns rank 0's value on every rank. It is collective.
template <class T>
T of_first_rank(const Ranks& ranks, const T& own) {
  return ranks.size() == 1 ? own : ranks.gather_values(own).front();
}

/// Chooses the size of a job's next step, such that a step takes within a factor of two of the time that is asked. A
/// checkpoint can be saved only between steps, and their cost is not known in advance.
class StepSizer {
 public:
  /// The size starts at `least`, and stays within `most`, which must be 1 or more. With 0 seconds it is always `most`.
  StepSizer(std::size_t least, std::size_t most, double seconds)
      : least_(std::clamp<std::size_t>(least, 1, most)),
        most_(most),
        size_(seconds == 0 ? most : least_),
        seconds_(seconds) {}

  /// Returns whether the size follows the clock. If so, it may differ between ranks.
  bool is_adaptive() const { return seconds_ != 0; }
  std::size_t size() const { return size_; }

  /// Doubles or halves the size, if a step of the present size took too short or too long a time.
  void adjust(double taken) {
    if (is_adaptive() && taken < seconds_ / 2) size_ = size_ > most_ / 2 ? most_ : 2 * size_;
    if (is_adaptive() && taken > seconds_ * 2) size_ = std::max(least_, size_ / 2);
  }
  /// Adjusts the size to the step that has just ended, and starts timing the next.
  void end_step() {
    adjust(seconds_since(start_));
    restart();
  }
  /// Starts timing the step again, so that the time so far does not count.
  void restart() { start_ = std::chrono::steady_clock::now(); }

 private:
  std::size_t least_;
  std::size_t most_;
  std::size_t size_;
  double seconds_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace yoke
