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
#include "yoke/python/bindings/partitioner.hpp"
#include "yoke/runtime/common/phase_timer.hpp"
#include "yoke/runtime/common/report_files.hpp"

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
// On a call's helper thread, this is the queue of its Python partitioners. It closes if they raise, or at Ctrl-C.
thread_local const CallbackQueue* queue_of_this_thread = nullptr;

/// Returns the seconds since the first runtime was about to start.
double process_seconds() {
  static const auto epoch = std::chrono::steady_clock::now();
  return seconds_since(epoch);
}

/// Unwinds this thread's call if it was cancelled or interrupted. Hold no lock, as for check_interrupt().
void check_call() {
  if (call_of_this_thread != nullptr) {
    for (const CancelFlag* flag : call_of_this_thread->cancel_flags) {
      if (flag->is_set) throw CallCancelled{};
    }
  }
  if (queue_of_this_thread != nullptr && queue_of_this_thread->is_closed()) throw CallCancelled{};
  check_interrupt();
}

/// Makes a call this thread's own for a scope.
struct CallScope {
  explicit CallScope(const Call& call) { call_of_this_thread = &call; }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { call_of_this_thread = nullptr; }
};

/// The runtime, and the calls that use it.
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
    // A signal handler or a finaliser might call between two runs of this thread's own sweep.
    if (sweeper_ == std::this_thread::get_id() && runtime_ == nullptr) refuse_in_sweep("compute between two runs");
    wait(lock, [&] { return !draining_ && (!sweeper_ || runtime_ != nullptr); });
    if (runtime_ == nullptr || needs_survey(options, needs_machine)) return std::nullopt;
    const RuntimeOptions& running = runtime_->options();
    if (sweeper_ ||
        (running.cpus == options.cpus && running.memory == options.memory && running.placement == options.placement &&
         running.verify == options.verify && running.device_timeout_seconds == options.device_timeout_seconds)) {
      if (running.devices == options.devices) return add_user();
      DeviceSet wanted = resolve(runtime_->machine(), options.devices);
      const DeviceSet held = resolve(runtime_->machine(), running.devices);
      if (!wanted.empty() && std::ranges::includes(held, wanted)) return add_user();
      if (sweeper_) refuse_in_sweep(fmt::format("use the devices '{}', which are not the sweep's,", options.devices));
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
    if (!was_running && sweeper_) return std::nullopt;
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
    lease.timeline = std::ranges::any_of(call.sums, &ReportSum::keeps_timeline);
    lease.report.partitioner = call.partitioner;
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
    if (call.is_swept && swept_ != nullptr) {
      if (!swept_->workers.empty()) lease.workers = swept_->workers;
      lease.own_partitioner = swept_->partitioner;
      lease.partitioner = "(swept)";
      lease.report.partitioner = swept_->partitioner()->name();
    }
    return lease;
  }

  /// Turns the runtime's times into the process's, so that one trace can span several runtimes. `began` is when the
  /// call did. Call it between entering and leaving.
  void to_process_time(std::vector<ChunkReport>& timeline, double began) {
    if (timeline.empty()) return;
    std::unique_lock lock(mutex_);
    // A lent runtime's start is not known, so its first chunk is taken to start with its call.
    const double offset = started_at_.value_or(began - std::ranges::min(timeline, {}, &ChunkReport::start).start);
    started_at_ = offset;
    lock.unlock();
    for (ChunkReport& chunk : timeline) {
      chunk.start += offset;
      chunk.end += offset;
    }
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

  /// With `reserves`, no runtime starts until end_reservation().
  void stop(bool reserves) {
    std::unique_lock lock(mutex_);
    wait(lock, [&] { return !draining_ || sweeper_; });
    if (sweeper_) refuse_in_sweep(reserves ? "start another sweep" : "shut down");
    drain_and_stop(lock);
    if (!reserves) return;
    sweeper_ = std::this_thread::get_id();
    has_started_ = true;
  }

  void end_reservation() {
    if (forked_after_start_) return;
    const std::scoped_lock lock(mutex_);
    sweeper_.reset();
    changed_.notify_all();
  }

  void lend(Runtime& runtime, const RunOptions& swept) {
    const std::scoped_lock lock(mutex_);
    runtime_ = &runtime;
    swept_ = &swept;
    started_at_.reset();
    is_surveyed_ = runtime.options().devices != "cpu";
    changed_.notify_all();
  }

  // Nothing but the interpreter's end may cut this short, since the runtime is about to be destroyed.
  void take_back() {
    if (forked_after_start_) return;
    std::unique_lock lock(mutex_);
    draining_ = true;
    while (!changed_.wait_for(lock, std::chrono::milliseconds(100), [&] { return users_.empty(); })) {
      if (has_interpreter_ended()) return;
    }
    draining_ = false;
    runtime_ = nullptr;
    swept_ = nullptr;
    release_all_buffers(true);
  }

  void stop_at_exit() {
    if (!forked_after_start_) release_buffers_and_stop(false);
  }

  void after_fork() {
    forked_after_start_ = has_started_;
    if (forked_after_start_) abandon_owners();
  }

  /// Throws std::runtime_error where a call would deadlock, so call it before any lock is taken.
  void require_usable() const {
    if (forked_after_start_) {
      throw std::runtime_error(
          "yoke cannot run in a process that was forked after its workers started; use multiprocessing's 'spawn' or "
          "'forkserver' start method, or fork before the first computation");
    }
    if (is_inside_call()) {
      throw std::runtime_error("yoke cannot compute in a partitioner, or in a signal handler that has interrupted it");
    }
  }

 private:
  [[noreturn]] static void refuse_in_sweep(const std::string& action) {
    throw std::runtime_error(fmt::format("yoke cannot {} while a sweep is running", action));
  }

  void make_runtime(RuntimeOptions options) {
    has_started_ = true;
    // A worker's thread must not wait for the GIL, so its warnings wait for a call's end.
    options.warn = [this](const std::string& text) {
      const std::scoped_lock warnings_lock(warnings_mutex_);
      warnings_.push_back(text);
    };
    started_at_ = process_seconds();
    own_runtime_ = std::make_unique<Runtime>(options);
    runtime_ = own_runtime_.get();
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
    release_all_buffers(keep);
    runtime_ = nullptr;
    own_runtime_.reset();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<Runtime> own_runtime_;
  Runtime* runtime_ = nullptr;              // that one, or one that a sweep has lent
  std::optional<double> started_at_;        // when it started, by process_seconds()
  std::optional<std::thread::id> sweeper_;  // the thread whose sweep has the reservation
  const RunOptions* swept_ = nullptr;       // the sweep's running case
  std::set<std::size_t> users_;             // the numbers of the running calls
  bool is_surveyed_ = false;
  bool draining_ = false;  // New calls wait meanwhile, or a busy process could never change its runtime.
  bool has_started_ = false;
  bool forked_after_start_ = false;
  std::mutex warnings_mutex_;
  std::deque<std::string> warnings_;
};

/// Leaves the shared runtime at the end of a scope.
struct LeaveGuard {
  ~LeaveGuard() { SharedRuntime::get().leave(user); }

  std::size_t user;
};

/// Keeps other threads' calls from one partitioner object for a scope, since its state describes one batch at a time.
class TurnOnInstance {
 public:
  /// Waits for the turn, without the GIL. Null stands for no object.
  explicit TurnOnInstance(const void* instance) : instance_(instance) {
    while (instance_ != nullptr && !try_take()) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      check_call();
    }
  }
  TurnOnInstance(const TurnOnInstance&) = delete;
  TurnOnInstance& operator=(const TurnOnInstance&) = delete;
  ~TurnOnInstance() {
    const std::scoped_lock lock(mutex);
    taken.erase(instance_);
  }

 private:
  bool try_take() const {
    const std::scoped_lock lock(mutex);
    return taken.insert(instance_).second;
  }

  static inline std::mutex mutex;
  static inline std::set<const void*> taken;
  const void* instance_;
};

