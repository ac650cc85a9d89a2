// Runs long calls without the GIL, and keeps them safe from Ctrl-C, fork() and the interpreter's end.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <optional>
#include <thread>

namespace yoke::python {

/// Installs the hooks for exit and fork(); call it once, on import. `at_exit` runs when the interpreter has ended and
/// every call has left.
void watch_process(void (*at_exit)());

/// Returns true in a child that was forked while another thread was in a call, and may have held any lock.
bool forked_during_call();

/// Releases the GIL while `body` runs, so that must not touch Python. Throws what `body` or a signal handler throws,
/// and std::runtime_error if forked_during_call().
void run_without_gil(const std::function<void()>& body);

/// Does the same, and returns the result of `body`.
template <class Body>
auto without_gil(const Body& body) {
  std::optional<decltype(body())> result;
  run_without_gil([&] { result.emplace(body()); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

/// Runs Python's signal handlers from inside such a body, and unwinds the call if one raises or the interpreter ends.
/// It takes the GIL, so hold no lock that a thread with the GIL may wait for.
void check_interrupt();

/// Runs `body` with the GIL from inside such a body, and throws what it throws. It declines, and returns false, on any
/// thread but the main one, and for a while after the GIL was slow to come. Hold no lock, as for check_interrupt().
bool try_with_gil(const std::function<void()>& body);

/// Does the same on any thread, and never declines. If the interpreter ends meanwhile, the thread sleeps for good and
/// the process does not wait for it, so hold no lock. With `may_compute`, is_inside_call() is false meanwhile.
void run_with_gil(const std::function<void()>& body, bool may_compute = false);

/// Calls a user's Python code, with the GIL. Throws nanobind::python_error. If the interpreter ends meanwhile, the
/// thread sleeps for good, since C++ frames must not be unwound without the GIL.
nanobind::object call_python(nanobind::handle function, const nanobind::tuple& arguments);

/// Starts a thread for part of such a body. The process's exit waits for it, so it must call check_interrupt() or
/// has_interpreter_ended() as it goes.
std::thread start_helper_thread(std::function<void()> work);

bool has_interpreter_ended();

/// Returns true in Python code that runs inside such a body: a signal handler, or a partitioner.
bool is_inside_call();

}  // namespace yoke::python
