// Long calls: the GIL, Ctrl-C, fork() and the interpreter's end.
#pragma once

#include <functional>
#include <optional>

namespace yoke::python {

/// Called once, on import. `at_exit` runs when the interpreter has ended and every call has left.
void watch_process(void (*at_exit)());

/// True in a child that was forked while another thread was in a call, and may have held any lock.
bool forked_during_call();

/// `body` must not touch Python. Throws std::runtime_error if forked_during_call().
void run_without_gil(const std::function<void()>& body);

template <class Body>
auto without_gil(const Body& body) {
  std::optional<decltype(body())> result;
  run_without_gil([&] { result.emplace(body()); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// From inside such a body: runs Python's signal handlers, and unwinds the call if one raises or the interpreter ends.
/// It takes the GIL, so hold no lock that a thread with the GIL may wait for.
void check_interrupt();

/// True in a signal handler that check_interrupt() is running.
bool is_inside_call();

}  // namespace yoke::python
