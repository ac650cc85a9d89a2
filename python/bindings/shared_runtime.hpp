// The process's one Runtime, which starts at the first call, and starts again for a call that it cannot serve.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

#include "yoke/python/bindings/buffer_owner.hpp"
#include "yoke/python/bindings/gil.hpp"
#include "yoke/runtime/runtime.hpp"

namespace yoke::python {

/// The reports of many calls, added up. The GIL guards it.
struct ReportSum {
  void add(const Report& part);

  /// Returns the total, under the name that Python's reports have.
  Report named_total() const;
  /// Writes a report and a trace, each whole or not at all. An empty path stands for none. Call it with the GIL. Throws
  /// std::invalid_argument for a file that cannot be made, and std::runtime_error if writing fails.
  void write(const std::string& report, const std::string& trace) const;

  bool keeps_timeline = false;  ///< It keeps the first kMostTracedChunks chunks, in the time of the process.
  Report total{};
  std::size_t calls = 0;
  std::size_t chunks_left_out = 0;
};

/// Any thread may set this, to stop the calls of a Session.
struct CancelFlag {
  std::atomic<bool> is_set = false;
};

/// This unwinds a cancelled call, and becomes yoke.CancelledError. It is no std::exception, so that no handler takes
/// it for a failed job.
struct CallCancelled {
  static const char* what() { return "the call's session was cancelled"; }
};

/// How one call is to run.
struct Call {
  RuntimeOptions options;
  std::string partitioner{};
  nanobind::handle host{};  ///< If it is set, this yoke._partitioner.Host supplies the partitioners instead.
  bool is_swept = false;  ///< It takes its workers from the running case of a sweep, and with no host its partitioner.
  int priority = 0;
  std::vector<ReportSum*> sums{};
  std::vector<CancelFlag*> cancel_flags{};
  std::string trace{};                  ///< The call writes its own trace here, unless this is empty.
  std::shared_ptr<ReportSum> traced{};  ///< This is the one of `sums` for that trace.
  bool needs_machine = false;           ///< Set this if the call's body asks for Runtime::machine().
};

/// A call's use of the runtime, which cannot stop meanwhile.
struct Lease {
  using Choice = std::tuple<std::string, std::vector<std::string>, int, std::string, bool>;

  /// Returns the call's options, with a progress callback that lets Ctrl-C or a cancelled session stop it.
  RunOptions run_options() const;
  /// Adds a job's work and phases to the call's report.
  void add(const Report& part);

  /// Returns false if the call's partitioners are written in Python, and so serve no later call.
  bool may_keep_partitioners() const { return !partitioner.empty(); }
  /// Calls that may keep their partitioners, and have equal choices, have the same run_options().
  Choice choice() const { return {partitioner, workers, priority, name, timeline}; }

  Runtime& runtime;
  std::vector<std::string> workers;
  std::string partitioner;
  Report report;
  int priority = 0;
  std::string name{};  ///< No other running call has it, so each has its own turn on the workers.
  bool timeline = false;
  PartitionerFactory own_partitioner{};  ///< If it is set, `partitioner` is only a key.
};

/// Runs `body` on a runtime that has the call's options, and adds its report to the call's sums. Call it with the GIL;
/// `body` runs without, and on another thread if the partitioner is written in Python. No Buffer may outlive `body`,
/// except in a BufferOwner. Throws what `body`, the partitioner or the runtime's start throws, CallCancelled, and
/// std::runtime_error in a forked child, a signal handler or a partitioner.
void run_on_runtime(const Call& call, const std::function<void(Lease&)>& body);

/// Does the same, and returns the result of `body`.
template <class Body>
auto on_runtime(const Call& call, const Body& body) {
  std::optional<decltype(body(std::declval<Lease&>()))> result;
  run_on_runtime(call, [&](Lease& lease) { result.emplace(body(lease)); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// Throws std::runtime_error in a forked child, a signal handler or a partitioner, as run_on_runtime() would.
void require_usable_runtime();

/// Waits for the calls of other threads, and stops the runtime. Call with the GIL.
void stop_runtime();

/// Prepares for exit and fork(), and starts nothing. Call it once, on import.
void prepare_shared_runtime();

/// Stops the process's runtime for a scope, since a sweep starts runtimes of its own. Calls run on those while they are
/// lent, and otherwise wait. Use it with the GIL.
class RuntimeReservation {
 public:
  /// Waits for the calls of other threads. Throws std::runtime_error if a sweep is running, and as run_on_runtime().
  RuntimeReservation();
  RuntimeReservation(const RuntimeReservation&) = delete;
  RuntimeReservation& operator=(const RuntimeReservation&) = delete;
  ~RuntimeReservation();

  /// Runs `body` without the GIL, while every thread's calls use `runtime`, and swept ones `swept` too. It then waits
  /// for those calls and releases every buffer, so that the runtime may stop.
  void lend(Runtime& runtime, const RunOptions& swept, const std::function<void()>& body) const;
};

/// The evaluators of one key, which share its tables. A call has one to itself, so that the report is its own, and
/// hands it on, so that what the partitioners have learnt is kept.
template <class Evaluator>
class EvaluatorPool : public BufferOwner {
 public:
  template <class Body>
  auto use(Lease& lease, const Body& body) {
    auto mine = take(lease);
    auto result = body(std::as_const(mine.mapped()));
    lease.add(mine.mapped().take_report());
    if (!lease.may_keep_partitioners()) return result;
    const std::scoped_lock lock(mutex_);
    if (idle_.size() >= kMostIdle) idle_.clear();
    idle_.insert(std::move(mine));
    return result;
  }

  void release_buffers(bool /*keep*/) override {
    idle_.clear();
    first_.reset();
  }

 private:
  using Idle = std::multimap<Lease::Choice, Evaluator>;
  static constexpr std::size_t kMostIdle = 64;

  virtual Evaluator make(Runtime& runtime, RunOptions options) const = 0;

  Idle::node_type take(const Lease& lease) {
    const std::scoped_lock lock(mutex_);
    if (!first_) first_ = std::make_unique<Evaluator>(make(lease.runtime, lease.run_options()));
    const Lease::Choice choice = lease.choice();
    const auto found = idle_.find(choice);
    return idle_.extract(found != idle_.end() ? found : idle_.emplace(choice, first_->with(lease.run_options())));
  }

  std::mutex mutex_;
  std::unique_ptr<Evaluator> first_;
  Idle idle_;
};

}  // namespace yoke::python
