#include "yoke/python/bindings/gil.hpp"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <thread>
#include <utility>

namespace yoke::python {
namespace {

// This unwinds an interrupted call. It is no std::exception, so that no handler takes it for a failed job.
struct Interrupted {};

std::atomic<int> calls_in_flight = 0;
std::atomic<bool> interpreter_ended = false;
bool was_forked_during_call = false;
void (*exit_action)() = nullptr;
thread_local PyThreadState* released_state = nullptr;

// Python ends a daemon thread that asks for the GIL too late with pthread_exit(), whose unwinding would abort at the
// first noexcept frame. Such a thread sleeps until the process ends instead.
void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

bool is_main_thread_in_call() { return released_state != nullptr && gettid() == getpid(); }

// exit() destroys the statics of OpenSSL, TBB and the drivers, which no daemon thread may then be using.
void end_calls() {
  if (was_forked_during_call) return;
  interpreter_ended = true;
  while (calls_in_flight != 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  exit_action();
}

}  // namespace

void watch_process(void (*at_exit)()) {
  exit_action = at_exit;
  Py_AtExit(end_calls);
  pthread_atfork(nullptr, nullptr, [] { was_forked_during_call = calls_in_flight != 0; });
}

bool forked_during_call() { return was_forked_during_call; }

bool is_inside_call() { return released_state != nullptr; }

void run_without_gil(const std::function<void()>& body) {
  if (was_forked_during_call) {
    throw std::runtime_error(
        "yoke cannot run in a process that was forked while another thread was calling it; use multiprocessing's "
        "'spawn' or 'forkserver' start method");
  }
  std::exception_ptr error;
  bool interrupted = false;
  ++calls_in_flight;
  PyThreadState* const outer = std::exchange(released_state, PyEval_SaveThread());
  try {
    body();
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (...) {
    error = std::current_exception();
  }
  --calls_in_flight;
  while (interpreter_ended) pause();
  take_gil(std::exchange(released_state, outer));
  if (interrupted) throw nanobind::python_error();  // This carries what Python's signal handler raised.
  if (error) std::rethrow_exception(error);
}

// Any other thread might be stopped for good while it waits for the GIL, and end_calls() would then never return.
bool try_with_gil(const std::function<void()>& body) {
  if (!is_main_thread_in_call()) return false;

  // Beside a busy thread, waiting for the GIL is held to a tenth of the time.
  static std::chrono::steady_clock::time_point not_before;
  const auto start = std::chrono::steady_clock::now();
  if (start < not_before) return false;
  take_gil(released_state);
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> release(released_state,
                                                                         [](PyThreadState*) { PyEval_SaveThread(); });
  not_before = start + 10 * (std::chrono::steady_clock::now() - start);
  body();
  return true;
}

void run_with_gil(const std::function<void()>& body, bool may_compute) {
  --calls_in_flight;
  while (interpreter_ended) pause();
  take_gil(released_state);
  const std::unique_ptr<PyThreadState, void (*)(PyThreadState*)> release(released_state, [](PyThreadState*) {
    ++calls_in_flight;  // The interpreter cannot end while this thread has the GIL.
    released_state = PyEval_SaveThread();
  });
  if (may_compute) released_state = nullptr;
  body();
}

nanobind::object call_python(nanobind::handle function, const nanobind::tuple& arguments) {
  PyObject* result = nullptr;
  try {
    result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr);
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

std::thread start_helper_thread(std::function<void()> work) {
  ++calls_in_flight;
  try {
    return std::thread([work = std::move(work)] {
      work();
      --calls_in_flight;
    });
  } catch (...) {
    --calls_in_flight;
    throw;
  }
}

bool has_interpreter_ended() { return interpreter_ended; }

void check_interrupt() {
  if (interpreter_ended) throw Interrupted{};
  if (!is_main_thread_in_call()) return;  // Only the main thread runs handlers.

  // Signals are checked only every 50 ms, since getting the GIL takes 5 ms beside a busy thread.
  static auto last = std::chrono::steady_clock::now();
  const auto now = std::chrono::steady_clock::now();
  if (now - last < std::chrono::milliseconds(50)) return;
  last = now;
  take_gil(released_state);
  const bool raised = PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  if (raised) throw Interrupted{};
}

}  // namespace yoke::python
