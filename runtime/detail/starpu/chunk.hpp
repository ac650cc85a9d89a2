// Chunk runs some of a job's items on one worker.
#pragma once

#include <chrono>

#include "yoke/runtime/detail/kernel_loader.hpp"
#include "yoke/runtime/detail/starpu/chunk_data.hpp"

struct starpu_codelet;  // NOLINT(readability-identifier-naming)

namespace yoke::detail {

class Backend;

/// A range of a job's items as one StarPU task, or with none if a CPU worker finds its data in place. It is computed
/// when the task and its kernels end, and settled when the copies that it asked for have arrived too. It is called
/// under the engine's mutex, and once it runs, by that worker's thread alone.
class Chunk {
 public:
  using Clock = std::chrono::steady_clock;

  /// StarPU chooses among the worker threads if there are several.
  Chunk(std::shared_ptr<JobState> owner, const ChunkPlan& plan, std::vector<WorkerThread*> threads);
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;

  /// Submits the task. `threads` are all the runtime's. Returns the devices' memory nodes that may have to send data,
  /// one bit each.
  std::uint64_t submit(const WorkerThreads& threads);

  /// Runs the chunk if it was submitted with no task and has not run yet, and then returns true. Call it on the
  /// worker's thread, outside the engine's mutex.
  bool run_in_place();

  /// Returns the worker thread that runs the chunk, or null until it is launched.
  WorkerThread* thread() const { return thread_; }
  bool computed() const { return task_ended_ && work_ended_; }
  bool settled() const { return pending_ == 0; }

  /// Returns a computed chunk's range, or all the ranges that it claimed.
  std::vector<Range> ranges() const;

  /// Returns false if a computed chunk may have changed its inputs, so that running its items again would give other
  /// results.
  bool inputs_intact() const;
  /// Returns true if some of a settled chunk's results could not be copied to the host.
  bool results_lost() const { return data_->results_lost(); }

  /// Returns true if a computed chunk was not run since its kernel is being loaded, and nothing went wrong.
  bool is_taken_back() const { return awaited_load && !error; }

  const ChunkPlan& plan() const { return plan_; }

  /// Returns true if a device's chunk has not ended, and its job could end without it once CPU workers have run its
  /// items.
  bool can_be_overtaken() const { return !task_ended_ && !unfinished && !error && data_->can_detach(); }
  /// Parts the chunk from its job's buffers. A kernel that is queued still runs, but its results go nowhere.
  void overtake();
  bool is_overtaken() const { return is_overtaken_; }

  void release() { data_->release(*thread_, !unfinished); }

  const std::shared_ptr<JobState> job;
  const Clock::time_point submitted_at = Clock::now();
  Clock::time_point launched_at;
  Clock::time_point computed_at;
  std::optional<double> reported_at;  ///< its end, in the scheduler's seconds, once it has been recorded
  double compile_seconds = 0;
  std::optional<std::string> error;
  /// The chunk's device has failed, or lacks its kernel. After a failure there is an `error` too, unless the chunk was
  /// never tried.
  bool unfinished = false;
  LoadEnded awaited_load;        ///< set if it was not run since its kernel is being loaded
  std::shared_ptr<Rerun> rerun;  ///< set while CPU workers run the items of this late chunk too

 private:
  static starpu_codelet* codelet(bool assigned);
  void execute(void** interfaces) noexcept;
  template <class Step>
  void attempt(const Step& step);
  void run_on_device(Backend& device, std::span<const Memory> memory);
  bool works_in_place() const;
  void watch(Backend& device);
  void end_work();
  void claim_on_cpu(std::span<const Memory> memory);
  std::function<void()> notifier() const;
  /// Keeps the chunk from settling until the returned function has been called.
  std::function<void()> add_pending();

  ChunkPlan plan_;
  std::vector<WorkerThread*> candidates_;
  std::atomic<WorkerThread*> thread_ = nullptr;
  std::unique_ptr<ChunkData> data_;
  std::vector<Range> claimed_;  // the ranges that a CPU worker has claimed
  std::optional<DeviceWorklist> worklist_;
  bool launched_ = false;  // some kernel of the codelet was queued
  bool has_task_ = true;   // StarPU runs it
  bool task_ended_ = false;
  bool is_overtaken_ = false;
  std::atomic<bool> work_ended_ = false;
  std::atomic<std::size_t> pending_ = 1;  // one for the task, and one for each call of add_pending()
};

}  // namespace yoke::detail
