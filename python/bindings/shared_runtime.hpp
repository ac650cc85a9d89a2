// The process's one Runtime, which starts at the first call, and starts again for a call that it cannot serve.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

#include "yoke/python/bindings/gil.hpp"
#include "yoke/runtime/runtime.hpp"

namespace yoke::python {

/// The reports of many calls, added up. The GIL guards it.
struct ReportSum {
  void add(const Report& part);

  Report total;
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
  std::string partitioner;
  int priority = 0;
  std::vector<ReportSum*> sums;
  std::vector<CancelFlag*> cancel_flags;
  bool needs_machine = false;  ///< Set this if the call's body asks for Runtime::machine().
};

/// A call's use of the runtime, which cannot stop meanwhile.
struct Lease {
  /// Returns the call's options, with a progress callback that lets Ctrl-C or a cancelled session stop it.
  RunOptions run_options() const;
  /// Adds a job's work and phases to the call's report.
  void add(const Report& part);

  Runtime& runtime;
  std::vector<std::string> workers;
  std::string partitioner;
  Report report;
  int priority = 0;
  std::string name{};  ///< No other running call has it, so each has its own turn on the workers.
};

/// Runs `body` on a runtime that has the call's options, and adds its report to the call's sums. Call it with the GIL;
/// `body` runs without. No Buffer may outlive `body`, except in a BufferOwner. Throws what `body` or the runtime's
/// start throws, CallCancelled, and std::runtime_error in a forked child or a signal handler.
void run_on_runtime(const Call& call, const std::function<void(Lease&)>& body);

/// Does the same, and returns the result of `body`.
template <class Body>
auto on_runtime(const Call& call, const Body& body) {
  std::optional<decltype(body(std::declval<Lease&>()))> result;
  run_on_runtime(call, [&](Lease& lease) { result.emplace(body(lease)); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// Waits for the calls of other threads, and stops the runtime. Call with the GIL.
void stop_runtime();

/// Prepares for exit and fork(), and starts nothing. Call it once, on import.
void prepare_shared_runtime();

/// An object that keeps buffers between calls, and must release them before the runtime stops.
class BufferOwner {
 public:
  virtual ~BufferOwner() = default;
  /// Releases every buffer, while no call runs. With `keep` the object will be used again, so it saves what it needs.
  virtual void release_buffers(bool keep) = 0;
};

void register_owner(BufferOwner* owner);
void destroy_owner(BufferOwner* owner);

/// Makes a BufferOwner that the shared runtime knows of for as long as it lives.
template <class T, class... Arguments>
std::shared_ptr<T> make_buffer_owner(Arguments&&... arguments) {
  std::shared_ptr<T> owner(new T(std::forward<Arguments>(arguments)...), destroy_owner);
  register_owner(owner.get());
  return owner;
}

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
  using Idle = std::multimap<std::tuple<std::string, std::vector<std::string>, int, std::string>, Evaluator>;
  static constexpr std::size_t kMostIdle = 64;

  virtual Evaluator make(Runtime& runtime, RunOptions options) const = 0;

  Idle::node_type take(const Lease& lease) {
    const std::scoped_lock lock(mutex_);
    if (!first_) first_ = std::make_unique<Evaluator>(make(lease.runtime, lease.run_options()));
    const std::tuple choice{lease.partitioner, lease.workers, lease.priority, lease.name};
    const auto found = idle_.find(choice);
    return idle_.extract(found != idle_.end() ? found : idle_.emplace(choice, first_->with(lease.run_options())));
  }

  std::mutex mutex_;
  std::unique_ptr<Evaluator> first_;
  Idle idle_;
};

}  // namespace yoke::python
