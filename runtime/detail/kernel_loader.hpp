// Compiles and loads a device's kernels, in the background if other workers can do the job meanwhile.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <unordered_map>

namespace yoke::detail {

/// Becomes true when a load in the background has ended, well or not. Any thread may read it.
using LoadEnded = std::shared_ptr<const std::atomic<bool>>;

/// Leaves a codelet whose kernel is being loaded in the background, so that its chunk can be taken back.
class KernelNotReady : public std::runtime_error {
 public:
  explicit KernelNotReady(const std::string& name) : std::runtime_error("kernel '" + name + "' is being compiled") {}
};

/// One device's loaded kernels, by key. Only the device's thread calls it.
class KernelLoader {
 public:
  /// Returns the backend's record of a loaded kernel, which is never null. It owns what it uses, since it may run on
  /// any thread, and may outlast the loader.
  using Load = std::function<std::shared_ptr<void>()>;

  /// `model` names the kind of device, in the count of loads that no process saw to their end.
  explicit KernelLoader(std::string model) : model_(std::move(model)) {}
  KernelLoader(const KernelLoader&) = delete;
  KernelLoader& operator=(const KernelLoader&) = delete;
  /// Waits for the loads in the background, unless leave_compilers_running() has been called.
  ~KernelLoader();

  /// Returns the kernel if it is loaded, and otherwise null. If its load in the background has failed, this throws that
  /// error, once.
  void* find(const std::string& key);

  /// Loads a kernel that find() did not return, or waits for the load that is under way. Throws what the load throws.
  void* load_now(const std::string& key, const Load& load);

  /// Starts to load a kernel that find() did not return, unless that is under way. Returns null if no thread can be
  /// had.
  LoadEnded load_in_background(const std::string& key, Load load);

 private:
  /// What a load in the background shares with the loader.
  struct Background {
    std::shared_ptr<void> kernel;
    std::exception_ptr error;
    std::shared_ptr<std::atomic<bool>> ended = std::make_shared<std::atomic<bool>>(false);
  };

  struct Entry {
    std::shared_ptr<void> kernel;
    std::shared_ptr<Background> background{};  // this and the thread are set until the load has been collected
    std::thread thread{};
  };

  void* collect(const std::string& key);

  std::string model_;
  std::unordered_map<std::string, Entry> entries_;
};

/// From now on, a loader's destructor does not wait for its loads. exit() still does. quick_exit() waits only for a
/// load that two earlier processes left unfinished, so that a series of short runs gets its kernel into the cache.
void leave_compilers_running();

/// Returns true while some load is running in the background.
bool compilers_are_running();

/// Waits for those loads. A new runtime must, since it changes the environment, which compilers read.
void wait_for_compilers();

}  // namespace yoke::detail
