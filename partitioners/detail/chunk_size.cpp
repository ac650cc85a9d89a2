#include "yoke/partitioners/detail/chunk_size.hpp"

#include <algorithm>
#include <cmath>

namespace yoke::detail {
namespace {

// Over a time T, chunks of t seconds pay T * fixed / t in fixed costs, and put about t * exposure / kSizeFactor at
// risk: in a copy that no kernel hides, or in a chunk that runs late while others idle. The sum is least at t =
// sqrt(kSizeFactor * fixed * T / exposure). The simulator's cases score alike with factors from 2.5 to 8.
constexpr double kSizeFactor = 6;
constexpr double kLeastExposure = 0.1;  // a worker that seems to do nearly everything may just have cheap items
// A chunk takes at most this part of the time that is left, so that it still fits if its worker slows to a third.
constexpr double kMostOfWindow = 0.2;
// A chunk takes at most this part of its worker's share of the batch, since cheap items say nothing of those that
// follow.
constexpr double kMostOfShare = 0.04;
constexpr double kLeastOfRun = 0.005;  // in a long run, smaller chunks gain nothing and crowd the runtime's lock
// Workers queue for one lock to get a chunk, and no chunk's time shows that. The wait counts as this much for each
// worker.
constexpr double kQueueSeconds = 1e-6;
constexpr double kNotWorthSharingSeconds = 30e-6;  // a worker that is asleep, or in another job, comes later than this
// A chunk lasts at least this many times its fixed cost.
constexpr double kLeastInFixedCosts = 3;
// A chunk lasts this many times what may be a fixed cost, or one that hides in the first chunk would never be found.
constexpr double kLeastInPossibleFixedCosts = 2;
constexpr double kMostGrowth = 8;  // a rate from a small chunk says little about a far larger one
// A chunk that is mostly its copy becomes a piece that later iterations run in far less time. It must be large, or they
// would be mostly launches.
constexpr double kMostlyCopying = 0.9;
constexpr double kMostOfWindowToMove = 0.8;
// While a device prepares, no chunk lasts longer than this, or it would hold items that the device could do sooner.
constexpr double kMostWhilePreparingSeconds = 0.01;

double chunk_seconds(const SizingInput& input) {
  const Forecast& own = input.own;
  const CostModel& costs = input.tracker.costs();
  double measured = 0;
  double all = 0;
  double tops = 0;
  for (const Forecast& worker : input.workers) {
    if (worker.is_absent) continue;
    measured += worker.rate;
    tops += worker.top_rate;
    all += worker.rate == 0 ? own.rate : worker.rate;
  }
  const double items = static_cast<double>(input.progress.remaining + input.progress.following) * measured / all;
  // The window is the time that this worker has left, if all finish together.
  const double window = std::max(0.0, finish_together(input.workers, items) - own.lead);
  // Early on the window rests on few chunks, and may be far too long. The batch surely lasts as long as it has run.
  const double horizon = std::min(window, input.progress.now);

  const double fixed = std::max(costs.fixed(), kQueueSeconds * static_cast<double>(input.progress.workers));
  const double copying = (costs.in_per_item() + costs.out_per_item()) * own.rate;
  // The exposure is the part of a chunk's time that may delay the batch.
  const double exposure = kLeastExposure + (1 - own.rate / all) + copying;
  const bool is_moving_data = input.may_become_resident && copying >= kMostlyCopying;
  const double best =
      input.becomes_resident || is_moving_data ? window : std::sqrt(kSizeFactor * fixed * horizon / exposure);
  const double wanted = std::max({best, kLeastOfRun * horizon, kLeastInPossibleFixedCosts * costs.possible_fixed()});
  const double shortest = std::max(kShortestChunkSeconds, kLeastInFixedCosts * fixed);
  // Top rates understate the share of a worker that has only had costly items, so the share grows with what the worker
  // has done.
  const double share =
      std::max(static_cast<double>(input.progress.total + input.progress.following) * own.top_rate / tops,
               static_cast<double>(input.tracker.items_done()) / 2);
  double longest = kMostOfWindow * window;
  const bool is_alone = input.workers.size() == input.progress.workers && all == own.rate;
  if (!is_alone) longest = std::min(longest, kMostOfShare * share / own.rate);
  if (is_moving_data) longest = kMostOfWindowToMove * window;
  if (std::ranges::any_of(input.progress.loads, &Load::is_preparing)) {
    longest = std::min(longest, kMostWhilePreparingSeconds);
  }
  return std::min(std::max(window / input.caution, kNotWorthSharingSeconds),
                  std::max(shortest, std::min(wanted, longest)));
}

}  // namespace

std::size_t chunk_size(const SizingInput& input) {
  const double min_chunk = input.own.min_chunk;
  const double items = std::min({chunk_seconds(input) * input.own.rate, kMostGrowth * input.tracker.proven_items(),
                                 static_cast<double>(input.progress.remaining)});
  return static_cast<std::size_t>(std::max(1.0, std::round(items / min_chunk)) * min_chunk);
}

}  // namespace yoke::detail
