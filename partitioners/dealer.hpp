// Dealer drives a partitioner through one batch, for the runtime and for the simulator.
#pragma once

#include <limits>

#include "yoke/partitioners/partitioner.hpp"
#include "yoke/partitioners/range.hpp"

namespace yoke {

namespace detail {
struct Region;
}

/// Turns a partitioner's sizes into ranges that cover a batch exactly once. It reads no clock: `now` is the seconds
/// since the batch began. A `worker` is an index into Batch::workers.
///
/// With Placement::home, the CPU workers share a home region and each device has its own: its fixed share, or else the
/// items whose data it holds, or else an equal part. A worker goes through its home region and then takes from the far
/// end of the fullest region, until that is empty too. The first side's region is taken upward and the others downward,
/// so the first device and the CPUs meet at a single cut.
class Dealer {
 public:
  /// Starts the partitioner, which must outlive the dealer. Throws std::runtime_error if its fixed shares do not match
  /// the batch.
  Dealer(Partitioner& partitioner, Batch batch);
  Dealer(const Dealer& other);
  ~Dealer();

  /// Sets the members of the worker's Load that have these names.
  void set_hindrances(std::size_t worker, bool is_preparing, double busy_elsewhere) {
    loads_[worker].is_preparing = is_preparing;
    loads_[worker].busy_elsewhere = busy_elsewhere;
  }
  /// Sets Progress::following.
  void set_following(std::size_t items) { following_ = items; }
  /// Returns the worker's next chunk, of at most `most_items`, or an empty range when it gets none for now. The chunk
  /// keeps to `fair_items` too, unless it is a piece that the worker holds, which a cut would send through the host.
  Range take(std::size_t worker, double now, std::size_t most_items = std::numeric_limits<std::size_t>::max(),
             std::size_t fair_items = std::numeric_limits<std::size_t>::max());
  /// Makes the items of a chunk from take() available again, and tells the partitioner that it was not run.
  void take_back(std::size_t worker, Range chunk);
  /// Tells the partitioner that the worker has computed a chunk from take().
  void finish(std::size_t worker, double now, const Timing& timing);
  /// Tells the partitioner that a chunk's results reached the host `seconds` after it was computed.
  void returned(std::size_t worker, std::size_t items, double seconds);

  const Batch& batch() const { return batch_; }
  std::size_t remaining() const { return remaining_; }
  /// Returns the items that no worker has been given.
  std::vector<Range> rest() const;

 private:
  /// Where a worker's next chunk starts.
  struct Edge {
    std::size_t region;
    bool upward;
  };

  std::vector<std::size_t> fixed_sizes() const;
  Edge edge_for(std::size_t side);
  std::size_t held_at(std::size_t worker, Edge edge) const;
  detail::Region& region_beside(Range chunk, std::size_t side);
  Range cut(Edge edge, std::size_t size);
  Range extend(Range chunk, Edge edge, std::size_t size);

  Partitioner& partitioner_;
  Batch batch_;
  std::size_t remaining_;
  std::size_t following_ = 0;
  std::vector<Load> loads_;
  std::vector<std::size_t> sides_;       // by worker
  std::vector<std::size_t> quotas_;      // by side, what is left of its fixed shares; empty when there are none
  std::vector<std::size_t> at_home_;     // by side, what is left of its regions
  std::vector<std::size_t> current_;     // by side, the region that it is going through
  std::vector<detail::Region> regions_;  // the part of each that is not yet taken
};

}  // namespace yoke
