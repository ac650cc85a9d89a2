// WorkerThread is the loop in which one CPU core, or one device's host thread, asks for chunks and runs them.
#pragma once

#include <latch>
#include <list>
#include <thread>

#include "yoke/runtime/detail/backend.hpp"
#include "yoke/runtime/detail/schedule/wakeup.hpp"
#include "yoke/runtime/detail/schedule/watchdog.hpp"
#include "yoke/runtime/detail/starpu/chunk.hpp"
#include "yoke/runtime/detail/starpu/session.hpp"

namespace yoke::detail {

class Engine;

/// The thread of one worker. StarPU's own threads spin whenever they wait. This one calls StarPU's driver a step at
/// a time, and sleeps when the worker is idle or is waiting for its device.
class WorkerThread {
 public:
  /// What the engine wants of the thread next.
  enum class Next : std::uint8_t { sleep, step, stop, abandon };

  /// Starts the thread, which counts `started` down once the worker is ready or `failure()` says why not. It keeps to
  /// the hardware threads in `binding`, if there are any.
  WorkerThread(Engine& engine, Worker worker, const StarpuWorker& starpu, std::vector<unsigned> binding,
               bool lowers_priority, std::latch& started);
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;

  void join() {
    if (thread_.joinable() && !unresponsive) thread_.join();
  }

  const Worker& worker() const { return worker_; }
  const StarpuWorker& starpu() const { return starpu_; }
  Backend* backend() const { return backend_.get(); }  ///< null for a CPU
  const std::shared_ptr<Wakeup>& wakeup() const { return wakeup_; }
  const std::string& failure() const { return failure_; }

  /// Returns false for a device that is not open yet. Its thread asks for no chunks, and it has no backend.
  bool is_open() const { return !worker_.is_device() || backend_ != nullptr; }

  /// Returns true while some chunk is launched and not computed. Call it on the worker's thread.
  bool kernel_running() const;

  /// Returns the calling thread's WorkerThread, or null on a thread that is no worker's.
  static WorkerThread* current();

  std::list<Chunk> chunks;      ///< the chunks that have not settled, oldest first
  double last_computed_at = 0;  ///< when its last chunk was computed, in the scheduler's seconds
  bool is_only_worker = false;  ///< some running job has no other worker; updated only after a failed allocation
  bool stopped = false;         ///< it calls StarPU no more
  bool unresponsive = false;    ///< it counts as stopped, but is blocked in its device's driver
  Heartbeat heartbeat;

 private:
  void set_up();
  Next serve();
  void sleep(std::uint64_t seen);
  void free_unused_memory();
  void watch_allocations();
  void answer_watchdog();

  Engine& engine_;
  Worker worker_;
  StarpuWorker starpu_;
  std::shared_ptr<Wakeup> wakeup_ = std::make_shared<Wakeup>();  // shared with callbacks, which may outlive this
  std::unique_ptr<Backend> backend_;
  std::string failure_;
  std::size_t failures_seen_ = 0;
  double progress_seen_ = 0;
  // These were last_computed_at and the count of copies when the watchdog last asked.
  std::pair<double, std::size_t> progress_answered_;
  std::chrono::steady_clock::time_point last_failure_;
  std::chrono::steady_clock::time_point last_healthy_;
  std::thread thread_;
};

}  // namespace yoke::detail
