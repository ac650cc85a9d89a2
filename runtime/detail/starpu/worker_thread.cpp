#include "yoke/runtime/detail/starpu/worker_thread.hpp"

#include <starpu.h>
#include <sys/resource.h>

#include <algorithm>
#include <cfenv>
#include <utility>

#include "yoke/runtime/detail/machine/topology.hpp"
#include "yoke/runtime/detail/schedule/engine.hpp"
#include "yoke/runtime/detail/starpu/device_pool.hpp"

namespace yoke::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A task takes StarPU a few steps: pop it, start its copies, see them done, run it.
constexpr int kStepsPerPoll = 4;
// The end of a kernel or a copy wakes a device's thread. Nothing signals a fault or freed memory, and OpenCL may call
// back late, so the thread also polls, after a quarter of the time that it has waited.
constexpr Clock::duration kShortestSleep = 20us;
constexpr Clock::duration kLongestSleep = 10ms;
// A CPU worker with nothing to do stays awake this long, since the next job is often near, and waking takes 50 us.
constexpr Clock::duration kIdleSpin = 300us;
// Another program may be about to free its memory. That is worth a long wait only if no other worker can step in.
constexpr Clock::duration kAllocationTimeout = 1s;
constexpr Clock::duration kOnlyWorkerTimeout = 10s;
constexpr int kAddedNiceness = 10;  // niceness, which leaves a thread a tenth of a contested core

thread_local WorkerThread* current_worker_thread = nullptr;

}  // namespace

WorkerThread* WorkerThread::current() { return current_worker_thread; }

WorkerThread::WorkerThread(Engine& engine, Worker worker, const StarpuWorker& starpu, std::vector<unsigned> binding,
                           bool is_closed, std::latch& started)
    : stage(is_closed ? Stage::closed : Stage::open), engine_(engine), worker_(std::move(worker)), starpu_(starpu) {
  heartbeat.idle = is_closed;
  thread_ = std::thread([this, binding = std::move(binding), is_closed, &started] {
    current_worker_thread = this;
    // A thread inherits its creator's rounding and flushing of subnormals, which devices do not share.
    std::fesetenv(FE_DFL_ENV);
    bind_this_thread(binding);
    pthread_setname_np(pthread_self(), ("yoke " + worker_.name).c_str());
    if (!is_closed) set_up();
    started.count_down();
    if (open_on_demand() && serve() == Next::abandon) return;
    tear_down();
  });
}

void WorkerThread::start_driver() {
  starpu_driver_init(starpu_.driver);
  has_driver_ = true;
  pthread_setname_np(pthread_self(), ("yoke " + worker_.name).c_str());  // StarPU has renamed the thread
}

const Backend& WorkerThread::start_device() {
  start_driver();
  // Other threads already read the worker of a card that opens late, so the engine has worked its limit out.
  if (is_open()) worker_.memory_bytes = static_cast<std::size_t>(starpu_memory_get_total(starpu_.memory_node));
  const UnifiedMemory* unified = engine_.unified();
  backend_ =
      worker_.kind == WorkerKind::cuda
          ? make_cuda_backend(worker_, starpu_.number)
          : make_opencl_backend(worker_, starpu_.number, unified != nullptr ? unified->opencl_context() : nullptr);
  DevicePool::on(starpu_.memory_node).start(*backend_, wakeup_, starpu_.reuses_memory);
  return *backend_;
}

void WorkerThread::set_up() {
  if (!worker_.is_device()) return start_driver();
  if (const auto error = failure_of([&] { start_device(); })) failure_ = worker_.name + " did not start: " + *error;
}

// Returns false if the engine stops first. The device time-out applies to the opening.
bool WorkerThread::open_on_demand() {
  while (!is_open()) {
    heartbeat.idle = true;
    if (!engine_.await_demand(*this)) return false;
    heartbeat.idle = false;
    engine_.open_card(*this);
  }
  return true;
}

// A GPU's thread copies its data, and the GPU idles if that thread has to queue behind a CPU worker.
void WorkerThread::give_way_to_gpus() {
  if (gives_way_ || worker_.is_device() || !engine_.has_open_gpu()) return;
  gives_way_ = true;
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kAddedNiceness);  // Linux changes only this thread
}

