// The runtime's side of a Device. opencl.cpp and cuda.cpp implement it; no_cuda.cpp stands in without the toolkit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "yoke/runtime/detail/device_error.hpp"
#include "yoke/runtime/detail/kernel_loader.hpp"
#include "yoke/runtime/detail/memory/unified.hpp"
#include "yoke/runtime/detail/starpu/memory_nodes.hpp"
#include "yoke/runtime/device.hpp"
#include "yoke/runtime/machine.hpp"

namespace yoke {
struct Launch;
}  // namespace yoke

namespace yoke::detail {

/// Only the worker's own thread uses a Backend, apart from the calls that pin memory.
class Backend : public Device {
 public:
  struct Failure {
    std::string error;
    std::optional<std::string> label{};  ///< the only codelet that it affects, or nothing for all
  };

  /// Says when a launch may leave its kernel to be loaded in the background, and throw KernelNotReady.
  enum class Deferring : std::uint8_t { never, until_launched, always };

  explicit Backend(Worker worker) : worker_(std::move(worker)), kernels_(worker_.model) {}
  const Worker& worker() const override { return worker_; }

  /// Forgets an error that an earlier call has left behind, so that it is not blamed on the next codelet.
  virtual void clear_error() {}

  /// Calls `done` when what is queued now has run, on some other thread or within fault(). It is never called if that
  /// work fails, or if this throws.
  virtual void when_drained(std::function<void()> done) = 0;

  /// Returns what went wrong, once queued work has failed, and otherwise an empty text. The device is unusable after a
  /// fault.
  virtual std::string fault() = 0;

  /// Allocates memory for the device's pool, which StarPU's own call frees later. Returns 0 when there is none to be
  /// had.
  virtual std::uintptr_t allocate(unsigned node, std::size_t bytes) = 0;

  /// Starts a copy to or from the device, on the stream or with the event that StarPU gave. StarPU's own copies abort
  /// where this throws DeviceError. `ended` is called as when_drained() calls `done`, but may be left out, so the
  /// caller must still poll.
  virtual void start_copy(const NodeCopy& request, void* channel, std::function<void()> ended) = 0;
  /// Returns true while a copy from start_copy() has not ended.
  virtual bool copying() = 0;

  /// Keeps a failure for the scheduler.
  void record_failure(Failure failure) {
    last_error_ = failure.error;
    failures_.push_back(std::move(failure));
  }
  std::vector<Failure> take_failures() { return std::exchange(failures_, {}); }
  const std::string& last_error() const { return last_error_; }

  /// These queue their work behind the kernels, on memory that a device pointer or a cl_mem names.
  virtual void zero(void* memory, std::size_t bytes) = 0;
  virtual void copy(void* to, std::size_t to_offset, void* from, Range from_bytes) = 0;

  /// Sleeps until the queued work has run.
  virtual void synchronize() = 0;

  /// Queues the zeroing of as much scratch as was asked for while `sees_secrets` was set.
  void wipe_scratch();

  /// Returns true if page-locked host memory speeds the device's copies.
  virtual bool wants_pinned() const { return true; }

  /// Returns page-locked zeros, or null if they cannot be had. On CUDA, a forked child does not get their pages.
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) const = 0;

  /// Keeps existing memory page-locked while the result lives. Returns null as allocate_pinned() does.
  virtual std::shared_ptr<void> pin(void* /*memory*/, std::size_t /*bytes*/) const { return nullptr; }

  /// Frees what the device's pool holds and does not use. It is called when there is no room for scratch.
  std::function<void()> free_unused_memory = [] {};

  /// The time spent compiling kernels since this was last cleared.
  double compile_seconds = 0;

  /// The launch whose device function is running, which says who answers for a kernel that does not compile.
  const Launch* running_launch = nullptr;

  Deferring deferring = Deferring::never;
  /// The load for which a launch threw KernelNotReady, since this was last cleared.
  LoadEnded awaited_load;

  /// The running codelet has a secret buffer.
  bool sees_secrets = false;

  /// Since this was last cleared, a kernel was queued, or the queue was shown to someone who may have queued one.
  mutable bool launched = false;

  /// The allocations that have failed so far. After each, StarPU evicts and tries again without end.
  std::size_t failed_allocations = 0;
  /// The copies started so far, which show the watchdog that the device makes progress.
  std::size_t started_copies = 0;

  /// Setting this ends StarPU's retries: a handle that gets no memory goes without, and the chunks that need it fail.
  bool out_of_memory = false;

 protected:
  /// Returns what the load of this key gave. If there has been none, `make_load` supplies it, and is told whether it
  /// may run in the background. Throws what the load throws, or KernelNotReady. In a launch of Origin::program, a
  /// SourceError becomes a plain std::runtime_error, which fails the job.
  void* loaded_kernel(const Kernel& kernel, const std::string& key,
                      const std::function<KernelLoader::Load(bool in_background)>& make_load);

 private:
  void* find_or_load(const Kernel& kernel, const std::string& key,
                     const std::function<KernelLoader::Load(bool in_background)>& make_load);
  void* reserve_scratch(std::size_t bytes) final;
  /// Frees the scratch area, which queued work may still be using, and allocates another.
  virtual void* replace_scratch(std::size_t bytes) = 0;

  Worker worker_;
  KernelLoader kernels_;
  void* scratch_ = nullptr;
  std::size_t scratch_bytes_ = 0;
  std::size_t secret_scratch_bytes_ = 0;
  std::vector<Failure> failures_;
  std::string last_error_ = "its data did not reach the device";
};

/// These add their devices to the machine, or the reason that there are none.
void survey_opencl(Machine& machine);
void survey_cuda(Machine& machine);

/// These try to open a device, and return the driver's error or an empty text. StarPU would end the process on a device
/// that is busy or full.
std::string try_opencl_device(unsigned number);
std::string try_cuda_device(unsigned number);

/// These must be called on the worker's thread, after StarPU has set the device up. `shared` is the context of unified
/// memory, or null.
std::unique_ptr<Backend> make_opencl_backend(const Worker& worker, unsigned number, _cl_context* shared);
std::unique_ptr<Backend> make_cuda_backend(const Worker& worker, unsigned number);

}  // namespace yoke::detail