// The queue is closed when this returns, so no worker waits for Python once the call has left the runtime.
void run_with_python_partitioners(const Call& call, const void* instance, Lease& lease,
                                  const std::function<void(Lease&)>& body) {
  const TurnOnInstance turn(instance);
  const auto queue = std::make_shared<CallbackQueue>();
  lease.own_partitioner = python_partitioners(call.host, queue);
  lease.partitioner.clear();
  queue->serve([&] {
    const CallScope scope(call);
    queue_of_this_thread = queue.get();
    body(lease);
  });
}

}  // namespace

Report ReportSum::named_total() const {
  Report report = total;
  report.workload = "python";
  return report;
}

void ReportSum::write(const std::string& report, const std::string& trace) const {
  const Report copy = named_total();
  run_without_gil([&] { ReportFiles(report, trace).write(copy); });
  if (chunks_left_out == 0 || trace.empty()) return;
  const std::string text = fmt::format("the trace {} holds the first {} chunks, and leaves out {}", trace,
                                       kMostTracedChunks, chunks_left_out);
  if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", text.c_str()) != 0) throw nanobind::python_error();
}

void ReportSum::add(const Report& part) {
  ++calls;
  if (keeps_timeline) {
    const std::span kept =
        std::span(part.timeline).first(std::min(part.timeline.size(), kMostTracedChunks - total.timeline.size()));
    total.timeline.insert(total.timeline.end(), kept.begin(), kept.end());
    chunks_left_out += part.timeline.size() - kept.size();
  }
  total.partitioner = part.partitioner;
  total.memory = part.memory;
  total.seconds += part.seconds;
  total.shared_pages += part.shared_pages;
  total.faults.insert(total.faults.end(), part.faults.begin(), part.faults.end());
  if (part.verified) total.verified = total.verified.value_or(true) && *part.verified;
  for (const auto& [phase, seconds] : part.phases) total.phases[phase] += seconds;
  total.result.insert(part.result.begin(), part.result.end());
  for (const WorkerReport& more : part.workers) {
    total.items += more.items;
    const auto share =
        std::ranges::find(total.workers, more.worker.name, [](const WorkerReport& each) { return each.worker.name; });
    share == total.workers.end() ? total.workers.push_back(more) : share->add(more);
  }
}

