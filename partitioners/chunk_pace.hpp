// ChunkPace learns how long one side's chunks of one kind of job take, and how many items fit in a given time.
#pragma once

#include <cstddef>

namespace yoke {

/// Times are in seconds. A chunk below its worker's minimum must be counted as a whole minimum chunk.
class ChunkPace {
 public:
  void measured(std::size_t items, double seconds, double now);

  /// Returns one worker's items a second over the last few chunks, or 0 before the first.
  double rate() const { return seconds_ > 0 ? items_ / seconds_ : 0; }

  /// Returns false while the rate should be measured again.
  bool is_trusted(double now) const;

  /// Returns the items of a chunk that lasts about this long, as a multiple of `min_chunk` and never 0. The chunk is
  /// longer where its fixed cost would otherwise pass a tenth of its time.
  std::size_t items_within(double seconds, std::size_t min_chunk) const;

 private:
  /// A chunk's size and time.
  struct Sample {
    double items = 0;  // 0 if there has been no such chunk
    double seconds = 0;
    std::size_t age = 0;  // the chunks measured since
  };

  double fixed_seconds() const;

  double items_ = 0;  // this and seconds_ are sums in which older chunks count less
  double seconds_ = 0;
  std::size_t chunks_ = 0;
  double trusted_until_ = 0;
  Sample smallest_;
  bool is_smallest_confirmed_ = false;  // that size has run twice
  Sample larger_;                       // the last chunk of at least twice that size
};

}  // namespace yoke
