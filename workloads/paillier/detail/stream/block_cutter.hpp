// Cuts a streaming job's result into blocks. A block is a tile of the result, or for sums a range of that tile's terms.
#pragma once

#include <limits>
#include <optional>

#include "yoke/workloads/paillier/detail/stream/subarray.hpp"

namespace yoke::paillier {

/// How an operation's result may be cut. It must be the same on every rank.
struct BlockPlan {
  /// The result's elements in their order, under a shape that suits the operation.
  Shape view;
  /// Tiles come from block_at(), with this `most` or a lower one, and this `unit`.
  std::size_t most = 1;
  std::size_t unit = 1;
  std::size_t in_flight = 3;  ///< as in PipelineJob
  /// Each element is a sum of this many terms.
  std::size_t terms = 1;
  /// Returns how many of a tile's terms fit in memory at once. By default all of them do.
  std::function<std::size_t(const Subarray& tile)> most_terms{};
  /// A checkpoint's pace cuts no fewer terms than this, if as many fit in memory.
  std::size_t least_terms = std::numeric_limits<std::size_t>::max();
  std::size_t most_on_cpus = 0;  ///< as PipelineJob::size_on_cpus
};

/// A place between two blocks, as a checkpoint holds it.
struct BlockPosition {
  std::size_t first = 0;      ///< the first element that is not complete
  std::size_t tile_size = 0;  ///< the `most` of the tile there if that is partly summed, and otherwise 0
  std::size_t terms = 0;      ///< that have been summed in that tile
};

/// One block's share of the work.
struct BlockCut {
  bool ends_tile() const { return next.terms == 0; }
  bool is_whole_tile() const { return terms.begin == 0 && ends_tile(); }

  Subarray tile;
  std::size_t first = 0;  ///< the tile's first element
  Range terms{};
  std::size_t terms_at_once = 1;  ///< that fit in memory
  BlockPosition next{};
  bool is_last = false;
};

/// Gives a result's blocks in order. Ranks that ask for the same sizes get the same blocks.
class BlockCutter {
 public:
  /// The plan must outlive the cutter. `ranks` is how many take the blocks in turn.
  BlockCutter(const BlockPlan& plan, std::size_t ranks, BlockPosition start);

  /// Returns the size from which on only memory limits a block.
  std::size_t most_size() const;
  /// Work counts each term of each element. These return that of the whole result, and that of the blocks so far.
  std::size_t total_work() const { return count_ * plan_.terms; }
  std::size_t work_done() const;

  /// Cuts a block of about `size` units, or for sums terms, or returns nothing at the end. A result with no elements is
  /// one block.
  std::optional<BlockCut> next(std::size_t size);

 private:
  const BlockPlan& plan_;
  std::size_t ranks_;
  std::size_t count_;
  bool ranks_share_tiles_;  // If not, there is one rank, or there are too few tiles and the ranks share their terms.
  std::size_t most_tile_;
  BlockPosition position_;
  bool has_ended_ = false;
};

}  // namespace yoke::paillier
