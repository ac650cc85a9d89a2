// The part of Engine that opens CUDA cards late, each on its own worker thread, and fits launches to those that are
// open.
#include <fmt/format.h>

#include <cstdlib>

#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/schedule/engine.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {
namespace {

/// While one lives, exit() waits for it. A program may end with its runtime alive, as Python does, and CUDA's exit
/// handlers must not run beside a thread that is starting CUDA.
class ExitDelay {
 public:
  ExitDelay() {
    ++openings;
    renew();
  }
  ExitDelay(const ExitDelay&) = delete;
  ExitDelay& operator=(const ExitDelay&) = delete;
  ~ExitDelay() { --openings; }

  /// Puts the wait ahead of the exit handlers that the driver has registered so far.
  static void renew() { std::atexit(wait); }
  static bool has_begun() { return is_exiting; }

 private:
  static void wait() {
    is_exiting = true;
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (openings != 0 && !is_forked_child() && std::chrono::steady_clock::now() < limit)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  static inline std::atomic<int> openings = 0;
  static inline std::atomic<bool> is_exiting = false;
};

bool may_use(const Launch& launch, const Worker& worker) {
  const bool has_kind_of_function =
      worker.kind == WorkerKind::cpu ? static_cast<bool>(launch.cpu)
                                     : static_cast<bool>(worker.kind == WorkerKind::cuda ? launch.cuda : launch.opencl);
  return has_kind_of_function && (launch.workers.empty() || std::ranges::count(launch.workers, worker.name) != 0);
}

}  // namespace

bool Engine::is_open(const Worker& worker) const {
  return std::ranges::all_of(
      threads_, [&](const auto& thread) { return thread->is_open() || thread->worker().name != worker.name; });
}

void Engine::demand_cards() {
  if (!std::exchange(wants_cards_, true)) cards_wanted_.notify_all();
}

void Engine::review_demand(bool some_worker_is_idle) {
  if (!opening_rule_ || wants_cards_) return;
  const double now = std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  const OpeningRule::Jobs& running = scheduler_->running();
  if (opening_rule_->pays(running, now) || (some_worker_is_idle && opening_rule_->is_needed(running))) demand_cards();
}

void Engine::prepare_cards(Launch& launch, const Partitioner& partitioner) {
  const auto may_use_one = [&](const auto& is_such) {
    return std::ranges::any_of(
        threads_, [&](const auto& thread) { return is_such(*thread) && may_use(launch, thread->worker()); });
  };
  const auto is_cpu = [](const WorkerThread& thread) { return !thread.worker().is_device(); };
  const auto is_lost = [](const WorkerThread& thread) { return thread.stage == WorkerThread::Stage::left_out; };
  const bool can_start_without =
      launch.is_one_task || (!partitioner.waits_for_devices() && partitioner.dispatch() == Dispatch::dealt);
  if (may_use_one(std::mem_fn(&WorkerThread::may_yet_open)) && (!can_start_without || !may_use_one(is_cpu)))
    wait_for_devices();
  if (!may_use_one(is_lost)) return;

  // The program chose among the workers before the card was left out, so a job that was kept to it goes to the CPUs.
  const bool has_others = may_use_one(std::not_fn(is_lost));
  if (launch.workers.empty()) {
    for (const Worker& worker : workers_) launch.workers.push_back(worker.name);
  }
  for (const auto& thread : threads_) {
    if (!has_others && is_cpu(*thread)) launch.workers.push_back(thread->worker().name);
    if (!is_lost(*thread) || std::erase(launch.workers, thread->worker().name) == 0 || has_others || launch.cpu)
      continue;
    throw std::runtime_error(
        fmt::format("codelet '{}' needs {}, but {}", launch.label, thread->worker().name, thread->failure()));
  }
}

Range Engine::spared_workers(const Launch& launch, const Partitioner& partitioner) const {
  if (kept_workers_.empty() || !has_open_gpu_ || (!launch.is_one_task && partitioner.waits_for_devices())) return {};
  const auto is_allowed = [&](const Worker& worker) { return may_use(launch, worker); };
  const auto is_allowed_gpu = [&](const Worker& worker) { return worker.is_accelerator() && is_allowed(worker); };
  const std::span<const Worker> all(workers_);
  const bool has_both =
      std::ranges::any_of(all.first(kept_workers_.begin), is_allowed) && std::ranges::any_of(all, is_allowed_gpu);
  return has_both ? kept_workers_ : Range{};
}

bool Engine::await_demand(WorkerThread& thread) {
  std::unique_lock lock(mutex_);
  const auto is_over = [&] {
    return stopping_ || abandoned_ || (wants_cards_ && thread.stage == WorkerThread::Stage::closed);
  };
  while (!is_over()) {
    const double busy_before = scheduler_->busy_seconds();
    if (cards_wanted_.wait_for(lock, WorkerThread::kPoolLifetime, is_over)) break;
    if (scheduler_->busy_seconds() != busy_before) continue;
    lock.unlock();
    pinned_pool_.free_unused();
    lock.lock();
  }
  if (stopping_ || abandoned_) {
    count_as_stopped(thread);
    return false;
  }
  thread.stage = WorkerThread::Stage::opening;
  return true;
}

void Engine::open_card(WorkerThread& thread) {
  const ExitDelay delay;
  const auto is_still_wanted = [&] {
    const std::scoped_lock lock(mutex_);
    return !stopping_ && !abandoned_ && !ExitDelay::has_begun();
  };
  const auto start = std::chrono::steady_clock::now();
  const std::optional<std::string> error = failure_of([&] {
    if (is_still_wanted() && survey_.cuda_has_changed())
      throw std::runtime_error(
          "CUDA's devices are no longer those that were remembered, and the next run will look again");
    ExitDelay::renew();
    if (!is_still_wanted()) throw std::runtime_error("the runtime is stopping");
    if (const std::string why = try_cuda_device(thread.starpu().number); !why.empty())
      throw std::runtime_error("it cannot be opened: " + why);
    ExitDelay::renew();
    const Backend& device = thread.start_device();
    const double seconds = seconds_since(start);
    pinner_.start(device);
    failure_of([&] { survey_.keep_opening_seconds(seconds); });
  });

  const std::scoped_lock lock(mutex_);
  if (error) {
    thread.leave_out(*error);
  } else {
    thread.stage = WorkerThread::Stage::open;
    has_open_gpu_ = true;
  }
  changed_.notify_all();
  if (stopping_ || abandoned_ || ExitDelay::has_begun()) return;
  if (error) report_left_out(thread);
  for (const auto& each : threads_) each->wakeup()->notify();
}

// Recovery gives the warning for a job that is under way. Jobs that are submitted from now on do not have the card.
void Engine::report_left_out(WorkerThread& thread) {
  const bool is_in_a_job = std::ranges::any_of(scheduler_->running(), [&](const auto& job) {
    return job->source && !job->error && job->worker_states.contains(thread.worker().index);
  });
  if (!is_in_a_job)
    give_warning(options_, fmt::format("{} is left out, as {}", thread.worker().name, thread.failure()));
  scheduler_->lose_device(thread, thread.failure());
}

}  // namespace yoke::detail
