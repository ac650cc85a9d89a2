#include "yoke/python/bindings/shared_runtime.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/nanobind.h>
#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <set>
#include <sstream>

#include "yoke/partitioners/registry.hpp"
#include "yoke/runtime/phase_timer.hpp"

namespace yoke::python {
namespace {

/// A choice of devices with each named by itself, as "cpu" or "cuda:1".
using DeviceSet = std::set<std::string>;

std::string name_of(const DeviceInfo& device) {
  return fmt::format("{}:{}", to_string(device.worker.kind), device.number);
}

/// Expands a value of `devices`. The set is empty if one is unknown or absent, which the runtime's start then explains.
DeviceSet resolve(const Machine& machine, const std::string& devices) {
  DeviceSet all;
  std::istringstream list(devices + ",");
  for (std::string name; std::getline(list >> std::ws, name, ',');) {
    DeviceSet named;
    if (name == "cpu" || devices == "auto") named.insert("cpu");
    for (const DeviceInfo& device : machine.devices) {
      const bool matches = name == to_string(device.worker.kind) || name == name_of(device);
      if (devices == "auto" ? device.in_auto() : matches && device.usable()) named.insert(name_of(device));
    }
    if (named.empty()) return {};
    all.merge(named);
  }
  return all;
}

// An evaluator keeps its progress callback from call to call, so the callback finds the present one here.
thread_local const Call* call_of_this_thread = nullptr;

/// Unwinds this thread's call if it was cancelled or interrupted. Hold no lock, as for check_interrupt().
void check_call() {
  if (call_of_this_thread != nullptr) {
    for (const CancelFlag* flag : call_of_this_thread->cancel_flags) {
      if (flag->is_set) throw CallCancelled{};
    }
  }
  check_interrupt();
}

/// Makes a call this thread's own for a scope.
struct CallScope {
  explicit CallScope(const Call& call) { call_of_this_thread = &call; }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { call_of_this_thread = nullptr; }
};

/// The runtime, the calls that use it, and the objects whose buffers it holds.
class SharedRuntime {
 public:
  /// The instance is never destroyed, since a forked child could not do that, and Python's objects may outlive statics.
  static SharedRuntime& get() {
    static auto* const instance = new SharedRuntime;
    return *instance;
  }

  /// Returns the caller's number among the users, if the runtime is running and can serve `options`. If it cannot, this
  /// stops it, and leaves in `options` what to start next. Call it without the GIL, and start() if it returns nothing.
  std::optional<std::size_t> enter(RuntimeOptions& options, bool needs_machine) {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return !draining_; });
    if (!runtime_ || needs_survey(options, needs_machine)) return std::nullopt;
    const RuntimeOptions& running = runtime_->options();
    if (running.cpus == options.cpus && running.memory == options.memory && running.verify == options.verify &&
        running.device_timeout_seconds == options.device_timeout_seconds) {
      if (running.devices == options.devices) return add_user();
      DeviceSet wanted = resolve(runtime_->machine(), options.devices);
      const DeviceSet held = resolve(runtime_->machine(), running.devices);
      if (!wanted.empty() && std::ranges::includes(held, wanted)) return add_user();
      // The next runtime gets both sets of devices, so that calls which take turns need no further start. Unified
      // memory is left out, since it cannot span every pair of devices.
      if (!wanted.empty() && !std::ranges::includes(wanted, held) && options.memory == MemoryMode::explicit_copies) {
        wanted.insert(held.begin(), held.end());
        options.devices = fmt::format("{}", fmt::join(wanted, ","));
      }
    }
    drain_and_stop(lock);
    return std::nullopt;
  }

  /// Starts the runtime and enters, or returns nothing if one is running. It keeps the GIL, because a start or a survey
  /// of the devices changes the environment and the signal handlers for a moment, and holds a file lock that a fork()
  /// would never release.
  std::optional<std::size_t> start(const RuntimeOptions& options, bool needs_machine) {
    const std::scoped_lock lock(mutex_);
    const bool was_running = runtime_ != nullptr;
    if (!was_running) make_runtime(options);
    if (needs_survey(options, needs_machine)) {
      runtime_->machine();
      is_surveyed_ = true;
    }
    return was_running ? std::nullopt : std::optional(add_user());
  }

