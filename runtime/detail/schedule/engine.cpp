#include "yoke/runtime/detail/schedule/engine.hpp"

#include <fmt/format.h>

#include <cstring>

#include "yoke/runtime/detail/machine/process.hpp"
#include "yoke/runtime/detail/schedule/tasks/submission_pace.hpp"
#include "yoke/runtime/detail/warning.hpp"

namespace yoke::detail {
namespace {

// Pinning costs about as much as one slow copy, so outside the pool it does not pay for small buffers.
constexpr std::size_t kSmallestPinnedBytes = std::size_t{256} << 10;

thread_local SubmissionPace submission_pace;

// The engine's mutex is held for a few microseconds, and a thread that sleeps on it takes far longer to wake.
std::unique_lock<std::mutex> spin_then_lock(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (lock) return lock;
  const auto start = std::chrono::steady_clock::now();
  for (std::chrono::nanoseconds pause(250); pause < std::chrono::microseconds(30); pause += pause / 2) {
    while (std::chrono::steady_clock::now() < start + pause) {
    }
    if (lock.try_lock()) return lock;
  }
  lock.lock();
  return lock;
}

}  // namespace

WorkerThread::Next Engine::schedule(WorkerThread& thread) {
  std::unique_lock lock = spin_then_lock(mutex_);
  // A device may still be running a chunk that the CPUs overtook, and StarPU cannot stop before that has ended.
  if ((!stopping_ || !thread.chunks.empty()) && !abandoned_) {
    const bool has_work = scheduler_->schedule(thread);
    review_demand(!has_work);
    const WorkerThread::Next next = has_work || stopping_ ? WorkerThread::Next::step : WorkerThread::Next::sleep;
    const bool has_news = scheduler_->take_news();
    lock.unlock();  // first, or the thread that wakes would go back to sleep on the mutex
    if (has_news) changed_.notify_all();
    return next;
  }
  count_as_stopped(thread);
  changed_.wait(lock, [&] { return stopped_ == threads_.size(); });
  return abandoned_ ? WorkerThread::Next::abandon : WorkerThread::Next::stop;
}

// Once all worker threads have stopped, no codelet is running on a CPU, and only an unresponsive thread is inside
// StarPU. Only then is it safe to fail the jobs.
void Engine::count_as_stopped(WorkerThread& thread) {
  if (std::exchange(thread.stopped, true) || ++stopped_ != threads_.size()) return;
  if (abandoned_) scheduler_->fail_all(*abandoned_);
  changed_.notify_all();
  host_wakeup_->notify();
}

std::string Engine::time_out(WorkerThread& thread, double overdue) {
  constexpr double kSecondsToStop = 0.5;  // a thread that is not blocked takes milliseconds
  const std::scoped_lock lock(mutex_);
  if (thread.stopped) return abandoned_.value_or("");
  mark_abandoned(fmt::format("{} stopped answering: it has finished nothing for {} s, which is the device time-out",
                             thread.worker().name, options_.device_timeout_seconds));
  if (overdue >= kSecondsToStop) {
    thread.unresponsive = true;
    count_as_stopped(thread);
  }
  return abandoned_.value_or("");
}

void Engine::abandon(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  mark_abandoned(reason);
}

void Engine::mark_abandoned(const std::string& reason) {
  if (abandoned_) return;
  abandoned_ = reason;
  is_abandoned_ = true;
  scheduler_->stop_claims();
  cards_wanted_.notify_all();
  for (const auto& thread : threads_) thread->wakeup()->notify();
}

/// Holds the mutex for a user's thread. After unlocking, that thread destroys the jobs that have ended.
class Engine::CallerLock : public std::unique_lock<std::mutex> {
 public:
  explicit CallerLock(Engine& engine) : std::unique_lock<std::mutex>(spin_then_lock(engine.mutex_)), engine_(engine) {}
  CallerLock(const CallerLock&) = delete;
  CallerLock& operator=(const CallerLock&) = delete;
  ~CallerLock() {
    constexpr std::size_t kMostLeft = 1024;
    Scheduler& scheduler = *engine_.scheduler_;
    const bool takes_one = destroys_one && scheduler.count_ended() <= kMostLeft;
    const auto one = takes_one ? scheduler.take_one_ended() : nullptr;
    const auto all = takes_one ? std::vector<std::shared_ptr<JobState>>{} : scheduler.take_ended();
    const bool has_news = scheduler.take_news();
    unlock();
    if (has_news) engine_.changed_.notify_all();
  }

  bool destroys_one = false;  ///< it may leave the other ended jobs to later calls

