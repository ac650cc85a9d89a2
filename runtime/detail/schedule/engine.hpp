// Engine is the runtime's shared state. It starts and stops the workers, and holds the one lock.
#pragma once

#include <condition_variable>
#include <mutex>
#include <tuple>

#include "yoke/runtime/detail/schedule/scheduler.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::detail {

class Selection;

/// What a Runtime, its Buffers and its Jobs share: StarPU, the worker threads, and the lock around the scheduler.
///
/// StarPU's callbacks never take the lock. They set a flag and wake a worker thread, so StarPU may be called under it.
class Engine {
 public:
  static std::shared_ptr<Engine> start(const RuntimeOptions& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const RuntimeOptions& options() const { return options_; }
  const Machine& machine() const { return machine_; }
  const std::vector<Worker>& workers() const { return workers_; }
  /// Returns null in explicit memory, and when there is no device.
  UnifiedMemory* unified() const { return unified_.get(); }
  PinnedPool& pinned_pool() { return pinned_pool_; }
  /// Returns the most threads that Runtime::parallel_for may use.
  std::size_t host_threads() const { return host_threads_; }
  double busy_seconds();

  /// Allocates a buffer's host memory, or uses `wrapped` if that is not null.
  std::shared_ptr<Storage> make_storage(std::size_t bytes, void* wrapped, HostMemory kind);
  /// Waits for the jobs that conflict with this access, and makes the host's copy current. Throws std::runtime_error if
  /// the contents cannot be trusted.
  void bring_to_host(const std::shared_ptr<Storage>& storage, Access access);
  /// Waits for a buffer's jobs, brings wrapped memory up to date, and frees the buffer's memory.
  void close(const std::shared_ptr<Storage>& storage) noexcept;

  std::shared_ptr<JobState> submit(Launch launch, std::shared_ptr<Partitioner> partitioner);
  /// Returns true if the job has ended within the limit. With no limit, it waits until then.
  bool wait(const JobState& job, std::optional<std::chrono::milliseconds> limit);
  void cancel(const std::shared_ptr<JobState>& job);
  void wait_for_all() noexcept;

  /// Records a worker's finished chunks, and gives it new ones. Each worker thread calls this in its loop.
  WorkerThread::Next schedule(WorkerThread& thread);

  /// Fails every job, now and later. A worker thread calls this after a fault that StarPU cannot recover from.
  void abandon(const std::string& reason);

 private:
  explicit Engine(const RuntimeOptions& options);
  ~Engine() = default;
  void choose_devices(const Selection& selection);
  void start_unified_memory(std::size_t cpus);
  void start_threads(std::size_t cpus, std::size_t kept_cores);
  void start_pinned_pool();
  void require_shared_counter(const JobState& job) const;
  void limit_kernels(JobState& job);
  void start_watchdog(std::size_t cpus);
  std::string time_out(WorkerThread& thread, double overdue);
  void mark_abandoned(const std::string& reason);
  void count_as_stopped(WorkerThread& thread);
  void stop_threads();
  class CallerLock;
  CallerLock lock_for_caller();
  /// Runs the host's own access to a buffer as a job, so that it is ordered among the others. Returns the error, if
  /// some of the contents are lost.
  std::optional<std::string> access_on_host(std::unique_lock<std::mutex>& lock, const std::shared_ptr<Storage>& storage,
                                            Access access);

  RuntimeOptions options_;
  Machine machine_;
  std::vector<Worker> workers_;
  std::vector<DeviceInfo> devices_;  // the devices that have workers
  std::size_t host_threads_ = 1;
  std::unique_ptr<StarpuSession> session_;
  std::unique_ptr<UnifiedMemory> unified_;
  PinnedPool pinned_pool_;
  const Backend* pinner_ = nullptr;  // the device that pins host memory, if any gains by that
  std::vector<std::unique_ptr<WorkerThread>> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;  // a job started or ended, or a worker thread stopped
  Scheduler scheduler_;
  // The limits are keyed by a job's label, the bytes of one of its items, and the worker.
  std::map<std::tuple<std::string, std::size_t, std::size_t>, KernelLimit> kernel_limits_;
  bool stopping_ = false;
  std::size_t stopped_ = 0;                 // worker threads that call StarPU no more
  std::optional<std::string> abandoned_;    // why every job fails, once a device is lost
  std::atomic<bool> is_abandoned_ = false;  // once this is set, abandoned_ may be read without the mutex
  std::shared_ptr<Wakeup> host_wakeup_ = std::make_shared<Wakeup>();
  std::vector<std::shared_ptr<Storage>> leaked_buffers_;  // buffers that a lost device might still write
  std::optional<Watchdog> watchdog_;                      // last, so that it ends first
};

}  // namespace yoke::detail