// The device's pool is freed even if the process is about to end, since that is what waits for the wiping of secrets.
void WorkerThread::tear_down() {
  if (backend_) DevicePool::on(starpu_.memory_node).free_unused();
  if (backend_ && !engine_.is_parked()) engine_.pinned_pool().free_unused();
  backend_.reset();
  if (has_driver_) starpu_driver_deinit(starpu_.driver);
}

bool WorkerThread::kernel_running() const {
  return std::ranges::any_of(chunks, [](const Chunk& chunk) { return chunk.thread() != nullptr && !chunk.computed(); });
}

// A device is out of memory when allocations keep failing, while nothing runs and nothing ends.
void WorkerThread::watch_allocations() {
  if (backend_->failed_allocations == 0) return;
  const Clock::time_point now = Clock::now();
  const bool was_failing = now - last_failure_ < 1s;
  if (std::exchange(failures_seen_, backend_->failed_allocations) != backend_->failed_allocations) last_failure_ = now;
  const bool progressed = std::exchange(progress_seen_, last_computed_at) != last_computed_at;
  if (progressed || !was_failing || kernel_running() || backend_->copying()) last_healthy_ = now;
  const bool stuck = now - last_healthy_ > (is_only_worker ? kOnlyWorkerTimeout : kAllocationTimeout);
  backend_->out_of_memory = was_failing && (stuck || backend_->out_of_memory);
}

void WorkerThread::answer_watchdog() {
  const std::pair progress{last_computed_at, backend_->started_copies};
  const bool progressed = std::exchange(progress_answered_, progress) != progress;
  // A computed chunk in unified memory may be waiting for its pages.
  const bool waiting = std::ranges::any_of(chunks, [&](const Chunk& chunk) {
    return chunk.thread() != nullptr && (!chunk.computed() || engine_.unified() != nullptr);
  });
  if (progressed || !(waiting || backend_->copying())) heartbeat.requested = false;
}

void WorkerThread::free_unused_memory() {
  DevicePool::on(starpu_.memory_node).free_unused();
  engine_.pinned_pool().free_unused();
}

void WorkerThread::sleep(std::uint64_t seen) {
  if (backend_) {
    heartbeat.idle = true;
    wakeup_->wait_for(seen, kPoolLifetime);
    heartbeat.idle = false;
    if (wakeup_->notifications() != seen) return;
    free_unused_memory();
  } else {
    for (const auto end = Clock::now() + kIdleSpin; wakeup_->notifications() == seen && Clock::now() < end;)
      std::this_thread::yield();
  }
  heartbeat.idle = true;
  wakeup_->wait(seen);
  heartbeat.idle = false;
}

WorkerThread::Next WorkerThread::serve() {
  std::uint64_t seen = 0;
  Clock::time_point last_notified = Clock::now();
  while (true) {
    if (wakeup_->notifications() != seen) {
      seen = wakeup_->notifications();
      last_notified = Clock::now();
    }
    const Next next = engine_.schedule(*this);
    if (next == Next::stop || next == Next::abandon) return next;
    give_way_to_gpus();
    if (heartbeat.requested) answer_watchdog();
    if (backend_) DevicePool::on(starpu_.memory_node).wipe();
    if (next == Next::sleep) {
      sleep(seen);
      continue;
    }
    if (std::ranges::any_of(chunks, &Chunk::run_in_place)) {
      if (may_get_dmda_chunk) starpu_driver_run_once(starpu_.driver);  // or those would wait for all other jobs
      continue;
    }
    for (int step = 0; step < kStepsPerPoll && wakeup_->notifications() == seen; ++step) {
      if (backend_) watch_allocations();
      // StarPU would abort on such a fault, or wait forever.
      if (const std::string fault = backend_ ? backend_->fault() : ""; !fault.empty()) {
        engine_.abandon(worker_.name + " was lost: " + fault);
        break;
      }
      starpu_driver_run_once(starpu_.driver);
    }
    wakeup_->wait_for(seen, std::clamp((Clock::now() - last_notified) / 4, kShortestSleep, kLongestSleep));
  }
}

}  // namespace yoke::detail
