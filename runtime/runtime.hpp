// Runtime starts the workers, makes buffers and runs jobs.
#pragma once

#include <chrono>
#include <concepts>
#include <memory>

#include "yoke/partitioners/adaptive.hpp"
#include "yoke/runtime/launch.hpp"
#include "yoke/runtime/machine.hpp"
#include "yoke/runtime/options.hpp"
#include "yoke/runtime/report.hpp"

namespace yoke {

namespace detail {
struct JobState;
struct SlabContext;
}  // namespace detail

/// A launch that was submitted. Dropping it does not stop the job.
class Job {
 public:
  Job(std::shared_ptr<detail::Engine> engine, std::shared_ptr<detail::JobState> state, bool hides_timeline = false)
      : engine_(std::move(engine)), state_(std::move(state)), hides_timeline_(hides_timeline) {}

  /// Waits for the job to end, and returns its report. Throws std::runtime_error if the job failed, or one whose
  /// results it reads.
  Report wait() const;
  /// Waits for at most `limit`, and returns true if the job has ended, well or not.
  bool wait_for(std::chrono::milliseconds limit) const;
  /// Returns the items finished so far, without waiting.
  std::size_t items_done() const;
  /// Ends the job once its running chunks have, and does not wait for that. wait() then throws, as it does for the jobs
  /// that read its results. It does nothing to a job that has ended.
  void cancel() const;

 private:
  std::shared_ptr<detail::Engine> engine_;
  std::shared_ptr<detail::JobState> state_;
  bool hides_timeline_;  // only the runtime asked for it, for its trace or to verify
};

/// Runs jobs on the CPU cores and devices that this process may use. Any thread may call it, except from inside a
/// codelet or a partitioner. A process has one at a time, and none after a fork() that follows its first.
///
/// Throughout yoke, std::invalid_argument means bad arguments or input, and std::runtime_error a run that failed.
class Runtime {
 public:
  /// Starts the workers. It changes environment variables meanwhile, so no other thread may read or set them. Throws
  /// std::invalid_argument for a malformed option or variable, or a report or trace that cannot be written, and
  /// std::runtime_error if a named device cannot be used or the process already has a runtime.
  explicit Runtime(const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Waits for submitted jobs, and writes RuntimeOptions::report and trace, or warns that it could not. The workers
  /// stop when the last Buffer and Job are gone too.
  ~Runtime();

  /// Returns the workers: CPU workers first, then devices.
  const std::vector<Worker>& workers() const;
  /// Returns the cores and every device. A runtime of CPUs alone loads the drivers at the first call, and changes
  /// environment variables meanwhile, as the constructor does.
  const Machine& machine() const;
  const RuntimeOptions& options() const;
  /// Returns the most threads that parallel_for() uses.
  std::size_t host_threads() const;

  /// Under "auto" a GPU is opened in the background, once there is enough work to pay for that. Returns false for a
  /// device that is not open, and true for every other worker.
  bool is_open(const Worker& worker) const;
  /// Says that the CPU workers alone would need about this long for work that is to come, so that a GPU is opened in
  /// good time. It is a hint, and does not wait.
  void expect_work(double seconds);
  /// Opens every device, and waits for that. One that cannot be opened is left out with a warning.
  void wait_for_devices();

  /// Returns a buffer of `size` zeroed elements. Throws std::invalid_argument for a size beyond any memory, and
  /// std::runtime_error if there is not enough.
  template <class T>
  Buffer<T> buffer(std::size_t size, HostMemory kind = HostMemory::pinned) {
    return Buffer<T>({engine_, size, sizeof(T), nullptr, kind});
  }

  /// Returns a buffer of zeros, every copy of which is zeroed before its memory is freed or used again, on devices too.
  /// Throws as buffer() does.
  template <class T>
  Buffer<T> secret_buffer(std::size_t size) {
    return Buffer<T>({engine_, size, sizeof(T), nullptr, HostMemory::secret});
  }

  /// Returns a buffer over the caller's memory, which must outlive it, and is copied only in unified memory. Touch it
  /// only after Buffer::read() or write(), or once the buffer is destroyed.
  template <class T>
  Buffer<T> wrap(std::span<T> memory) {
    return Buffer<T>({engine_, memory.size(), sizeof(T), memory.data()});
  }

  /// Starts a job without waiting, unless it needs a GPU that is not open yet. It runs after earlier jobs that write
  /// what it uses, read what it writes, or have the same partitioner object. Throws std::invalid_argument if the
  /// partitioner is null, if the arguments do not agree with each other, or if a shared counter cannot serve the
  /// launch. Throws std::runtime_error if the workers cannot run the launch.
  /// A thread that submits without waiting is held back while 8192 jobs have not ended, for as long as they keep
  /// ending.
  ///
  /// Under RuntimeOptions::verify it does wait, and checks the job, if a device may run a launch of the program's own.
  /// A wrong result fails the job.
  Job submit(Launch launch, std::shared_ptr<Partitioner> partitioner);

  /// Starts a job as above, with a new partitioner of the kind that RuntimeOptions::partitioner names.
  Job submit(Launch launch) { return submit(std::move(launch), default_partitioner()); }

  /// Starts a job as above. A temporary partitioner is kept by the job; a named one must outlive it.
  template <class Policy = Adaptive>
    requires std::derived_from<std::remove_cvref_t<Policy>, Partitioner>
  Job submit(Launch launch, Policy&& partitioner) {
    if constexpr (std::is_lvalue_reference_v<Policy>) {
      return submit(std::move(launch), std::shared_ptr<Partitioner>(std::shared_ptr<void>(), &partitioner));
    } else {
      return submit(std::move(launch), std::make_shared<Policy>(std::forward<Policy>(partitioner)));
    }
  }

  /// These submit a job and wait for it. They throw what submit() and Job::wait() throw.
  template <class Policy = Adaptive>
  Report run(Launch launch, Policy&& partitioner) {
    return submit(std::move(launch), std::forward<Policy>(partitioner)).wait();
  }
  Report run(Launch launch) { return submit(std::move(launch)).wait(); }

  /// Waits for earlier jobs, calls `work`, and returns the sum of the jobs that any thread has submitted meanwhile,
  /// once they have ended. Its time, and its phase "compute", is the wall time in which some job was running.
  ///
  /// Meanwhile, jobs and runs that choose no partitioner get that of `options`, and jobs keep to its workers if one of
  /// those can run them. Its `timeline` counts too. Throws what `work` throws, and std::runtime_error if a job failed.
  Report measure(const RunOptions& options, const std::function<void()>& work);

  /// Splits host-side work, such as parsing or checking, among the job's own cores, and waits for it. `body` gets
  /// ranges that cover `items` once, on several threads. What it throws is thrown here.
  void parallel_for(std::size_t items, const std::function<void(Range)>& body);

  /// Returns the wall time so far during which some job was running.
  double busy_seconds() const;

  /// Returns a report of no work, to which the jobs of a larger task can be added.
  Report empty_report() const;

 private:
  friend struct detail::SlabContext;
  struct State;

  /// A grid's jobs are not verified, since their CPU functions take the slab from its device.
  Job start_job(Launch launch, std::shared_ptr<Partitioner> partitioner, bool may_verify);

  std::shared_ptr<detail::Engine> engine_;
  std::unique_ptr<State> state_;
};

}  // namespace yoke