 private:
  Engine& engine_;
};

Engine::CallerLock Engine::lock_for_caller() {
  require_original_process();
  if (WorkerThread::current() != nullptr) throw std::runtime_error("a codelet or partitioner cannot call the runtime");
  return CallerLock(*this);
}

double Engine::busy_seconds() {
  const auto lock = lock_for_caller();
  return scheduler_->busy_seconds();
}

void Engine::expect_work(double seconds) {
  const auto lock = lock_for_caller();
  if (opening_rule_ && seconds > 0 && opening_rule_->pays_for(seconds)) demand_cards();
}

void Engine::wait_for_devices() {
  auto lock = lock_for_caller();
  demand_cards();
  changed_.wait(lock, [&] {
    return abandoned_ || std::ranges::none_of(threads_, [](const auto& thread) { return thread->may_yet_open(); });
  });
}

std::shared_ptr<Storage> Engine::make_storage(std::size_t bytes, void* wrapped, HostMemory kind) {
  require_original_process();
  const bool secret = kind == HostMemory::secret;
  if (is_abandoned_) throw std::runtime_error(abandoned_.value_or(""));  // the driver might wait for the lost device
  if (unified_) {
    return wrapped != nullptr ? Storage::mirror(wrapped, bytes, *unified_)
                              : Storage::allocate(bytes, secret, unified());
  }
  const bool pins = bytes != 0 && kind != HostMemory::pageable && pinner_.pins(secret);
  const bool pins_alone = pins && !secret && bytes >= kSmallestPinnedBytes;
  if (wrapped != nullptr)
    return std::make_shared<Storage>(wrapped, bytes, pins_alone ? pinner_.pin(wrapped, bytes) : nullptr, true);
  if (const std::shared_ptr<PinnedBlock> block = pins ? pinned_pool_.take(bytes, secret) : nullptr)
    return Storage::over(block, bytes, secret);
  if (const std::shared_ptr<void> memory = pins_alone ? pinner_.allocate(bytes) : nullptr)
    return std::make_shared<Storage>(memory.get(), bytes, memory, false);
  return Storage::allocate(bytes, secret);
}

std::optional<std::string> Engine::access_on_host(std::unique_lock<std::mutex>& lock,
                                                  const std::shared_ptr<Storage>& storage, Access access) {
  const auto lost = [&] { return stopped_ == threads_.size(); };
  const auto host_job = std::make_shared<JobState>(Argument{storage, access});
  if (!abandoned_) scheduler_->add(host_job);
  changed_.wait(lock, [&] { return host_job->started || lost(); });

  const auto arrived = std::make_shared<std::atomic<bool>>(false);
  if (!abandoned_) {
    storage->fetch_to_host(access, [arrived, wakeup = host_wakeup_] {
      *arrived = true;
      wakeup->notify();
    });
    if (!*arrived) scheduler_->wake_devices();
  }
  for (std::uint64_t seen = host_wakeup_->notifications(); !*arrived && !lost(); seen = host_wakeup_->notifications()) {
    lock.unlock();
    host_wakeup_->wait(seen);
    lock.lock();
  }
  if (UnifiedBlock* block = storage->unified(); block != nullptr && access != Access::write && !abandoned_) {
    lock.unlock();
    // This prefetch is only for speed, since a page that is not fetched comes when it is touched.
    failure_of([&] { block->to_host({0, storage->bytes()}, access != Access::read, storage->traffic); });
    lock.lock();
  }
  if (!abandoned_) storage->mark_current_on_host();
  if (!abandoned_) storage->before_user_access(access != Access::read);
  // A loss that a failed job already accounts for is not reported again, so the host can still overwrite the buffer.
  const std::optional<std::string> cause = storage->lost_ranges.cause({0, storage->bytes()});
  if (cause && access != Access::write && !storage->error) host_job->fail("a buffer's contents are lost: " + *cause);
  if (access != Access::read) storage->lost_ranges.forget({0, storage->bytes()});
  if (!host_job->ended && host_job->started) scheduler_->end(host_job);
  return host_job->error;
}

void Engine::bring_to_host(const std::shared_ptr<Storage>& storage, Access access) {
  auto lock = lock_for_caller();
  storage->touch({0, storage->bytes()});
  const std::optional<std::string> loss = access_on_host(lock, storage, access);
  if (abandoned_) throw std::runtime_error(*abandoned_);
  if (loss) throw std::runtime_error(*loss);
  if (const auto& error = storage->error; error && access == Access::read) throw std::runtime_error(*error);
}

void Engine::close(const std::shared_ptr<Storage>& storage) noexcept {
  if (is_forked_child()) return;
  {
    CallerLock lock(*this);
    storage->closed = true;
    const auto loss = access_on_host(lock, storage, storage->wrapped() ? Access::read_write : Access::write);
    if (loss && !abandoned_) give_warning(options_, *loss);  // a destructor cannot throw
    if (abandoned_) {
      // Touching the unified memory of a lost device may fault.
      if (storage->secret() && storage->unified() == nullptr) explicit_bzero(storage->host(), storage->bytes());
      return leaked_buffers_.push_back(storage);
    }
  }
  storage->free_memory();      // at once, since a Launch may keep the Storage past the device that pinned it
  scheduler_->wake_devices();  // a thread that is idle frees the pools some time after it was last woken
}

void Engine::require_shared_counter(const JobState& job) const {
  const auto refusal = [&](const std::string& why) {
    return fmt::format("partitioner '{}' cannot be used: {}", job.report.partitioner, why);
  };
  if (job.batch.items > Counter::kMostItems) {
    throw std::invalid_argument(refusal(fmt::format("its counter holds at most {} items", Counter::kMostItems)));
  }
  for (const Argument& argument : job.launch.arguments) {
    if (argument.reduction && argument.reduction->is_ordered)
      throw std::invalid_argument(refusal("its claims come in no order, and the job has a sum whose order is fixed"));
  }
  if (count_devices(job.batch.workers) == 0) return;
  if (!unified_) throw std::invalid_argument(refusal("with devices, it needs --memory unified"));
  for (const DeviceInfo& device : devices_) {
    if (const std::string why = why_no_shared_counter(device); !why.empty()) throw std::runtime_error(refusal(why));
  }
  if (!job.launch.claiming) {
    throw std::invalid_argument(refusal(fmt::format("codelet '{}' has no claiming function", job.launch.label)));
  }
}

void Engine::limit_kernels(JobState& job) {
  // One label may serve keys of several lengths, which the items' sizes tell apart.
  std::size_t item_bytes = 0;
  for (const Argument& argument : job.launch.arguments) item_bytes += argument.item_bytes;
  for (auto& [index, state] : job.worker_states) {
    const Worker& worker = job.batch.workers[state.index];
    if (!worker.is_accelerator() || !machine_.has(worker, kKernelTimeLimit)) continue;
    state.limit = &kernel_limits_.try_emplace({job.batch.label, item_bytes, index}, worker.min_chunk).first->second;
  }
}

void Engine::hold_back(std::unique_lock<std::mutex>& lock) {
  const std::optional<SubmissionPace::Hold> hold =
      submission_pace.submitted(scheduler_->outstanding(), workers_.size());
  if (!hold) return;
  const auto has_room = [&] {
    if (scheduler_->outstanding() <= hold->until) return true;
    scheduler_->announce_at(hold->until);
    return false;
  };
  for (std::size_t before = scheduler_->outstanding(); !changed_.wait_for(lock, hold->period, has_room);) {
    if (std::exchange(before, scheduler_->outstanding()) < scheduler_->outstanding() + hold->least_ended)
      return submission_pace.gave_up();
  }
}

std::shared_ptr<JobState> Engine::submit(Launch launch, std::shared_ptr<Partitioner> partitioner) {
  if (opening_rule_ && partitioner) prepare_cards(launch, *partitioner);
  const Range spared = partitioner ? spared_workers(launch, *partitioner) : Range{};
  auto job =
      std::make_shared<JobState>(std::move(launch), std::move(partitioner), workers_, options_, unified(), spared);
  if (!job->is_task && job->partitioner->dispatch() == Dispatch::shared_counter) {
    require_original_process();
    require_shared_counter(*job);
    job->counter =
        std::make_unique<Counter>(job->batch.items, count_devices(job->batch.workers) != 0 ? unified() : nullptr);
  }
  auto lock = lock_for_caller();
  lock.destroys_one = true;
  hold_back(lock);
  if (abandoned_) throw std::runtime_error(*abandoned_);
  if (!job->is_task) limit_kernels(*job);
  scheduler_->add(job);
  review_demand();
  return job;
}

bool Engine::wait(const JobState& job, std::optional<std::chrono::milliseconds> limit) {
  auto lock = lock_for_caller();
  job.awaited = true;
  const auto has_ended = [&] { return job.ended; };
  if (limit && !changed_.wait_for(lock, *limit, has_ended)) return false;
  changed_.wait(lock, has_ended);
  if (!limit || limit->count() > 0) submission_pace = {};  // a thread that only polls may still be running ahead
  job.complete_report(workers_);
  return true;
}

void Engine::cancel(const std::shared_ptr<JobState>& job) {
  const auto lock = lock_for_caller();
  scheduler_->cancel(job);
  review_demand();
}

void Engine::wait_for_all() noexcept {
  if (is_forked_child()) return;
  CallerLock lock(*this);
  changed_.wait(lock, [&] { return scheduler_->idle(); });
}

}  // namespace yoke::detail
