// TaskCosts learns how long one kind of task takes on each side, and says whether a worker should take one.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace yoke {

/// A task is a job that is not split. A side is the CPU workers together, as side 0, or one device. Times are in
/// seconds, and it reads no clock.
class TaskCosts {
 public:
  /// What a side that could run a task has to do first.
  struct Candidate {
    std::size_t side = 0;
    std::size_t workers = 1;
    double busy_seconds = 0;  ///< until its first worker is free
    double copy_seconds = 0;  ///< for the task's data that it does not hold
  };

  explicit TaskCosts(std::size_t sides) : sides_(sides) {}

  /// Returns the time in which a link of the usual speed moves this much, which is 0 for nothing.
  static double copy_seconds(std::size_t bytes);

  /// Records that a side has taken a task.
  void dealt(std::size_t side) { ++sides_[side].running; }
  /// Records that the task has left the side, after `seconds` without its copies. `items` is 0 if it was not run.
  void finished(std::size_t side, std::size_t items, double seconds);

  /// Returns the time that a task took on that side lately, or 0 if none has been timed.
  double measured_seconds(std::size_t side, std::size_t items) const {
    return sides_[side].item_seconds * static_cast<double>(items);
  }

  /// Returns true if `own` would finish a task no later than any of the `others`, for whom `ahead` such tasks come
  /// first. So a slow side takes only a task that would have waited as long. A side is timed again, as if it were the
  /// fastest, once that would add at most a fiftieth to the others' work.
  bool should_take(std::size_t items, const Candidate& own, std::span<const Candidate> others, std::size_t ahead) const;

 private:
  struct Side {
    double item_seconds = 0;
    std::size_t measurements = 0;
    std::size_t running = 0;
    double others_seconds = 0;  // what the other sides have worked since it was last timed
  };

  /// Returns the time to count on, where the fastest side that has been timed needs `best`.
  double expected_seconds(std::size_t side, std::size_t items, double best) const;
  bool is_due_for_trial(std::size_t side, std::size_t items, double best) const;

  std::vector<Side> sides_;
};

}  // namespace yoke
