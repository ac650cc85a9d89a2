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

  /// How far a worker has started. Only a card that opens late is ever anything but open.
  enum class Stage : std::uint8_t { closed, opening, open, left_out };

  /// The pools outlast the gaps between a program's jobs, and then leave their memory to others.
  static constexpr std::chrono::seconds kPoolLifetime{10};

  /// Starts the thread, which counts `started` down once the worker is ready or `failure()` says why not, or at once if
  /// it `is_closed`. It keeps to the hardware threads in `binding`, if there are any.
  WorkerThread(Engine& engine, Worker worker, const StarpuWorker& starpu, std::vector<unsigned> binding, bool is_closed,
               std::latch& started);
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;

  void join() {
    if (thread_.joinable() && !unresponsive) thread_.join();
  }

  const Worker& worker() const { return worker_; }
  const StarpuWorker& starpu() const { return starpu_; }
  Backend* backend() const { return is_open() ? backend_.get() : nullptr; }  ///< null for a CPU
  const std::shared_ptr<Wakeup>& wakeup() const { return wakeup_; }
  const std::string& failure() const { return failure_; }

  /// Returns false for a device that is not open yet. Its thread asks for no chunks, and it has no backend.
  bool is_open() const { return stage == Stage::open; }
  bool may_yet_open() const {
    const Stage now = stage;
    return now == Stage::closed || now == Stage::opening;
  }

  /// Has StarPU set the device up, and makes its backend. Call it on the worker's thread.
  const Backend& start_device();
  /// Records that the card cannot be opened. `reason` follows "as" in a sentence.
  void leave_out(const std::string& reason) {
    failure_ = reason;
    stage = Stage::left_out;
  }

  /// Returns true while some chunk is launched and not computed. Call it on the worker's thread.
  bool kernel_running() const;

  /// Returns the calling thread's WorkerThread, or null on a thread that is no worker's.
  static WorkerThread* current();

  std::atomic<Stage> stage;         ///< changed only under the engine's mutex
  std::list<Chunk> chunks;          ///< the chunks that have not settled, oldest first
  double last_computed_at = 0;      ///< when its last chunk was computed, in the scheduler's seconds
  bool is_only_worker = false;      ///< some running job has no other worker; updated only after a failed allocation
  bool is_stepping = false;         ///< it will ask the scheduler again without being woken
  bool may_get_dmda_chunk = false;  ///< StarPU holds chunks for which it chooses the worker
  bool stopped = false;             ///< it calls StarPU no more
  bool unresponsive = false;        ///< it counts as stopped, but is blocked in its device's driver
  Heartbeat heartbeat;

 private:
  void start_driver();
  void set_up();
  bool open_on_demand();
  void give_way_to_gpus();
  void tear_down();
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
  bool has_driver_ = false;  // StarPU has set the worker up
  bool gives_way_ = false;
  std::size_t failures_seen_ = 0;
  double progress_seen_ = 0;
  // These were last_computed_at and the count of copies when the watchdog last asked.
  std::pair<double, std::size_t> progress_answered_;
  std::chrono::steady_clock::time_point last_failure_;
  std::chrono::steady_clock::time_point last_healthy_;
  std::thread thread_;
};

}  // namespace yoke::detail
