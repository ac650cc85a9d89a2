// What a workload tells the simulator about a run.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace yoke {

/// A grid that is advanced in slabs. Its items are the updates of its cells.
struct GridModel {
  std::size_t rows = 0;  ///< Slabs are cut between these.
  std::size_t row_cells = 0;
  std::size_t steps = 0;
  std::size_t cell_bytes = 0;
  std::size_t constant_bytes = 0;  ///< A device also receives this much for each cell, and never sends it back.
  std::size_t radius = 1;          ///< A step reads this many rows on either side.
  std::size_t steps_per_exchange = 1;
};

/// A run of a workload, as the simulator sees it.
struct JobModel {
  /// The label names the kind of item, such as "modexp-2048". A platform has a rate for each.
  std::string label;
  std::size_t items = 0;
  std::size_t bytes_in = 0;   ///< A device must receive this much to compute an item.
  std::size_t bytes_out = 0;  ///< A device sends this much back for each item.
  /// The relative cost of an item in each of equal slices of the batch, with a mean of 1. Empty when all cost the same.
  std::vector<double> costs{};
  /// So many jobs run over the same data, which stays on the device that last had it.
  std::size_t iterations = 1;
  /// This is false if only a run can count the items. `items` then says only whether there are any.
  bool is_counted = true;
  /// This is set for a run in slabs, where a balancer shares the work. The bytes, costs and iterations are then unused.
  std::optional<GridModel> grid{};
};

}  // namespace yoke
