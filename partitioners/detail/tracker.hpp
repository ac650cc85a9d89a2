// Follows one worker through one batch for Adaptive.
#pragma once

#include <vector>

#include "yoke/partitioners/detail/cost_model.hpp"
#include "yoke/partitioners/detail/forecast.hpp"
#include "yoke/partitioners/partitioner.hpp"

namespace yoke::detail {

/// Follows one worker's chunks through one batch, teaches its CostModel, and forecasts from both.
class Tracker {
 public:
  Tracker(const Batch& batch, const Worker& worker, const SideCosts& earlier);

  /// `in_place` is whether a device already has the items' data, here and below. The chunk queues for `busy_elsewhere`
  /// seconds behind other jobs' chunks.
  void dealt(Range chunk, double now, bool in_place, double busy_elsewhere) {
    held_.push_back({chunk, now, busy_elsewhere, fetches_ && !in_place});
  }
  void taken_back(Range chunk);
  void measured(const Timing& timing);
  void returned(std::size_t items, double seconds);

  /// Notes that the worker's next chunk lies far from its last, where items may cost something else.
  void jumped(double now);

  Forecast forecast(const Progress& progress, bool in_place) const;

  const CostModel& costs() const { return costs_; }

  /// Returns the size of chunk for which the measured times can be trusted: the largest so far, or far less after a
  /// jump.
  double proven_items() const { return proven_items_; }

  /// Returns the items that the worker has finished in this batch.
  std::size_t items_done() const { return items_done_; }

 private:
  struct Held {
    Range items;
    double dealt_at;
    double queue_seconds;
    bool copies;
  };

  CostModel costs_;
  std::size_t worker_;
  std::size_t min_chunk_;
  bool reads_;    // the job has data to wait for
  bool fetches_;  // that data is copied to this worker
  bool returns_;  // its results are copied back before the batch ends
  double proven_items_;
  std::size_t items_done_ = 0;
  bool did_whole_chunk_ = false;
  double top_rate_ = 0;
  double jumped_at_ = 0;
  std::vector<Held> held_;         // the oldest first
  std::vector<double> returning_;  // when each chunk was computed whose results are on their way
  std::size_t items_returning_ = 0;
  double arrived_at_ = 0;   // when the last copy in that a kernel waited for arrived
  double returned_at_ = 0;  // when the last copy out arrived
};

}  // namespace yoke::detail
