// Decides which sides take part in one batch of Adaptive's.
#pragma once

#include "yoke/partitioners/detail/side_choice.hpp"
#include "yoke/partitioners/detail/tracker.hpp"

namespace yoke::detail {

/// A side is judged whenever it asks, until it has been given a chunk. From then on it stays in the batch, since rates
/// that come from unlike items would drop it wrongly.
class Roster {
 public:
  enum class Role : std::uint8_t {
    works,
    retries,  ///< it takes a chunk whatever its forecast says, since that may be stale
    left_out,
  };

  /// What the roster judges by. The spans are by Worker::index.
  struct Evidence {
    const Batch& batch;
    const Progress& progress;
    std::span<const Tracker> trackers;
    std::span<const Forecast> forecasts;
    bool follows_data;  ///< the home regions are where earlier jobs left the data
  };

  Roster() = default;
  explicit Roster(const Batch& batch);

  /// Gives a role to each side that has not begun, if the asking worker's is one of them.
  void review(const Worker& asking, const Evidence& evidence);

  std::size_t side_of(const Worker& worker) const { return side_of_[worker.index]; }
  Role role(std::size_t side) const { return sides_[side].role; }
  /// Returns the indexes of the side's workers.
  std::span<const std::size_t> members(std::size_t side) const { return sides_[side].members; }
  std::size_t size() const { return sides_.size(); }

  /// Notes that the side has been given a chunk.
  void begin(std::size_t side) { sides_[side].role = Role::works; }

 private:
  struct Side {
    std::vector<std::size_t> members;
    Role role = Role::works;
  };

  bool has_begun(std::size_t side, const Progress& progress) const;
  double seconds_without(std::size_t side, const Evidence& evidence, std::span<const Forecast> forecasts) const;
  bool can_probe_cpus(std::size_t side, const Evidence& evidence) const;
  bool can_probe_device(std::size_t side, const Evidence& evidence) const;
  bool should_retry(std::size_t side, const Evidence& evidence) const;
  bool keeps_its_data(std::size_t side, const Evidence& evidence, const SideForecast& own, double others) const;

  std::vector<std::size_t> side_of_;  // by Worker::index
  std::vector<Side> sides_;
};

}  // namespace yoke::detail
