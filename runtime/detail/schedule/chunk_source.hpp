// Cuts a job's items into chunks, in the way that the job's partitioner asks for.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "yoke/partitioners/partitioner.hpp"

namespace yoke::detail {

class ChunkTimes;
class Rerun;
struct JobState;
struct WorkerState;

/// What a worker's next task is to do.
struct ChunkPlan {
  Range range;
  bool assigned = true;   ///< it runs on the worker that asked; otherwise StarPU chooses
  std::size_t claim = 0;  ///< if not 0, the task claims items from the job's counter, this many at a time
  std::size_t most_claimed = std::numeric_limits<std::size_t>::max();  ///< a claiming kernel ends after this many items
  bool may_take_back = false;         ///< its device does not wait for a kernel that is not loaded
  std::shared_ptr<Rerun> piece_of{};  ///< set if a CPU worker runs items that a late device holds too
};

/// Gives out one job's chunks. There is one kind for each Dispatch, one for a task, and one for a job that has lost a
/// worker. Times are seconds since the job started.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;

  /// Returns the number of items that no worker has been given.
  virtual std::size_t remaining() const = 0;
  /// Returns the ranges of those items. A shared counter returns none.
  virtual std::vector<Range> rest() const { return {}; }

  /// Returns the worker's next task, or nothing when it gets none until some chunk has finished.
  virtual std::optional<ChunkPlan> take(const WorkerState& state, double now) = 0;

  /// Makes the items of a chunk available again. It is called only for a job that is flexible.
  virtual void take_back(const WorkerState& /*state*/, Range /*chunk*/) {}

  /// These report that a chunk was computed, and that its results reached the host.
  virtual void finish(const WorkerState& /*state*/, double /*now*/, const Timing& /*timing*/) {}
  virtual void returned(const WorkerState& /*state*/, std::size_t /*items*/, double /*seconds*/) {}
};

/// Starts the job's partitioner, and returns the source for its Dispatch. The job must outlive the result.
std::unique_ptr<ChunkSource> make_chunk_source(JobState& job, ChunkTimes& times);

/// Returns a source that deals these items without the partitioner, for a job that has lost a worker.
std::unique_ptr<ChunkSource> make_recovery_source(const JobState& job, std::vector<Range> items);

}  // namespace yoke::detail
