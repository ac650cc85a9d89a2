#include "yoke/runtime/detail/schedule/opening_rule.hpp"

#include <algorithm>
#include <ranges>

namespace yoke::detail {
namespace {

// Starting CUDA and making a context are taken to last this long until they have been timed. The bounds keep one odd
// measurement from opening a card for every job, or from keeping it closed, where it would never be timed again.
constexpr double kUsualOpeningSeconds = 0.5;
constexpr double kShortestOpeningSeconds = 0.1;
constexpr double kLongestOpeningSeconds = 2;
// Loading kernels, and closing the card as the process ends, are taken to add half as much again.
constexpr double kBreakEvenFactor = 1.5;
// A job's first chunks are too short to give a rate.
constexpr double kLeastMeasuredSeconds = 0.01;
constexpr double kForecastPeriodSeconds = 0.001;
// Every chunk's end looks at the running jobs, and a graph may have thousands, so only the oldest are seen.
constexpr std::size_t kMostJobsSeen = 64;

}  // namespace

OpeningRule::OpeningRule(std::size_t first_closed, std::optional<double> opening_seconds)
    : first_closed_(first_closed),
      break_even_seconds_(kBreakEvenFactor * std::clamp(opening_seconds.value_or(kUsualOpeningSeconds),
                                                        kShortestOpeningSeconds, kLongestOpeningSeconds)) {}

bool OpeningRule::could_use_cards(const JobState& job) const {
  return job.source && !job.error && job.worker_states.lower_bound(first_closed_) != job.worker_states.end();
}

double OpeningRule::seconds_left(const JobState& job) const {
  double items = 0;
  double busy_seconds = 0;
  double workers = 0;
  for (const auto& [index, state] : job.worker_states) {
    if (index >= first_closed_) break;
    items += static_cast<double>(job.tallies[index].items);
    busy_seconds += job.tallies[index].busy_seconds;
    ++workers;
  }
  if (items == 0 || busy_seconds < kLeastMeasuredSeconds) return 0;
  return (static_cast<double>(job.batch.items) - items) * busy_seconds / items / workers;
}

bool OpeningRule::pays(const Jobs& running, double now) {
  spent_seconds_ += now - working_since_.value_or(now);
  working_since_.reset();
  if (std::ranges::none_of(running | std::views::take(kMostJobsSeen),
                           [&](const auto& job) { return could_use_cards(*job); }))
    return false;
  working_since_ = now;
  if (now < next_forecast_at_) return false;
  next_forecast_at_ = now + kForecastPeriodSeconds;
  double forecast = 0;
  for (const auto& job : running) forecast += could_use_cards(*job) ? seconds_left(*job) : 0;
  return pays_for(forecast);
}

bool OpeningRule::is_needed(const Jobs& running) const {
  const auto takes_none = [&](const auto& entry) {
    return entry.first >= first_closed_ || entry.second.declined || entry.second.exclusion_reason;
  };
  return std::ranges::any_of(running | std::views::take(kMostJobsSeen), [&](const auto& job) {
    return job->chunks_out == 0 && could_use_cards(*job) && job->source->remaining() != 0 &&
           std::ranges::all_of(job->worker_states, takes_none);
  });
}

}  // namespace yoke::detail
