// What a search changes as it goes, and the launch that takes it through some levels.
#pragma once

#include <array>

#include "yoke/workloads/chai/detail/adjacency.hpp"
#include "yoke/workloads/chai/detail/paths_kernels.hpp"

namespace yoke::chai {

struct SearchState {
  std::array<Buffer<yoke_u32>, 2> frontiers;  ///< Level n's frontier is number n % 2.
  Buffer<yoke_u32> sizes;                     ///< These are those of the frontiers in a device's run of levels.
  Buffer<yoke_u32> marks;
  Buffer<yoke_u64> distances;  ///< This is empty in a breadth-first search.

  std::size_t bytes() const {
    return (2 * frontiers[0].size() + sizes.size() + marks.size()) * sizeof(yoke_u32) +
           distances.size() * sizeof(yoke_u64);
  }

  /// Returns a launch of one item, which expands these levels in turn until a frontier is under `least`. `pass` makes
  /// an argument of each of the state's buffers.
  template <class Pass>
  Launch launch(const Adjacency& graph, Range levels, std::size_t least, const Pass& pass) {
    const std::size_t tiles = divide_up(marks.size(), Frontiers::kTile);
    const auto make = [&]<class Source>(Source /*kernel*/, const auto&... more) {
      return spread_launch<Source>({.steps = levels.size(), .parts = tiles}, pass(frontiers[0]), pass(frontiers[1]),
                                   pass(sizes), pass(marks), whole(graph.starts), whole(graph.targets),
                                   static_cast<yoke_u32>(levels.begin), least, tiles, more...)
          .over(1);
    };
    return distances.size() != 0 ? make(RelaxLevels{}, whole(graph.weights), pass(distances)) : make(ExpandLevels{});
  }
};

}  // namespace yoke::chai
