// Runs a partitioner on a virtual clock, through the same Dealer as a real job.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>

#include "yoke/partitioners/partitioner.hpp"
#include "yoke/runtime/report.hpp"
#include "yoke/workloads/job_model.hpp"

namespace yoke::study {

/// How long a worker takes. A chunk costs `launch_seconds`, and then the time for its items, rounded up to a multiple
/// of Worker::min_chunk. Every figure must be 0 or more, and all but `changes_at` finite.
struct WorkerModel {
  Worker worker;
  double per_second = 0;        ///< items of mean cost that it computes when full; above 0
  double launch_seconds = 0;    ///< added to each chunk
  double bytes_per_second = 0;  ///< the speed of a device's copies, each way; 0 for no limit
  double copy_seconds = 0;      ///< added to each copy, whatever its size
  double jitter = 0;            ///< the standard deviation of a chunk's time, over that time
  double changes_at = std::numeric_limits<double>::infinity();  ///< the second at which its speed changes
  double changes_to = 1;                                        ///< the factor of that change; above 0
  double first_chunk_seconds = 0;  ///< added to its first chunk, as when a driver compiles lazily
  /// A device is opened, and its kernel compiled, by this second. Only a policy that waits for devices begins later.
  double ready_at = 0;
};

/// A job on a simulated machine.
struct Simulation {
  std::vector<WorkerModel> workers;  ///< one or more, with the CPUs first
  JobModel job;
  Placement placement = Placement::home;
  std::uint64_t seed = 1;    ///< seeds the jitter
  std::string remembered{};  ///< the Batch::remembered of every iteration
};

/// A simulation fails past this many chunks, which take it under a second. A real run would spend a minute on their
/// tasks alone.
inline constexpr std::size_t kMostSimulatedChunks = 2'000'000;

/// Simulates every iteration of the job, or every step of its grid, under one partitioner. Returns a report with a
/// timeline, whose only phase is "compute". Its items are those of all iterations. Throws std::invalid_argument for a
/// figure out of range or a partitioner that needs a real runtime, and std::runtime_error for a partitioner that fails
/// or deals more than kMostSimulatedChunks.
Report simulate(const Simulation& simulation, Partitioner& partitioner);

/// Does the same with a new partitioner from `make` for each iteration, as Runtime::run(launch) does.
Report simulate_fresh(const Simulation& simulation, const std::function<std::unique_ptr<Partitioner>()>& make);

}  // namespace yoke::study
