// Learns one worker's costs for Adaptive.
#pragma once

#include <cstddef>
#include <optional>

#include "yoke/partitioners/detail/side_costs.hpp"
#include "yoke/partitioners/worker.hpp"

namespace yoke::detail {

/// What one worker's chunks cost, learnt from their times: a fixed cost, and a cost for each item to be computed,
/// copied in and copied out. All costs are in seconds.
class CostModel {
 public:
  /// Begins a batch with what earlier ones showed of the worker's side.
  explicit CostModel(const Worker& worker, const SideCosts& earlier = {});

  /// Learns from a computed chunk. `items` is rounded up to whole minimum chunks, and `seconds` leaves out the wait for
  /// data, which is `wait_seconds`.
  void computed(std::size_t items, double seconds, double wait_seconds = 0);

  /// Learns from the wait of the batch's first chunk, for which `copied_items` were copied in.
  void entered(std::size_t copied_items, double wait_seconds) {
    first_wait_ = {static_cast<double>(copied_items), wait_seconds};
  }

  /// These learn from a copy that took at most `seconds`.
  void copied_in(std::size_t items, double seconds) { in_.learn(items, seconds); }
  void copied_out(std::size_t items, double seconds) { out_.learn(items, seconds); }

  std::size_t measurements() const { return measurements_; }
  std::size_t largest_chunk() const { return largest_chunk_; }

  /// Each cost is 0 until it has been measured.
  double fixed() const { return fixed_; }
  double per_item() const { return per_item_; }
  double in_per_item() const { return in_.least.per_item; }
  double out_per_item() const { return out_.least.per_item; }

  /// These are as in SideCosts.
  bool is_rate_known() const { return is_rate_known_; }
  double shortest() const { return shortest_; }
  double entry() const { return earlier_.entry; }
  double idle_seconds() const { return earlier_.idle_seconds; }

  /// Returns the least that an item may cost, which is 0 while the chunks are no longer than a fixed cost may be.
  double least_per_item() const;

  /// Returns the most that a kernel or a copy may cost whatever its size. After one chunk, that is all of its time.
  double possible_fixed() const;

  /// Returns what the next batch should begin with. Call it only for a worker that has computed a chunk in this one.
  SideCosts summary() const;

 private:
  struct Measurement {
    double items = 0;
    double seconds = 0;
  };

  /// Latency and queues only add to a copy's time, so the least that was seen is the nearest to the link's own.
  struct Link {
    LinkCosts least;                    // in this batch and earlier ones
    std::optional<LinkCosts> lately{};  // the least in this batch

    void learn(std::size_t items, double seconds);
    LinkCosts summary() const;
  };

  void learn_fixed(Measurement chunk);
  void learn_per_item(Measurement chunk);

  SideCosts earlier_;
  double fixed_limit_;  // for a worker of this kind
  std::size_t measurements_;
  std::size_t largest_chunk_;
  bool is_rate_known_;
  double shortest_;
  Measurement first_wait_;
  Measurement batch_;  // sums over this batch
  double batch_chunks_ = 0;
  Measurement last_;
  Measurement recent_;        // sums in which older chunks fade
  double recent_chunks_ = 0;  // their number, fading alike
  double intercept_sum_ = 0;  // the sum of estimates of the fixed cost, each over its variance
  double intercept_weight_ = 0;
  double most_fixed_;  // a bound on the fixed cost, which is no more than any chunk took
  double possible_fixed_;
  double fixed_;
  double per_item_;
  Link in_;
  Link out_;
};

}  // namespace yoke::detail
