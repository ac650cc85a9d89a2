// An event count, on which worker threads and waiting callers sleep.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace yoke::detail {

/// Lets a thread sleep until something has happened since it last looked. Any thread or callback may notify it.
class Wakeup {
 public:
  std::uint64_t notifications() const { return notifications_; }

  void notify() {
    ++notifications_;
    if (sleepers_ == 0) return;  // a thread that comes to sleep later sees the new count
    // A sleeper that has seen the old count holds the mutex until it waits.
    mutex_.lock();
    mutex_.unlock();
    changed_.notify_all();
  }

  /// Sleeps until notifications() differs from `seen`.
  void wait(std::uint64_t seen) {
    sleep([&](auto& lock) { changed_.wait(lock, [&] { return notifications_ != seen; }); });
  }

  void wait_for(std::uint64_t seen, std::chrono::nanoseconds limit) {
    sleep([&](auto& lock) { changed_.wait_for(lock, limit, [&] { return notifications_ != seen; }); });
  }

 private:
  template <class Wait>
  void sleep(const Wait& wait) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wait(lock);
    --sleepers_;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> notifications_ = 0;
  std::atomic<int> sleepers_ = 0;
};

}  // namespace yoke::detail
