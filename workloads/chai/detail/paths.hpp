// Breadth-first search and shortest paths, one level at a time. Each run of levels goes to the CPUs or to a device.
#pragma once

#include "yoke/workloads/chai/detail/frontier_costs.hpp"
#include "yoke/workloads/chai/detail/search_state.hpp"

namespace yoke::chai {

class Paths : public Instance {
 public:
  Paths(RunContext& context, bool weighted);
  void solve(JobRunner& runner) override;
  bool is_right() const override;
  Figures figures() const override;
  void write(const formats::ByteSink& sink) const override;

 protected:
  using Loop = void (*)(std::size_t items, const std::function<void(Range)>& body);
  /// Expands some tiles of a level's frontier. `sizes` points at its size, as in the kernels.
  using ExpandTiles = std::function<void(Range tiles, yoke_u32 level, yoke_u32* sizes)>;
  static constexpr std::size_t kSmall = FrontierCosts::kSmall;
  static constexpr std::size_t kDeviceLevels = FrontierCosts::kMostDeviceLevels;

  static void run_all(std::size_t items, const std::function<void(Range)>& body) { body({0, items}); }

  /// Returns a buffer that has 0 for the source, and all ones for every other vertex.
  template <class Unsigned>
  Buffer<Unsigned> from_source(std::size_t count) {
    return context().generate<Unsigned>(count, [&](std::size_t k) { return k == graph_.source ? 0 : ~Unsigned{0}; });
  }

  void end_level(std::size_t found) {
    expanded_ += size_;
    size_ = found;
    ++levels_;
  }

  // Brings the search's state to the host, and returns the function that expands tiles there.
  ExpandTiles expansion_on_host();

  void expand_level(const ExpandTiles& expand_tiles, Loop loop);

  // Runs levels in one job on one core, while their sizes are under `limit`.
  void run_on_one_core(JobRunner& runner, std::size_t limit);

  // Runs levels on the CPUs while their sizes are in `wanted`. Waking this thread between levels would take a twentieth
  // of each, so several are queued before their sizes are known. An item is an equal share of whatever the frontier
  // turns out to be, and a level whose size is not wanted does nothing.
  void queue_on_cpus(JobRunner& runner, Range wanted);

  // Runs up to `count` levels in one job on the first device, while their sizes are `least` or more.
  void queue_on_device(JobRunner& runner, std::size_t count, std::size_t least);

  std::vector<double> distances() const;

  bool weighted_;
  std::optional<std::size_t> threshold_;  // This is --threshold, if it was given.
  Adjacency graph_;
  SearchState state_;
  std::size_t size_;          // The current frontier has this many vertices.
  std::size_t expanded_ = 0;  // The earlier ones had this many in all.
  yoke_u32 levels_ = 0;
  yoke_u32 device_levels_ = 0;
};

}  // namespace yoke::chai
