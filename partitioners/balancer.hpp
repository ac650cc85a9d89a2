// The interface of a balancer, which cuts a grid's rows among sides. Partitioner::balancer() returns one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "yoke/partitioners/worker.hpp"

namespace yoke {

/// The workers that share a slab: all CPU workers, or one device.
struct GridSide {
  std::vector<Worker> workers;
  std::size_t most_steps = 1;  ///< the most steps in one call of the codelet

  bool is_device() const { return workers.front().is_device(); }
};

/// One rank's part of a grid.
struct GridShare {
  std::string label;
  std::size_t rows = 0;                ///< 1 or more
  std::size_t cell_bytes = 0;          ///< the bytes of one row's cells, of which a slab holds two copies
  std::size_t constant_bytes = 0;      ///< the bytes that a slab holds once for each row
  std::size_t halo_rows = 0;           ///< the depth of a halo; no slab is thinner
  std::size_t steps_per_exchange = 1;  ///< the most steps between two exchanges of halos
  std::vector<GridSide> sides;         ///< the CPU workers first, if there are any, and then each device
};

enum class SideState : std::uint8_t {
  ready,
  unprepared,  ///< a device that is closed, or whose kernels may need compiling; with rows, the run waits for that
  unusable,    ///< a device that has failed; its weight goes to the first side
};

/// The state of a grid when its balancer is asked for a cut.
struct GridProgress {
  /// The steps that are planned. Without a plan, it is those of the running call, or as many as have been made if that
  /// is more. It is 0 if the grid is being loaded and nothing is known.
  std::size_t steps_left = 0;
  std::span<const std::size_t> rows;  ///< by side; all are 0 before the first cut
  std::span<const SideState> states;  ///< by side
};

/// How an exchange interval went.
struct IntervalTiming {
  std::size_t steps = 0;
  double seconds = 0;                    ///< wall time, with the exchange, less any wait for other ranks
  std::span<const std::size_t> rows;     ///< by side
  std::span<const double> busy_seconds;  ///< by side; the mean of its workers
  bool is_first = false;  ///< a cut's first interval is slow, since it brings slabs to devices and faults in pages
};

/// A balancer's answer.
struct Cut {
  /// One for each side, which gets rows in proportion. They must be finite, 0 or more, and not all 0. With none, the
  /// rows stay where they are, which is not an answer for the first cut.
  std::vector<double> weights{};
  /// The unprepared sides to make ready in the background, while the steps go on without them.
  std::vector<std::size_t> to_prepare{};
  double saving_seconds = 0;  ///< what having those would save, which decides whether a closed GPU is opened
};

/// Says which share of a grid's rows each side has. It returns weights only, so a wrong balancer can be slow but cannot
/// change a result. It must read no clock of its own. Calls never overlap, and what one throws fails the run.
class Balancer {
 public:
  virtual ~Balancer() = default;

  /// Balancers of one name make the same cuts, so a sweep need run only one of them.
  virtual std::string name() const = 0;

  /// This is called once, before any other call but name(), unless there is only one side and so nothing to decide.
  virtual void start(const GridShare& /*grid*/) {}

  /// This is called before the grid is loaded, and before each exchange interval. A new cut takes the slabs through the
  /// host, which costs as much as many steps.
  virtual Cut cut(const GridProgress& progress) = 0;

  /// Reports an interval that has ended. The next one may be running by then.
  virtual void measured(const IntervalTiming& /*timing*/) {}
};

}  // namespace yoke
