// Gives a chunk its part of each buffer: through StarPU's copies, or in place.
#pragma once

#include "yoke/runtime/detail/schedule/job.hpp"

struct starpu_task;  // NOLINT(readability-identifier-naming)

namespace yoke::detail {

class WorkerThread;
using WorkerThreads = std::vector<std::unique_ptr<WorkerThread>>;

class ChunkData {
 public:
  /// Holds the chunk back from settling until the function that it returns has been called, on any thread.
  using AddPending = std::function<std::function<void()>()>;

  ChunkData(JobState& job, Range items, AddPending add_pending)
      : job_(job), items_(items), add_pending_(std::move(add_pending)) {}
  virtual ~ChunkData() = default;

  /// Where a task may run.
  struct Destination {
    std::uint64_t nodes;           ///< a bit for each device memory
    const WorkerThread* device;    ///< the device on which it is sure to run, or null
    std::function<void()> moved;   ///< to be called when some of its data has arrived
    const WorkerThreads& threads;  ///< all the runtime's
  };

  /// Returns true if the data needs no handles, so that a CPU worker can use it with no task of StarPU's.
  virtual bool is_in_place() const { return false; }
  /// Gives a task its handles, before it is submitted. Returns the device memories that may have to send data.
  virtual std::uint64_t attach(starpu_task& /*task*/, const Destination& /*to*/) { return 0; }
  virtual void submitted() {}

  /// Returns where each argument lies, just before the codelet runs. Throws DeviceError if the device has not got the
  /// data, and std::runtime_error if nobody has. This and the next two calls are made on the worker's thread, outside
  /// the engine's mutex.
  virtual std::vector<Memory> open(WorkerThread& thread, void** interfaces) = 0;
  /// Marks the outputs as written, if the codelet has run without an error.
  virtual void written(void** /*interfaces*/) {}
  /// Starts the moves that follow the codelet, whether or not it ran.
  virtual void close(WorkerThread& /*thread*/, void** /*interfaces*/) {}

  /// Returns true if some of what a settled chunk wrote could not be copied to the host.
  virtual bool results_lost() const { return false; }

  /// Returns true if the host has current copies of the chunk's inputs, and detach() would leave nothing that can touch
  /// memory which the user may free. It is called on the device's thread, before the task has ended.
  virtual bool can_detach() const { return false; }
  /// Gives up the buffers before the task has ended, in place of release(). What the task writes never reaches the
  /// host.
  virtual void detach() {}

  /// Gives up the buffers. If the chunk `counts`, adds its part to the job's reductions.
  virtual void release(WorkerThread& thread, bool counts) = 0;

 protected:
  const std::vector<Argument>& arguments() const { return job_.launch.arguments; }
  /// Returns the chunk's bytes of an argument's buffer, or of its own part of a reduction.
  Footprint bytes_of(const Argument& argument) const {
    return argument.reduction ? Range{0, argument.reduction->part_bytes} : footprint_of(argument, items_);
  }
  /// Readies the chunk's bytes of an argument, which lie in `storage`. Throws std::runtime_error if they are lost.
  void begin_use(const Argument& argument, Storage& storage, const WorkerThread& thread) const;
  /// Adds a chunk's part to the job's total. It does nothing unless the argument is a reduction.
  void add_to_total(std::size_t argument, const std::shared_ptr<Storage>& part, unsigned node) const;

  JobState& job() const { return job_; }
  Range items() const { return items_; }
  std::function<void()> add_pending() const { return add_pending_(); }

 private:
  JobState& job_;
  Range items_;
  AddPending add_pending_;
};

/// Returns the data of a chunk whose part of each buffer is a StarPU handle.
std::unique_ptr<ChunkData> make_copied_data(JobState& job, Range items, ChunkData::AddPending add_pending);

/// `is_for_cpu` says that the chunk is sure to run on a CPU worker.
std::unique_ptr<ChunkData> make_chunk_data(JobState& job, const ChunkPlan& plan, bool is_for_cpu,
                                           ChunkData::AddPending add_pending);

}  // namespace yoke::detail
