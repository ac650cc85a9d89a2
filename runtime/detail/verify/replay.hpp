// Replay runs a finished job's CPU function again, beside the job's results, and compares the two.
#pragma once

#include "yoke/runtime/detail/schedule/engine.hpp"
#include "yoke/runtime/runtime.hpp"

namespace yoke::detail {

/// It has a copy of each part of a buffer that the launch writes, which is wiped if any of the buffers is secret. No
/// other job may write the launch's buffers while it lives.
class Replay {
 public:
  /// A place at which the job's results differ from the replay's.
  struct Difference {
    std::size_t argument;
    std::size_t index;  ///< the item, or for a buffer that is not split by item, the element
  };

  /// Waits for the jobs that write the launch's buffers, and copies what it will read and overwrite. So make it before
  /// the job. This and fetch_results() throw std::runtime_error if a buffer's contents cannot be trusted.
  Replay(Runtime& runtime, Engine& engine, Launch launch);

  const Launch& launch() const { return launch_; }

  /// Brings the finished job's buffers to the host.
  void fetch_results();

  /// Runs the CPU function on each piece, on the host's threads, and returns the sum of their seconds. No item may be
  /// run twice. With a reduction, call it once, with all the items in order. What the function throws passes through.
  double run(const std::vector<Range>& pieces);

  /// Compares the items of these pieces, in the buffers that are split by item.
  std::optional<Difference> compare_items(const std::vector<Range>& pieces) const;
  /// Compares all of one buffer that is not split by item.
  std::optional<Difference> compare_whole(std::size_t argument) const;
  /// Returns true if combining a reduction's parts in another order might account for the difference.
  bool may_be_due_to_order(const Difference& difference) const;

 private:
  using Parts = std::vector<std::shared_ptr<Storage>>;  // by argument; null except for reductions

  Parts run_piece(Range items);
  const std::byte* result_at(std::size_t argument, std::size_t offset) const;
  std::byte* copy_at(std::size_t argument, std::size_t offset) const;
  void copy_results(std::size_t argument, const Footprint& bytes);
  std::optional<std::size_t> first_wrong_byte(std::size_t argument, const Footprint& bytes) const;

  Runtime& runtime_;
  Engine& engine_;
  Launch launch_;
  bool is_secret_;
  // By argument, and null for one that is only read. Each spans the job's footprint, laid out as in the buffer.
  std::vector<std::shared_ptr<Storage>> copies_;
};

}  // namespace yoke::detail
