// Chooses the size of Adaptive's next chunk.
#pragma once

#include "yoke/partitioners/detail/tracker.hpp"

namespace yoke::detail {

/// In a chunk that is shorter than this, the cost of a task shows.
inline constexpr double kShortestChunkSeconds = 0.0005;

/// What is known when a worker asks for a chunk.
struct SizingInput {
  const Tracker& tracker;
  const Forecast& own;                ///< the asking worker's, which must have been measured
  std::span<const Forecast> workers;  ///< those who share the remaining items, the asking one included
  const Progress& progress;
  bool becomes_resident = false;     ///< the chunk becomes a piece on a device, which later iterations repeat
  bool may_become_resident = false;  ///< it would on a GPU, if the job is iterated
  double caution = 1;  ///< the chunk must end in time even if it takes this many times as long as foreseen
};

/// Returns a whole number of the worker's minimum chunks, and at least one.
std::size_t chunk_size(const SizingInput& input);

}  // namespace yoke::detail
