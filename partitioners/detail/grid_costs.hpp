// Forecasts the time of a grid's step under any cut, and of moving from one cut to another.
#pragma once

#include <limits>
#include <map>
#include <optional>

#include "yoke/partitioners/balancer.hpp"

namespace yoke::detail {

/// Each side's rows.
using CutRows = std::vector<std::size_t>;

/// A cut's time comes from the wall time of the same sides' intervals if they have run together, else from each side's
/// own speed, and else from a guess.
class GridCosts {
 public:
  explicit GridCosts(GridShare grid)
      : grid_(std::move(grid)),
        speeds_(grid_.sides.size()),
        ceilings_(grid_.sides.size(), std::numeric_limits<double>::infinity()) {}

  const GridShare& grid() const { return grid_; }
  void measured(const IntervalTiming& timing);

  /// Returns the seconds that a side needs for one step of one row.
  double row_seconds(std::size_t side) const;
  double step_seconds(const CutRows& cut) const;
  /// `from` has no rows if the grid is not loaded yet.
  double move_seconds(const CutRows& from, const CutRows& to) const;
  /// Returns the time to bring the devices' cells to the host.
  double download_seconds(const CutRows& cut) const;

  /// Returns true if the cut has been timed since it was made.
  bool is_timed(const CutRows& cut) const { return cut == cut_ && !recent_.empty(); }
  /// Returns true if it has been timed twice, or for so long that a passing delay would not matter.
  bool is_well_timed(const CutRows& cut) const { return is_timed(cut) && (recent_.size() > 1 || now_ - cut_at_ > 0.5); }
  /// Returns true if the sides that have rows in this cut have been timed together.
  bool was_tried(const CutRows& cut) const { return trials_.contains(members_of(cut)); }
  /// These count the seconds of all the intervals that were reported.
  double now() const { return now_; }
  std::optional<double> timed_at(std::size_t side) const;

 private:
  // Some intervals of one cut: their sum, or their mean for a step.
  struct Times {
    double seconds = 0;
    std::vector<double> busy_seconds;
  };
  struct Trial {
    CutRows rows;
    Times step;
  };
  struct Speed {
    double row_seconds = 0;
    double timed_at = 0;
  };

  static std::vector<bool> members_of(const CutRows& cut);
  void end_timing();
  double guessed_cores(std::size_t side) const;
  double copy_seconds(const CutRows& cut, std::size_t row_bytes) const;
  double streaming_seconds(std::size_t side, std::size_t rows) const;

  GridShare grid_;
  std::vector<std::optional<Speed>> speeds_;  // by side
  std::vector<double> ceilings_;  // by side: its row_seconds() in a first interval, which only limits a guess
  std::map<std::vector<bool>, Trial> trials_;  // by which sides had rows
  double now_ = 0;

  CutRows cut_;  // the cut of the last interval, which the rest describe
  double cut_at_ = 0;
  std::vector<Times> recent_;
  Times sum_;
  std::size_t summed_steps_ = 0, summed_intervals_ = 0;
};

}  // namespace yoke::detail