  /// Returns the runtime with the call's own workers. Call it between entering and leaving.
  Lease lease(const Call& call, std::size_t user) const {
    Lease lease{*runtime_, {}, call.partitioner, runtime_->empty_report(), call.priority, fmt::format("call {}", user)};
    const bool wants_all = call.options.devices == runtime_->options().devices;
    const DeviceSet wanted = wants_all ? DeviceSet{} : resolve(runtime_->machine(), call.options.devices);
    const auto choice_of = [&](const Worker& worker) -> std::string {
      if (!worker.is_device()) return "cpu";
      const auto& devices = runtime_->machine().devices;
      return name_of(*std::ranges::find(devices, worker.name, [](const DeviceInfo& d) { return d.worker.name; }));
    };
    for (const Worker& worker : runtime_->workers()) {
      if (wanted.empty() || wanted.contains(choice_of(worker))) lease.workers.push_back(worker.name);
    }
    return lease;
  }

  /// Passes the workers' warnings to Python, so it needs the GIL. Throws if a filter makes a warning an error.
  void issue_warnings() {
    while (true) {
      std::unique_lock lock(warnings_mutex_);
      if (warnings_.empty()) return;
      const std::string text = std::move(warnings_.front());
      warnings_.pop_front();
      lock.unlock();
      // As a format's argument, a driver's text need not be valid UTF-8.
      if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", text.c_str()) != 0) throw nanobind::python_error();
    }
  }

  void leave(std::size_t user) {
    const std::scoped_lock lock(mutex_);
    users_.erase(user);
    if (users_.empty()) changed_.notify_all();
  }

  void stop() {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return !draining_; });
    drain_and_stop(lock);
  }

  void stop_at_exit() {
    if (!forked_after_start_) release_buffers_and_stop(false);
  }

  void after_fork() { forked_after_start_ = has_started_; }

  /// Throws std::runtime_error where a call would deadlock, so call it before any lock is taken.
  void require_usable() const {
    if (forked_after_start_) {
      throw std::runtime_error(
          "yoke cannot run in a process that was forked after its workers started; use multiprocessing's 'spawn' or "
          "'forkserver' start method, or fork before the first computation");
    }
    if (is_inside_call()) throw std::runtime_error("yoke cannot compute in a signal handler that has interrupted it");
  }

  void register_owner(BufferOwner* owner) {
    const std::scoped_lock lock(owners_mutex_);
    owners_.insert(owner);
  }

  void destroy_owner(BufferOwner* owner) {
    if (forked_after_start_ || forked_during_call()) return;
    // The owner is destroyed under the lock, so that none of its buffers outlives the runtime.
    const std::scoped_lock lock(owners_mutex_);
    owners_.erase(owner);
    delete owner;
  }

 private:
  void make_runtime(RuntimeOptions options) {
    has_started_ = true;
    // A worker's thread must not wait for the GIL, so its warnings wait for a call's end.
    options.warn = [this](const std::string& text) {
      const std::scoped_lock warnings_lock(warnings_mutex_);
      warnings_.push_back(text);
    };
    runtime_ = std::make_unique<Runtime>(options);
    is_surveyed_ = options.devices != "cpu";
  }

  // A runtime of CPUs alone loads no driver until it is first asked for its machine.
  bool needs_survey(const RuntimeOptions& options, bool needs_machine) const {
    return !is_surveyed_ && (needs_machine || options.devices != runtime_->options().devices);
  }

  // Numbers are used again, so that a call finds the evaluator that an earlier one left under its name.
  std::size_t add_user() {
    std::size_t number = 1;
    while (!users_.insert(number).second) ++number;
    return number;
  }

  void wait(std::unique_lock<std::mutex>& lock, const std::function<bool()>& ready) {
    while (!changed_.wait_for(lock, std::chrono::milliseconds(100), ready)) {
      lock.unlock();
      check_call();
      lock.lock();
    }
  }

  void drain_and_stop(std::unique_lock<std::mutex>& lock) {
    const auto reopen = [&] {
      if (!lock.owns_lock()) lock.lock();
      draining_ = false;
      changed_.notify_all();
    };
    draining_ = true;
    try {
      wait(lock, [&] { return users_.empty(); });
      release_buffers_and_stop(true);
    } catch (...) {
      reopen();
      throw;
    }
    reopen();
  }

  void release_buffers_and_stop(bool keep) {
    const std::scoped_lock lock(owners_mutex_);
    for (BufferOwner* owner : owners_) owner->release_buffers(keep);
    runtime_.reset();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Runtime> runtime_;
  std::set<std::size_t> users_;  // the numbers of the running calls
  bool is_surveyed_ = false;
  bool draining_ = false;  // New calls wait meanwhile, or a busy process could never change its runtime.
  bool has_started_ = false;
  bool forked_after_start_ = false;
  std::mutex owners_mutex_;
  std::set<BufferOwner*> owners_;
  std::mutex warnings_mutex_;
  std::deque<std::string> warnings_;
};

