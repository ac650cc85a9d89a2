#include "yoke/python/bindings/callback_queue.hpp"

#include <stdexcept>
#include <utility>

#include "yoke/python/bindings/gil.hpp"

namespace yoke::python {
namespace {

// Neither a signal nor the interpreter's end wakes a thread that waits here, so it looks this often.
constexpr std::chrono::milliseconds kQueuePollInterval{50};

}  // namespace

void CallbackQueue::serve(const std::function<void()>& work) {
  std::exception_ptr work_error;
  std::thread helper = start_helper_thread([&] {
    try {
      work();
    } catch (...) {
      work_error = std::current_exception();
    }
    close();
  });
  try {
    run_until_closed();
  } catch (...) {
    close();
    helper.join();
    throw;
  }
  helper.join();
  if (work_error) std::rethrow_exception(work_error);
}

void CallbackQueue::run_until_closed() {
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    asked_.wait_for(lock, kQueuePollInterval, [&] { return is_closed_ || !pending_.empty(); });
    is_last = is_closed_;
    const std::deque<Callback> callbacks = std::exchange(pending_, {});
    lock.unlock();
    if (!callbacks.empty()) {
      run_with_gil([&] {
        for (const Callback& callback : callbacks) callback();
      });
      lock.lock();
      finished_ += callbacks.size();
      lock.unlock();
      answered_.notify_all();
    }
    if (!is_last) check_interrupt();
  }
}

void CallbackQueue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  asked_.notify_all();
  answered_.notify_all();
}

bool CallbackQueue::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return is_closed_;
}

// This wakes nobody, since a question usually follows at once, and one wake-up then serves both.
void CallbackQueue::post(Callback callback) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  pending_.push_back(std::move(callback));
  ++queued_;
}

void CallbackQueue::await(Callback callback) {
  std::unique_lock lock(mutex_);
  if (!is_closed_) {
    pending_.push_back(std::move(callback));
    const std::uint64_t ticket = ++queued_;
    lock.unlock();
    asked_.notify_one();
    lock.lock();
    while (finished_ < ticket && !is_closed_ && !has_interpreter_ended()) answered_.wait_for(lock, kQueuePollInterval);
    if (finished_ >= ticket) return;
  }
  throw std::runtime_error("the Python call that the partitioner belongs to has ended");
}

}  // namespace yoke::python
