// Learns what a level of a search costs on the CPUs and on a device, and says which frontiers the device should take.
#pragma once

#include <array>
#include <limits>

#include "yoke/partitioners/worker.hpp"

namespace yoke::chai {

/// Who expands a run of levels.
enum class Expander : std::uint8_t { one_core, all_cores, device };

/// Each expander's cost starts as an estimate, which its measured runs then scale. The search's state begins on the
/// host, and moves only if the rest of the search is likely to repay that. This class reads no clock.
class FrontierCosts {
 public:
  /// A smaller frontier takes one core less time than a job costs, so one job takes all such levels in a row.
  static constexpr std::size_t kSmall = 1024;
  /// A round trip to a GPU takes as long as a dozen levels or more, and a level past the search's end a third of one.
  static constexpr std::size_t kMostDeviceLevels = 64;
  static constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();

  struct Search {
    std::size_t vertices = 0;
    std::size_t edges = 0;
    std::size_t graph_bytes = 0;  ///< These go to the device once.
    std::size_t state_bytes = 0;  ///< These go with every move.
    bool revisits = false;        ///< A vertex may be in several frontiers.
  };

  /// There must be 1 CPU worker or more.
  FrontierCosts(const Search& search, std::size_t cpus, const Worker& device);

  /// Returns the smallest frontier that should go to the device, or kNever, when the next has `size` vertices.
  std::size_t threshold(std::size_t size) const;
  /// Returns the levels of the device's next run. The first runs are short, so that a slow device costs little.
  std::size_t device_levels() const { return device_levels_; }
  /// Learns that a run of levels, whose frontiers had `vertices` in all, took this wall time.
  void record(Expander expander, std::size_t levels, std::size_t vertices, double seconds);
  /// Returns a low estimate of the time that the CPU workers would need for the rest of the search.
  double cpu_seconds_left() const;

 private:
  struct Cost {
    double run = 0;  // These three are the estimated seconds for a run of levels, a level, and a vertex.
    double level = 0;
    double vertex = 0;
    double measured = 0;  // These two are sums over the runs so far, in which each counts twice as much as the last.
    double estimated = 0;

    double scale() const { return estimated == 0 ? 1 : measured / estimated; }
  };

  const Cost& cost_of(Expander expander) const { return costs_.at(static_cast<std::size_t>(expander)); }
  double level_seconds(Expander expander, std::size_t size) const;
  double move_seconds() const;
  std::size_t vertices_left() const;
  bool prefers_device(std::size_t size) const;

  Search search_;
  bool is_usable_;
  std::array<Cost, 3> costs_;  // by Expander
  std::size_t device_levels_ = 4;
  std::size_t levels_ = 0;
  std::size_t expanded_ = 0;
  std::size_t moves_ = 0;  // The state is on the device while this is odd.
  double seconds_ = 0;
};

}  // namespace yoke::chai
