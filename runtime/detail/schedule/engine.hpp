// Engine is the runtime's shared state. It starts and stops the workers, and holds the one lock.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <tuple>

#include "yoke/runtime/detail/machine/device_survey.hpp"
#include "yoke/runtime/detail/memory/host_pinner.hpp"
#include "yoke/runtime/detail/schedule/opening_rule.hpp"
#include "yoke/runtime/detail/schedule/scheduler.hpp"
#include "yoke/runtime/detail/starpu/worker_thread.hpp"
#include "yoke/runtime/options.hpp"

namespace yoke::detail {

/// What a Runtime, its Buffers and its Jobs share: StarPU, the worker threads, and the lock around the scheduler.
///
/// StarPU's callbacks never take the lock. They set a flag and wake a worker thread, so StarPU may be called under it.
class Engine {
 public:
  static std::shared_ptr<Engine> start(const RuntimeOptions& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const RuntimeOptions& options() const { return options_; }
  /// A runtime of CPUs alone starts without the devices' drivers, and loads them at the first call of this.
  const Machine& machine();
  const std::vector<Worker>& workers() const { return workers_; }
  /// Returns null in explicit memory, and when there is no device.
  UnifiedMemory* unified() const { return unified_.get(); }
  PinnedPool& pinned_pool() { return pinned_pool_; }
  /// Returns the most threads that Runtime::parallel_for may use.
  std::size_t host_threads() const { return host_threads_; }
  /// Returns the threads that it may use once a GPU is open, whose own thread then keeps a core.
  std::size_t host_threads_beside_gpus() const { return host_threads_beside_gpus_; }
  bool has_open_gpu() const { return has_open_gpu_; }
  double busy_seconds();

  /// These are as Runtime's.
  bool is_open(const Worker& worker) const;
  void expect_work(double seconds);
  void wait_for_devices();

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

  /// The thread of a card that is not open sleeps here. Returns true when it is to open the card, and false to end.
  bool await_demand(WorkerThread& thread);
  /// Opens that card or leaves it out, and tells the other workers. It holds the lock only for the telling.
  void open_card(WorkerThread& thread);

  /// Returns true if the process may end before the engine is destroyed. Call it only on a thread that was told to
  /// stop.
  bool is_parked() const { return is_parked_; }

  /// Fails every job, now and later. A worker thread calls this after a fault that StarPU cannot recover from.
  void abandon(const std::string& reason);

 private:
  explicit Engine(const RuntimeOptions& options);
  ~Engine() = default;
  void choose_devices(const Selection& selection, bool opens_cuda_late);
  void start_unified_memory(std::size_t cpus);
  void start_threads(std::size_t cpus);
  void start_pinned_pool();
  void require_shared_counter(const JobState& job) const;
  void limit_kernels(JobState& job);
  void start_watchdog(std::size_t cpus);
  std::string time_out(WorkerThread& thread, double overdue);
  void mark_abandoned(const std::string& reason);
  void count_as_stopped(WorkerThread& thread);
  void stop_threads(bool may_park);
  void demand_cards();
  void review_demand(bool some_worker_is_idle = false);
  /// Waits for the cards if the launch cannot start without them, and takes those that were left out from its workers.
  void prepare_cards(Launch& launch, const Partitioner& partitioner);
  /// Returns the kept cores' workers for a flexible launch that an open GPU and some other CPU worker may run, and
  /// otherwise none.
  Range spared_workers(const Launch& launch, const Partitioner& partitioner) const;
  void report_left_out(WorkerThread& thread);
  class CallerLock;
  CallerLock lock_for_caller();
  /// Makes a thread that has submitted far ahead of the workers wait for them.
  void hold_back(std::unique_lock<std::mutex>& lock);
  /// Runs the host's own access to a buffer as a job, so that it is ordered among the others. Returns the error, if
  /// some of the contents are lost.
  std::optional<std::string> access_on_host(std::unique_lock<std::mutex>& lock, const std::shared_ptr<Storage>& storage,
                                            Access access);

  RuntimeOptions options_;
  Machine machine_;
  DeviceSurvey survey_;
  std::mutex survey_mutex_;
  bool has_surveyed_ = false;  // machine_ lists the devices
  std::vector<Worker> workers_;
  std::vector<DeviceInfo> devices_;  // the devices that have workers
  std::size_t host_threads_ = 1;
  std::size_t host_threads_beside_gpus_ = 1;
  Range kept_workers_;  // the CPU workers whose cores are kept for the threads of open GPUs
  std::atomic<bool> has_open_gpu_ = false;
  std::unique_ptr<StarpuSession> session_;
  std::unique_ptr<UnifiedMemory> unified_;
  HostPinner pinner_;
  PinnedPool pinned_pool_;
  std::vector<std::unique_ptr<WorkerThread>> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;       // a job started or ended, a card's opening ended, or a worker thread stopped
  std::unique_ptr<Scheduler> scheduler_;  // null only once the engine is parked
  std::optional<OpeningRule> opening_rule_;  // set from the start if some cards open late
  bool wants_cards_ = false;
  std::condition_variable cards_wanted_;  // closed cards' threads sleep here, so that no job wakes them
  // The limits are keyed by a job's label, the bytes of one of its items, and the worker.
  std::map<std::tuple<std::string, std::size_t, std::size_t>, KernelLimit> kernel_limits_;
  bool stopping_ = false;
  bool is_parked_ = false;
  std::size_t stopped_ = 0;                 // worker threads that call StarPU no more
  std::optional<std::string> abandoned_;    // why every job fails, once a device is lost
  std::atomic<bool> is_abandoned_ = false;  // once this is set, abandoned_ may be read without the mutex
  std::shared_ptr<Wakeup> host_wakeup_ = std::make_shared<Wakeup>();
  std::vector<std::shared_ptr<Storage>> leaked_buffers_;  // buffers that a lost device might still write
  std::optional<Watchdog> watchdog_;                      // last, so that it ends first
};

}  // namespace yoke::detail
