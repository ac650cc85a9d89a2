#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace yoke {

/// A run of a workload, as the simulator sees it.
struct JobModel {
  std::string label;  ///< names the kind of item, such as "modexp-2048"; a platform has rates by label
  std::size_t items = 0;
  std::size_t bytes_in = 0;   ///< that a device must have to compute an item
  std::size_t bytes_out = 0;  ///< that it sends back for each item
  /// The relative cost of an item in each of equal slices of the batch, with a mean of 1. Empty when all cost the same.
  std::vector<double> costs{};
  std::size_t iterations = 1;  ///< jobs over the same data, which stays on the device that last had it
  bool is_counted = true;      ///< false if only a run can count the items, and `items` says no more than whether any
};

}  // namespace yoke
