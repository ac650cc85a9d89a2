#include "yoke/partitioners/detail/tracker.hpp"

#include <algorithm>

namespace yoke::detail {
namespace {

// After a jump, a chunk grows back from this part of its size: items 100 times costlier then do little harm.
constexpr double kProvenAfterJump = 1.0 / 256;

}  // namespace

Tracker::Tracker(const Batch& batch, const Worker& worker, const SideCosts& earlier)
    : costs_(worker, earlier),
      worker_(worker.index),
      min_chunk_(worker.min_chunk),
      reads_(batch.bytes_in != 0),
      fetches_(worker.is_device() && reads_),
      returns_(worker.is_device() && batch.bytes_out != 0),
      proven_items_(static_cast<double>(earlier.largest_chunk)) {}

void Tracker::taken_back(Range chunk) {
  std::erase_if(held_, [&](const Held& each) { return each.items == chunk; });
}

void Tracker::jumped(double now) {
  proven_items_ *= kProvenAfterJump;
  jumped_at_ = now;
}

void Tracker::measured(const Timing& timing) {
  const std::size_t items = timing.range.size();
  const bool is_first = items_done_ == 0;
  items_done_ += items;
  // A part of a minimum chunk may or may not cost as much as a whole one, so it counts only for want of anything
  // better.
  did_whole_chunk_ = did_whole_chunk_ || items >= min_chunk_;
  if (items >= min_chunk_ || !did_whole_chunk_ || costs_.measurements() < 2) {
    // With no items to read, a wait after the first is part of what a task costs.
    const double wait = reads_ || is_first ? timing.wait_seconds : 0;
    costs_.computed(round_up(items, min_chunk_), timing.seconds - wait, wait);
  }
  if (timing.seconds > 0) top_rate_ = std::max(top_rate_, static_cast<double>(items) / timing.seconds);
  if (held_.empty()) return;
  const Held chunk = held_.front();
  held_.erase(held_.begin());
  if (chunk.dealt_at >= jumped_at_) proven_items_ = std::max(proven_items_, static_cast<double>(items));

  const double kernel_began = timing.ended_at - timing.seconds + timing.wait_seconds;
  if (is_first) costs_.entered(chunk.copies ? items : 0, timing.wait_seconds);
  // Behind another job's kernel, the time since a chunk was dealt says nothing about its copy.
  if (chunk.copies && chunk.queue_seconds == 0) {
    costs_.copied_in(items, kernel_began - std::max(chunk.dealt_at, arrived_at_));
  }
  if (timing.wait_seconds > 0) arrived_at_ = kernel_began;
  if (returns_) {
    returning_.push_back(timing.ended_at);
    items_returning_ += items;
  }
}

void Tracker::returned(std::size_t items, double seconds) {
  if (returning_.empty()) return;
  const double began = std::max(returning_.front(), returned_at_);
  returned_at_ = returning_.front() + seconds;
  returning_.erase(returning_.begin());
  items_returning_ -= std::min(items, items_returning_);
  costs_.copied_out(items, returned_at_ - began);
}

Forecast Tracker::forecast(const Progress& progress, bool in_place) const {
  const Load& load = progress.loads[worker_];
  const double now = progress.now;
  // The batch's last items take a whole minimum chunk's time to compute, but only their own time to copy.
  const auto min_chunk = static_cast<double>(std::clamp<std::size_t>(progress.remaining, 1, min_chunk_));
  if (load.is_preparing || costs_.measurements() == 0) return {.min_chunk = min_chunk, .is_absent = load.is_preparing};
  const double in = costs_.in_per_item();
  const double out = costs_.out_per_item();
  double per_item = costs_.per_item();
  double free_at = held_.empty() ? now + load.busy_elsewhere
                                 : std::max(load.busy_since, held_.front().dealt_at + held_.front().queue_seconds);
  if (items_done_ == 0) free_at += costs_.entry();
  double arrives_at = arrived_at_;  // copies in take turns
  for (const Held& chunk : held_) {
    const auto items = static_cast<double>(std::max(chunk.items.size(), min_chunk_));
    if (chunk.copies) arrives_at = std::max(arrives_at, chunk.dealt_at) + in * static_cast<double>(chunk.items.size());
    free_at = std::max(free_at, arrives_at) + costs_.fixed() + per_item * items;
    if (free_at < now) {
      // The chunk is overdue, so the worker is slower than was thought, and the chunk may well run as late again.
      per_item += (now - free_at) / items;
      free_at = now + (now - free_at);
    }
  }
  // Another job's chunk may also have come after this job's.
  if (!held_.empty() && held_.front().queue_seconds == 0) free_at += load.busy_elsewhere;
  per_item *= static_cast<double>(min_chunk_) / min_chunk;
  // A device computes on while its results queue for the link.
  const double link_free_at = (returning_.empty() ? now : std::max(returning_.front(), returned_at_)) +
                              out * static_cast<double>(items_returning_ + load.pending);
  const double next_in = in_place ? 0 : in;
  const double start = std::max({free_at - now, link_free_at - now, next_in * min_chunk});
  // Copies overlap kernels, so the slowest of the three sets the pace.
  const double rate = 1 / std::max({per_item, next_in, out});
  return {start + costs_.fixed() + out * min_chunk, rate, min_chunk, std::max(rate, top_rate_)};
}

}  // namespace yoke::detail
