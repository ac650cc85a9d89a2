// Says which frontiers of a search go to the device, as far as that is open and has its kernel.
#pragma once

#include "yoke/workloads/chai/detail/frontier_costs.hpp"
#include "yoke/workloads/chai/detail/search_state.hpp"
#include "yoke/workloads/chai/detail/warm_up.hpp"

namespace yoke::chai {

/// With a threshold from the user, or in Chai's roles, a frontier's size alone decides. Otherwise FrontierCosts does,
/// and the search never waits for the device to open or to compile.
class FrontierRouter {
 public:
  FrontierRouter(JobRunner& runner, const Adjacency& graph, const SearchState& state,
                 std::optional<std::size_t> given_threshold);

  /// Returns the smallest frontier that goes to the device for now, when the next has `size` vertices.
  std::size_t threshold(std::size_t size);
  /// Returns the levels of the device's next run.
  std::size_t device_levels() const { return costs_ ? costs_->device_levels() : FrontierCosts::kMostDeviceLevels; }
  /// Does what FrontierCosts::record does.
  void record(Expander expander, std::size_t levels, std::size_t vertices, double seconds);

 private:
  static constexpr std::size_t kChaiThreshold = 4096;

  bool device_is_ready(const FrontierCosts& costs);
  void start_warm_up();

  JobRunner& runner_;
  bool weighted_;
  std::size_t fixed_threshold_ = 0;  // This holds where there are no costs.
  std::optional<FrontierCosts> costs_;
  const Worker* device_ = nullptr;
  double announced_seconds_ = 0;
  Adjacency empty_graph_;  // The warm-up expands an empty frontier of this.
  SearchState empty_state_;
  std::optional<WarmUp> warm_up_;
};

}  // namespace yoke::chai
