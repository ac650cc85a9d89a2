// SubmissionPace says when a thread that submits jobs without waiting must let the workers catch up.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

namespace yoke::detail {

/// One thread's record. The jobs may be waiting for something that the thread has yet to do, so every hold ends when
/// they stop ending.
class SubmissionPace {
 public:
  /// With this many jobs outstanding, of about 2 kB each, the thread waits for a quarter of them to end.
  static constexpr std::size_t kMostOutstanding = 8192;

  struct Hold {
    std::size_t until;  ///< the thread waits until only this many jobs are outstanding
    std::chrono::milliseconds period;
    std::size_t least_ended;  ///< or until their number has fallen by less than this in a period
  };

  /// Counts a submission, and returns the hold that must come before it, if any.
  std::optional<Hold> submitted(std::size_t outstanding, std::size_t workers) {
    // Tasks of some microseconds cost twice as much once their records have left the cache, so far fewer are let in.
    constexpr std::size_t kShortJobsPerWorker = 128;
    constexpr std::size_t kShortJobsPerMillisecond = 16;  // for each worker
    ++since_hold_;
    if (outstanding >= kMostOutstanding) {
      if (since_hold_ < kStep) return std::nullopt;
      since_hold_ = 0;
      return Hold{kMostOutstanding - kStep, std::chrono::seconds(1), 1};
    }
    const std::size_t most_short = kShortJobsPerWorker * workers;
    if (outstanding < most_short || since_hold_ < (has_given_up_ ? kStep / 2 : most_short / 2)) return std::nullopt;
    since_hold_ = 0;
    has_given_up_ = false;
    return Hold{most_short / 2, std::chrono::milliseconds(1), kShortJobsPerMillisecond * workers};
  }

  /// Records that the jobs ended too slowly for the last hold.
  void gave_up() { has_given_up_ = true; }

 private:
  static constexpr std::size_t kStep = kMostOutstanding / 4;

  std::size_t since_hold_ = 0;
  bool has_given_up_ = false;
};

}  // namespace yoke::detail
