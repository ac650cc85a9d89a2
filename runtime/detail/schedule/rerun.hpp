// Rerun holds what the CPU workers compute of a device's late chunk, until it is known who finished first.
#pragma once

#include "yoke/runtime/detail/schedule/job.hpp"

namespace yoke::detail {

/// A second run of one chunk's items, in pieces. The pieces read the host's copies of the inputs, and write to memory
/// of the rerun's own, so the device can still finish first. The engine's mutex guards all but results_of().
class Rerun {
 public:
  /// A piece that a CPU worker has computed. Times are the scheduler's.
  struct Piece {
    std::size_t worker;
    Range items;
    double start, end;
  };

  /// Throws std::runtime_error if there is no memory for the results.
  Rerun(const JobState& job, Range items, std::size_t piece_items);

  /// Returns the next piece's items, or none if all are dealt.
  Range take();
  void finish(const Piece& piece);
  bool is_complete() const { return items_done_ == items_.size(); }
  const std::vector<Piece>& pieces() const { return pieces_; }

  /// Returns where a piece puts its items of an argument that the job writes.
  std::byte* results_of(std::size_t argument, Range piece) const;
  /// Adds a piece's part of a reduction to those of the other pieces.
  void add_part(std::size_t argument, Range piece, const std::shared_ptr<Storage>& part);

  /// Copies a complete rerun's results into the job's buffers, and adds its reductions to the job's totals.
  void commit(JobState& job) const;

 private:
  const std::vector<Argument>& arguments_;
  Range items_;
  std::size_t piece_items_;
  std::size_t next_;
  std::size_t items_done_ = 0;
  std::vector<Piece> pieces_;
  std::vector<std::shared_ptr<Storage>> results_;  // by argument; null for a reduction, and one that is only read
  std::map<std::size_t, ReductionTotal> totals_;   // by argument
};

/// Returns the items in each piece of a rerun, if a device's chunk of `items` is late enough for one, and otherwise 0.
/// The device, which is the runtime's worker of this index, has finished nothing for `silent_seconds`.
std::size_t rerun_piece_items(const JobState& job, std::size_t device, std::size_t items, double silent_seconds);

}  // namespace yoke::detail
