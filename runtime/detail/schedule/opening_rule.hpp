// Decides when there is enough work to pay for opening the GPUs that "auto" has left closed.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {

/// Compares the time that the open workers have spent, and will yet spend, on jobs that could use a closed card with
/// the time to open and close one. Where nothing can be forecast, the cards open once the jobs have taken that long, so
/// a program loses at most the time of one more opening. The engine's mutex guards it.
class OpeningRule {
 public:
  using Jobs = std::list<std::shared_ptr<JobState>>;

  /// The closed cards are the runtime's workers from `first_closed` on. `opening_seconds` is as it was measured.
  OpeningRule(std::size_t first_closed, std::optional<double> opening_seconds);

  /// Counts the time since the last call, and returns true if the cards should open now. Call it whenever a job or a
  /// chunk starts or ends. `now` is in seconds, on any steady clock.
  bool pays(const Jobs& running, double now);
  /// Returns true if they should open for work that the open workers would need this long for.
  bool pays_for(double seconds) const { return spent_seconds_ + seconds >= break_even_seconds_; }

  /// Returns true if a job cannot go on without them, since every open worker has declined its items.
  bool is_needed(const Jobs& running) const;

 private:
  bool could_use_cards(const JobState& job) const;
  double seconds_left(const JobState& job) const;

  std::size_t first_closed_;
  double break_even_seconds_;
  double spent_seconds_ = 0;
  std::optional<double> working_since_;  // the last call's time, if such a job was running then
  double next_forecast_at_ = 0;
};

}  // namespace yoke::detail
