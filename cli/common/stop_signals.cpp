#include "yoke/cli/common/stop_signals.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <future>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/workloads/checkpoint.hpp"

namespace yoke::cli {
namespace {

constexpr std::array kStopSignals{SIGTERM, SIGINT, SIGUSR1};
// A stop may take two seconds in all, and the rest of those is for the operating system to end the process.
constexpr std::chrono::milliseconds kTimeToSave{1600};

std::atomic<pthread_t> watching_thread;
std::atomic<bool> job_is_over;

// A library may start threads when it is loaded, before the signals are blocked. Such a thread passes its signal on.
void pass_to_watcher(int signal) {
  if (!job_is_over) pthread_kill(watching_thread, signal);
}

[[noreturn]] void exit_now(int status, const std::string& message) {
  formats::remove_unfinished_outputs();
  std::signal(SIGPIPE, SIG_IGN);
  if (!message.empty()) std::fputs(fmt::format("yoke: {}\n", message).c_str(), stderr);
  std::quick_exit(status);
}

}  // namespace

StopSignals::StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kStopSignals) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  job_is_over = false;
  watcher_ = std::thread(&StopSignals::watch, this, signals);
  watching_thread = watcher_.native_handle();
  for (const int signal : kStopSignals) std::signal(signal, pass_to_watcher);
}

StopSignals::~StopSignals() {
  end_job();
  pthread_kill(watcher_.native_handle(), SIGUSR1);
  watcher_.join();
}

void StopSignals::save_to(Checkpoint& checkpoint) {
  const std::scoped_lock lock(mutex_);
  checkpoint_ = &checkpoint;
}

void StopSignals::end_job() {
  const std::scoped_lock lock(mutex_);
  job_is_over = true;
}

void StopSignals::watch(sigset_t signals) {
  int signal = 0;
  while (sigwait(&signals, &signal) != 0) {
  }
  if (waits_for_first_rank_ && !job_is_over) std::this_thread::sleep_for(kTimeToSave);
  const std::scoped_lock lock(mutex_);
  if (job_is_over) return;
  if (waits_for_first_rank_) exit_now(kStopped, "");

  const std::string name = signal == SIGTERM ? "SIGTERM" : signal == SIGINT ? "SIGINT" : "SIGUSR1";
  if (checkpoint_ == nullptr) exit_now(kStopped, name + ": stopped before the work began; the same command resumes");
  std::future<bool> stopped = std::async(std::launch::async, &Checkpoint::stop, checkpoint_);
  if (stopped.wait_for(kTimeToSave) != std::future_status::ready)
    exit_now(kStopped, name + ": stopped with no time for another save; the same command resumes from the last one");
  bool has_stopped = false;
  if (const auto why = yoke::failure_of([&] { has_stopped = stopped.get(); }))
    exit_now(1, fmt::format("{}: {}", name, *why));
  if (has_stopped) exit_now(kStopped, name + ": saved and stopped; the same command resumes");
}

}  // namespace yoke::cli