RunOptions Lease::run_options() const {
  const auto named = [text = partitioner] { return std::shared_ptr(make_partitioner(text)); };
  return {.partitioner = own_partitioner ? own_partitioner : named,
          .workers = workers,
          .progress = [](std::size_t /*done*/, std::size_t /*total*/) { check_call(); },
          .timeline = timeline,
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
  std::optional<DelayedDestruction> delay;
  const void* instance = nullptr;
  if (call.host.is_valid()) {
    delay.emplace();
    if (const nanobind::object given = call.host.attr("instance"); !given.is_none()) instance = given.ptr();
  }
  std::optional<std::size_t> entered;
  const auto attempt = [&] {
    if (!entered) {
      check_call();
      entered = shared.enter(options, call.needs_machine);
    }
    if (!entered) return;
    const LeaveGuard guard{*entered};
    destroy_delayed_owners();
    const double began = process_seconds();
    Lease lease = shared.lease(call, guard.user);
    std::string partitioner = lease.report.partitioner;
    call.host.is_valid() ? run_with_python_partitioners(call, instance, lease, body) : body(lease);
    report = std::move(lease.report);
    if (lease.timeline) shared.to_process_time(report.timeline, began);
    std::erase_if(report.workers,
                  [&](const WorkerReport& share) { return std::ranges::count(lease.workers, share.worker.name) == 0; });
    report.partitioner = std::move(partitioner);
    report.seconds = process_seconds() - began;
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
  if (call.host.is_valid()) report.partitioner = nanobind::str(nanobind::object(call.host.attr("name"))).c_str();
  for (ReportSum* sum : call.sums) sum->add(report);
  if (call.traced) call.traced->write("", call.trace);
  shared.issue_warnings();
}

void require_usable_runtime() { SharedRuntime::get().require_usable(); }

void stop_runtime() {
  SharedRuntime::get().require_usable();
  run_without_gil([] { SharedRuntime::get().stop(false); });
}

RuntimeReservation::RuntimeReservation() {
  SharedRuntime::get().require_usable();
  run_without_gil([] { SharedRuntime::get().stop(true); });
}

RuntimeReservation::~RuntimeReservation() { SharedRuntime::get().end_reservation(); }

void RuntimeReservation::lend(Runtime& runtime, const RunOptions& swept, const std::function<void()>& body) const {
  SharedRuntime& shared = SharedRuntime::get();
  run_without_gil([&] {
    shared.lend(runtime, swept);
    try {
      body();
    } catch (...) {
      shared.take_back();
      throw;
    }
    shared.take_back();
  });
}

void prepare_shared_runtime() {
  SharedRuntime::get();
  watch_process([] { SharedRuntime::get().stop_at_exit(); });
  pthread_atfork(nullptr, nullptr, [] { SharedRuntime::get().after_fork(); });
}

}  // namespace yoke::python