/// Leaves the shared runtime at the end of a scope.
struct LeaveGuard {
  ~LeaveGuard() { SharedRuntime::get().leave(user); }

  std::size_t user;
};

}  // namespace

void ReportSum::add(const Report& part) {
  total.partitioner = part.partitioner;
  total.memory = part.memory;
  total.seconds += part.seconds;
  total.shared_pages += part.shared_pages;
  total.faults.insert(total.faults.end(), part.faults.begin(), part.faults.end());
  if (part.verified) total.verified = total.verified.value_or(true) && *part.verified;
  for (const auto& [phase, seconds] : part.phases) total.phases[phase] += seconds;
  for (const WorkerReport& more : part.workers) {
    total.items += more.items;
    const auto share =
        std::ranges::find(total.workers, more.worker.name, [](const WorkerReport& each) { return each.worker.name; });
    share == total.workers.end() ? total.workers.push_back(more) : share->add(more);
  }
}

RunOptions Lease::run_options() const {
  return {.partitioner = [text = partitioner] { return std::shared_ptr(make_partitioner(text)); },
          .workers = workers,
          .progress = [](std::size_t /*done*/, std::size_t /*total*/) { check_call(); },
          .priority = priority,
          .name = name};
}

void Lease::add(const Report& part) {
  if (!part.workers.empty()) report.add_work(part);
  for (const auto& [phase, seconds] : part.phases) report.phases[phase] += seconds;
}

void run_on_runtime(const Call& call, const std::function<void(Lease&)>& body) {
  SharedRuntime& shared = SharedRuntime::get();
  shared.require_usable();
  RuntimeOptions options = call.options;
  Report report;
  const CallScope scope(call);
  std::optional<std::size_t> entered;
  const auto attempt = [&] {
    if (!entered) {
      check_call();
      entered = shared.enter(options, call.needs_machine);
    }
    if (!entered) return;
    const LeaveGuard guard{*entered};
    const auto start = std::chrono::steady_clock::now();
    Lease lease = shared.lease(call, guard.user);
    body(lease);
    report = std::move(lease.report);
    std::erase_if(report.workers,
                  [&](const WorkerReport& share) { return std::ranges::count(lease.workers, share.worker.name) == 0; });
    report.partitioner = call.partitioner;
    report.seconds = seconds_since(start);
    report.phases["other"] = std::max(0.0, report.seconds - report.phases["compute"]);
  };
  try {
    run_without_gil(attempt);
    while (!entered) {
      entered = shared.start(options, call.needs_machine);
      run_without_gil(attempt);
    }
  } catch (const std::runtime_error&) {
    if (entered) shared.issue_warnings();
    throw;
  }
  for (ReportSum* sum : call.sums) sum->add(report);
  shared.issue_warnings();
}

void stop_runtime() {
  SharedRuntime::get().require_usable();
  run_without_gil([] { SharedRuntime::get().stop(); });
}

void prepare_shared_runtime() {
  SharedRuntime::get();
  watch_process([] { SharedRuntime::get().stop_at_exit(); });
  pthread_atfork(nullptr, nullptr, [] { SharedRuntime::get().after_fork(); });
}

void register_owner(BufferOwner* owner) { SharedRuntime::get().register_owner(owner); }

void destroy_owner(BufferOwner* owner) { SharedRuntime::get().destroy_owner(owner); }

}  // namespace yoke::python
