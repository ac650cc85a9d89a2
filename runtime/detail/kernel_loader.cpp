#include "yoke/runtime/detail/kernel_loader.hpp"

#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "yoke/runtime/common/failure.hpp"
#include "yoke/runtime/detail/machine/cache.hpp"
#include "yoke/runtime/detail/machine/process.hpp"

namespace yoke::detail {
namespace {

std::atomic<bool> loads_outlast_loaders = false;
std::atomic<std::size_t> running_loads = 0;
std::atomic<std::size_t> overdue_loads = 0;

// The wait has a limit, since a lost device's driver may never return.
void wait_for_loads(const std::atomic<std::size_t>& count) {
  using namespace std::chrono_literals;
  const auto end = std::chrono::steady_clock::now() + 30s;
  while (count != 0 && !is_forked_child() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(1ms);
}

// A program may call exit() while its runtime lives, and a compiler crashes if its static objects are destroyed under
// it. The main thread's own objects are destroyed before any of those.
struct ExitAfterLoads {
  ~ExitAfterLoads() { wait_for_loads(running_loads); }
};
[[maybe_unused]] const bool exit_waits_for_loads = [] {
  [[maybe_unused]] thread_local const ExitAfterLoads guard;
  return std::at_quick_exit([] { wait_for_loads(overdue_loads); }) == 0;
}();

/// A file in the cache, with a byte for each process that began a load and has not ended it. It goes when one does.
class LoadAttempt {
 public:
  explicit LoadAttempt(const std::string& name) {
    constexpr std::size_t kMostAbandoned = 2;
    failure_of([&] {  // the count only saves time
      path_ = cache_directory() / "unfinished-kernels" / digest(name);
      const std::size_t abandoned = load_cached(path_).value_or("").size();
      is_overdue_ = abandoned >= kMostAbandoned;
      if (is_overdue_) {
        ++overdue_loads;
      } else {
        store_cached(path_, std::string(abandoned + 1, '.'));
      }
    });
  }
  LoadAttempt(const LoadAttempt&) = delete;
  LoadAttempt& operator=(const LoadAttempt&) = delete;
  ~LoadAttempt() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
    if (is_overdue_) --overdue_loads;
  }

 private:
  std::filesystem::path path_;
  bool is_overdue_ = false;
};

}  // namespace

KernelLoader::~KernelLoader() {
  for (auto& [key, entry] : entries_) {
    if (!entry.background) continue;
    if (loads_outlast_loaders && !*entry.background->ended) {
      entry.thread.detach();
    } else {
      entry.thread.join();
    }
  }
}

// Waits for an entry's load. One that failed is forgotten, so that a later job tries again.
void* KernelLoader::collect(const std::string& key) {
  Entry& entry = entries_.at(key);
  entry.thread.join();
  const std::shared_ptr<Background> result = std::move(entry.background);
  if (const std::exception_ptr error = std::exchange(result->error, nullptr)) {
    entries_.erase(key);
    std::rethrow_exception(error);
  }
  entry.kernel = std::move(result->kernel);
  return entry.kernel.get();
}

void* KernelLoader::find(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  const Entry& entry = found->second;
  return entry.background && *entry.background->ended ? collect(key) : entry.kernel.get();
}

void* KernelLoader::load_now(const std::string& key, const Load& load) {
  if (entries_.contains(key)) return collect(key);
  std::shared_ptr<void> kernel = load();
  return entries_.emplace(key, Entry{std::move(kernel)}).first->second.kernel.get();
}

LoadEnded KernelLoader::load_in_background(const std::string& key, Load load) {
  Entry& entry = entries_[key];
  if (entry.background) return entry.background->ended;
  entry.background = std::make_shared<Background>();
  ++running_loads;
  try {
    entry.thread =
        std::thread([shared = entry.background, name = model_ + '\n' + key, load = std::move(load)]() mutable {
          pthread_setname_np(pthread_self(), "yoke compiler");
          try {
            const LoadAttempt attempt(name);
            shared->kernel = load();
          } catch (...) {
            shared->error = std::current_exception();
          }
          // Letting go of these may call the driver, which must be over before the process may exit.
          load = nullptr;
          *std::exchange(shared, nullptr)->ended = true;
          --running_loads;
        });
  } catch (const std::system_error&) {
    --running_loads;
    entries_.erase(key);
    return nullptr;
  }
  return entry.background->ended;
}

void leave_compilers_running() { loads_outlast_loaders = true; }

bool compilers_are_running() { return running_loads != 0; }

void wait_for_compilers() { wait_for_loads(running_loads); }

}  // namespace yoke::detail
