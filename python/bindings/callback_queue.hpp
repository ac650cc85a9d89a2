// Lets any thread have Python code run by the thread that made a call.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace yoke::python {

/// A worker that took the GIL could be stopped for good by the interpreter's end while it holds the engine's lock, and
/// Ctrl-C could not reach the code that it runs. So workers queue their callbacks, and the caller's thread runs them in
/// order, while a thread of its own does the call's work.
///
/// A callback may outlive the thread that queued it, so it must own what it uses, and own no Python object.
class CallbackQueue {
 public:
  using Callback = std::function<void()>;

  /// Runs `work` on a new thread, and the callbacks on this one, with the GIL. Call it once, in a body of
  /// run_without_gil(). Throws what a callback or check_interrupt() throws, and otherwise what `work` throws.
  void serve(const std::function<void()>& work);

  /// Returns true once `work` has ended, or should end because serve() is to throw.
  bool is_closed() const;

  /// Queues a callback without waiting. A closed queue drops it.
  void post(Callback callback);

  /// Queues a callback and waits for its result. Throws std::runtime_error if the queue closes first.
  template <class Question>
  auto ask(Question question) {
    const auto answer = std::make_shared<std::optional<decltype(question())>>();
    await([answer, question = std::move(question)] { answer->emplace(question()); });
    return std::move(*answer).value();  // NOLINT(bugprone-unchecked-optional-access)
  }

 private:
  void await(Callback callback);
  void run_until_closed();
  void close();

  mutable std::mutex mutex_;
  std::condition_variable asked_;
  std::condition_variable answered_;
  std::deque<Callback> pending_;
  std::uint64_t queued_ = 0;    // the callbacks ever queued
  std::uint64_t finished_ = 0;  // those of them that have returned
  bool is_closed_ = false;
};

}  // namespace yoke::python
